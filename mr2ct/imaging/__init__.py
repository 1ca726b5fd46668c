"""Images as such: grids, HU classes, outlines, registration, calibration curves and path lengths."""
