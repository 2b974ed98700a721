"""Find out whether the system is at work, and try again what keeps failing."""

from sqlalchemy import Connection, select

from fcc_models import tables
from fcc_models.actor import OPERATE, READ, Actor
from fcc_models.api.base import Listing, NoArguments, Paged
from fcc_models.api.health import Health, ListedFailure, ListedProblem, Retried
from fcc_workers import db
from fcc_workers.compliance.coverage import coverage
from fcc_workers.engine import failures
from fcc_workers.health import liveness
from fcc_workers.health.problems import problems
from fcc_workers.services.clients import problems_shown_to
from fcc_workers.services.paging import page, page_of_list
from fcc_workers.services.service import service


def healthz() -> Health:
    """Check the servers and the ticks. It is open to all, and so is the one service without an actor."""
    reasons = liveness.reasons()
    return Health(ok=not reasons, reasons=reasons)


@service(READ)
def metrics(tx: Connection, actor: Actor, request: NoArguments) -> bytes:
    """Read every metric, in Prometheus's text format."""
    from fcc_workers.health.metrics import exposition  # Slow to import, and no command needs it.

    return exposition(tx)


@service(READ)
def list_problems(tx: Connection, actor: Actor, request: Paged) -> Listing[ListedProblem]:
    """List all that is wrong now, the gravest first."""
    now = db.now(tx)
    found = problems_shown_to(actor, problems(tx, now, coverage(tx, now)))
    cut = page_of_list(found, request, lambda problem: (problem.kind, problem.campaign, problem.occasion))
    return Listing(items=[ListedProblem.model_validate(problem) for problem in cut.items], next=cut.next)


@service(READ)
def list_failures(tx: Connection, actor: Actor, request: Paged) -> Listing[ListedFailure]:
    """List the transitions and commands that keep failing, each with its stack trace."""
    name, stored = tables.campaigns.c.name, tables.failures
    query = select(name.label("campaign"), stored).join_from(stored, tables.campaigns)
    return page(tx, query, [name, stored.c.stage], request, lambda row: ListedFailure(**row._asdict()))


@service(OPERATE)
def retry(tx: Connection, actor: Actor, request: NoArguments) -> Retried:
    """Have the next tick try the failures again, without their back-off."""
    return Retried(retried=failures.retry(tx, db.now(tx)))
