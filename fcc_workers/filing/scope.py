"""What a verdict or a filing covers: one quarter of one campaign, or of several that are pooled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Row, func, select, text

from fcc_models import expected, tables
from fcc_models.definition import Terms
from fcc_models.expected import Revision, Window
from fcc_models.fields import storable
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal
from fcc_models.schedule import Span

MAX_WINDOWS = 20_000
_INSTANT = timedelta(milliseconds=1)

_REVISIONS = text("""
    SELECT revision, created_at, definition - 'locations' - 'targets' AS terms
    FROM revisions WHERE campaign_id = :campaign ORDER BY revision
""")
_MEASURED = text("""
    SELECT revision, min(started_at) AS first, max(started_at) AS last, bool_or(simulated) AS simulated
    FROM results WHERE campaign_id = :campaign AND started_at >= :since AND started_at < :until
    GROUP BY revision ORDER BY revision
""")
# One step into the primary key for each location and kind, however many quarters the campaign has run.
_LATEST = text("""
    SELECT max((SELECT max(started_at) FROM results r
                WHERE (r.campaign_id, r.location_id, r.kind) = (l.campaign_id, l.location_id, k.kind)))
    FROM locations l, unnest(ARRAY['download', 'upload', 'latency']) AS k (kind)
    WHERE l.campaign_id = :campaign
""")
_BUCKETS = text("""
    SELECT DISTINCT width_bucket(started_at, CAST(:edges AS timestamptz[])) FROM results
    WHERE campaign_id = :campaign
""")


@dataclass(frozen=True)
class Scope:
    """One campaign's quarter."""

    id: int
    name: str
    archived: bool
    practice: bool
    simulated: bool
    quarter: Quarter
    terms: Terms  # Of the latest revision that measured, so that a later update changes no verdict.
    measured: Sequence[Revision]  # Those with results.
    windows: Sequence[Window]
    scheduled: bool

    @property
    def span(self) -> Span:
        """No result outside it is read."""
        return self.quarter.span(self.terms.timezone)

    @property
    def filed(self) -> list[datetime]:
        """The edges of the spans whose results are filed: a schedule's windows, or else the whole quarter."""
        return self.window_edges if self.scheduled else list(self.span)

    @property
    def window_edges(self) -> list[datetime]:
        return [edge for window in self.windows for edge in (window.starts_at, window.ends_at)]

    def counted(self, terms: Terms) -> list[datetime]:
        """The edges of the spans in which a test counts under these terms."""
        if not expected.is_standard(terms.cadence):
            return list(self.span)
        return [edge for day in self.quarter.days() for edge in expected.evening(day, terms)]


def scopes(tx: Connection, names: Sequence[str], quarter: Quarter | None, now: datetime) -> list[Scope]:
    """By name. The default quarter is the latest with results, else that of the next window."""
    campaigns = [_campaign(tx, name) for name in sorted(set(names))]
    revisions = {campaign.id: read_revisions(tx, campaign.id) for campaign in campaigns}
    if not quarter:
        latest = [(revisions[c.id][-1].terms, tx.scalar(_LATEST, {"campaign": c.id})) for c in campaigns]
        measured = [Quarter.at(instant, terms.timezone) for terms, instant in latest if instant]
        quarter = max(measured) if measured else _upcoming(latest[0][0], now)
    found = [_scope(tx, campaign, revisions[campaign.id], quarter, now) for campaign in campaigns]
    for other in found[1:]:
        _refuse_unlike(found[0], other)
    return found


def _campaign(tx: Connection, name: str) -> Row[Any]:
    found = tx.execute(select(tables.campaigns).where(tables.campaigns.c.name == storable(name))).first()
    if not found:
        raise Refusal("not_found", f"no campaign is named {name[:100]!r}")
    return found


def read_revisions(tx: Connection, campaign: int) -> list[Revision]:
    rows = tx.execute(_REVISIONS, {"campaign": campaign})
    return [Revision(number, created_at, Terms.model_validate(terms)) for number, created_at, terms in rows]


