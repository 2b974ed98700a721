"""What we change in Celery and kombu. This uses their internals, so we pin their minor versions."""
