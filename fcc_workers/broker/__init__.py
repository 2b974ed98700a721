"""What we change in Celery and kombu. Some of it touches their insides, so their minor versions are bound."""
