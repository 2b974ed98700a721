"""Backups and restores, which run PostgreSQL's own client programs."""
