"""Writes DICOM: the CT series, its structures, and generated MR."""
