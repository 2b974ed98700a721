"""Reads the PMM files of an import into a temporary table, checks them, and stores them as results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from fcc_models.api.files import ArchiveRequest, NamedFile, RowFault
from fcc_models.definition import MAX_LOCATIONS, ArchiveDefinition, ArchiveLocation
from fcc_models.fields import tier_text, zone
from fcc_models.notices import notice
from fcc_models.refusal import Refusal, parse
from fcc_models.tables import locations
from fcc_workers import db
from fcc_workers.bulk import batch, insert_all
from fcc_workers.files import pmm
from fcc_workers.files.definition_file import read_keys
from fcc_workers.files.sample import LOCATION, SUBSCRIBER
from fcc_workers.files.sheet import MAX_FAULTS, CellError, Sheet, open_sheet, refuse_faults
from fcc_workers.files.text import check_size

MAX_ROWS = 5_000_000  # In both files together.
MAX_BYTES = 2_000_000_000
MAX_SUBSCRIBERS = 10  # At one location.

Progress = Callable[[int, int], None]  # Is told the rows read so far, and about how many there are.

# The columns of `results` that a row of either file fills, with the types that a binary COPY needs.
_KEY_TYPES = {"location_id": "text", "kind": "text", "started_at": "timestamptz"}
_VALUE_TYPES = {
    "status": "text",
    "target": "text",
    "detail": "text",
    "cause": "text",
    "simulated": "bool",
    "ended_at": "timestamptz",
    "bytes": "int8",
    "latency_ms": "float8",
    "packets_sent": "int4",
    "packets_received": "int4",
}
_KEY, _VALUES = ", ".join(_KEY_TYPES), ", ".join(_VALUE_TYPES)
_STAGE = f"""
    SET LOCAL work_mem = '32MB';  -- So that a week is sorted in memory.
    CREATE TEMPORARY TABLE incoming ON COMMIT DROP AS
    SELECT 0 AS row, revision, {_KEY}, {_VALUES} FROM results WITH NO DATA
"""
_STORE = text(f"""
    INSERT INTO results (campaign_id, revision, {_KEY}, {_VALUES})
    SELECT DISTINCT ON ({_KEY}) :campaign, revision, {_KEY}, {_VALUES} FROM incoming ORDER BY {_KEY}, row
""")
_CONTRADICTIONS = text(f"""
    SELECT kind, row, first FROM (
        SELECT kind, row, first_value(row) OVER same AS first,
               (revision, {_VALUES})::text <> first_value((revision, {_VALUES})::text) OVER same AS differs
        FROM incoming WINDOW same AS (PARTITION BY {_KEY} ORDER BY row)
    ) AS compared WHERE differs ORDER BY kind = 'latency', row LIMIT {MAX_FAULTS}
""")
_FIRST_OF_EACH_MINUTE = text("""
    SELECT min(started_at) FROM incoming GROUP BY date_trunc('minute', started_at) ORDER BY 1
""")
# A revision knows one subscriber at a location, so a location's next subscriber needs the next revision.
_FURTHER_REVISIONS = text("""
    WITH latest AS (UPDATE campaigns SET revision = :count, practice = :practice WHERE id = :campaign)
    INSERT INTO revisions (campaign_id, revision, definition, created_at)
    SELECT campaign_id, number, definition, created_at FROM revisions, generate_series(2, :count) AS number
    WHERE campaign_id = :campaign
