"""The verdict of a quarter or a week: its counts, what it lacks, and the judgement that follows from both.

`judge_quarters` does all the reading. A `Verdict` then works each figure out when it is first asked for. To
follow an outcome, read back from `judgement`, which rests on `in_tests`, `lacking` and `over`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from sqlalchemy import Connection

from fcc_models.api.filings import FiledFigures
from fcc_models.api.verdicts import WitnessedSpeed
from fcc_models.definition import CampaignConfig
from fcc_models.fields import local
from fcc_models.notices import Notice, notice
from fcc_models.profiles import files_every_result
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.reports import CLOCKS_MAY_DIFFER_BY, Kind
from fcc_models.slots import Slots
from fcc_models.slots import period as slot_length
from fcc_models.terms import NO_TERMS, Terms, judging_rules, looser_rules
from fcc_models.verdict import KINDS, Counts, Judgement, Outlook, judge, total
from fcc_workers import db
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance.ceilings import ceiling_warnings
from fcc_workers.compliance.lacks import AWAITED, Lack, lacking
from fcc_workers.compliance.overlap import disputes, pooled
from fcc_workers.compliance.places import Place, places, sample_size
from fcc_workers.compliance.quarter import CampaignQuarter, campaign_quarter
from fcc_workers.compliance.tally import ByKind, Tally, tally
from fcc_workers.compliance.witnessed import disagreements, witnessed


def judge_quarters(
    tx: Connection,
    quarters: Sequence[CampaignQuarter],
    now: datetime,
    warnings: Sequence[Notice] = (),
    terms: Terms = NO_TERMS,
) -> "Verdict":
    """Count and judge several campaigns' quarters as one. They must share a tier and their judging rules."""
    for other in quarters[1:]:
        ours, theirs = _must_agree(quarters[0].config), _must_agree(other.config)
        if key := next((key for key in ours if ours[key] != theirs[key]), None):
            raise Refusal("unlike_campaigns", one=quarters[0].name, other=other.name, key=key)
    others = {q: False for each in quarters for q in choose.quarters_with_windows(each.campaign, now)}
    others |= {q: True for each in quarters for q in choose.quarters_with_results(tx, each.campaign)}
    others.pop(quarters[0].period.quarter, None)
    pool = pooled(tx, quarters)
    counted = tally(tx, pool, now)
    ceilings = [warning for each in quarters for warning in ceiling_warnings(tx, each)]
    speeds = [speed for each in quarters for speed in witnessed(tx, each)]
    found = [*warnings, *disputes(pool, counted), *ceilings, *disagreements(speeds)]
    return Verdict(pool, counted, now, dict(sorted(others.items())), found, terms, witnessed=speeds)


def _must_agree(config: CampaignConfig) -> dict[str, object]:
    rules = {f"rules.{key}": value for key, value in judging_rules(config).items()}
    return config.model_dump(include={"profile", "download_mbps", "upload_mbps"}) | rules


