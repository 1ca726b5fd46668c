"""What the checks know of each body site. A model names its profile as `qa.profile`."""
