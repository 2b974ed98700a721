"""Build and schedule campaigns for tests on real processes, which run by the real clock."""

from datetime import UTC, datetime, timedelta

import psycopg


def definition(name, **changes):
    """Build a definition with one location and no schedule, whose activations last ten minutes."""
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
    """Create these campaigns, and schedule each to start in an hour."""
    client.ok("create", definitions=[definition(name) for name in names])
    for name in names:
        at = datetime.now(UTC) + timedelta(hours=1)
        assert client.ok("activate", campaign=name, at=at.isoformat())["state"] == "SCHEDULED"


def make_due(database_url):
    """Move every scheduled start to now, so that one tick claims all those campaigns together."""
    sql(database_url, "UPDATE campaigns SET scheduled_at = now() WHERE state = 'SCHEDULED'")


def sql(database_url, statement):
    """Run and commit a statement on a connection of its own. Return its rows, if it gives any."""
    with psycopg.connect(database_url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