@dataclass(frozen=True)
class Verdict:
    campaigns: Sequence[CampaignQuarter]  # Several are pooled, and share a tier and their judging rules.
    tally: Tally
    as_of: datetime
    other_quarters: dict[Quarter, bool]  # Those with results (True), or with nothing but windows (False).
    warnings: Sequence[Notice] = ()  # About how the campaigns were chosen, or about their results.
    terms: Terms = NO_TERMS
    filed: FiledFigures | None = None  # What was certified for this quarter, to show beside it.
    witnessed: Sequence[WitnessedSpeed] = ()

    # What is judged.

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
    def sparse(self) -> bool:
        """Whether it is a rehearsal by its cadence, and so has no evenings to count."""
        return any(each.sparse for each in self.campaigns)

    @cached_property
    def rehearsal(self) -> bool:
        """Whether it is sparse, or has looser rules that no waiver allows."""
        return any(self.terms.is_rehearsal(each.config) for each in self.campaigns)

    # The counts.

    @cached_property
    def totals(self) -> ByKind:
        return {kind: total(counts[kind] for counts in self.by_location.values()) for kind in KINDS}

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
        missing = (cell for cell in self.tally.cells if cell.counts.missing)
        found = self.tally.summed(
            lambda cell: (cell.campaign, cell.location_id, cell.evening or date.min), missing
        )
        return dict(sorted(found.items()))

    @cached_property
    def places(self) -> list[Place]:
        return list(places(self.campaigns, self.tally.cells, self.as_of))

    @cached_property
    def sample_size(self) -> int:
        return sample_size(self.campaigns)

    @property
    def evenings(self) -> int | None:
        """The fewest whole evenings that the windows cover for any location."""
        return None if self.sparse else min((len(place.whole) for place in self.places), default=0)

    @property
    def complete(self) -> bool:
        """Whether the windows cover a whole week, and not one of its slots is missing."""
        enough = (self.evenings or 0) >= self.config.rules.evenings
        return enough and not any(counts.missing for counts in self.totals.values())

    def to_come(self, kind: Kind) -> int:
        """Count the slots that the week still has ahead, whether or not their evenings are activated yet."""
        return self.totals[kind].to_come + sum(self._unplanned(place, kind) for place in self.places)

    @cached_property
    def in_tests(self) -> ByKind:
        """The counts that are judged. A slot is one test, or as many as its campaign's largest ping."""
        packets = Counter[tuple[str, Kind]]()
        for (campaign, _, kind), results in self.tally.results.items():
            if kind == "latency":
                packets[campaign, kind] = max(packets[campaign, kind], results.packets)
        found = {}
        for kind in KINDS:
            every = [(campaign, counts[kind]) for (campaign, _), counts in self.by_location.items()]
            every += [(place.campaign, self._beyond_its_slots(place, kind)) for place in self.places]
            counts = total(each.in_tests(packets[campaign, kind] or 1) for campaign, each in every)
            found[kind] = counts._replace(too_brief=0) if self.rehearsal else counts
        return found

    def _beyond_its_slots(self, place: Place, kind: Kind) -> Counts:
        """What a place adds to the worst case: evenings to be activated, and excuses that are too many."""
        keys = ((each.name, location) for each in self.campaigns for location in place.locations)
        slots = total(self.by_location[key][kind] for key in keys if key in self.by_location)
        overexcused = slots.excused if 2 * slots.excused > slots.expected else 0
        return Counts(to_come=self._unplanned(place, kind), overexcused=overexcused)

    def _unplanned(self, place: Place, kind: Kind) -> int:
        """Count the slots of the evenings that a place needs, and that are still to be activated by hand."""
        if self.sparse or not (evenings := place.unplanned(self.config.rules.evenings)):
            return 0
        hours = self.campaigns[0].evenings[self.period.first_day]
        return evenings * Slots(*hours, slot_length(self.config.cadence, kind)).total

    # What it lacks.

    @property
    def begun(self) -> bool:
        """Whether any slot has ended."""
        return self.tally.any_ended

    @property
    def over(self) -> bool:
        return not self._not_over

    @cached_property
    def lacking(self) -> list[Lack]:
        """What keeps the week from a pass, however good its tests. A sparse rehearsal has no week to lack."""
        if self.sparse:
            return []
        found = lacking(self.places, self.config.rules.evenings, self.sample_size, self._size_needed)
        idle = [each.name for each in self.campaigns if not each.windows]
        return [*found, Lack(notice("no_window", campaigns=idle))] if idle and self.sample_size else found

    @property
    def can_be_whole(self) -> bool:
        """Whether nothing will be lacking, if all the tests to come are run."""
        return not any(lack.for_good for lack in self.lacking)

    @cached_property
    def lacks(self) -> list[Notice]:
        """Why an export is refused unless forced: the week is a rehearsal, is `lacking`, or is not over."""
        found = [lack.what for lack in self.lacking if lack.what != AWAITED]
        if self.sparse:
            found.insert(0, notice("sparse_rehearsal"))
        elif self.rehearsal:
            found.insert(0, notice("loose_rehearsal", rules=looser_rules(self.config)))
        return found or self._not_over

    @cached_property
    def complete_weeks(self) -> list[date]:
        """The first days of the weeks that are whole by themselves, in a quarter that does not pass."""
        if self.rehearsal or self.period.week_of or self.judgement.outcome == "pass":
            return []
        found, taken = list[date](), set[date]()
        for first in self.by_evening:
            week = set(Period(self.quarter, first).days())
            if taken.isdisjoint(week) and self.by_evening.keys() - week and self._is_whole(week):
                found.append(first)
                taken |= week
        return found

    @property
    def fileable_weeks(self) -> list[date]:
        """The complete weeks that may be filed alone."""
        return [] if files_every_result(self.config.profile) else self.complete_weeks

    @property
    def has_results(self) -> bool:
        return any(each.measured for each in self.campaigns)

    def _is_whole(self, week: set[date]) -> bool:
        taking_part = [own for place in self.places if (own := place.within(week)).owed]
        return (
            {place.campaign for place in taking_part} == {place.campaign for place in self.places}
            and not any(place.to_come for place in taking_part)
            and not lacking(taking_part, self.config.rules.evenings, len(taking_part), self._size_needed)
        )

    @property
    def _size_needed(self) -> int:
        """Only a whole, real obligation is held to its sample's size."""
        return 0 if self.terms.left_out or self.practice or self.rehearsal else self.terms.sample_size

    @cached_property
    def _not_over(self) -> list[Notice]:
        """The reason why the week is not over, if it is not."""
        if to_come := sum(map(self.to_come, KINDS)):
            return [notice("week_not_over", count=to_come)]
        # Earlier releases stored results whatever their date.
        last = max((each.last_result for each in self.campaigns if each.last_result), default=self.as_of)
        if last > self.as_of + CLOCKS_MAY_DIFFER_BY:
            return [notice("results_ahead", last=local(last, self.config.timezone))]
        return []

    # The judgement.

    @cached_property
    def judgement(self) -> Judgement:
        rules = self.config.rules
        if self.terms.left_out:  # Support is withheld from a whole obligation, so a part has no level.
            rules = rules.model_copy(update={"levels": []})
        final, withholds = self.over and not self.rehearsal, not self.terms.pre_testing
        return judge(self.in_tests, rules, final=final, lacking=bool(self.lacking), withholds=withholds)

    @property
    def outlook(self) -> Outlook | None:
        if self.rehearsal or not self.begun:
            return None
        return self.judgement.outlook(can_be_whole=self.can_be_whole)

    def label(self, campaign: str, location: str) -> str:
        """A location's id, with its campaign if several are pooled."""
        return f"{location} ({campaign})" if self.campaigns[1:] else location

    def place_label(self, place: Place) -> str:
        return self.label(place.campaign, place.name)


def verdict(
    tx: Connection, names: Sequence[str], quarter: Quarter | None = None, now: datetime | None = None
) -> Verdict:
    """Judge campaigns without their obligation's terms, by default in their latest quarter with results."""
    now, campaigns = now or db.now(tx), choose.named(tx, names)
    period = Period(quarter or choose.default_quarter(tx, campaigns, now))
    return judge_quarters(tx, [campaign_quarter(tx, campaign, period, now) for campaign in campaigns], now)
