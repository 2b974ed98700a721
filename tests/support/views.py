"""What the overview and Prometheus would see, by a World's clock."""

import math

from prometheus_client.parser import text_string_to_metric_families

from fcc_workers.compliance.coverage import coverage
from fcc_workers.engine import ticks
from fcc_workers.health import alerts, metrics, problems, statuses
from fcc_workers.tick_table import tick_plans

TICKS = ("schedule", "reactivation", "watchdog", "outbox", "retention", "probe", "control", "acs")
BACKGROUND_TASKS = ("alerts", "backups", "statuses", "imports", "preflights")


def beat(world, *names):
    for name in names or tick_plans():
        world.do(ticks.mark, name, world.now)


def listed(world, name=None):
    """The problems, while every tick commits."""
    beat(world)
    return world.do(problems.problems, world.now, world.do(coverage, world.now), name)


def wrong(world, name=None):
    """Each kind of problem with its words."""
    found = listed(world, name)
    assert len({problem.kind for problem in found}) == len(found)
    return {problem.kind: problem.text for problem in found}


def alert(world):
    """Store new alerts, and send what is due."""
    world.do(alerts.store_new, world.now)
    alerts.send_due()


def review():
    """Renew every status that is due."""
    statuses.renew_due(seconds=math.inf)


def scrape(world):
    """From (name, label value) to value."""
    families = text_string_to_metric_families(world.do(metrics.exposition).decode())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
