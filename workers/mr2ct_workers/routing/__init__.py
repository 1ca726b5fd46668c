"""Series that arrive over DICOM: the inbox, the routes, and deliveries."""
