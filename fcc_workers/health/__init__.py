"""Find what is wrong, and tell people and programs: problems, /healthz, /metrics, alerts and events."""
