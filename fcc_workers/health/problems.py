"""List all that is wrong now. The pages, `fcc problems`, the metrics and the alerts share this one list."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection

from fcc_models.notices import notice
from fcc_workers.compliance.coverage import Coverage
from fcc_workers.health import acss, backlog, boxes, endings, liveness, lost_slots, quarters, storage, windows
from fcc_workers.health.problem import KINDS, Problem


def problems(
    tx: Connection, now: datetime, coverages: Mapping[str, Coverage], name: str | None = None
) -> list[Problem]:
    """List the problems that the database shows, the gravest first.

    With a name, list only that campaign's, and the overdue ticks, which hold up every campaign.
    """
    found = [
        *(Problem("tick_overdue", said, occasion=tick) for tick, said in liveness.overdue(tx, now).items()),
        *backlog.of_campaigns(tx, now, name),
        *acss.unusable(tx, now, name),
        *windows.not_measuring(tx, now, name),
        *boxes.silent(tx, now, name),
        *lost_slots.low_coverage(tx, now, {k: v for k, v in coverages.items() if name in (None, k)}),
        *endings.failed_or_missed(tx, now, name),
        *quarters.found(tx, now, name),
        *quarters.unfiled(tx, now, name),
        *(() if name else backlog.of_system(tx, now)),
        *(() if name else storage.at_risk(tx, now)),
    ]
    return sorted(found, key=lambda problem: KINDS.index(problem.kind))


def with_redis(found: list[Problem]) -> list[Problem]:
    """Add the one problem that the database cannot show: that Redis does not answer."""
    if reason := liveness.redis_reason():
        return [Problem("redis_down", notice("redis_down", reason=reason)), *found]
    return found
