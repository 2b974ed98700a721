"""Find the running campaigns, and the locations, that are losing slots now.

Only recent slots of the live activation show that. So these problems end once tests succeed again, and slots
from before a campaign existed, or from a pause, raise none.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select, text

from fcc_models.causes import NO_DEVICE, NO_REPORT
from fcc_models.definition import CampaignConfig
from fcc_models.notices import notice
from fcc_models.reports import Kind
from fcc_models.schedule import Span
from fcc_models.slots import Slots
from fcc_models.tables import activations, locations
from fcc_models.verdict import KINDS
from fcc_workers.compliance import counting
from fcc_workers.compliance.counting import DueSlots, Question
from fcc_workers.compliance.coverage import SHARED_CONFIG, Coverage, shared_config
from fcc_workers.health.problem import Problem, settled
from fcc_workers.health.windows import at_most_a_quarter
from fcc_workers.settings import settings

WARM_UP = timedelta(minutes=15)  # Until every device has had its first try at a speed test.
WARM_UP_WITHOUT_RESULTS = timedelta(minutes=5)  # For a run that has measured nothing at all.
RECENT = timedelta(minutes=10)
FEWEST_LOST = 3  # Fewer lost slots than this raise no problem, whatever their share.

Losses = dict[str, dict[Kind, DueSlots]]  # By campaign and failing kind of test: the open window's slots.

# Grouped, so that thousands of campaigns that run alike are one question.
_LIVE_RUNS = text(f"""
    SELECT array_agg(c.id) AS ids, array_agg(c.name) AS names, a.revision, a.starts_at, a.ends_at,
           a.rejoin > 0 AS rejoined,
           ({SHARED_CONFIG})::text COLLATE "C" AS config
    FROM campaigns c
    JOIN activations a ON a.campaign_id = c.id AND a.state IN ('DISPATCHING', 'RUNNING')
    JOIN revisions r ON (r.campaign_id, r.revision) = (c.id, a.revision)
    WHERE c.name = ANY(:names) GROUP BY 3, 4, 5, 6, 7
""")
_STARTED_BY = text("""
    SELECT name FROM activations a JOIN campaigns c ON c.id = campaign_id
    WHERE a.state = 'RUNNING' AND started_at <= :instant
