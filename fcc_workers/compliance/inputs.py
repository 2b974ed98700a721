"""Digests of all that a quarter's verdicts are worked out from, cheap enough to take on every read.

A **scope** is a study area with every campaign that has ever had it, or one campaign that has none. No
obligation reaches beyond its scope, so each scope's quarter can be judged, and stored, by itself.
"""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, text

import fcc_models
from fcc_models.quarter import Quarter
from fcc_workers.bulk import as_json, batch

_ANY_TIME_ZONE = timedelta(days=1)  # A local quarter lies within this of the same quarter in UTC.


def _program_digest() -> str:
    """Digest the time zones, cron and the code that judges, which can change while our version stays."""
    folders = Path(fcc_models.__file__).parent, Path(__file__).parent
    sources = [file.read_bytes() for folder in folders for file in sorted(folder.glob("*.py"))]
    libraries = [version(name).encode() for name in ("tzdata", "cronsim")]
    return hashlib.sha256(b"".join([*libraries, *sources])).hexdigest()


PROGRAM = _program_digest()  # Taken at import: an upgrade may replace the files under a running process.

_SCOPES = text("""
    SELECT coalesce('area ' || a.study_area, 'campaign ' || name) COLLATE "C", a.study_area, array_agg(id)
    FROM (
        SELECT id, study_area FROM campaigns
        UNION
        SELECT id, definition ->> 'study_area' FROM campaigns c
        JOIN revisions r ON r.campaign_id = c.id AND r.revision < c.revision
        WHERE c.revision > 1 AND definition ->> 'study_area' IS NOT NULL
    ) AS a JOIN campaigns USING (id)
    WHERE NOT practice AND (CAST(:study_area AS text) IS NULL OR a.study_area = :study_area)
    GROUP BY 1, 2 ORDER BY 1
""")

# Whatever a verdict reads must show in one of the two digests, or a change to it leaves a stale summary.
# Added rows show as counts, and never as the highest id or the latest time, because they commit in any order.
# `first_result` is whether the campaign's first result is simulated, which a quarter without any goes by.
_INPUTS = text("""
    WITH quarters AS (
        SELECT * FROM json_to_recordset(CAST(:batch AS json))
            AS asked (quarter text, since timestamptz, until timestamptz)
    ), members AS MATERIALIZED (
        SELECT id, asked.name AS scope, asked.study_area, revision, retired_at, (
            SELECT simulated FROM results WHERE campaign_id = id
            ORDER BY location_id, kind, started_at LIMIT 1
        ) AS first_result
        FROM json_to_recordset(CAST(:scopes AS json)) AS asked (name text, study_area text, ids bigint[])
        JOIN campaigns ON id = ANY(ids)
    ), runs AS (
        SELECT campaign_id AS id, quarter, string_agg(a::text, '' ORDER BY ordinal) AS runs
        FROM activations a JOIN quarters ON starts_at < until AND ends_at > since
        WHERE campaign_id = ANY(:ids) GROUP BY 1, 2
    ), transitions AS (
        SELECT campaign_id AS id, quarter, count(*) AS transitions
        FROM history JOIN quarters ON at < until
        WHERE campaign_id = ANY(:ids) AND activation_id IS NULL GROUP BY 1, 2
    ), counts AS (
        SELECT campaign_id AS id, quarter, sum(added) AS added, sum(removed) AS removed
        FROM result_counts JOIN quarters ON day >= since::date AND day < until::date
        WHERE campaign_id = ANY(:ids) GROUP BY 1, 2
    )
    SELECT scope, quarter, study_area, array_agg(id), bool_or(first_result IS NOT NULL),
           md5(:program || string_agg(
               (id, revision, retired_at, first_result, runs, transitions)::text, '' ORDER BY id)),
           md5(string_agg((id, added, removed)::text, '' ORDER BY id))
    FROM members CROSS JOIN quarters
    LEFT JOIN runs USING (id, quarter) LEFT JOIN transitions USING (id, quarter)
    LEFT JOIN counts USING (id, quarter)
    GROUP BY 1, 2, 3 ORDER BY scope COLLATE "C", quarter
""")


class Scope(NamedTuple):
    name: str
    study_area: str | None
    ids: list[int]  # Of its campaigns.


class Inputs(NamedTuple):
    """What one scope's quarter is judged from. While both digests stay, only time can change its verdicts."""

    scope: str
    quarter: str
    study_area: str | None
    campaign_ids: list[int]
    ever_measured: bool  # In any quarter.
    setup_digest: str
    results_digest: str


def scopes(tx: Connection, study_area: str | None = None) -> list[Scope]:
    """List every scope in order, or that of one study area."""
    return [Scope(*row) for row in tx.execute(_SCOPES, {"study_area": study_area}).all()]


def of_year(tx: Connection, year: int, some: Sequence[Scope]) -> list[Inputs]:
    """Take the inputs of a year's quarters in these scopes, in order of scope and quarter."""
    quarters = []
    for quarter in Quarter.all_of(year):
        since, until = (datetime.combine(q.first_day, time(), UTC) for q in (quarter, quarter.following))
        quarters.append(
            {"quarter": str(quarter), "since": since - _ANY_TIME_ZONE, "until": until + _ANY_TIME_ZONE}
        )
    asked = batch(quarters) | {
        "program": PROGRAM,
        "scopes": as_json([scope._asdict() for scope in some]),
        "ids": [id for scope in some for id in scope.ids],
    }
    return [Inputs(*row) for row in tx.execute(_INPUTS, asked)]
