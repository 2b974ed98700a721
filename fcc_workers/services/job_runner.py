"""Carry out the jobs that jobs.py stored: one archive and one preflight at a time, the oldest first."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import timedelta
from functools import wraps
from tempfile import TemporaryFile
from typing import Any

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.exc import DBAPIError

from fcc_models.actor import Actor, Role
from fcc_models.api.base import Response
from fcc_models.api.files import ArchiveResponse, NamedFile
from fcc_models.refusal import Refusal, parse
from fcc_models.tables import job_files, jobs
from fcc_workers import db
from fcc_workers.leases import Lease
from fcc_workers.services import archives, devices
from fcc_workers.services.service import Service
from fcc_workers.settings import SettingError, settings

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
TICKS_BETWEEN_ATTEMPTS = 30  # So that one short outage does not use them all up.
_UNFINISHED = jobs.c.finished_at.is_(None)


def run_next(service: str, lease: Lease) -> dict[str, int]:
    """Run this service's next job, if there is one. The lease proves that no other process is running it."""
    with db.transaction() as tx:
        job_id = _begin_attempt(tx, service)
    if job_id is None:
        return {}
    outcome = run(job_id, lease.confirm)
    return {"job": job_id, "refused" if isinstance(outcome, Refusal) else "done": 1}


def _begin_attempt(tx: Connection, service: str) -> int | None:
    """Count an attempt at the oldest job that is due, and return its id. Fail a job that has none left."""
    now, pause = db.now(tx), timedelta(seconds=TICKS_BETWEEN_ATTEMPTS * settings().tick_seconds)
    just_tried = func.coalesce(jobs.c.attempted_at.between(now - pause, now), False)
    due = select(jobs.c.id, jobs.c.attempts).where(_UNFINISHED, jobs.c.service == service, ~just_tried)
    if not (job := tx.execute(due.order_by(jobs.c.id).limit(1)).first()):
        return None
    if job.attempts:
        log.warning("Job %s (%s) was cut short in attempt %s", job.id, service, job.attempts)
    if job.attempts >= MAX_ATTEMPTS:
        _finish(tx, job.id, Refusal("job_cut_short", attempts=job.attempts))
        return None
    tx.execute(update(jobs).filter_by(id=job.id).values(attempted_at=now, attempts=job.attempts + 1))
    return int(job.id)


def run(job_id: int, confirm_lease: Callable[[], None] = lambda: None) -> Response | Refusal:
    """Call a job's service as the actor who asked for it, and store the answer."""

    def store_progress(done: int, total: int) -> None:
        confirm_lease()
        with suppress(DBAPIError), db.transaction() as tx:  # The work matters more than its progress.
            tx.execute(update(jobs).where(jobs.c.id == job_id, _UNFINISHED).values(done=done, total=total))

    with ExitStack() as stack:
        with db.long_transaction() as tx:
            job = tx.execute(select(jobs).filter_by(id=job_id)).one()
            arguments = job.arguments | _fetch_files(tx, job_id, stack)
        service = devices.preflight if job.service == "preflight" else _archive_and_finish(job_id)
        actor = Actor(**job.actor | {"role": Role(job.actor["role"])})
        outcome: Response | Refusal
        try:
            outcome = service(actor, parse(service.request_type, arguments), store_progress)
        except SettingError as error:
            outcome = Refusal("worker_setting", cause=error)
        except Refusal as refusal:
            if refusal.error == "unavailable" and job.attempts < MAX_ATTEMPTS:
                raise  # Celery logs it, and a later task tries again.
            outcome = refusal
    if isinstance(outcome, Refusal):  # Only its code, as its words may quote a subscriber's id.
        log.warning("Job %s (%s) was refused: %s", job_id, job.service, outcome.notice.code)
    db.retry_on_outage(lambda tx: _finish(tx, job_id, outcome))
    return outcome


def _archive_and_finish(job_id: int) -> Service[Any, ..., Any]:
    """Return the archive service, changed so that the job's answer commits with the import.

    Otherwise, after a crash between the two, the next attempt would answer that the campaign exists already.
    """

    @wraps(archives.archive.work)
    def work(tx: Connection, *arguments: object) -> ArchiveResponse:
        response: ArchiveResponse = archives.archive.work(tx, *arguments)
        _finish(tx, job_id, response)
        return response

    return replace(archives.archive, work=work)


def _fetch_files(tx: Connection, job_id: int, stack: ExitStack) -> dict[str, NamedFile]:
    """Copy a job's uploads into temporary files, one part at a time."""
    found: dict[str, NamedFile] = {}
    parts = "SELECT * FROM job_files WHERE job_id = :job ORDER BY field, part"
    for part in db.stream(tx, parts, {"job": job_id}, batch=1):
        if part.field not in found:
            found[part.field] = NamedFile(part.name, stack.enter_context(TemporaryFile()))  # noqa: SIM115
        found[part.field].stream.write(part.content)
    for file in found.values():
        file.stream.seek(0)
    return found


def _finish(tx: Connection, job_id: int, outcome: Response | Refusal) -> None:
    """Store a job's answer, unless it has one, and drop its files."""
    finished = {"answer": outcome.as_json(), "finished_at": db.now(tx)}
    if not isinstance(outcome, Refusal):
        finished["done"] = func.coalesce(jobs.c.total, jobs.c.done)
    tx.execute(update(jobs).where(jobs.c.id == job_id, _UNFINISHED).values(finished))
    tx.execute(delete(job_files).filter_by(job_id=job_id))
