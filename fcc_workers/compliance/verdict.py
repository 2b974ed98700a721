"""The verdict of a quarter or a week, with where its failures and its missing slots lie."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from fcc_models.definition import CampaignConfig
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.reports import Kind
from fcc_models.slots import Slots
from fcc_models.slots import period as slot_length
from fcc_models.terms import NO_TERMS, Terms
from fcc_models.verdict import KINDS, Counts, Judgement, Outlook, judge, total
from fcc_workers import db
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.ceilings import ceiling_warnings
from fcc_workers.compliance.doubts import doubts
from fcc_workers.compliance.overlap import pooled
from fcc_workers.compliance.places import Place, places, with_shared_evenings
from fcc_workers.compliance.quarter import CampaignQuarter, campaign_quarter
from fcc_workers.compliance.response import response
from fcc_workers.compliance.tally import ByKind, Tally, tally


@dataclass(frozen=True)
class Verdict:
    campaigns: Sequence[CampaignQuarter]  # Several are pooled, and share one tier and one set of rules.
    tally: Tally
    as_of: datetime
    other_quarters: dict[Quarter, bool]  # Those with results (True), or with nothing but windows (False).
    warnings: Sequence[str] = ()  # Sentences about how the campaigns were chosen, and doubts about results.
    terms: Terms = NO_TERMS

    @property
    def name(self) -> str:
        return ", ".join(each.name for each in self.campaigns)

    @property
    def period(self) -> Period:
        return self.campaigns[0].period

    @property
    def quarter(self) -> Quarter:
        return self.period.quarter

    @property
    def config(self) -> CampaignConfig:
        return self.campaigns[0].config

    @property
    def simulated(self) -> bool:
        return any(each.simulated for each in self.campaigns)

    @property
    def practice(self) -> bool:
        return any(each.practice for each in self.campaigns)

    @property
    def rehearsal(self) -> bool:
        return any(each.rehearsal for each in self.campaigns)

    @property
    def begun(self) -> bool:
        """Whether any slot has ended."""
        return self.tally.any_ended

    @cached_property
    def places(self) -> list[Place]:
        cells = defaultdict(list)
        for cell in self.tally.cells:
            cells[cell.campaign].append(cell)
        found = [place for each in self.campaigns for place in places(each, cells[each.name], self.as_of)]
        return with_shared_evenings(found, self.campaigns)

    @property
    def evenings(self) -> int | None:
        """The fewest whole evenings that the windows cover for any location. None for a rehearsal."""
        return None if self.rehearsal else self._fewest(place.whole for place in self.places)

    @property
    def enough_evenings(self) -> bool:
        return (self.evenings or 0) >= self.config.rules.evenings

    @cached_property
    def totals(self) -> ByKind:
        return {kind: total(counts[kind] for counts in self.by_location.values()) for kind in KINDS}

    @cached_property
    def unplanned(self) -> dict[str, ByKind]:
        """By campaign, the slots of the evenings that it needs and that are still to be activated by hand."""
        found = {}
        for each in self.campaigns:
            rules, cadence = each.config.rules, each.config.cadence
            own = [place for place in self.places if place.campaign == each.name and not each.rehearsal]
            evenings = sum(place.unplanned(rules.evenings) for place in own)
            hours = each.evenings[self.period.first_day]
            found[each.name] = {
                kind: Counts(to_come=evenings * Slots(*hours, slot_length(cadence, kind)).total)
                for kind in KINDS
            }
        return found

    def to_come(self, kind: Kind) -> int:
        """Count the slots that the week still has ahead, whether or not their evenings are activated yet."""
        return self.totals[kind].to_come + sum(slots[kind].to_come for slots in self.unplanned.values())

    @cached_property
    def in_tests(self) -> ByKind:
        """The totals and the unplanned slots. A missing ping is as many tests as its campaign's largest."""
        packets = Counter[tuple[str, Kind]]()
        for (campaign, _, kind), results in self.tally.results.items():
            if kind == "latency":
                packets[campaign, kind] = max(packets[campaign, kind], results.packets)
        every = [*((name, counts) for (name, _), counts in self.by_location.items()), *self.unplanned.items()]
        return {
            kind: total(counts[kind].in_tests(packets[name, kind] or 1) for name, counts in every)
            for kind in KINDS
        }

    @cached_property
    def judgement(self) -> Judgement:
        return judge(self.in_tests, self.config.rules, enough_evenings=self.enough_evenings)

    @property
    def has_evenings(self) -> bool:
        """Whether each location has results from all the whole evenings that it needs."""
        return self._fewest(place.with_results for place in self.places) >= self.config.rules.evenings

    @property
    def can_get_evenings(self) -> bool:
        """Whether each location has all the evenings that it needs, or will if those ahead are measured."""
        possible = (place.planned | place.by_hand for place in self.places)
        return self._fewest(possible) >= self.config.rules.evenings

    @property
    def outlook(self) -> Outlook | None:
        if self.rehearsal or not self.begun:
            return None
        return self.judgement.outlook(has_evenings=self.has_evenings, can_get_evenings=self.can_get_evenings)

    @cached_property
    def lacks(self) -> list[str]:
        """What the week lacks before it may be filed, each as a clause. A few lost slots are no such lack."""
        lacks = []
        if self.rehearsal:
            lacks.append("it is a rehearsal, with a sparser cadence or shorter windows than the profile's")
        if gaps := [(place, evening) for place in self.places for evening in sorted(place.empty)]:
            place, evening = gaps[0]
            more = f", and {len(gaps) - 1:,} more such gaps" if gaps[1:] else ""
            lacks.append(f"location {self.place_label(place)} lacks the whole evening of {evening}{more}")
        if self.too_few_evenings:
            lacks.append(self.too_few_evenings)
        if not lacks and (to_come := total(self.totals.values()).to_come):
            lacks.append(f"its last evening is not over, with {to_come:,} of its slots still to come")
        return lacks

    @property
    def too_few_evenings(self) -> str | None:
        """Say, as a clause, for which locations the windows do not cover a week."""
        if self.rehearsal or self.enough_evenings:
            return None
        needed = self.config.rules.evenings
        if all(len(place.whole) == self.evenings for place in self.places):
            return f"the windows cover {self.evenings} of the {needed} whole evenings that are needed"
        short = [f"{self.place_label(p)} has {len(p.whole)}" for p in self.places if len(p.whole) < needed]
        short += [f"{each.name} has no window" for each in self.campaigns if not each.windows]
        more = f", and {len(short) - 5:,} more are short" if short[5:] else ""
        return f"each location needs {needed} whole evenings in the sample: {', '.join(short[:5])}{more}"

    @cached_property
    def complete_weeks(self) -> list[date]:
        """The first days of the weeks that are complete by themselves, in a quarter that is not."""
        if self.judgement.complete or self.rehearsal or self.period.week_of:
            return []
        spoilt, found = {evening for *_, evening in self.gaps}, list[date]()
        for first in self.by_evening:
            week = set(Period(self.quarter, first).days())
            taking_part = [place for place in self.places if place.expected & week]
            everyone = {place.campaign for place in taking_part} == {place.campaign for place in self.places}
            whole = all(len(place.whole & week) >= self.config.rules.evenings for place in taking_part)
            if everyone and whole and week.isdisjoint(spoilt):
                found.append(first)
                spoilt |= week  # So that no two of them overlap.
        return found

    @cached_property
    def by_location(self) -> dict[tuple[str, str], ByKind]:
        """The counts by campaign and location."""
        return dict(sorted(self.tally.summed(lambda cell: (cell.campaign, cell.location_id)).items()))

    @cached_property
    def by_evening(self) -> dict[date, ByKind]:
        found = self.tally.summed(lambda cell: cell.evening)
        return {evening: found[evening] for evening in sorted(filter(None, found))}

    @cached_property
    def gaps(self) -> dict[tuple[str, str, date], ByKind]:
        """The counts of the hours in which a slot is missing, by campaign, location and evening."""
        missing = (cell for cell in self.tally.cells if cell.counts.lost or cell.counts.to_come)
        found = self.tally.summed(
            lambda cell: (cell.campaign, cell.location_id, cell.evening or date.min), missing
        )
        return dict(sorted(found.items()))

    def answer(self) -> dict[str, Any]:
        """The JSON that `fcc verdict --json` prints."""
        return response(self).as_json()

    def label(self, campaign: str, location: str) -> str:
        """A location's id, with its campaign if several are pooled."""
        return f"{location} ({campaign})" if self.campaigns[1:] else location

    def place_label(self, place: Place) -> str:
        return self.label(place.campaign, " then ".join(place.locations))

    def _fewest(self, evenings: Iterable[set[date]]) -> int:
        """Count the evenings of the place that has fewest. A campaign with no window has none."""
        if not all(each.windows for each in self.campaigns):
            return 0
        return min(map(len, evenings), default=0)


