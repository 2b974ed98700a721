"""Counts a quarter's results in SQL, and sets them against its slots, by location, kind and hour."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, text

from fcc_models.definition import Terms
from fcc_models.expected import HOUR, Revision, Window
from fcc_models.refusal import Refusal
from fcc_models.reports import Kind
from fcc_models.tables import locations
from fcc_models.verdict import KINDS, Counts
from fcc_workers.filing.scope import Scope

MAX_CELLS = 3_000_000  # Twice a week of the largest sample.

WHOLE_MS = "floor(latency_ms + 0.5)"  # Half up, for the verdict and the files alike.

# One revision's results, each with its window and slot. `width_bucket` finds an instant among the sorted
# edges of some spans: an odd answer lies inside one. OFFSET 0 has each step worked out once for a row.
PLACED = """
    SELECT *, CASE WHEN edge % 2 = 1 THEN edge / 2 END AS window_number,
           CASE WHEN edge % 2 = 1 THEN
               floor(date_part('epoch', started_at - (CAST(:windows AS timestamptz[]))[edge]) / period)::int
           END AS slot
    FROM (
        SELECT *, width_bucket(started_at, CAST(:windows AS timestamptz[])) AS edge,
               (CAST(:periods AS int[]))[
                   width_bucket(started_at, CAST(:windows AS timestamptz[])) + (kind = 'latency')::int
               ] AS period,
               CASE WHEN width_bucket(started_at, CAST(:filed AS timestamptz[])) % 2 = 0
                        THEN 'outside_windows'
                    WHEN status = 'crosstalk' THEN 'crosstalk'
                    WHEN status = 'failed' THEN 'not_run'
                    WHEN width_bucket(started_at, CAST(:counted AS timestamptz[])) % 2 = 0
                        THEN 'outside_hours'
               END AS apart
        FROM results
        WHERE campaign_id = :campaign AND revision = :revision
          AND started_at >= :since AND started_at < :until
        OFFSET 0
    ) AS bucketed
    OFFSET 0
"""

# Filled slots come back as bits, 60 to a word, so that a slot with two results is still filled once.
_TALLY = text(f"""
    SELECT location_id, kind, apart, window_number, slot * period / {HOUR} AS hour, slot / 60 AS word,
           bit_or(1::bigint << (slot % 60)) AS slots,
           count(*) AS results,
           sum(CASE kind WHEN 'latency' THEN packets_sent ELSE 1 END) AS tests,
           sum(CASE kind
               WHEN 'latency' THEN CASE WHEN {WHOLE_MS} <= :latency_ms THEN packets_received ELSE 0 END
               ELSE (bytes::numeric * 8 >= extract(epoch FROM ended_at - started_at)
                     * CASE kind WHEN 'download' THEN :download_bps ELSE :upload_bps END)::int
           END) AS passed
    FROM ({PLACED}) AS placed GROUP BY 1, 2, 3, 4, 5, 6
""")

_ABOVE_ADVERTISED = text(f"""
    SELECT location_id, kind, count(*)
    FROM ({PLACED.replace("WHERE", "WHERE kind IN ('download', 'upload') AND")}) AS placed
    JOIN locations USING (campaign_id, location_id, revision)
    WHERE apart IS NULL AND bytes::numeric * 8 > extract(epoch FROM ended_at - started_at) * 10000 * :percent
        * CASE kind WHEN 'download' THEN advertised_download_mbps ELSE advertised_upload_mbps END::numeric
    GROUP BY 1, 2
""")

APART = ("crosstalk", "not_run", "outside_hours", "outside_windows")


class Cell(NamedTuple):
    """One location's hour, for one kind. Tests outside every window have no hour."""

    campaign: str
    location_id: str
    kind: Kind
    evening: date | None
    hour: datetime | None
    counts: Counts


@dataclass
class Tally:
    cells: list[Cell] = field(default_factory=list)
    apart: Counter[tuple[Kind, str]] = field(default_factory=Counter)  # Results that are no test, and why.
    above_advertised: Counter[tuple[str, str, Kind]] = field(default_factory=Counter)


def threshold_mbps(terms: Terms, kind: Kind) -> Decimal:
    tier = terms.download_mbps if kind == "download" else terms.upload_mbps
    return Decimal(str(tier)) * Decimal(str(terms.rules.speed_percent_of_tier)) / 100


