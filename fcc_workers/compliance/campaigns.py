"""Choosing what to judge: campaigns with their revisions, and the quarters that they have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, select, text

from fcc_models import tables
from fcc_models.definition import CampaignConfig
from fcc_models.evenings import days_span
from fcc_models.fields import storable
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import unknown_campaign
from fcc_models.schedule import EPOCH, Span
from fcc_models.slots import Revision, is_rehearsal, scheduled_windows
from fcc_workers.bulk import any_of

LOOK_AHEAD = timedelta(days=366)  # How far a schedule is searched for quarters, since a cron may never end.
_ALL_TIME = Span(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))

_REVISIONS = text("""
    SELECT campaign_id, revision, created_at, definition - 'locations' - 'targets', corrects
    FROM revisions WHERE campaign_id = ANY(:campaigns) ORDER BY revision
""")

# The results' primary key has location and kind before time. A query that names both for each range reads
# only the time that it wants, however many quarters the campaign has run.
EACH_SERIES = """
    (SELECT DISTINCT location_id FROM locations WHERE campaign_id = :campaign) AS l
    CROSS JOIN unnest(ARRAY['download', 'upload', 'latency']) AS k (kind)
"""
OF_SERIES = "(r.campaign_id, r.location_id, r.kind) = (:campaign, l.location_id, k.kind)"
IN_SPAN = """
    campaign_id = :campaign
    AND location_id = ANY(ARRAY(SELECT DISTINCT location_id FROM locations WHERE campaign_id = :campaign))
    AND kind IN ('download', 'upload', 'latency') AND started_at >= :since AND started_at < :until
"""

_OF_SERIES_IN_SPAN = f"results r WHERE {OF_SERIES} AND started_at >= :since AND started_at < :until"
_FIRST_AND_LAST = text(f"""
    SELECT min((SELECT min(started_at) FROM {_OF_SERIES_IN_SPAN})),
           max((SELECT max(started_at) FROM {_OF_SERIES_IN_SPAN}))
    FROM {EACH_SERIES}
""")
# The campaigns with results within two days of the latest. Whatever their time zones, the latest quarter
# with results is one of theirs.
_LAST_TO_MEASURE = text("""
    WITH days AS (
        SELECT campaign_id, day FROM result_counts WHERE campaign_id = ANY(:campaigns)
        GROUP BY 1, 2 HAVING sum(added - removed) > 0)
    SELECT campaign_id FROM days WHERE day >= (SELECT max(day) - 2 FROM days)
""")
# Those with an activation or a result in these days, or in the day before or after, for any time zone.
_ACTIVE = text("""
    SELECT campaign_id FROM activations
    WHERE campaign_id = ANY(:campaigns) AND starts_at < :day_after + 1 AND ends_at > :first_day - 1
    UNION
    SELECT campaign_id FROM result_counts
    WHERE campaign_id = ANY(:campaigns) AND day BETWEEN :first_day - 1 AND :day_after
""")
_SPANS_WITH_RESULTS = text(f"""
    WITH series AS MATERIALIZED (SELECT * FROM {EACH_SERIES})
    SELECT number - 1
    FROM unnest(CAST(:starts AS timestamptz[]), CAST(:ends AS timestamptz[]))
         WITH ORDINALITY AS span (since, until, number),
    LATERAL (
        SELECT FROM series s, LATERAL (
            SELECT FROM results r
            WHERE (r.campaign_id, r.location_id, r.kind) = (:campaign, s.location_id, s.kind)
              AND started_at >= since AND started_at < until
            ORDER BY started_at LIMIT 1
        ) AS first LIMIT 1
    ) AS found
