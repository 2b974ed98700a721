"""What happens to campaigns. It all takes the caller's transaction, and knows nothing of Celery."""
