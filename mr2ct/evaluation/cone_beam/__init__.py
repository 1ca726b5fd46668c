"""Compares a synthetic CT with a cone-beam CT, the only independent image that an MR-only patient gets."""
