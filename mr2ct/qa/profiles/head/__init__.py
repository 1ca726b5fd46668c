"""The head: its pose, its vault, and the limits that apply to it."""
