"""Targets and organs."""
