"""A model bundle's manifest, and the QA limits in it."""
