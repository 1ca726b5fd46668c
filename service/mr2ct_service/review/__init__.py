"""The review page: its files, and the two requests that only it needs."""
