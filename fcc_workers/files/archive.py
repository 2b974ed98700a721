"""Stores past results, from any tool's PMM files, as an ARCHIVED campaign: all of them or none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sqlalchemy import Connection, select, text

from fcc_models.actor import Actor
from fcc_models.api.files import ArchiveRequest, ArchiveResponse, NamedFile, RowFault
from fcc_models.definition import MAX_LOCATIONS, ArchiveDefinition, ArchiveLocation
from fcc_models.notices import notice
from fcc_models.refusal import Refusal, parse
from fcc_models.tables import campaigns, locations
from fcc_workers.bulk import batch, insert_all
from fcc_workers.engine.definitions import create_archived
from fcc_workers.files import pmm
from fcc_workers.files.definition_file import read_keys
from fcc_workers.files.sample import LOCATION, SUBSCRIBER
from fcc_workers.files.sheet import MAX_FAULTS, CellError, Sheet, check_size, open_sheet, refuse_faults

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


def store_archive(
    tx: Connection, actor: Actor, request: ArchiveRequest, progress: Progress
) -> ArchiveResponse:
    """Create the campaign with its results. A refusal may come after some writes, so `tx` must roll back."""
    keys, _ = read_keys(request.file, request.sample, devices=False)
    config = parse(ArchiveDefinition, keys)
    if tx.scalar(select(campaigns.c.id).where(campaigns.c.name == config.name)):
        raise Refusal("conflict", f"a campaign named {config.name} exists already")
    lines = _count_lines(request.speed, request.latency)
    subscribers = _Subscribers({location.location_id: location for location in config.locations})
    rows, practice = _stage_results(tx, request, subscribers, lambda done: progress(done, lines))
    if not rows:
        raise Refusal(
            "invalid", f"{request.speed.name}, {request.latency.name}: no results under the headers"
        )

    found = list(subscribers.locations())
    first = [location for revision, location in found if revision == 1]
    campaign = create_archived(tx, config, first, actor.cause, actor.name)
    revisions = max(revision for revision, _ in found)
    tx.execute(_FURTHER_REVISIONS, {"campaign": campaign, "count": revisions, "practice": practice})
    if further := [each | {"campaign_id": campaign, "revision": n} for n, each in found if n > 1]:
        tx.execute(insert_all(locations), batch(further))
    stored = tx.execute(_STORE, {"campaign": campaign}).rowcount
    if stored < rows:
        _refuse_contradictions(tx, request)
    return ArchiveResponse(campaign=config.name, locations=len(first), results=stored, repeats=rows - stored)


def _count_lines(*files: NamedFile) -> int:
    """Count the files' lines without parsing them, so that too many are refused quickly."""
    count = -len(files)  # The headers.
    for file in files:
        check_size(file, MAX_BYTES)
        while block := file.stream.read(2**20):
            count += max(block.count(b"\n"), block.count(b"\r"))
            if count > MAX_ROWS:
                cause = f"more than the limit of {MAX_ROWS:,} rows in both files"
                raise Refusal("invalid", f"{file.name}: {cause}")
    return count


def _stage_results(
    tx: Connection, request: ArchiveRequest, subscribers: _Subscribers, report_rows: Callable[[int], None]
) -> tuple[int, bool]:
    """Copy both files into the table `incoming`. Return its rows, and whether any is marked as practice."""

    def read_row(read: Callable[[], pmm.Result], sheet: Sheet) -> tuple[tuple[object, ...], bool]:
        (location, subscriber, status, target, detail, simulated, practice), kind, start, figures = read()
        revision = subscribers.revision(location, subscriber)
        key = sheet.row, revision, location, kind, start
        return (*key, status, target, detail, simulated, *figures), practice

    rows, practice = 0, False
    files = (
        (request.speed, pmm.SPEED_COLUMNS, pmm.Reader.speed),
        (request.latency, pmm.LATENCY_COLUMNS, pmm.Reader.latency),
    )
    tx.exec_driver_sql(_STAGE)
    with tx.connection.cursor().copy("COPY incoming FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["int4", "int4", *_KEY_TYPES.values(), *_VALUE_TYPES.values()])
        for file, columns, read in files:
            with open_sheet(file, columns, MAX_BYTES) as sheet:
                reader = pmm.Reader(sheet, request.assume_timezone)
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
