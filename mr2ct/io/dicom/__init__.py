"""All knowledge of DICOM tags."""
