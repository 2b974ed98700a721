"""How far a quarter's filing has got: exported, and then certified. An upload alone is no filing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, insert, select

from fcc_models.api.standing import FilingEvent, FilingRecord, FilingState
from fcc_models.fields import zone
from fcc_models.profiles import Profile
from fcc_models.quarter import Quarter
from fcc_models.tables import campaigns, filings
from fcc_workers.bulk import any_of
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.summary import Member


@dataclass(frozen=True)
class Deadline:
    usac_day: date
    days_left: int  # Until USAC's day, and negative after it.
    set_by_state: bool  # Each state has its own date for BEAD. We do not know it, so USAC's is not shown.

    @property
    def overdue(self) -> bool:
        return self.days_left < 0 and not self.set_by_state


def deadline(usac_day: date, profile: Profile, timezone: str, now: datetime) -> Deadline:
    """Count the days to a filing's last day, which ends at midnight in the campaign's time zone."""
    return Deadline(usac_day, (usac_day - now.astimezone(zone(timezone)).date()).days, profile == "bead")


def record(
    tx: Connection,
    campaign_ids: Iterable[int],
    quarter: Quarter,
    event: FilingEvent,
    actor: str,
    now: datetime,
    files: Mapping[str, object] | None = None,
    results: int | None = None,
) -> None:
    shared: dict[str, object] = {"quarter": str(quarter), "event": event, "at": now, "actor": actor}
    shared |= {"files": files, "results": results}
    tx.execute(insert(filings), [{"campaign_id": campaign_id, **shared} for campaign_id in campaign_ids])


def records(tx: Connection, campaign_ids: Iterable[int], *quarters: Quarter) -> list[FilingRecord]:
    """Read these campaigns' exports and certifications of these quarters, oldest first."""
    query = select(filings, campaigns.c.name.label("campaign")).join_from(filings, campaigns)
    query = query.where(
        any_of(filings.c.campaign_id, campaign_ids), any_of(filings.c.quarter, map(str, quarters))
    )
    return [FilingRecord.model_validate(row) for row in tx.execute(query.order_by(filings.c.id))]


def in_the_files(members: Sequence[CampaignQuarter] | Sequence[Member]) -> list[str]:
    """Name the campaigns that a pool's filing waits for: those with results, or all if none has any."""
    return [each.name for each in members if each.results] or [each.name for each in members]


def late_results(found: Iterable[FilingRecord], results: Mapping[str, int]) -> Iterator[str]:
    """Name the campaigns whose results in a quarter, counted by name, have grown since its last export."""
    for each in {each.campaign: each for each in found if each.event == "exported"}.values():
        if each.results is not None and (late := results.get(each.campaign, 0) - each.results) > 0:
            since = f"since its last export of {each.quarter}, which lacks them"
            yield f"Results of {each.campaign} have arrived {since}: {late:,}. Export it again."


def state(found: Iterable[FilingRecord], names: Iterable[str]) -> FilingState | None:
    """Work out the state of a filing of these campaigns, which is that of the one least far along.

    An export after a certification needs certifying again, unless its files are the same as before.
    """
    states: dict[str, FilingState | None] = dict.fromkeys(names)
    latest_files: dict[str, object] = {}
    for each in found:
        if each.campaign not in states:
            continue
        if each.event == "certified":
            states[each.campaign] = "certified"
        elif each.event == "exported":
            unchanged = latest_files.get(each.campaign, each.files) == each.files
            if not (unchanged and states[each.campaign] == "certified"):
                states[each.campaign] = "exported"
            latest_files[each.campaign] = each.files
    return min(states.values(), key=[None, "exported", "certified"].index, default=None)
