"""The DICOM node: C-STORE in and out."""
