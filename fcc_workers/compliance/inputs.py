"""Digests of all that a quarter's verdicts are worked out from, cheap enough to take on every read.

A **scope** is a study area with every campaign that has ever had it, or one campaign that has none. No
obligation reaches beyond its scope, so each scope's quarter can be judged, and stored, by itself.
"""

import hashlib
from datetime import UTC, datetime, time, timedelta
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, text

import fcc_models
from fcc_models.quarter import Quarter
from fcc_workers.engine.bulk import batch

_ANY_TIME_ZONE = timedelta(days=1)  # A local quarter lies within this of the same quarter in UTC.


def _program_digest() -> str:
    """Digest the time zones and the code that judges, which can change while our version's number stays."""
    folders = Path(fcc_models.__file__).parent, Path(__file__).parent
    sources = [file.read_bytes() for folder in folders for file in sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join([version("tzdata").encode(), *sources])).hexdigest()


PROGRAM = _program_digest()  # Taken at import: an upgrade may replace the files under a running process.

# Whatever a verdict reads must show in one of the two digests, or a change to it leaves a stale summary.
# Added rows show as counts, and never as the highest id or the latest time, because they commit in any order.
# `first_result` is whether the campaign's first result is simulated, which a quarter without any goes by.
_INPUTS = text("""
    WITH quarters AS (
        SELECT * FROM json_to_recordset(CAST(:batch AS json))
            AS asked (quarter text, since timestamptz, until timestamptz)
    ), areas AS (
        SELECT id, study_area FROM campaigns
        UNION
        SELECT id, definition ->> 'study_area' FROM campaigns c
        JOIN revisions r ON r.campaign_id = c.id AND r.revision < c.revision
        WHERE definition ->> 'study_area' IS NOT NULL
    ), members AS MATERIALIZED (
        SELECT id, a.study_area, coalesce('area ' || a.study_area, 'campaign ' || name) AS scope,
               revision, retired_at, (
                   SELECT simulated FROM results WHERE campaign_id = id
                   ORDER BY location_id, kind, started_at LIMIT 1
               ) AS first_result
        FROM areas a JOIN campaigns USING (id)
        WHERE NOT practice AND (CAST(:study_area AS text) IS NULL OR a.study_area = :study_area)
    ), runs AS (
        SELECT campaign_id AS id, quarter, string_agg(a::text, '' ORDER BY ordinal) AS runs
        FROM activations a JOIN quarters ON starts_at < until AND ends_at > since GROUP BY 1, 2
    ), transitions AS (
        SELECT campaign_id AS id, quarter, count(*) AS transitions
        FROM history JOIN quarters ON at < until WHERE activation_id IS NULL GROUP BY 1, 2
    ), counts AS (
        SELECT campaign_id AS id, quarter, sum(added) AS added, sum(removed) AS removed
        FROM result_counts JOIN quarters ON day >= since::date AND day < until::date GROUP BY 1, 2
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


class Inputs(NamedTuple):
    """What one scope's quarter is judged from. While both digests stay, only time can change its verdicts."""

    scope: str
    quarter: str
    study_area: str | None
    campaign_ids: list[int]
    ever_measured: bool  # In any quarter.
    setup_digest: str
    results_digest: str


def of_year(tx: Connection, year: int, study_area: str | None = None) -> list[Inputs]:
    """Take the inputs of a year's quarters, in order of scope and quarter, or those of one study area."""
    quarters = []
    for quarter in Quarter.all_of(year):
        since, until = (datetime.combine(q.first_day, time(), UTC) for q in (quarter, quarter.following))
        quarters.append(
            {"quarter": str(quarter), "since": since - _ANY_TIME_ZONE, "until": until + _ANY_TIME_ZONE}
        )
    asked = batch(quarters) | {"program": PROGRAM, "study_area": study_area}
    return [Inputs(*row) for row in tx.execute(_INPUTS, asked)]