def verdict(
    tx: Connection, names: Sequence[str], quarter: Quarter | None = None, now: datetime | None = None
) -> Verdict:
    """Judge the named campaigns together, by default in the latest quarter in which they have results."""
    now, campaigns = now or db.now(tx), choose.named(tx, names)
    return judge_period(tx, campaigns, Period(quarter or choose.default_quarter(tx, campaigns, now)), now)


def judge_period(
    tx: Connection, campaigns: Sequence[JudgedCampaign], period: Period, now: datetime
) -> Verdict:
    """Count and judge these campaigns together, in a quarter or a week of it."""
    return judge_quarters(tx, [campaign_quarter(tx, campaign, period, now) for campaign in campaigns], now)


def judge_quarters(
    tx: Connection,
    quarters: Sequence[CampaignQuarter],
    now: datetime,
    warnings: Sequence[str] = (),
    terms: Terms = NO_TERMS,
) -> Verdict:
    """Count and judge several campaigns' quarters as one. Refuses those whose tiers or rules differ."""
    campaigns = [each.campaign for each in quarters]
    for other in quarters[1:]:
        _refuse_unlike(quarters[0], other)
    others = {q: False for campaign in campaigns for q in choose.quarters_with_windows(campaign, now)}
    others |= {q: True for campaign in campaigns for q in choose.quarters_with_results(tx, campaign)}
    others.pop(quarters[0].period.quarter, None)
    pool, disputes = pooled(tx, quarters)
    ceilings = [warning for each in quarters for warning in ceiling_warnings(tx, each)]
    counted = tally(tx, pool, now)
    warnings = [*warnings, *disputes, *ceilings, *doubts(pool, counted, now)]
    return Verdict(pool, counted, now, dict(sorted(others.items())), warnings, terms)


def _refuse_unlike(one: CampaignQuarter, other: CampaignQuarter) -> None:
    for key in ("profile", "download_mbps", "upload_mbps", "rules"):
        if getattr(one.config, key) != getattr(other.config, key):
            cause = f"{one.name} and {other.name} differ in {key}"
            raise Refusal("invalid", f"{cause}: only campaigns of one tier and profile can be pooled")
