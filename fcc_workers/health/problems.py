"""All that is wrong now. The pages, the metrics and the alerts share this one judgement."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import get_args

from sqlalchemy import Connection, Table, func, select

from fcc_models.tables import alerts, campaigns, commands, dead_letters, failures
from fcc_workers.engine.commands import WAITING
from fcc_workers.filing.coverage import Coverage
from fcc_workers.health import liveness, windows
from fcc_workers.health.problem import Kind, Problem
from fcc_workers.settings import settings

KINDS: tuple[Kind, ...] = get_args(Kind)
PATIENCE = timedelta(minutes=1)  # With a command or an alert that has yet to be delivered.


def problems(
    tx: Connection, now: datetime, coverages: Mapping[str, Coverage], name: str | None = None
) -> list[Problem]:
    """The gravest first. With a name: that campaign's, and the overdue ticks, which hold up every one."""
    found = [
        *(Problem("tick_overdue", words) for words in liveness.overdue(tx, now)),
        *_waiting_commands(tx, now, name),
        *windows.idle(tx, now, name),
        *windows.thin(tx, now, {k: v for k, v in coverages.items() if name in (None, k)}),
        *windows.ended_badly(tx, now, name),
        *_failures(tx, name),
        *(() if name else (*_dead_letters(tx), *_waiting_alerts(tx, now))),
    ]
    return sorted(found, key=lambda problem: KINDS.index(problem.kind))


def count(tx: Connection, table: Table) -> int:
    return tx.execute(select(func.count()).select_from(table)).scalar_one()


def _waiting_commands(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    late = (
        select(
            campaigns.c.name, *commands.c["type", "created_at", "detail"], func.count().over().label("all")
        )
        .join_from(commands, campaigns, campaigns.c.id == commands.c.campaign_id)
        .where(WAITING, commands.c.created_at < now - PATIENCE, *([campaigns.c.name == name] if name else []))
    )
    if oldest := tx.execute(late.order_by(*commands.c["created_at", "id"]).limit(1)).first():
        waited = liveness.duration((now - oldest.created_at).total_seconds())
        words = f"The ACS has not accepted the {oldest.type} of {oldest.name} for {waited}"
        words += f", the oldest of {oldest.all:,} late commands." if oldest.all > 1 else "."
        cause = f"The last try gave: {oldest.detail}" if oldest.detail else "Look at the worker for fcc.acs."
        yield Problem("command_waiting", f"{words} {cause}", oldest.name)


def _failures(tx: Connection, name: str | None) -> Iterator[Problem]:
    stored = (
        select(campaigns.c.name, *failures.c["stage", "message"], func.count().over().label("all"))
        .join_from(failures, campaigns)
        .where(*([campaigns.c.name == name] if name else []))
    )
    if latest := tx.execute(stored.order_by(failures.c.failed_at.desc()).limit(1)).first():
        others = f", the latest of {latest.all:,} stored failures" if latest.all > 1 else ""
        words = f"A {latest.stage} of {latest.name} failed and is being retried{others}: {latest.message}"
        yield Problem("failures", words, latest.name)


def _dead_letters(tx: Connection) -> Iterator[Problem]:
    if kept := count(tx, dead_letters):
        yield Problem("dead_letters", f"Reports that could not be used, and are dead letters: {kept:,}.")


def _waiting_alerts(tx: Connection, now: datetime) -> Iterator[Problem]:
    late = select(alerts.c.detail).where(alerts.c.due_at.is_not(None), alerts.c.created_at < now - PATIENCE)
    late = late.where(alerts.c.detail.is_not(None)).order_by(alerts.c.due_at.desc()).limit(1)
    if settings().alert_url and (detail := tx.scalar(late)):
        yield Problem("alerts_waiting", f"Alerts are not reaching FCC_ALERT_URL: {detail}.")
