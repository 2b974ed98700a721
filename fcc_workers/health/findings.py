"""Work out the problems of one campaign that take too long to find on every request."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.api.standing import FilingState
from fcc_models.fields import local
from fcc_models.quarter import Period, Quarter, at_hour
from fcc_models.slots import is_rehearsal
from fcc_workers.compliance import campaigns, filings
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.quarter import campaign_quarter
from fcc_workers.compliance.tally import Cell
from fcc_workers.compliance.verdict import Verdict, judge_quarters
from fcc_workers.health import lost_slots
from fcc_workers.health.problem import REMEMBERED, Kind, quoted, settled

MOST_NAMED = 10  # Locations in a problem's text. Its `locations` has them all.
REMINDER_DAYS = (1, 7)  # Before a filing's deadline.
_BAD_OUTLOOKS = {"at_risk": "at risk", "failing": "failing"}


class Finding(NamedTuple):
    kind: Kind
    text: str
    occasion: str
    locations: Sequence[str]
    expires_at: datetime
    quarter: str | None = None  # If set, certifying this quarter ends the problem.


Earlier = Mapping[Kind, Finding]  # What the campaign's last reviews found.


def of_locations(tx: Connection, now: datetime, name: str, earlier: Earlier) -> Iterator[Finding]:
    """Name the locations that are not being measured. Between windows, the last finding stands."""
    before = earlier.get("silent_locations")
    if not (run := next(lost_slots.warmed_up_runs(tx, now, [name]), None)):
        yield from filter(None, [before])
    elif silent := lost_slots.silent_locations(tx, now, run):
        when, expires_at = local(run.window.starts_at, run.config.timezone), run.window.ends_at + REMEMBERED
        words = f"{name} has locations that are losing every test of a kind in its window of {when}"
        # Within a window, only a location that was not named before is worth another alert.
        told = before if before and before.expires_at == expires_at else None
        new = sorted(silent.keys() - set(told.locations if told else ()))
        occasion = told.occasion if told and not new else f"{when} {new}"
        yield Finding("silent_locations", f"{words}: {_by_cause(silent)}.", occasion, [*silent], expires_at)


def of_quarters(tx: Connection, now: datetime, name: str, earlier: Earlier) -> Iterator[Finding]:
    """Look at this quarter's outlook, and at the last quarter's filing."""
    [campaign] = campaigns.named(tx, [name])
    if not all(is_rehearsal(revision.config) for revision in campaign.revisions):
        yield from _bad_outlook(tx, now, campaign, earlier.get("bad_outlook"))
        yield from _filing_due(tx, now, campaign)


def _bad_outlook(
    tx: Connection, now: datetime, campaign: JudgedCampaign, before: Finding | None
) -> Iterator[Finding]:
    quarter = campaign_quarter(tx, campaign, Period(campaign.quarter_at(now)), now)
    # A run without a schedule may be a trial, and a week's first minutes are too few to judge by.
    if not quarter.scheduled or now < quarter.windows[0].starts_at + lost_slots.WARM_UP:
        return
    if _filing_state(tx, campaign, quarter.period.quarter) == "certified":
        return
    verdict = judge_quarters(tx, [quarter], settled(now))
    in_its_life = _without_losses_before(campaign.revisions[0].created_at, verdict)
    if verdict.outlook in _BAD_OUTLOOKS and in_its_life.outlook in _BAD_OUTLOOKS:
        state = f"{campaign.name} is {_BAD_OUTLOOKS[verdict.outlook]} in {verdict.quarter}"
        causes = _shortfalls(in_its_life)
        where = f" These locations fall short: {_by_cause(causes)}." if causes else ""
        words = f"{state}.{where} `fcc verdict` has the figures."
        if area := quarter.study_area:
            words += f" This is the campaign by itself: `fcc standing` judges the study area {area} whole."
        # It is alerted when it turns, and at most once a day if it keeps turning.
        occasion = before.occasion if before and before.text.startswith(state) else f"{state} {now.date()}"
        yield Finding("bad_outlook", words, occasion, [*causes], quarter.span.ends_at, str(verdict.quarter))


def _without_losses_before(instant: datetime, verdict: Verdict) -> Verdict:
    """Count the slots that were lost up to this instant's hour as if they were still to come."""

    def forgiven(cell: Cell) -> Cell:
        if not cell.hour or cell.hour >= instant:
            return cell
        return cell._replace(counts=cell.counts._replace(lost=0, to_come=cell.counts.missing), causes={})

    return replace(verdict, tally=replace(verdict.tally, cells=list(map(forgiven, verdict.tally.cells))))


def _shortfalls(verdict: Verdict) -> dict[str, str]:
    """Find the locations that miss a standard that the whole sample misses, each with its commonest cause."""
    missed = {kind: each for kind, each in verdict.judgement.standards.items() if not each.holds_so_far}
    lost = verdict.tally.causes(lambda cell: (cell.location_id, cell.kind))
    found = defaultdict[str, Counter[str]](Counter)
    for (_, location), counts in verdict.by_location.items():
        for kind, standard in missed.items():
            if not replace(standard, counts=counts[kind]).holds_so_far:
                found[location] += lost[location, kind] + Counter(
                    {f"failed {kind} tests": counts[kind].failed}
                )
    return {location: causes.most_common(1)[0][0] for location, causes in found.items()}


def _filing_due(tx: Connection, now: datetime, campaign: JudgedCampaign) -> Iterator[Finding]:
    config, current = campaign.revisions[-1].config, campaign.quarter_at(now)
    last = Quarter.of(current.first_day - timedelta(days=1))
    due = filings.deadline(last.file_by, config.profile, config.timezone, now)
    if not 0 <= due.days_left <= max(REMINDER_DAYS):
        return
    quarter = campaign_quarter(tx, campaign, Period(last), now)
    state = _filing_state(tx, campaign, last)
    if quarter.measured and not quarter.simulated and not quarter.rehearsal and state != "certified":
        how_far = "exported, but not certified" if state else "not certified"
        day = "your state's to set" if due.set_by_state else last.file_by
        words = (
            f"{campaign.name} has results in {last} that are {how_far}."
            f" The last day is {day}: upload and certify them, then run `fcc certified`."
        )
        occasion = f"{last} {min(days for days in REMINDER_DAYS if days >= due.days_left)}"
        expires_at = at_hour(last.file_by, 24, config.timezone)
        yield Finding("filing_due", words, occasion, [], expires_at, str(last))


def _filing_state(tx: Connection, campaign: JudgedCampaign, quarter: Quarter) -> FilingState | None:
    return filings.state(filings.records(tx, [campaign.id], quarter), [campaign.name])


def _by_cause(causes: Mapping[str, str]) -> str:
    """Put locations and their causes in words, such as "01, 02 (offline); 03 (no report)"."""
    named = defaultdict(list)
    for location in list(causes)[:MOST_NAMED]:
        named[causes[location]].append(location)
    words = "; ".join(f"{', '.join(locations)} ({quoted(cause)})" for cause, locations in named.items())
    return words if len(causes) <= MOST_NAMED else f"{words}; and {len(causes) - MOST_NAMED:,} more"
