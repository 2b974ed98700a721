"""The one query that sets results against slots, for the verdict, the grids, coverage and alerts.

It takes any number of stretches, each a run of slots of one kind in some campaigns, and reads one range of
the results' primary key for each stretch and location. Other quarters' results are never touched.
`by_location` adds its slots up for each location, and `by_campaign` for each campaign.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from sqlalchemy import Connection, text

from fcc_models.reports import Kind
from fcc_models.slots import Slots
from fcc_models.verdict import KINDS
from fcc_workers.bulk import batch
from fcc_workers.compliance.standards import CAUSE, MEASURE, PASSED, SECONDS, TESTS


@dataclass(frozen=True)
class Holder:
    """Another campaign of a pool. A result that it also holds within these spans is counted there."""

    id: int
    spans: Sequence[datetime]


class Question(NamedTuple):
    """One stretch of time to count. The fields after `excusable` judge its tests, for `by_location`."""

    campaigns: Sequence[int]
    of_kind: Kind
    since: datetime
    until: datetime
    period: float  # Seconds in a slot. The first starts at `since`.
    ended: int  # How many of the slots have ended.
    sample: int | None = None  # The revision whose locations `by_campaign` expects.
    excusable: bool = True  # Whether a crosstalk result fills its slot.
    filed: bool = True  # False between a schedule's windows, where results neither count nor are exported.
    hours: Sequence[datetime] = ()  # The starts and ends of the spans in which a test counts.
    threshold: float = 0
    shortest_seconds: float = 0  # A speed test under this length is flagged.
    advertised_percent: float = 0  # So is one above this share of its location's advertised speed.
    corrected_by: int | None = None  # A revision whose advertised speeds hold for earlier ones too.
    held_by: Sequence[Holder] | None = None
    filled_by: Sequence[int] | None = None  # Campaigns whose results fill its slots, but are counted there.

    @classmethod
    def about(cls, campaigns: Sequence[int], kind: Kind, slots: Slots, now: datetime) -> Self:
        period = slots.period.total_seconds()
        return cls(campaigns, kind, slots.opens_at, slots.ends_at, period, slots.ended_by(now))


class LocationCount(NamedTuple):
    """What one location's results amount to in one question."""

    question: int
    location_id: str
    filled: int  # Slots that are measured or excused.
    early: int  # Filled slots that have not ended.
    excused: int  # Filled slots with no ok result.
    causes: list[str] | None  # One for each slot that has ended with results, none of which fills it.
    tests: int
    passed: int
    packets: int  # The most that a ping sent.
    counted: int  # Results that are tests. The flags and measures below leave out all others.
    excluded: list[str] | None  # For each result that is no test, the reason.
    above_advertised: int
    too_short: int
    too_brief: int  # Speed tests that passed in under half of the shortest length.
    measures: int  # Counted results with a speed or a latency.
    measures_sum: float


class DueSlots(NamedTuple):
    """A campaign's slots of one kind, over all its questions and their samples."""

    due: int = 0  # They have ended, or are filled already.
    ok: int = 0
    crosstalk: int = 0  # Put off for the subscriber's own traffic, and excused.

    @property
    def lost(self) -> int:
        return self.due - self.ok - self.crosstalk


_NONE_DUE = DueSlots()

QUESTIONS = """
    json_to_recordset(CAST(:batch AS json)) AS asked (
        number int, campaigns bigint[], of_kind text, since timestamptz, until timestamptz, period float8,
        ended int, sample int, excusable bool, filed bool, hours timestamptz[], threshold float8,
        shortest_seconds numeric, advertised_percent numeric, corrected_by int, held_by jsonb,
        filled_by bigint[])
    CROSS JOIN unnest(campaigns) AS campaign
"""

# Every location that the campaign has ever had: a test still counts after its location has left the sample.
EVERY_LOCATION = """
    CROSS JOIN LATERAL (SELECT DISTINCT location_id FROM locations WHERE campaign_id = campaign) AS l
"""
ONE_LOCATION = "CROSS JOIN (SELECT CAST(:location AS text) AS location_id) AS l"

_MEASURED = f"CASE WHEN status = 'ok' THEN ARRAY[{MEASURE}, packets_received] END"

# Null unless a holder counts this result instead. A copy that says less, such as a failed one, hides no test.
_HELD = f"""
    SELECT CASE WHEN theirs <> {_MEASURED} THEN 'disputed' ELSE 'held_twice' END
    FROM jsonb_to_recordset(held_by) AS holder (id bigint, spans timestamptz[]), LATERAL (
        SELECT {_MEASURED} AS theirs FROM results o
        WHERE (o.campaign_id, o.location_id, o.kind, o.started_at)
            = (holder.id, r.location_id, r.kind, r.started_at)
          AND (o.status <> 'ok', o.status = 'failed') <= (r.status <> 'ok', r.status = 'failed')
        LIMIT 1
    ) AS same
    WHERE width_bucket(r.started_at, spans) % 2 = 1 LIMIT 1
"""

# One location's results in one question, each with its slot, and with the reason if it is no test.
# `width_bucket` is odd for an instant between a start and its end. OFFSET 0 has PostgreSQL work these two
# columns out once for a row, and not again wherever they are used.
RESULTS = f"""
    SELECT *, floor(date_part('epoch', started_at - since) / period)::int AS slot,
           coalesce(
               CASE WHEN r.campaign_id <> campaign THEN 'elsewhere'
                    WHEN held_by IS NOT NULL THEN ({_HELD}) END,
               CASE WHEN NOT filed THEN 'outside_windows'
                    WHEN status = 'crosstalk' THEN 'crosstalk' WHEN status = 'failed' THEN 'not_run'
                    WHEN width_bucket(started_at, hours) % 2 = 0 THEN 'outside_hours' END
           ) AS excluded
    FROM results r
    WHERE r.campaign_id = ANY(campaign || filled_by) AND (r.location_id, r.kind) = (l.location_id, of_kind)
      AND started_at >= since AND started_at < until
    OFFSET 0
"""