def _upcoming(terms: Terms, now: datetime) -> Quarter:
    window = terms.timetable.window_after(now)
    return Quarter.at(window.starts_at if window else now, terms.timezone)


def _refuse_unlike(one: Scope, other: Scope) -> None:
    for key in ("profile", "download_mbps", "upload_mbps", "rules"):
        if getattr(one.terms, key) != getattr(other.terms, key):
            cause = f"{one.name} and {other.name} differ in {key}"
            raise Refusal("invalid", f"{cause}: only campaigns of one tier and profile can be pooled")


def _scope(
    tx: Connection, campaign: Row[Any], revisions: list[Revision], quarter: Quarter, now: datetime
) -> Scope:
    archived, span = campaign.state == "ARCHIVED", quarter.span(revisions[-1].terms.timezone)
    asked = {"campaign": campaign.id, "since": span.starts_at, "until": span.ends_at}
    found = tx.execute(_MEASURED, asked).all()
    by_number = {revision.number: revision for revision in revisions}
    measured = [by_number[row.revision] for row in found]

    instants = [instant for row in found for instant in (row.first, row.last)]
    if not archived:
        instants += [revisions[0].created_at, now]
    life = Span(min(instants), max(instants) + _INSTANT) if instants else Span(now, now)
    if archived and expected.is_standard(revisions[0].terms.cadence):
        life = span
    windows = list(
        islice(expected.scheduled(revisions[:1] if archived else revisions, span, life), MAX_WINDOWS + 1)
    )
    if len(windows) > MAX_WINDOWS:
        raise Refusal("invalid", f"{campaign.name} has more than {MAX_WINDOWS:,} windows in {quarter}")
    scheduled = bool(windows)
    if not archived:
        runs = _runs(tx, campaign.id, by_number, span)
        windows += [run for run in runs if not (scheduled and run.revision.terms.schedule)]
    elif found and not scheduled:
        windows += _inferred(tx, campaign.id, revisions[0], quarter, life)

    judging = measured[-1] if measured else windows[-1].revision if windows else revisions[-1]
    return Scope(
        id=campaign.id,
        name=campaign.name,
        archived=archived,
        practice=campaign.practice,
        simulated=any(row.simulated for row in found),
        quarter=quarter,
        terms=judging.terms,
        measured=measured,
        windows=expected.without_overlap(windows),
        scheduled=scheduled,
    )


def _runs(tx: Connection, campaign: int, revisions: dict[int, Revision], quarter: Span) -> list[Window]:
    """The activations' spans, as far as they lie in the quarter."""
    a = tables.activations.c
    runs = select(
        func.greatest(a.starts_at, quarter.starts_at), func.least(a.ends_at, quarter.ends_at), a.revision
    ).where(
        a.campaign_id == campaign,
        a.starts_at < quarter.ends_at,
        a.ends_at > quarter.starts_at,
        (a.command_seq > 0) | (a.state == "MISSED"),  # Not one that is only planned, or was cancelled.
    )
    rows = tx.execute(runs.order_by(a.ordinal))
    return [Window(starts, ends, revisions[number]) for starts, ends, number in rows]


def _inferred(
    tx: Connection, campaign: int, revision: Revision, quarter: Quarter, life: Span
) -> Iterator[Window]:
    """An archive has no activations: its results say when it measured."""
    terms = revision.terms
    if expected.is_standard(terms.cadence):
        days = quarter.days()
        edges = [edge for day in days for edge in expected.evening(day, terms)]
        buckets = tx.scalars(_BUCKETS, {"campaign": campaign, "edges": edges})
        yield from expected.weeks_around([days[n // 2] for n in buckets if n % 2], revision, quarter)
    else:
        length, r = timedelta(seconds=terms.cadence.window_seconds), tables.results.c
        openings = select(func.date_bin(length, r.started_at, life.starts_at)).distinct()
        for opens in tx.scalars(openings.where(r.campaign_id == campaign, r.started_at.between(*life))):
            yield Window(opens, opens + length, revision)
