"""Infers an archive's windows and its changes of sample from its results, since it has no activations."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from sqlalchemy import Connection, text

from fcc_models.evenings import evening, inferred_weeks
from fcc_models.quarter import Period
from fcc_models.schedule import Span
from fcc_models.slots import Revision, Window, is_rehearsal
from fcc_workers.compliance.campaigns import (
    EACH_SERIES,
    IN_SPAN,
    OF_SERIES,
    JudgedCampaign,
    spans_with_results,
)

_OPENINGS = text(f"SELECT DISTINCT date_bin(:length, started_at, :since) FROM results WHERE {IN_SPAN}")
_FIRST_RESULTS = text(f"""
    SELECT location_id, min(first) FROM {EACH_SERIES},
    LATERAL (SELECT min(started_at) AS first FROM results r WHERE {OF_SERIES}) AS series
    WHERE location_id = ANY(:locations) GROUP BY 1
""")


def inferred_windows(
    tx: Connection, campaign: JudgedCampaign, revision: Revision, period: Period, measured: Span
) -> Iterator[Window]:
    """Guess the windows of an archive without a schedule. `measured` spans its results in the period."""
    if is_rehearsal(revision.config):
        length = timedelta(seconds=revision.config.cadence.window_seconds)
        asked = {"campaign": campaign.id, "since": measured.starts_at, "until": measured.ends_at}
        for opening in tx.scalars(_OPENINGS, asked | {"length": length}):
            yield Window.under(revision, Span(opening, opening + length))
    elif period.week_of:
        yield from inferred_weeks([period.week_of], revision, period)
    else:
        evenings = {day: evening(day, revision.config) for day in period.days()}
        days = [day for day, hours in evenings.items() if hours.overlaps(measured)]
        found = spans_with_results(tx, campaign, [evenings[day] for day in days])
        if len(found) > 1 or not revision.config.schedule:  # One evening off the schedule is a stray.
            yield from inferred_weeks([days[index] for index in found], revision, period)


def takeovers(
    tx: Connection, campaign: JudgedCampaign, replaced: Mapping[str, str], span: Span
) -> Iterator[tuple[Span, set[str]]]:
    """Yield when each of two locations is out of the sample: a newcomer takes over with its first result."""
    for newcomer, first in tx.execute(_FIRST_RESULTS, {"campaign": campaign.id, "locations": [*replaced]}):
        since = min(max(first or span.ends_at, span.starts_at), span.ends_at)
        yield Span(span.starts_at, since), {newcomer}
        yield Span(since, span.ends_at), {replaced[newcomer]}
