"""A year of quarterly verdicts, for named campaigns or for each obligation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.profiles import Profile, Rules
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.year import Year
from fcc_workers.compliance import inputs, kept, obligations
from fcc_workers.compliance.campaigns import JudgedCampaign, possibly_in
from fcc_workers.compliance.inputs import Inputs
from fcc_workers.compliance.kept import Kept
from fcc_workers.compliance.obligations import Obligation, SortKey
from fcc_workers.compliance.quarter import campaign_quarter
from fcc_workers.compliance.summary import Member, QuarterSummary
from fcc_workers.compliance.verdict import judge_quarters

ByQuarter = dict[Quarter, QuarterSummary]
# What orders the years of one scope: the obligation's sort key, and a number for each of its sets of rules.
Rank = tuple[SortKey, int]


@dataclass(frozen=True)
class YearVerdict:
    verdicts: Mapping[Quarter, QuarterSummary]  # In order, of the quarters that have windows or results.
    as_of: datetime
    real: bool = True  # False for a simulated or rehearsed obligation.

    @property
    def latest(self) -> QuarterSummary:
        """The last quarter's verdict, whose pass marks and levels judge the year."""
        return self.verdicts[max(self.verdicts)]

    @property
    def number(self) -> int:
        return max(self.verdicts).year

    @property
    def quarters(self) -> list[Quarter]:
        return Quarter.all_of(self.number)

    @property
    def members(self) -> list[Member]:
        return [each for verdict in self.verdicts.values() for each in verdict.members]

    @property
    def names(self) -> list[str]:
        return sorted({each.name for each in self.members})

    @cached_property
    def year(self) -> Year:
        today = Quarter.at(self.as_of, self.latest.timezone)
        planned = {quarter for quarter, verdict in self.verdicts.items() if verdict.slots}
        return Year(
            [verdict.for_year for verdict in self.verdicts.values()],
            still_open=sum(quarter >= today and quarter not in planned for quarter in self.quarters),
            profile=self.latest.profile,
            rules=self.latest.rules,
        )


class ScopeYear(NamedTuple):
    """The obligations of one study area, or of a campaign that has none. Real ones come first."""

    scope: str
    obligations: dict[Rank, YearVerdict]
    refusal: Refusal | None = None  # Why it cannot be judged, which leaves it without obligations.

    def judged(self) -> dict[Rank, YearVerdict]:
        if self.refusal:
            raise self.refusal
        return self.obligations


def of_campaigns(
    tx: Connection, campaigns: Sequence[JudgedCampaign], year: int, now: datetime
) -> list[YearVerdict]:
    """Judge exactly these campaigns. In each quarter, those of them with windows or results are pooled.

    Quarters that differ in tier or profile are not one obligation, so each gets a year of its own.
    """
    found: dict[tuple[float, float, Profile], ByQuarter] = defaultdict(dict)
    for period in map(Period, Quarter.all_of(year)):
        quarters = [campaign_quarter(tx, each, period, now) for each in possibly_in(tx, campaigns, period)]
        if members := [each for each in quarters if each.has_windows_or_results]:
            summary = QuarterSummary.of(judge_quarters(tx, members, now))
            found[summary.download_mbps, summary.upload_mbps, summary.profile][period.quarter] = summary
    if not found:
        names = ", ".join(campaign.name for campaign in campaigns)
        raise Refusal("invalid", f"there is no window and no result of {names} in {year}")
    return [YearVerdict(verdicts, now) for verdicts in found.values()]


def by_scope(
    tx: Connection,
    year: int,
    now: datetime,
    study_area: str | None = None,
    *,
    recent: bool = False,
    since: str = "",
) -> Iterator[ScopeYear]:
    """Give the year of each scope from `since` on, in order, or of one study area, from stored summaries.

    A scope is judged only when it is reached, so that a page does not wait for those on later pages.
    """
    if not (scopes := inputs.scopes(tx, study_area)) and study_area:
        obligations.poolable(tx, study_area)  # Refuses a study area that no campaign has.
    stored = kept.with_inputs(tx, year, [scope for scope in scopes if scope.name >= since])
    for scope, quarters in groupby(stored, key=lambda each: each[0].scope):
        try:
            found = ScopeYear(scope, _obligations(tx, quarters, now, recent))
        except Refusal as refusal:
            found = ScopeYear(scope, {}, refusal)
        yield found


def _obligations(
    tx: Connection, quarters: Iterable[tuple[Inputs, Kept | None]], now: datetime, recent: bool
) -> dict[Rank, YearVerdict]:
    found: dict[Obligation, list[ByQuarter]] = defaultdict(list)
    for given, latest in quarters:
        quarter = Quarter.parse(given.quarter)
        for obligation, summary in kept.current(tx, given, latest, now, recent=recent):
            _year_for(summary.rules, quarter, found[obligation])[quarter] = summary
    return {
        (each.sort_key, number): YearVerdict(verdicts, now, each.real)
        for each in sorted(found, key=lambda obligation: obligation.sort_key)
        for number, verdicts in enumerate(found[each])
    }


def _year_for(rules: Rules, quarter: Quarter, years: list[ByQuarter]) -> ByQuarter:
    """Pick the year that a pool joins. There is a second only where one quarter has two sets of rules."""
    if not (free := [verdicts for verdicts in years if quarter not in verdicts]):
        years.append({})
        return years[-1]
    return max(free, key=lambda verdicts: verdicts[max(verdicts)].rules == rules)
