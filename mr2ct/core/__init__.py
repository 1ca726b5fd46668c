"""Plumbing that every layer uses: errors, settings, progress, threads, atomic files and tables."""
