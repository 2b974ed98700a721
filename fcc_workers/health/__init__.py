"""Is tonight being measured, and if not, why? For the pages, /healthz, /metrics and the alerts."""
