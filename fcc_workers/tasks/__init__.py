"""Celery's entry points: the transactions and messages around the engine and the services."""
