"""Work out the problems of a quarter that take too long to find on every request. Its status stores them."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel

from fcc_models.fields import local
from fcc_models.notices import Notice, notice
from fcc_models.quarter import Quarter
from fcc_workers.compliance.ledger import Ledger
from fcc_workers.compliance.tally import Cell
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.files.filing import present_digest
from fcc_workers.health import lost_slots
from fcc_workers.health.problem import REMEMBERED, Kind, quoted

MOST_NAMED = 10  # Locations in a problem's text. Its `locations` has them all.
_BAD_OUTLOOKS = {"at_risk": "at risk", "failing": "failing"}


class Finding(BaseModel):
    kind: Kind
    words: Notice
    occasion: str
    campaign: str | None = None
    locations: list[str] = []
    expires_at: datetime | None = None
    certification: int | None = None  # The id of the quarter's certification when this was found.


def silent_locations(
    ledger: Ledger, now: datetime, quarter: Quarter, earlier: Sequence[Finding]
) -> Iterator[Finding]:
    """Name the locations that are not being measured. Between windows, a campaign's last finding stands."""
    before = {each.campaign: each for each in earlier if each.kind == "silent_locations"}
    current = [each.campaign for each in ledger.campaigns if each.is_current]
    for name in (campaign.name for campaign in current if campaign.quarter_at(now) == quarter):
        if not (run := next(lost_slots.warmed_up_runs(ledger.tx, now, [name]), None)):
            continue
        told = before.pop(name, None)
        if silent := lost_slots.silent_locations(ledger.tx, now, run):
            when, expires_at = (
                local(run.window.starts_at, run.config.timezone),
                run.window.ends_at + REMEMBERED,
            )
            # Within a window, only a location that was not named before is worth another alert.
            told = told if told and told.expires_at == expires_at else None
            new = sorted(silent.keys() - set(told.locations if told else ()))
            yield Finding(
                kind="silent_locations",
                words=notice("silent_locations", campaign=name, when=when, locations=_by_cause(silent)),
                campaign=name,
                occasion=told.occasion if told and not new else f"{when} {new}",
                locations=[*silent],
                expires_at=expires_at,
            )
    yield from (each for each in before.values() if each.expires_at and each.expires_at > now)


def bad_outlook(verdict: Verdict, now: datetime, earlier: Sequence[Finding]) -> Iterator[Finding]:
    """Warn of a bad outlook, in the name of each campaign that has locations which fall short."""
    # A run without a schedule may be a trial, and a week's first minutes are too few to judge by.
    openings = [each.windows[0].starts_at for each in verdict.campaigns if each.scheduled and each.windows]
    ends_at = verdict.campaigns[0].span.ends_at
    if not openings or not min(openings) + lost_slots.WARM_UP <= now < ends_at:
        return
    in_their_lives = _without_losses_before_creation(verdict)
    if verdict.outlook not in _BAD_OUTLOOKS or in_their_lives.outlook not in _BAD_OUTLOOKS:
        return
    outlook = _BAD_OUTLOOKS[verdict.outlook]
    lacks = [notice("outlook_lacks", lack=lack.what) for lack in in_their_lives.lacking if lack.for_good]
    for name, causes in (_shortfalls(in_their_lives) or {verdict.campaigns[0].name: {}}).items():
        # It is alerted when it turns, and at most once a day if it keeps turning.
        same = (
            each for each in earlier if each.campaign == name and each.words.values.get("outlook") == outlook
        )
        words = notice(
            "bad_outlook_pooled" if verdict.campaigns[1:] else "bad_outlook",
            campaign=name,
            campaigns=[each.name for each in verdict.campaigns],
            outlook=outlook,
            quarter=verdict.quarter,
            where=notice("locations_fall_short", locations=_by_cause(causes)) if causes else lacks[:1],
        )
        occasion = next(
            (each.occasion for each in same), f"{name} is {outlook} in {verdict.quarter} {now.date()}"
        )
        yield Finding(
            kind="bad_outlook",
            words=words,
            campaign=name,
            occasion=occasion,
            locations=[*causes],
            expires_at=ends_at,
        )


def filing_changed(ledger: Ledger, quarter: Quarter) -> Iterator[Finding]:
    """Warn that exporting a certified quarter again would give another filing, unless that was accepted."""
    certification = ledger.certifications[str(quarter)]
    if not (filing := certification.filing):
        return
    if present_digest(ledger, filing) in (filing.digest, certification.accepted):
        return
    obligation = ledger.obligation
    which = ["--study-area", obligation.study_area] if obligation.study_area else filing.summary.campaigns
    chosen = shlex.join([*which, "--tier", obligation.tier, "--profile", obligation.profile])
    yield Finding(
        kind="filing_changed",
        words=notice(
            "filing_changed", obligation=str(obligation), quarter=quarter, id=filing.id, chosen=chosen
        ),
        campaign=filing.summary.campaigns[0],
        occasion=f"{quarter} {certification.id}",
        certification=certification.id,
    )


def _without_losses_before_creation(verdict: Verdict) -> Verdict:
    """Count the slots that were lost before a campaign's creation as if they were still to come."""
    created_at = {each.name: each.campaign.revisions[0].created_at for each in verdict.campaigns}

    def forgiven(cell: Cell) -> Cell:
        if not cell.hour or cell.hour >= created_at[cell.campaign]:
            return cell
        return cell._replace(counts=cell.counts._replace(lost=0, to_come=cell.counts.missing), causes={})

    return replace(verdict, tally=replace(verdict.tally, cells=list(map(forgiven, verdict.tally.cells))))


def _shortfalls(verdict: Verdict) -> dict[str, dict[str, str]]:
    """By campaign, find the locations that miss a standard that the whole sample misses, and why."""
    missed = {kind: each for kind, each in verdict.judgement.standards.items() if not each.holds_so_far}
    lost = verdict.tally.causes(lambda cell: (cell.campaign, cell.location_id, cell.kind))
    found = defaultdict[str, dict[str, str]](dict)
    for (campaign, location), counts in verdict.by_location.items():
        causes = Counter[str]()
        for kind, standard in missed.items():
            if not replace(standard, counts=counts[kind]).holds_so_far:
                causes += lost[campaign, location, kind] + Counter(
                    {f"failed {kind} tests": counts[kind].failed}
                )
        if causes:
            found[campaign][location] = causes.most_common(1)[0][0]
    return found


def _by_cause(causes: Mapping[str, str]) -> str:
    """Put locations and their causes in words, such as "01, 02 (offline); 03 (no report)"."""
    named = defaultdict(list)
    for location in list(causes)[:MOST_NAMED]:
        named[causes[location]].append(location)
    words = "; ".join(f"{', '.join(locations)} ({quoted(cause)})" for cause, locations in named.items())
    return words if len(causes) <= MOST_NAMED else f"{words}; and {len(causes) - MOST_NAMED:,} more"