""")


@dataclass(frozen=True)
class JudgedCampaign:
    id: int
    name: str
    archived: bool
    practice: bool
    retired: bool
    revisions: Sequence[Revision]  # All of them, in order, without their samples.

    @property
    def only_rehearses(self) -> bool:
        """Whether every revision tests more sparsely than the profile asks."""
        return all(is_rehearsal(revision.config) for revision in self.revisions)

    def span(self, period: Period) -> Span:
        """When a period starts and ends for this campaign. No later change of time zone moves either."""
        return days_span(self.revisions, period.first_day, period.day_after)

    def day(self, day: date) -> Span:
        return days_span(self.revisions, day, day + timedelta(days=1))

    def within(self, span: Span) -> dict[str, object]:
        """The parameters of IN_SPAN."""
        return {"campaign": self.id, "since": span.starts_at, "until": span.ends_at}

    def quarter_at(self, instant: datetime) -> Quarter:
        quarter = Quarter.of(instant.date() - timedelta(days=2))  # Early enough for any time zone.
        return quarter if instant < self.span(Period(quarter)).ends_at else quarter.following

    def corrections(self, quarter: Quarter) -> list[Revision]:
        """The revisions that were made to apply to this quarter, after its week."""
        return [revision for revision in self.revisions if revision.corrects == str(quarter)]

    def planning(self, quarter: Quarter, *, has_results: bool) -> Sequence[Revision]:
        """The revisions whose schedules give the quarter's windows.

        An archive has one schedule, because its further revisions are corrections or hold further
        subscribers. Correcting a wrong week also takes it out of a quarter that has no results.
        """
        if not self.archived:
            return self.revisions
        source = self.corrections(quarter) or (self.revisions[:1] if has_results else self.revisions)
        return [self.revisions[0]._replace(config=source[-1].config)]


def load(tx: Connection, which: ColumnElement[bool]) -> list[JudgedCampaign]:
    """The campaigns that meet a condition on their table, in the order of their names."""
    rows = tx.execute(select(tables.campaigns).where(which).order_by(tables.campaigns.c.name)).all()
    revisions: dict[int, list[Revision]] = {row.id: [] for row in rows}
    for campaign, number, created_at, config, corrects in tx.execute(_REVISIONS, {"campaigns": [*revisions]}):
        revisions[campaign].append(
            Revision(number, created_at, CampaignConfig.model_validate(config), corrects)
        )
    return [
        JudgedCampaign(
            row.id, row.name, row.state == "ARCHIVED", row.practice, bool(row.retired_at), revisions[row.id]
        )
        for row in rows
    ]


def named(tx: Connection, names: Iterable[str]) -> list[JudgedCampaign]:
    """The campaigns with these names, each once. An unknown name is refused."""
    wanted = {storable(name): name for name in names}
    found = load(tx, any_of(tables.campaigns.c.name, wanted))
    if unknown := wanted.keys() - {campaign.name for campaign in found}:
        raise unknown_campaign(wanted[min(unknown)][:100])
    return found


def default_quarter(tx: Connection, campaigns: Sequence[JudgedCampaign], now: datetime) -> Quarter:
    """The latest quarter in which any of them has a result, or else that of the first one's next window."""
    ids = set(tx.scalars(_LAST_TO_MEASURE, {"campaigns": [each.id for each in campaigns]}))
    latest = [each for each in campaigns if each.id in ids]
    measured = [each.quarter_at(span.ends_at) for each in latest if (span := first_and_last(tx, each))]
    window = campaigns[0].revisions[-1].config.timetable.window_after(now)
    return max(measured, default=campaigns[0].quarter_at(window.starts_at if window else now))


def possibly_in(tx: Connection, campaigns: Sequence[JudgedCampaign], period: Period) -> list[JudgedCampaign]:
    """Leave out, in one query, those that can have neither a window nor a result in the period."""
    active = active_in(tx, (each.id for each in campaigns), period.first_day, period.day_after)
    return [each for each in campaigns if each.id in active or _ever_scheduled(each, each.span(period))]


def active_in(tx: Connection, ids: Iterable[int], first_day: date, day_after: date) -> set[int]:
    """Which of these campaigns may have an activation or a result in these days of their own time zone."""
    return set(tx.scalars(_ACTIVE, {"campaigns": list(ids), "first_day": first_day, "day_after": day_after}))


def _ever_scheduled(campaign: JudgedCampaign, span: Span) -> bool:
    windows = (revision.config.timetable.window_after(span.starts_at) for revision in campaign.revisions)
    return any(window and window.starts_at < span.ends_at for window in windows)


def quarters_with_results(tx: Connection, campaign: JudgedCampaign) -> list[Quarter]:
    if not (span := first_and_last(tx, campaign)):
        return []
    quarters, last = [campaign.quarter_at(span.starts_at)], campaign.quarter_at(span.ends_at)
    while quarters[-1] < last:
        quarters.append(quarters[-1].following)
    spans = [campaign.span(Period(quarter)) for quarter in quarters]
    return [quarters[index] for index in spans_with_results(tx, campaign, spans)]


def quarters_with_windows(campaign: JudgedCampaign, now: datetime) -> list[Quarter]:
    """The quarters in which the campaign's schedules open a window, up to a year from now."""
    revisions = campaign.revisions[-1:] if campaign.archived else campaign.revisions
    life, since, quarters = Span(revisions[0].created_at, now), EPOCH, list[Quarter]()
    while window := next(scheduled_windows(revisions, Span(since, now + LOOK_AHEAD), life), None):
        quarters.append(campaign.quarter_at(window.starts_at))
        since = campaign.span(Period(quarters[-1])).ends_at
    return quarters


def spans_with_results(tx: Connection, campaign: JudgedCampaign, spans: Sequence[Span]) -> list[int]:
    """The indexes of the spans in which the campaign has any result."""
    edges = {"starts": [span.starts_at for span in spans], "ends": [span.ends_at for span in spans]}
    return sorted(tx.scalars(_SPANS_WITH_RESULTS, {"campaign": campaign.id, **edges}))


def first_and_last(tx: Connection, campaign: JudgedCampaign, span: Span = _ALL_TIME) -> Span | None:
    """When the campaign's first and last results in a span started, if it has any."""
    first, last = tx.execute(_FIRST_AND_LAST, campaign.within(span)).one()
    return Span(first, last) if first else None
