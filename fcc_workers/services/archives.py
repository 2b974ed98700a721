"""Import past results, from any tool's PMM files, as an ARCHIVED campaign: all of them or none."""

from sqlalchemy import Connection, func, select, update

from fcc_models.actor import OPERATE, Actor
from fcc_models.api.files import ArchiveRequest, ArchiveResponse
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.engine.definitions import create_archived
from fcc_workers.engine.enrolment import enrol
from fcc_workers.files.archive import Progress, read_archive_definition, stage_results, store_results
from fcc_workers.files.archive_windows import infer_windows
from fcc_workers.services.obligations import refuse_disagreement
from fcc_workers.services.service import service

_RETIRED_ARCHIVE = (campaigns.c.state == "ARCHIVED") & campaigns.c.retired_at.is_not(None)


@service(OPERATE, transaction=db.long_transaction)
def archive(
    tx: Connection, actor: Actor, request: ArchiveRequest, progress: Progress = lambda done, total: None
) -> ArchiveResponse:
    """Import past results, from any tool's PMM files, as an ARCHIVED campaign."""
    config = read_archive_definition(request)
    check_name(tx, config.name)
    staged = stage_results(tx, request, config, progress)
    _rename_retired_archive(tx, config.name)
    campaign = create_archived(tx, config, staged.sample, actor.cause, actor.name)
    stored = store_results(tx, campaign, request, staged)
    infer_windows(tx, [config.name])
    enrol(tx, [campaign])  # Storing the results may have added revisions, or shown it to be a practice run.
    refuse_disagreement(tx, [config.name])
    return ArchiveResponse(
        campaign=config.name, locations=len(staged.sample), results=stored, repeats=staged.rows - stored
    )


def check_name(tx: Connection, name: str) -> None:
    """Refuse a name that is taken. A retired archive, such as a wrong import, gives its name up."""
    if tx.scalar(select(campaigns.c.id).where(campaigns.c.name == name, ~_RETIRED_ARCHIVE)):
        raise Refusal("archive_name_taken", field="name", name=name)


def _rename_retired_archive(tx: Connection, name: str) -> None:
    other_name = func.concat(func.left(campaigns.c.name, 70), "-retired-", campaigns.c.id)
    tx.execute(update(campaigns).where(campaigns.c.name == name, _RETIRED_ARCHIVE).values(name=other_name))
