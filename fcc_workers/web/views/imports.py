"""Import results from PMM files and a few values, in place of a definition file."""

from io import BytesIO

import tomli_w
from sqlalchemy import Connection

from fcc_models.actor import OPERATE, Actor
from fcc_models.api.files import ArchiveRequest, File, NamedFile
from fcc_models.api.jobs import Job
from fcc_models.fields import Name
from fcc_models.schedule import WeekStart
from fcc_workers import db
from fcc_workers.services.archives import check_name
from fcc_workers.services.jobs import queue_archive
from fcc_workers.services.service import service
from fcc_workers.web.views.proposals import Tier


class ImportRequest(Tier):
    name: Name
    week_of: WeekStart | None = None  # By default, it is inferred from the results.
    speed: File
    latency: File
    local_times: bool = False  # Times with no UTC offset are in the campaign's zone.


@service(OPERATE, db.long_transaction)
def queue_import(tx: Connection, actor: Actor, request: ImportRequest) -> Job:
    """Have a worker import PMM files as an archive. A bad name or tier is refused at once."""
    check_name(tx, request.name)
    keys = request.model_dump(include={"name", *Tier.model_fields}, exclude_none=True)
    if request.week_of:
        keys["schedule"] = {"week_of": request.week_of}
    archive = ArchiveRequest(
        file=NamedFile(f"{request.name}.toml", BytesIO(tomli_w.dumps(keys).encode())),
        speed=request.speed,
        latency=request.latency,
        assume_timezone=request.timezone if request.local_times else None,
    )
    return queue_archive.work(tx, actor, archive)
