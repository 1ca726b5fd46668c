"""Judges whether a synthetic CT can be trusted."""
