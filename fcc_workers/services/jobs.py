"""Store a preflight or an archive as a job, and tell how it is getting on. job_runner.py carries it out."""

from dataclasses import asdict
from datetime import timedelta
from functools import partial
from itertools import chain

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select

from fcc_models.actor import OPERATE, READ, Actor
from fcc_models.api.base import Named
from fcc_models.api.files import ArchiveRequest, NamedFile
from fcc_models.api.jobs import Job, JobRequest
from fcc_models.fields import storable
from fcc_models.refusal import Refusal
from fcc_models.tables import job_files, jobs
from fcc_workers import db
from fcc_workers.services.service import service
from fcc_workers.services.status import find_campaign
from fcc_workers.settings import settings

PART_BYTES = 1_000_000


@service(OPERATE)
def queue_preflight(tx: Connection, actor: Actor, request: Named) -> Job:
    """Have a worker ask each location's device what it can do. Poll the job for the answer."""
    find_campaign(tx, request.campaign)
    return _store(tx, actor, "preflight", request)


@service(OPERATE, db.long_transaction)
def queue_archive(tx: Connection, actor: Actor, request: ArchiveRequest) -> Job:
    """Have a worker import past results from PMM files. Poll the job for the answer."""
    return _store(tx, actor, "archive", request)


@service(READ)
def job(tx: Connection, actor: Actor, request: JobRequest) -> Job:
    """Give a job's progress and, once it has finished, its answer."""
    return _read(tx, request.id)


def _store(tx: Connection, actor: Actor, name: str, request: BaseModel) -> Job:
    """Store a job with its files, and delete the jobs that finished before the retention period."""
    now = db.now(tx)
    tx.execute(delete(jobs).where(jobs.c.finished_at < now - timedelta(days=settings().retention_days)))
    files = {field: value for field, value in request if isinstance(value, NamedFile)}
    arguments = request.model_dump(mode="json", exclude=set(files))
    new = insert(jobs).values(service=name, actor=asdict(actor), arguments=arguments, created_at=now)
    job_id = tx.execute(new.returning(jobs.c.id)).scalar_one()
    for field, file in files.items():
        file.stream.seek(0)
        shared = {"job_id": job_id, "field": field, "name": storable(file.name)}
        # The first part is empty, so that an empty file has a row too.
        for part, content in enumerate(chain([b""], iter(partial(file.stream.read, PART_BYTES), b""))):
            tx.execute(insert(job_files), {**shared, "part": part, "content": content})
    return _read(tx, job_id)


def _read(tx: Connection, job_id: int) -> Job:
    if not (row := tx.execute(select(jobs).filter_by(id=job_id)).first()):
        raise Refusal("unknown_job", id=job_id)
    if row.answer is None:
        state = "running" if row.attempts else "queued"
    else:
        state = "failed" if "error" in row.answer else "done"
    return Job.model_validate(row._asdict() | {"state": state, "campaign": row.arguments.get("campaign")})
