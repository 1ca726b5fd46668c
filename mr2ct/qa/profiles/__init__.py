"""What the checks know of each body site."""
