"""Reads DICOM images: from files to frames, parts, stacks and voxels."""
