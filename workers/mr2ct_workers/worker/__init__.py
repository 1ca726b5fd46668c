"""The Celery worker, which runs one job at a time, and the supervisor that restarts it."""
