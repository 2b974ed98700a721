"""Pooled campaigns that test the same location at the same time, such as a week and its own export's archive.

USAC is owed each slot once. So the first campaign in order of precedence expects the slot, the results of
either fill it, and a result that both hold counts once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

from sqlalchemy import Connection

from fcc_models.notices import Notice, notice
from fcc_models.schedule import Span
from fcc_models.slots import Window
from fcc_models.verdict import KINDS
from fcc_workers.compliance.campaigns import spans_with_results
from fcc_workers.compliance.history import Absence
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.tally import DISPUTED, Tally


def pooled(tx: Connection, quarters: Sequence[CampaignQuarter]) -> list[CampaignQuarter]:
    """Link the campaigns that may share a location, and take from each the slots that another expects."""
    ranked: list[CampaignQuarter] = []
    for quarter in sorted(quarters, key=attrgetter("precedence")):
        for first in ranked:
            if not (first.windows and quarter.windows and first.locations.isdisjoint(quarter.locations)):
                quarter = _yielding_to(tx, first, quarter)
        ranked.append(quarter)
    by_id = {each.id: each for each in ranked}
    return [
        replace(by_id[each.id], filled_by=[r for r in ranked if any(h.id == each.id for h in r.held_by)])
        for each in quarters
    ]


def disputes(pool: Sequence[CampaignQuarter], tally: Tally) -> Iterator[Notice]:
    """Warn where two campaigns' copies of a test give different measurements."""
    for each in pool:
        if each.held_by and (count := tally.results_of(*KINDS, campaign=each.name).excluded[DISPUTED]):
            first = [other.name for other in each.held_by]
            yield notice("disputed_tests", first=first, campaign=each.name, count=count)


def _yielding_to(tx: Connection, first: CampaignQuarter, quarter: CampaignQuarter) -> CampaignQuarter:
    absences = [absence for window in quarter.windows for absence in _expected_by(first, quarter, window)]
    windows = _without_guesses(tx, quarter, first) if absences and quarter.inferred else quarter.windows
    return replace(
        quarter, windows=windows, absences=[*quarter.absences, *absences], held_by=[*quarter.held_by, first]
    )


def _expected_by(first: CampaignQuarter, quarter: CampaignQuarter, window: Window) -> Iterator[Absence]:
    """The locations that `first` expects during a window of the other campaign, and when."""
    for theirs in first.windows:
        # A rehearsal's sparser slots cannot stand in for those of a real week.
        if theirs.span.overlaps(window.span) and theirs.rehearsal <= window.rehearsal:
            edges = pairwise([*(sample.since for sample in theirs.samples), theirs.ends_at])
            for sample, span in zip(theirs.samples, edges, strict=True):
                # An archive cannot know when the sample changed, so it leaves all of it to `first`.
                taken = first.locations if quarter.campaign.archived else first.samples[sample.revision]
                yield Absence(Span(*span), taken)


def _without_guesses(tx: Connection, archive: CampaignQuarter, first: CampaignQuarter) -> list[Window]:
    """Drop the inferred evenings that have no results, and that `first` gives reason to doubt.

    Those are the evenings that end a week, since the archive may hold only a week's last days, and those in
    the midst of the other campaign's windows, since that campaign knows when it was meant to run.
    """
    week, known = archive.config.rules.evenings, Span(first.windows[0].starts_at, first.windows[-1].ends_at)
    with_results = spans_with_results(tx, archive.campaign, [window.span for window in archive.windows])
    last = {index // week: index for index in with_results}
    return [
        window
        for index, window in enumerate(archive.windows)
        if index in with_results or (index < last.get(index // week, 0) and not window.span.overlaps(known))
    ]
