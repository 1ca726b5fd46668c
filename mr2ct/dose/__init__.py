"""Compares doses on a synthetic and a real CT."""