def placing(scope: Scope, revision: Revision) -> dict[str, Any]:
    """The parameters of PLACED."""
    since, until = scope.span
    return {
        "campaign": scope.id,
        "revision": revision.number,
        "since": since,
        "until": until,
        "windows": scope.window_edges,
        "periods": [each for w in scope.windows for each in (w.period("download"), w.period("latency"))],
        "filed": scope.filed,
        "counted": scope.counted(revision.terms),
    }


def add(tx: Connection, tally: Tally, scope: Scope, now: datetime) -> None:
    """Each result is judged by its own revision's thresholds."""
    sampled, advertised = _locations(tx, scope)
    hours = list(islice(_hours(scope), MAX_CELLS + 1))
    if sum(len(sampled[window.revision.number]) for _, window, *_ in hours) > MAX_CELLS:
        raise Refusal("invalid", f"{scope.name} has too many hours and locations in a quarter to judge")

    # By location, kind, window and hour: tests, passed, and the filled slots from the hour's first word on.
    found: dict[tuple[str, Kind, int | None, int | None], list[int]] = defaultdict(lambda: [0, 0, 0])
    firsts = {(kind, number, hour): slots.start for number, _, kind, hour, slots in hours}
    for revision in scope.measured:
        terms, placed = revision.terms, placing(scope, revision)
        limits = {f"{kind}_bps": threshold_mbps(terms, kind) * 10**6 for kind in KINDS[:2]}
        rows = tx.execute(_TALLY, placed | limits | {"latency_ms": terms.rules.latency_ms}).all()
        for location, kind, apart, number, hour, word, slots, results, tests, passed in rows:
            sums = found[location, kind, number, hour]
            if apart:
                tally.apart[kind, apart] += results
            else:
                sums[0] += tests
                sums[1] += passed
            if slots and apart != "not_run":
                sums[2] |= slots << 60 * (word - firsts[kind, number, hour] // 60)
        if revision.number in advertised:
            percent = {"percent": Decimal(str(terms.rules.advertised_limit_percent))}
            for location, kind, count in tx.execute(_ABOVE_ADVERTISED, placed | percent):
                tally.above_advertised[scope.name, location, kind] += count

    for number, window, kind, hour, slots in hours:
        when = window.evening, window.starts_at + timedelta(hours=hour)
        ended = len(slots) if scope.archived else window.has_ended(kind, slots, now)
        ended_bits = ((1 << ended) - 1) << (slots.start % 60)
        for location in sampled[window.revision.number]:
            tests, passed, filled = found.pop((location, kind, number, hour), (0, 0, 0))
            lost = ended - (filled & ended_bits).bit_count()
            counts = Counts(tests, passed, len(slots), lost, len(slots) - filled.bit_count() - lost)
            tally.cells.append(Cell(scope.name, location, kind, *when, counts))
    # What is left filled no expected slot: the location joined during the window, or there was no window.
    for (location, kind, number, hour), (tests, passed, _) in found.items():
        if tests and number is not None and hour is not None:
            window = scope.windows[number]
            when = window.evening, window.starts_at + timedelta(hours=hour)
            tally.cells.append(Cell(scope.name, location, kind, *when, Counts(tests, passed)))
        elif tests:
            tally.cells.append(Cell(scope.name, location, kind, None, None, Counts(tests, passed)))


def _hours(scope: Scope) -> Iterator[tuple[int, Window, Kind, int, range]]:
    for number, window in enumerate(scope.windows):
        for kind in KINDS:
            for hour, slots in window.hours(kind):
                yield number, window, kind, hour, slots


def _locations(tx: Connection, scope: Scope) -> tuple[dict[int, list[str]], set[int]]:
    """Each revision's locations, and the revisions that know an advertised speed."""
    sampled, advertised, c = defaultdict(list), set(), locations.c
    columns = select(c.revision, c.location_id, c.advertised_download_mbps, c.advertised_upload_mbps)
    for revision, location, *speeds in tx.execute(columns.where(c.campaign_id == scope.id)):
        sampled[revision].append(location)
        if any(speeds):
            advertised.add(revision)
    return sampled, advertised
