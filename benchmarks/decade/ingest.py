"""Prints how many results a second `ingest` takes. It also runs under the release's Python, as a script.

The results are late ones of the last evening, and are rolled back, so that the database can be used again.
"""

import time
from datetime import timedelta

from fcc_workers import db
from fcc_workers.engine.ingest import ingest

LISTS, MINUTES = 5, 200  # With 50 locations, these are full lists.

with db.transaction(long=True) as tx:
    activation, ends_at, locations = tx.exec_driver_sql("""
        SELECT a.id, ends_at, array_agg(location_id)
        FROM activations a JOIN locations USING (campaign_id, revision)
        GROUP BY a.id ORDER BY ends_at DESC, min(campaign_id) LIMIT 1
    """).one()
    ping = {"type": "result", "activation_id": activation, "kind": "latency", "status": "ok"}
    ping |= {"target": "speed.example.net", "latency_ms": 23.4, "packets_sent": 1, "packets_received": 1}
    starts = [(ends_at + timedelta(minutes=minute)).isoformat() for minute in range(LISTS * MINUTES)]
    reports = [ping | {"location_id": each, "started_at": start} for start in starts for each in locations]
    size, began = len(reports) // LISTS, time.perf_counter()
    for first in range(0, len(reports), size):
        ingest(tx, reports[first : first + size], "benchmark")
    print(len(reports) / (time.perf_counter() - began))
    added = "SELECT n_tup_ins FROM pg_stat_xact_user_tables WHERE relid = 'results'::regclass"
    assert tx.exec_driver_sql(added).scalar() == len(reports)
    tx.rollback()
