"""Finds and reads the inputs, and writes images: folders, ZIPs, NIfTI and DICOM."""