""")


@dataclass
class _Subscribers:
    """Each location's subscribers, in the order that the files bring them. The nth belongs to revision n."""

    listed: dict[str, ArchiveLocation]  # The definition's locations. If it has none, any location is taken.
    by_location: dict[str, list[str]] = field(default_factory=dict)

    def revision(self, location: str, subscriber: str) -> int:
        """Return the revision in which the location has this subscriber, adding either if it is new."""
        if location not in self.by_location:
            if self.listed and location not in self.listed:
                raise CellError(LOCATION, notice("location_not_listed", location=location))
            if len(self.by_location) == MAX_LOCATIONS:
                raise CellError(LOCATION, notice("location_over_limit", limit=MAX_LOCATIONS))
            self.by_location[location] = []
        known = self.by_location[location]
        if subscriber not in known:
            if len(known) == MAX_SUBSCRIBERS:
                raise CellError(
                    SUBSCRIBER, notice("too_many_subscribers", limit=MAX_SUBSCRIBERS, location=location)
                )
            known.append(subscriber)
        return known.index(subscriber) + 1

    def locations(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each revision's number with each of its locations, also the listed ones without results."""
        as_listed = {key: [listed.subscriber_id] for key, listed in self.listed.items()}
        for location, subscribers in (as_listed | self.by_location).items():
            listed = self.listed[location].model_dump(exclude={"device"}) if self.listed else {}
            for revision, subscriber in enumerate(subscribers, 1):
                yield revision, listed | {"location_id": location, "subscriber_id": subscriber}


class Staged(NamedTuple):
    """What the files hold, beside the results that wait in the table `incoming`."""

    rows: int
    practice: bool  # Whether any row is marked as practice.
    locations: list[tuple[int, dict[str, Any]]]  # Pairs of a revision's number and one of its locations.

    @property
    def sample(self) -> list[dict[str, Any]]:
        """Every location, with its first subscriber."""
        return [location for revision, location in self.locations if revision == 1]


def read_archive_definition(request: ArchiveRequest) -> ArchiveDefinition:
    """Read the definition. A tier that its sample contradicts is refused, as the verdict would be false."""
    keys, sample = read_keys(request.file, request.sample, devices=False)
    config = parse(ArchiveDefinition, keys)
    tier = tier_text(config.download_mbps, config.upload_mbps)
    if sample and sample.tiers - {tier}:
        raise Refusal("archive_other_tier", tier=tier, sample=sample.name, tiers=sorted(sample.tiers)[:5])
    return config


def stage_results(
    tx: Connection, request: ArchiveRequest, config: ArchiveDefinition, progress: Progress
) -> Staged:
    lines = _count_lines(request.speed, request.latency)
    subscribers = _Subscribers({location.location_id: location for location in config.locations})
    rows, practice = _copy_rows(tx, request, subscribers, lambda done: progress(done, lines))
    if not rows:
        raise Refusal("archive_empty", files=[request.speed.name, request.latency.name])
    if config.schedule:
        _refuse_another_week(tx, config)
    return Staged(rows, practice, list(subscribers.locations()))


def store_results(tx: Connection, campaign: int, request: ArchiveRequest, staged: Staged) -> int:
    """Give a new campaign the staged results, and count them. After a refusal, `tx` must roll back."""
    revisions = max(revision for revision, _ in staged.locations)
    tx.execute(_FURTHER_REVISIONS, {"campaign": campaign, "count": revisions, "practice": staged.practice})
    if further := [each | {"campaign_id": campaign, "revision": n} for n, each in staged.locations if n > 1]:
        tx.execute(insert_all(locations), batch(further))
    stored = tx.execute(_STORE, {"campaign": campaign}).rowcount
    if stored < staged.rows:
        _refuse_contradictions(tx, request)
    return stored


def _refuse_another_week(tx: Connection, config: ArchiveDefinition) -> None:
    starts = tx.scalars(_FIRST_OF_EACH_MINUTE).all()
    if not any(map(config.with_evening_windows().timetable.open_window, starts)):
        week = starts[0].astimezone(zone(config.timezone)).date()
        raise Refusal("archive_other_week", field="schedule", week=week)


def _count_lines(*files: NamedFile) -> int:
    """Count the files' lines without parsing them, so that too many are refused quickly."""
    count = -len(files)  # The headers.
    for file in files:
        check_size(file, MAX_BYTES)
        while block := file.stream.read(2**20):
            count += max(block.count(b"\n"), block.count(b"\r"))
            if count > MAX_ROWS:
                raise Refusal("archive_too_many_rows", file=file.name, limit=MAX_ROWS)
    return count


def _copy_rows(
    tx: Connection, request: ArchiveRequest, subscribers: _Subscribers, report_rows: Callable[[int], None]
) -> tuple[int, bool]:
    """Copy both files into the table `incoming`. Return its rows, and whether any is marked as practice."""

    def read_row(read: Callable[[], pmm.Result], sheet: Sheet) -> tuple[tuple[object, ...], bool]:
        labels, kind, start, figures = read()
        location, subscriber, status, target, detail, cause, simulated, practice = labels
        key = sheet.row, subscribers.revision(location, subscriber), location, kind, start
        return (*key, status, target, detail, cause, simulated, *figures), practice

    rows, practice, now = 0, False, db.now(tx)
    files = (
        (request.speed, pmm.SPEED_COLUMNS, pmm.Reader.speed),
        (request.latency, pmm.LATENCY_COLUMNS, pmm.Reader.latency),
    )
    tx.exec_driver_sql(_STAGE)
    with tx.connection.cursor().copy("COPY incoming FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["int4", "int4", *_KEY_TYPES.values(), *_VALUE_TYPES.values()])
        for file, columns, read in files:
            with open_sheet(file, columns, MAX_BYTES) as sheet:
                reader = pmm.Reader(sheet, request.assume_timezone, now)
                for row, marked in sheet.read(partial(read_row, partial(read, reader))):
                    copy.write_row(row)
                    rows += 1
                    practice |= marked
                    if rows % 5000 == 0:
                        report_rows(rows)
            sheet.refuse_faults()
    return rows, practice


def _refuse_contradictions(tx: Connection, request: ArchiveRequest) -> None:
    """Refuse rows that give the same test different results. A row that only repeats another is harmless."""
    faults = []
    for kind, row, first in tx.execute(_CONTRADICTIONS):
        file = request.latency if kind == "latency" else request.speed
        cause = notice("contradicting_row", first=first)
        faults.append((file.name, RowFault(row=row, column=pmm.START.title, cause_detail=cause)))
    refuse_faults(faults)
