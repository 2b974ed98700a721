"""Reads what a campaign did during a span: its activations, its changes of state, and its samples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.causes import StateChange, Timeline
from fcc_models.machines.campaign import Event, State
from fcc_models.quarter import Period, Quarter
from fcc_models.reports import LONGEST_CAUSE
from fcc_models.schedule import Span
from fcc_models.slots import Run, Window
from fcc_workers.compliance.campaigns import EACH_SERIES, OF_SERIES, JudgedCampaign

# Of a row of `activations`: it is neither still planned, nor was it cancelled before its time.
FELL_DUE = "(command_seq > 0 OR state = 'MISSED')"

_RUNS = text(f"""
    SELECT revision, starts_at, ends_at, state = 'MISSED', started_at, coalesce(stopped_at, finished_at),
           CASE WHEN stop_reason = 'ACS_ERROR' THEN (
               SELECT coalesce(nullif(left(trim(detail), {LONGEST_CAUSE}), ''), 'ACS error') FROM history
               WHERE campaign_id = a.campaign_id AND activation_id = a.id AND to_state = 'FAILED' LIMIT 1
           ) END
    FROM activations a
    WHERE campaign_id = :campaign AND starts_at < :until AND ends_at > :since AND {FELL_DUE}
    ORDER BY starts_at, ordinal
""")
# The changes of state in the span, and the last one before it.
_TRANSITIONS = text("""
    SELECT at, event, to_state FROM (
        SELECT id, at, event, to_state, lead(at) OVER (ORDER BY id) AS next_at FROM history
        WHERE campaign_id = :campaign AND activation_id IS NULL AND event = ANY(:events)
    ) AS own
    WHERE at < :until AND (next_at IS NULL OR next_at > :since) ORDER BY id
""")
# An archive's locations have neither a device nor an ACS, and need none.
_SAMPLES = text("""
    SELECT revision, location_id, device IS NULL AND acs IS NOT NULL FROM locations
    WHERE campaign_id = :campaign AND revision = ANY(:revisions)
""")
# A location replaces whichever its latest revision with a `replaces` names. Only a correction can unsay it.
_REPLACED = text("""
    SELECT DISTINCT ON (location_id) location_id, replaces FROM locations
    WHERE campaign_id = :campaign
      AND (revision <= :latest AND replaces IS NOT NULL OR revision = ANY(:corrections))
    ORDER BY location_id, revision DESC
""")
_FIRST_RESULTS = text(f"""
    SELECT location_id, min(first) FROM {EACH_SERIES},
    LATERAL (SELECT min(started_at) AS first FROM results r WHERE {OF_SERIES}) AS series
    WHERE location_id = ANY(:locations) GROUP BY 1
""")
_INFERRED = text("""
    SELECT starts_at, ends_at FROM inferred_windows
    WHERE campaign_id = :campaign AND starts_at >= :since AND starts_at < :until ORDER BY starts_at
""")


class Absence(NamedTuple):
    """Locations that a sample lists, but that owe its campaign no slot during a span."""

    span: Span
    locations: Set[str]


def timeline(tx: Connection, campaign: int, span: Span) -> Timeline:
    asked = {"campaign": campaign, "since": span.starts_at, "until": span.ends_at}
    runs = [Run(*row) for row in tx.execute(_RUNS, asked)]
    rows = tx.execute(_TRANSITIONS, asked | {"events": [str(event) for event in Event]})
    return Timeline(runs, [StateChange(at, Event(event), State(state)) for at, event, state in rows])


def samples(
    tx: Connection, campaign: int, windows: Iterable[Window]
) -> tuple[dict[int, set[str]], dict[int, set[str]]]:
    """By revision, give the locations that these windows expect, and then the ones that have no device."""
    asked = {"campaign": campaign, "revisions": list({s.revision for w in windows for s in w.samples})}
    every, without_device = defaultdict(set), defaultdict(set)
    for revision, location, lacks_device in tx.execute(_SAMPLES, asked):
        every[revision].add(location)
        if lacks_device:
            without_device[revision].add(location)
    return every, without_device


def replaced(tx: Connection, campaign: JudgedCampaign, quarter: Quarter, judging: int) -> dict[str, str]:
    """For each location, the one whose place it took.

    Any revision up to the quarter's end, or up to the `judging` one, may say so, and so may a correction.
    """
    ends_at = campaign.span(Period(quarter)).ends_at
    latest = max([judging, *(each.number for each in campaign.revisions if each.created_at < ends_at)])
    corrections = [each.number for each in campaign.corrections(quarter)]
    asked = {"campaign": campaign.id, "latest": latest, "corrections": corrections}
    return {newcomer: leaver for newcomer, leaver in tx.execute(_REPLACED, asked) if leaver}


def takeovers(tx: Connection, archive: int, replaced: Mapping[str, str], span: Span) -> Iterator[Absence]:
    """An archive lists a location beside its replacement, which takes over with its first result."""
    for newcomer, first in tx.execute(_FIRST_RESULTS, {"campaign": archive, "locations": [*replaced]}):
        yield Absence(Span(span.starts_at, first or span.ends_at), {newcomer})
        yield Absence(Span(first or span.ends_at, span.ends_at), {replaced[newcomer]})


def inferred_windows(tx: Connection, archive: int, span: Span) -> list[Span]:
    """The windows that were inferred from an archive's results when it was imported."""
    asked = {"campaign": archive, "since": span.starts_at, "until": span.ends_at}
    return [Span(*row) for row in tx.execute(_INFERRED, asked)]
