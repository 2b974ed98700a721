"""Celery's entry points. They hold no logic."""
