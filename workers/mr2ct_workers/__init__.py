"""The job table, job storage and the Celery worker."""
