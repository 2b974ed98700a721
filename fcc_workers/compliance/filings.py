"""Filings, and how far each quarter has got: exported, and then certified or attested."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, insert, select
from sqlalchemy.dialects.postgresql import distinct_on

from fcc_models.api.filings import FiledFigures, FilingEvent, FilingRecord, FilingState, Origin
from fcc_models.fields import zone
from fcc_models.profiles import Profile
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, filing_events, filings
from fcc_models.year import QuarterSummary
from fcc_workers.bulk import any_of

_QUARTER = filing_events.c["obligation_id", "quarter"]
_LATEST = (
    select(filing_events)
    .ext(distinct_on(*_QUARTER))
    .where(filing_events.c.event.in_(["certified", "attested", "uncertified"]), _QUARTER[0].is_not(None))
    .order_by(*_QUARTER, filing_events.c.id.desc())
    .subquery()
)
# For each obligation's quarter, the certification or attestation that has not been withdrawn or replaced.
CERTIFICATIONS = select(_LATEST).where(_LATEST.c.event != "uncertified").subquery("certifications")


@dataclass(frozen=True)
class Filing:
    """A row of `filings`."""

    id: int
    obligation_id: int
    quarter: str
    origin: Origin
    created_at: datetime
    digest: str
    summary_json: str

    @cached_property
    def summary(self) -> QuarterSummary:
        return QuarterSummary.model_validate_json(self.summary_json)

    @property
    def figures(self) -> FiledFigures:
        return FiledFigures.model_validate(dict(self.summary) | {"filing_id": self.id, "origin": self.origin})


class Certification(NamedTuple):
    id: int  # Of its event.
    accepted: str | None  # The digest of data that differs from the filing, if somebody has accepted that.
    filing: Filing | None  # None for an attestation.


@dataclass(frozen=True)
class Deadline:
    usac_day: date
    days_left: int  # Until USAC's day, and negative after it.
    set_by_state: bool  # Each state has its own date for BEAD. We do not know it, so USAC's is not shown.

    @property
    def overdue(self) -> bool:
        return self.days_left < 0 and not self.set_by_state


def deadline(usac_day: date, profile: Profile, timezone: str, now: datetime) -> Deadline:
    """Count the days to a filing's last day, which ends at midnight in the obligation's time zone."""
    return Deadline(usac_day, (usac_day - now.astimezone(zone(timezone)).date()).days, profile == "bead")


def load(tx: Connection, which: ColumnElement[bool]) -> list[Filing]:
    """Read the filings that meet a condition, the one that was last exported or stored first."""
    exports = select(func.max(filing_events.c.id)).where(
        filing_events.c.obligation_id == filings.c.obligation_id,
        filing_events.c.filing_id == filings.c.id,
        filing_events.c.event == "exported",
    )
    latest_first = exports.scalar_subquery().desc().nulls_last(), filings.c.id.desc()
    return [Filing(*row) for row in tx.execute(select(filings).where(which).order_by(*latest_first))]


def one(tx: Connection, id: int) -> Filing:
    if not (found := load(tx, filings.c.id == id)):
        raise Refusal("unknown_filing", field="filing", id=id)
    return found[0]


def of_quarter(tx: Connection, obligation_id: int, quarter: Quarter) -> list[Filing]:
    return load(tx, (filings.c.obligation_id == obligation_id) & (filings.c.quarter == str(quarter)))


def certifications(tx: Connection, obligation_ids: Iterable[int]) -> dict[tuple[int, str], Certification]:
    """Read these obligations' certifications and attestations, by obligation and quarter."""
    query = select(*CERTIFICATIONS.c["obligation_id", "quarter", "id", "accepted"], filings)
    query = query.outerjoin_from(CERTIFICATIONS, filings, filings.c.id == CERTIFICATIONS.c.filing_id)
    rows = tx.execute(query.where(any_of(CERTIFICATIONS.c.obligation_id, obligation_ids)))
    return {
        (obligation, quarter): Certification(id, accepted, Filing(*filing) if filing[0] else None)
        for obligation, quarter, id, accepted, *filing in rows
    }


def state(certification: Certification | None, stored: Iterable[Filing]) -> FilingState | None:
    """Say how far a quarter has got, given its certification and its filings."""
    if certification:
        return "certified" if certification.filing else "attested"
    return "exported" if any(filing.origin == "export" for filing in stored) else None


def record(
    tx: Connection,
    event: FilingEvent,
    results: Mapping[int, int | None],
    quarter: Quarter,
    actor: str,
    now: datetime,
    **columns: object,
) -> None:
    """Add an event. `results` has the id of each of its campaigns, and for an export its count of results."""
    shared = {"quarter": str(quarter), "event": event, "at": now, "actor": actor, **columns}
    tx.execute(
        insert(filing_events), [{"campaign_id": id, "results": n, **shared} for id, n in results.items()]
    )


def records(tx: Connection, quarter: Quarter, which: ColumnElement[bool]) -> list[FilingRecord]:
    """Read a quarter's events that meet a condition, oldest first, each with its filing's verdict."""
    query = select(filing_events, campaigns.c.name.label("campaign")).join_from(filing_events, campaigns)
    query = query.where(filing_events.c.quarter == str(quarter), which).order_by(filing_events.c.id)
    rows = tx.execute(query).mappings().all()
    filed = load(tx, any_of(filings.c.id, {row["filing_id"] for row in rows} - {None}))
    figures = {filing.id: dict(filing.figures) | {"filed": filing.figures} for filing in filed}
    return [FilingRecord.model_validate({**row, **figures.get(row["filing_id"], {})}) for row in rows]
