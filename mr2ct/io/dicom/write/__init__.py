"""Writes DICOM: the CT series, its structures, documents about it, and generated MR."""
