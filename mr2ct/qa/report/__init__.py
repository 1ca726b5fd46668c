"""A conversion's printed report."""