_ADVERTISED = """
    SELECT CASE kind WHEN 'download' THEN advertised_download_mbps ELSE advertised_upload_mbps END::numeric
    FROM locations a
    WHERE (a.campaign_id, a.location_id) = (r.campaign_id, r.location_id)
      AND a.revision IN (r.revision, corrected_by)
    ORDER BY a.revision DESC LIMIT 1
"""

# Whether a result says what became of its slot: ok outranks crosstalk, which outranks failed, and then the
# earlier wins. It costs a look-up, so it is only asked of the few results that are not ok or not yet due.
_DECIDES = """
    NOT EXISTS (
        SELECT FROM results o
        WHERE o.campaign_id = ANY(campaign || filled_by) AND (o.location_id, o.kind) = (r.location_id, r.kind)
          AND o.started_at >= since + slot * period * interval '1 second'
          AND o.started_at < least(until, since + (slot + 1) * period * interval '1 second')
          AND (o.status <> 'ok', o.status = 'failed', o.started_at, o.campaign_id)
            < (r.status <> 'ok', r.status = 'failed', r.started_at, r.campaign_id))
"""

# A slot is lost if it ends without such a result.
_FILLS = "(status = 'ok' OR status = 'crosstalk' AND excusable)"

# One location's results in one question, added up. PostgreSQL works out only the columns that are used.
# The cast has it sort only the slots' numbers: for DISTINCT on a plain column, it would sort whole rows.
_COUNTED = f"""
    SELECT count(DISTINCT slot::bigint) FILTER (WHERE status = 'ok')::int AS measured,
           count(*) FILTER (WHERE status = 'crosstalk' AND excusable AND {_DECIDES})::int AS excused,
           count(*) FILTER (WHERE slot >= ended AND {_FILLS} AND {_DECIDES})::int AS early,
           array_agg({CAUSE}) FILTER (WHERE NOT {_FILLS} AND slot < ended AND {_DECIDES}) AS causes,
           coalesce(sum({TESTS}) FILTER (WHERE excluded IS NULL), 0) AS tests,
           coalesce(sum({PASSED}) FILTER (WHERE excluded IS NULL), 0) AS passed,
           coalesce(max(packets_sent) FILTER (WHERE excluded IS NULL), 0) AS packets,
           count(*) FILTER (WHERE excluded IS NULL) AS counted,
           array_agg(excluded) FILTER (WHERE excluded IS NOT NULL) AS excluded,
           count(*) FILTER (WHERE kind <> 'latency' AND excluded IS NULL AND
               bytes::numeric * 8 > {SECONDS} * 10000 * advertised_percent * ({_ADVERTISED})) AS above,
           count(*) FILTER (WHERE kind <> 'latency' AND excluded IS NULL AND
               {SECONDS} < shortest_seconds) AS short,
           count(*) FILTER (WHERE kind <> 'latency' AND excluded IS NULL AND
               2 * {SECONDS} < shortest_seconds AND {PASSED} = 1) AS brief,
           count({MEASURE}) FILTER (WHERE excluded IS NULL) AS measures,
           coalesce(sum({MEASURE}) FILTER (WHERE excluded IS NULL), 0) AS measures_sum
    FROM ({RESULTS}) AS r
"""

_BY_LOCATION, _AT_LOCATION = (
    text(f"""
        SELECT number, l.location_id, measured + excused, early, excused, causes, tests, passed, packets,
               counted, excluded, above, short, brief, measures, measures_sum
        FROM {QUESTIONS} {locations} CROSS JOIN LATERAL ({_COUNTED}) AS summed
        WHERE counted > 0 OR excluded IS NOT NULL
    """)
    for locations in (EVERY_LOCATION, ONE_LOCATION)
)

# Campaigns with the same counts share a row, because thousands of rows take longer to read than to count.
_BY_CAMPAIGN = text(f"""
    SELECT json_agg(campaign), of_kind, due, ok, crosstalk FROM (
        SELECT campaign, of_kind, sum(ended + early) AS due, sum(measured) AS ok, sum(excused) AS crosstalk
        FROM {QUESTIONS} JOIN locations l ON (l.campaign_id, l.revision) = (campaign, sample)
        CROSS JOIN LATERAL ({_COUNTED}) AS summed
        GROUP BY 1, 2
    ) AS each GROUP BY 2, 3, 4, 5
""")


def by_location(
    tx: Connection, questions: Sequence[Question], only: str | None = None
) -> list[LocationCount]:
    """Count and judge the results of each location that has any. Each question must be about one campaign."""
    rows = tx.execute(_AT_LOCATION if only else _BY_LOCATION, parameters(questions) | {"location": only})
    return [LocationCount(*row) for row in rows.all()]


def by_campaign(tx: Connection, questions: Sequence[Question]) -> dict[int, dict[Kind, DueSlots]]:
    """Count the slots of each question's sample. Campaigns with the same window may share a question."""
    found: dict[int, dict[Kind, DueSlots]] = defaultdict(lambda: dict.fromkeys(KINDS, _NONE_DUE))
    for campaigns, kind, *counts in tx.execute(_BY_CAMPAIGN, parameters(questions)).all():
        slots = DueSlots(*counts)
        for campaign in campaigns:
            found[campaign][kind] = slots
    return found


def parameters(questions: Sequence[Question]) -> dict[str, str]:
    """The parameter of QUESTIONS. A question's `number` is its place in the list."""
    return batch([{"number": number, **question._asdict()} for number, question in enumerate(questions)])
