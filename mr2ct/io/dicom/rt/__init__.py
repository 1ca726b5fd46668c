"""Reads and writes radiotherapy objects: plans, doses, structure sets and registrations."""
