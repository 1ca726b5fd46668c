"""The Celery worker, which runs one job at a time."""
