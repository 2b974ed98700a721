"""The campaigns' lifecycle. Its functions run in the caller's transaction, and know nothing of Celery."""
