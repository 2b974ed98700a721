"""Carry out stored jobs, each in its own process at low priority, so that none holds up a stop or a slot.

The jobs tick leases a job and starts its process, which renews the lease as it works. If the process dies,
the lease runs out and the job is started again.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import wraps
from tempfile import TemporaryFile
from threading import Thread
from typing import Any

from sqlalchemy import Connection, delete, func, or_, select, update
from sqlalchemy.exc import DBAPIError

from fcc_models.actor import Actor, Role
from fcc_models.api.base import Response
from fcc_models.api.files import ArchiveResponse, NamedFile
from fcc_models.refusal import Refusal, parse
from fcc_models.tables import job_files, jobs
from fcc_workers import db
from fcc_workers.services.service import Service
from fcc_workers.settings import SettingError

LEASE = timedelta(seconds=30)
RENEW_SECONDS = 1
MAX_AT_ONCE = 2
MAX_ATTEMPTS = 3
NICENESS = 10
_UNFINISHED = jobs.c.finished_at.is_(None)


def lease_due(tx: Connection, now: datetime) -> list[int]:
    """Lease as many waiting jobs as there is room for, and fail those whose processes keep dying."""
    # A lease that ends too far ahead was given while the database's clock was wrong.
    leased = jobs.c.leased_until.between(now, now + 2 * LEASE)
    waiting = select(jobs.c.id, jobs.c.attempts).where(
        _UNFINISHED, or_(jobs.c.leased_until.is_(None), ~leased)
    )
    if not (due := tx.execute(waiting.order_by(jobs.c.id).with_for_update(skip_locked=True)).all()):
        return []
    for job in due:
        if job.attempts >= MAX_ATTEMPTS:
            cause = f"it was cut short {MAX_ATTEMPTS} times: see the log of the worker for fcc.ticks"
            _finish(tx, job.id, Refusal("unavailable", cause))
    running = tx.execute(select(func.count()).where(_UNFINISHED, leased)).scalar_one()
    ids = [job.id for job in due if job.attempts < MAX_ATTEMPTS][: max(0, MAX_AT_ONCE - running)]
    tx.execute(
        update(jobs).where(jobs.c.id.in_(ids)).values(leased_until=now + LEASE, attempts=jobs.c.attempts + 1)
    )
    return ids


def start_process(job_id: int) -> None:
    """Start a leased job's process, and return at once. A thread waits for it, to leave no zombie."""
    process = subprocess.Popen([sys.executable, "-m", __name__, str(job_id)], stdin=subprocess.DEVNULL)
    os.setpriority(os.PRIO_PROCESS, process.pid, max(NICENESS, os.nice(0)))
    Thread(target=process.wait, daemon=True).start()


def run(job_id: int) -> None:
    """Call a job's service as the actor who asked for it, and store the answer."""
    heartbeat = _Heartbeat(job_id)
    with heartbeat, ExitStack() as stack:
        with db.long_transaction() as tx:
            job = tx.execute(select(jobs).filter_by(id=job_id)).one()
            arguments = job.arguments | _fetch_files(tx, job_id, stack)
        service = _service(job.service, job_id)
        actor = Actor(**job.actor | {"role": Role(job.actor["role"])})
        try:
            outcome = service(actor, parse(service.request_type, arguments), heartbeat.set_progress)
        except SettingError as error:
            outcome = Refusal("invalid", str(error))
        except Refusal as refusal:
            if refusal.error == "unavailable":
                raise  # The job is started again once its lease has run out.
            outcome = refusal
    db.retry_on_outage(lambda tx: _finish(tx, job_id, outcome))


def _service(name: str, job_id: int) -> Service[Any, ..., Any]:
    from fcc_workers.services import devices, files  # Slow to import, and the ticks' worker needs neither.

    if name == "preflight":
        return devices.preflight

    # The answer commits with the import. Otherwise a crash between the two would end as "it exists already".
    @wraps(files.archive.work)
    def archive_and_finish(tx: Connection, *arguments: object) -> ArchiveResponse:
        response = files.archive.work(tx, *arguments)
        _finish(tx, job_id, response)
        return response

    return replace(files.archive, work=archive_and_finish)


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


class _Heartbeat:
    """While its block runs, a thread renews a job's lease and stores its progress."""

    def __init__(self, job_id: int) -> None:
        self._job_id, self._progress, self._working = job_id, dict[str, int](), True

    def __enter__(self) -> None:
        Thread(target=self._renew, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._working = False

    def set_progress(self, done: int, total: int) -> None:
        self._progress = {"done": done, "total": total}

    def _renew(self) -> None:
        job = update(jobs).where(jobs.c.id == self._job_id, _UNFINISHED)
        while self._working:
            with suppress(DBAPIError), db.transaction() as tx:  # An outage fails the work itself too.
                tx.execute(job.values(leased_until=db.now(tx) + LEASE, **self._progress))
            time.sleep(RENEW_SECONDS)


if __name__ == "__main__":
    run(int(sys.argv[1]))
