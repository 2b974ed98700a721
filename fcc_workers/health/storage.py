"""Find what puts the stored data at risk: a disk that is filling, and backups that do not happen."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from fcc_models.fields import local
from fcc_models.notices import notice
from fcc_models.tables import activations, backup_state
from fcc_workers import disk
from fcc_workers.backup.automatic import EVENING_END, EVENINGS
from fcc_workers.health.problem import Problem
from fcc_workers.settings import data_dir

BACKUP_PATIENCE = timedelta(days=1)


def at_risk(tx: Connection, now: datetime) -> Iterator[Problem]:
    if (free := disk.free_bytes_if_low()) is not None:
        yield Problem("disk_low", notice("disk_low", folder=data_dir(), megabytes=free // 10**6))
    if not (backups := tx.execute(select(backup_state)).first()):
        return
    if backups.failure:
        yield Problem("backup_failed", notice("automatic_backup_failed", cause=backups.failure))
    since_backup = EVENINGS.where(activations.c.finished_at > backups.as_of)
    if ended := tx.scalar(
        since_backup.where(now - BACKUP_PATIENCE > EVENING_END).order_by(EVENING_END).limit(1)
    ):
        yield Problem("backup_missing", notice("backup_missing", when=local(ended, "UTC")))
