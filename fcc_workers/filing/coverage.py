"""Tonight's coverage: how many of an open window's slots are due, and how many of those were measured."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.reports import Kind
from fcc_models.schedule import Span, Timetable
from fcc_models.verdict import KINDS
from fcc_workers.engine.bulk import batch

# A paused or failed campaign loses slots, so it shows. One never activated, or stopped by us, owes none.
_CANDIDATES = text("""
    SELECT c.id, c.name, c.timetable, coalesce(a.revision, c.revision) AS revision, a.starts_at, a.ends_at
    FROM campaigns c
    LEFT JOIN activations a ON a.campaign_id = c.id AND a.state IN ('DISPATCHING', 'RUNNING')
    WHERE c.state NOT IN ('ARCHIVED', 'NOT_ACTIVE') AND (CAST(:name AS text) IS NULL OR c.name = :name)
""")

_SLOTS = text("""
    WITH open AS MATERIALIZED (
        SELECT id, revision, opens, definition -> 'cadence' AS cadence
        FROM json_to_recordset(CAST(:batch AS json)) AS asked (id bigint, number int, opens timestamptz)
        JOIN revisions ON (campaign_id, revision) = (id, number)
    )
    SELECT id, k.kind, sum(ended + early)::bigint, sum(ok)::bigint, sum(filled - ok)::bigint
    FROM open
    CROSS JOIN LATERAL (
        SELECT kind, period, floor(date_part('epoch', :now - opens) / period) AS ended
        FROM (VALUES ('download', 'speed'), ('upload', 'speed'), ('latency', 'latency')) AS k (kind, key),
             CAST(cadence ->> (key || '_every_seconds') AS int) AS period
    ) AS k
    JOIN locations l ON (l.campaign_id, l.revision) = (open.id, open.revision)
    CROSS JOIN LATERAL (
        SELECT count(DISTINCT slot) FILTER (WHERE status <> 'failed') AS filled,
               count(DISTINCT slot) FILTER (WHERE status = 'ok') AS ok,
               least(1, count(*) FILTER (WHERE slot = ended)) AS early
        FROM results r, floor(date_part('epoch', started_at - opens) / period) AS slot
        WHERE (r.campaign_id, r.location_id, r.kind) = (open.id, l.location_id, k.kind)
          AND started_at >= opens AND started_at < opens + (ended + 1) * period * interval '1 second'
    ) AS counted
    GROUP BY id, k.kind
""")


class Slots(NamedTuple):
    due: int = 0  # They have ended, or have their result already.
    ok: int = 0
    crosstalk: int = 0  # Put off for the subscriber's own traffic, which the rules excuse.


@dataclass(frozen=True)
class Coverage:
    window: Span
    slots: dict[Kind, Slots]


def coverage(tx: Connection, now: datetime, name: str | None = None) -> dict[str, Coverage]:
    """By name, of this campaign or of all, if a window is open or a run outside any is under way."""
    found, asked = {}, []
    for row in tx.execute(_CANDIDATES, {"name": name}):
        window = Timetable.load(row.timetable).window_after(now)
        if not window or window.starts_at > now:
            window = Span(row.starts_at, row.ends_at) if row.starts_at else None
        if window and window.starts_at <= now < window.ends_at:
            found[row.id] = row.name, Coverage(window, dict.fromkeys(KINDS, Slots()))
            asked.append({"id": row.id, "number": row.revision, "opens": window.starts_at})
    for campaign, kind, *counts in tx.execute(_SLOTS, batch(asked) | {"now": now}):
        found[campaign][1].slots[kind] = Slots(*counts)
    return dict(found.values())


def totals(coverages: Iterable[Coverage]) -> dict[Kind, Slots]:
    every = [each.slots for each in coverages]
    return {kind: Slots(*map(sum, zip(*(slots[kind] for slots in every), strict=True))) for kind in KINDS}
