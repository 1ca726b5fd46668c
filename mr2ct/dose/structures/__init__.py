"""Targets and organs: read from contours or masks, or placed when the user gives none."""
