"""Past results, from any tool's PMM files, become an ARCHIVED campaign: all of them or none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator
from sqlalchemy import Connection, select, text

from fcc_models.definition import MAX_LOCATIONS, Location, Targets, Terms, refuse_duplicates
from fcc_models.fields import Id
from fcc_models.refusal import Refusal, parse
from fcc_models.tables import campaigns, locations
from fcc_workers.engine.definitions import create_archived
from fcc_workers.filing import pmm
from fcc_workers.filing.definition_file import read_with_sample
from fcc_workers.filing.sample import LOCATION, SUBSCRIBER
from fcc_workers.filing.sheet import MAX_FAULTS, Fault, Sheet, check_size, open_sheet, refuse

MAX_ROWS = 5_000_000  # In both files together.
MAX_BYTES = 2_000_000_000
MAX_SUBSCRIBERS = 10  # At one location.

_KEY = "location_id, kind, started_at"
_VALUES = "status, target, detail, simulated, ended_at, bytes, latency_ms, packets_sent, packets_received"
_STAGE = f"""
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


class _Location(Location):
    device: Id | None = None  # type: ignore[assignment]


class _Definition(Terms):
    """A live campaign's file serves as it is: its targets and devices are not kept."""

    targets: Targets | None = Field(None, exclude=True)
    locations: Annotated[list[_Location], Field(max_length=MAX_LOCATIONS)] = Field([], exclude=True)

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        refuse_duplicates("location_id", (location.location_id for location in self.locations))
        return self


class Archived(NamedTuple):
    campaign: str
    locations: int
    results: int
    repeats: int  # Rows that said again what another had.


@dataclass
class _Seen:
    """Each location's subscribers, in the order that the files bring them."""

    listed: dict[str, _Location]
    subscribers: dict[str, list[str]] = field(default_factory=dict)
    practice: bool = False

    def row(self, read: Callable[[Sheet], pmm.Result], sheet: Sheet) -> tuple[object, ...]:
        location, subscriber, kind, started_at, status, target, detail, simulated, practice, *rest = read(
            sheet
        )
        if self.listed and location not in self.listed:
            raise Fault(LOCATION, f"{location!r} is not among the definition's locations")
        known = self.subscribers.setdefault(location, [subscriber])
        if subscriber not in known:
            if len(known) == MAX_SUBSCRIBERS:
                raise Fault(SUBSCRIBER, f"more than {MAX_SUBSCRIBERS} subscribers at {location!r}")
            known.append(subscriber)
        if len(self.subscribers) > MAX_LOCATIONS:
            raise Refusal("invalid", f"{sheet.path}: more than the limit of {MAX_LOCATIONS:,} locations")
        self.practice |= practice
        revision = known.index(subscriber) + 1
        return sheet.row, revision, location, kind, started_at, status, target, detail, simulated, *rest

    def locations(self) -> Iterator[tuple[int, dict[str, Any]]]:
        silent = {key: [listed.subscriber_id] for key, listed in self.listed.items()}
        for location, subscribers in (silent | self.subscribers).items():
            listed = self.listed[location].model_dump(exclude={"device"}) if self.listed else {}
            for revision, subscriber in enumerate(subscribers, 1):
                yield revision, listed | {"location_id": location, "subscriber_id": subscriber}


def archive(
    tx: Connection,
    definition: Path,
    speed: Path,
    latency: Path,
    cause: str,
    assumed_zone: str | None = None,
    progress: Callable[[int, int], None] = lambda done, lines: None,
) -> Archived:
    terms = parse(_Definition, read_with_sample(definition, devices=False))
    if tx.scalar(select(campaigns.c.id).where(campaigns.c.name == terms.name)):
        raise Refusal("conflict", f"a campaign named {terms.name} exists already")
    lines = _lines(speed, latency)
    seen, reader = _Seen({each.location_id: each for each in terms.locations}), pmm.Reader(assumed_zone)
    files = (speed, pmm.SPEED_COLUMNS, reader.speed), (latency, pmm.LATENCY_COLUMNS, reader.latency)

    tx.exec_driver_sql(_STAGE)
    count = 0
    with tx.connection.cursor().copy("COPY incoming FROM STDIN") as copy:
        for path, columns, read in files:
            with open_sheet(path, columns, MAX_BYTES) as sheet:
                for row in sheet.read(partial(seen.row, read)):
                    copy.write_row(row)
                    if (count := count + 1) % 5000 == 0:
                        progress(count, lines)
    if not count:
        raise Refusal("invalid", f"{speed}, {latency}: no results under the headers")

    found = list(seen.locations())
    campaign = create_archived(tx, terms, [each for revision, each in found if revision == 1], cause)
    revisions = max(revision for revision, _ in found)
    tx.execute(_FURTHER_REVISIONS, {"campaign": campaign, "count": revisions, "practice": seen.practice})
    if further := [each | {"campaign_id": campaign, "revision": n} for n, each in found if n > 1]:
        tx.execute(locations.insert(), further)
    stored = tx.execute(_STORE, {"campaign": campaign}).rowcount
    if stored < count:
        cause = "column Start Test: the same test is in row {}, with another result"
        faults = [
            (latency if kind == "latency" else speed, *rows) for kind, *rows in tx.execute(_CONTRADICTIONS)
        ]
        refuse([f"{path}, row {row}, {cause.format(first)}" for path, row, first in faults])
    progress(lines, lines)
    return Archived(terms.name, len(found) - len(further), stored, count - stored)


def _lines(*paths: Path) -> int:
    """Counted before any is read, to refuse too many at once."""
    count = -len(paths)  # The headers.
    for path in paths:
        check_size(path, MAX_BYTES)
        with path.open("rb") as file:
            while block := file.read(2**20):
                if (count := count + max(block.count(b"\n"), block.count(b"\r"))) > MAX_ROWS:
                    raise Refusal(
                        "invalid", f"{path}: more than the limit of {MAX_ROWS:,} rows in both files"
                    )
    return max(count, 1)
