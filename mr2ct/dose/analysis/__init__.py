"""Compares two doses: DVH, gamma, range, robustness and tolerances."""
