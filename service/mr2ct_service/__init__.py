"""The command line and the gateway: HTTP, DICOMweb, the DICOM node and the review page."""
