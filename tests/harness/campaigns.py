"""Definitions and views for tests on real processes, which run by the real clock."""

from datetime import UTC, datetime, timedelta

import psycopg


def definition(name, **changes):
    """Unscheduled, so that each activation starts at once and lasts ten minutes."""
    return {
        "name": name,
        "timezone": "America/Chicago",
        "download_mbps": 25,
        "upload_mbps": 3,
        "targets": {
            "download_url": "http://speed.example.net/1G.bin",
            "upload_url": "http://speed.example.net/upload",
            "ping_host": "speed.example.net",
        },
        "cadence": {"window_seconds": 600},
        "locations": [{"location_id": "1000001", "subscriber_id": "S0001", "device": "SN0001"}],
        **changes,
    }


def schedule(client, *names):
    """Create campaigns that are SCHEDULED. `make_due` then hands them all to the tick at once."""
    client.ok("create", definitions=[definition(name) for name in names])
    for name in names:
        at = datetime.now(UTC) + timedelta(hours=1)
        assert client.ok("activate", campaign=name, at=at.isoformat())["state"] == "SCHEDULED"


def make_due(url):
    sql(url, "UPDATE campaigns SET scheduled_at = now() WHERE state = 'SCHEDULED'")


def sql(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
