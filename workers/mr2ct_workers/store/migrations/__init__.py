"""Alembic's migrations of the job database."""
