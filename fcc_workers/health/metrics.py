"""The metrics for Prometheus. They are read at each scrape, so every process gives the same answer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import Connection, Table, func, select

from fcc_models.machines import activation, campaign
from fcc_models.tables import activations, campaigns, commands, failures
from fcc_workers import db
from fcc_workers.compliance.coverage import coverage, totals
from fcc_workers.engine import dead_letters
from fcc_workers.engine.commands import WAITING
from fcc_workers.health.liveness import tick_ages
from fcc_workers.health.problem import KINDS
from fcc_workers.health.problems import problems, with_redis


def exposition(tx: Connection) -> bytes:
    return generate_latest(_Collector(tx))


@dataclass(frozen=True)
class _Collector:
    tx: Connection

    def collect(self) -> Iterator[Metric]:
        tx, now = self.tx, db.now(self.tx)
        ticks = tick_ages(tx, now).items()
        ages, intervals = {name: p.age for name, p in ticks}, {name: p.interval for name, p in ticks}
        yield _gauge_by("tick", "fcc_tick_age_seconds", "Since the tick last committed.", ages)
        yield _gauge_by("tick", "fcc_tick_interval_seconds", "How often beat emits the tick.", intervals)

        oldest = tx.scalar(select(func.min(commands.c.created_at)).where(WAITING)) or now
        waited = max(0, (now - oldest).total_seconds())
        yield GaugeMetricFamily("fcc_oldest_command_age_seconds", "Of those that are not done.", waited)

        unarchived = [state for state in campaign.State if state != campaign.State.ARCHIVED]
        yield _gauge_by("state", "fcc_campaigns", "Campaigns.", _count_by_state(tx, campaigns, unarchived))
        yield _gauge_by(
            "state", "fcc_activations", "Activations.", _count_by_state(tx, activations, activation.State)
        )
        yield GaugeMetricFamily("fcc_failures", "Stored failures.", db.count(tx, failures))
        yield GaugeMetricFamily(
            "fcc_dead_letters", "Reports that could not be used, unless dismissed.", dead_letters.count(tx)
        )

        coverages = coverage(tx, now)
        slots = totals(coverages.values()).items()
        for name, which in (("due", "are due"), ("ok", "were measured"), ("crosstalk", "cross-talk excuses")):
            values = {str(kind): getattr(each, name) for kind, each in slots}
            yield _gauge_by("kind", f"fcc_slots_{name}", f"Slots of open windows that {which}.", values)

        found = Counter(problem.kind for problem in with_redis(problems(tx, now, coverages)))
        yield _gauge_by(
            "kind", "fcc_problems", "What the overview lists as wrong.", {k: found[k] for k in KINDS}
        )


def _count_by_state(tx: Connection, table: Table, states: Iterable[str]) -> dict[str, int]:
    """Count rows by state, with zeros: a series that comes and goes cannot be compared with its past."""
    found = dict(tx.execute(select(table.c.state, func.count()).group_by(table.c.state)).all())
    return {str(state): found.get(state, 0) for state in states}


def _gauge_by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