""")


class LiveRun(NamedTuple):
    """The live activation of one campaign, or of several that run alike."""

    names: dict[int, str]  # By the campaigns' ids.
    revision: int
    span: Span
    config: CampaignConfig

    @property
    def window(self) -> Span:
        return self.config.timetable.window_of(self.span)

    def recent_slots(self, kind: Kind, since: datetime, now: datetime, at_least: int) -> Question:
        """Build the query for this run's slots from ten minutes ago onwards.

        It goes further back if fewer than `at_least` slots have ended in that time, as with hourly speed
        tests. It never includes a slot that was more than half over at `since`.
        """
        slots, as_of = Slots.of_run(self.config, kind, self.span), settled(now)
        recent = slots.ended_by(as_of - at_most_a_quarter(RECENT, self.window))
        first_of_run = slots.ended_by(max(since, self.span.starts_at) + slots.period / 2)
        first = max(first_of_run, min(recent, slots.ended_by(as_of) - at_least))
        rest = Slots(min(slots.start(first), slots.ends_at), slots.ends_at, slots.period)
        return Question.about(list(self.names), kind, rest, as_of)._replace(sample=self.revision)


def warmed_up_runs(tx: Connection, now: datetime, names: Iterable[str]) -> Iterator[LiveRun]:
    """Read the live activations that can be judged. A rejoin gets no time to warm up, as it may not last."""
    for row in tx.execute(_LIVE_RUNS, {"names": list(names)}).all():
        config = shared_config(json.loads(row.config))
        span = Span(row.starts_at, row.ends_at)
        run = LiveRun(dict(zip(row.ids, row.names, strict=True)), row.revision, span, config)
        if now >= _warm_at(run.window.starts_at if row.rejoined else span.starts_at, run.window):
            yield run


def low_coverage(tx: Connection, now: datetime, coverages: Mapping[str, Coverage]) -> Iterator[Problem]:
    for name, kinds in sorted((_measuring_nothing(tx, now, coverages) | _low(tx, now, coverages)).items()):
        losses = [
            notice("slots_lost_of_due", lost=of.lost, due=of.due, kind=kind) for kind, of in kinds.items()
        ]
        said = notice("low_coverage", campaign=name, losses=losses)
        yield Problem("low_coverage", said, name, coverages[name].window.starts_at.isoformat())


def _measuring_nothing(tx: Connection, now: datetime, coverages: Mapping[str, Coverage]) -> Losses:
    """Find the campaigns that have measured nothing in their window, although the ACS has started them."""
    found = {}
    for name in coverages.keys() & tx.scalars(_STARTED_BY, {"instant": now - WARM_UP_WITHOUT_RESULTS}).all():
        slots = coverages[name].slots
        if slots["latency"].lost >= FEWEST_LOST and all(each.lost == each.due for each in slots.values()):
            found[name] = {kind: each for kind, each in slots.items() if each.due}
    return found


def _low(tx: Connection, now: datetime, coverages: Mapping[str, Coverage]) -> Losses:
    """Find the campaigns whose coverage of some kind is low, both in the whole window and recently."""
    # A window that opened too recently for any run in it to have warmed up needs no query.
    windows = {each.window for each in coverages.values()}
    warm = {window for window in windows if now >= _warm_at(window.starts_at, window)}
    low = {
        (name, kind): slots
        for name, each in coverages.items()
        if each.window in warm
        for kind, slots in each.slots.items()
        if slots.lost >= FEWEST_LOST and _is_low(slots)
    }
    if not low:
        return {}
    runs, kinds = list(warmed_up_runs(tx, now, {name for name, _ in low})), {kind for _, kind in low}
    names = {id: name for run in runs for id, name in run.names.items()}
    questions = [
        run.recent_slots(kind, run.span.starts_at, now, at_least=1) for run in runs for kind in kinds
    ]
    losses = defaultdict[str, dict[Kind, DueSlots]](dict)
    for id, recent in counting.by_campaign(tx, questions).items():
        for kind in sorted(kinds):
            if (whole := low.get((names[id], kind))) and _is_low(recent[kind]):
                losses[names[id]][kind] = whole
    return losses


def silent_locations(tx: Connection, now: datetime, run: LiveRun) -> dict[str, str]:
    """Find the locations of one campaign that have lost all their recent slots of a kind, with the cause.

    Only slots since the ACS started the run count. Before that, no router was asked.
    """
    [campaign] = run.names
    running = select(activations.c.started_at).filter_by(campaign_id=campaign, state="RUNNING")
    if not (started_at := tx.scalar(running)):
        return {}
    in_sample = select(*locations.c["location_id", "device"])
    in_sample = in_sample.filter_by(campaign_id=campaign, revision=run.revision)
    questions = [run.recent_slots(kind, started_at, now, at_least=FEWEST_LOST) for kind in KINDS]
    questions = [question for question in questions if question.ended >= FEWEST_LOST]
    filled, reported = set(), defaultdict[tuple[str, int], Counter[str]](Counter)
    for row in counting.by_location(tx, questions):
        if row.filled:
            filled.add((row.location_id, row.question))
        else:
            reported[row.location_id, row.question].update(row.causes or ())
    found = {}
    for location, device in sorted(tx.execute(in_sample)):
        if silent := [key for n in range(len(questions)) if (key := (location, n)) not in filled]:
            causes = sum((reported[key] for key in silent), Counter[str]())
            found[location] = causes.most_common(1)[0][0] if causes else NO_REPORT if device else NO_DEVICE
    return found


def _warm_at(began: datetime, window: Span) -> datetime:
    return began + at_most_a_quarter(WARM_UP, window)


def _is_low(slots: DueSlots) -> bool:
    """Say whether coverage is under FCC_ALERT_COVERAGE_PERCENT. A slot with cross-talk counts as covered."""
    return 100 * (slots.due - slots.lost) < settings().alert_coverage_percent * slots.due
