"""Compares a synthetic CT with a real one."""
