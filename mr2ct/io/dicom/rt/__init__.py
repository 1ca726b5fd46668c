"""Reads and writes radiotherapy objects: plans, doses, structure sets, segmentations and registrations."""
