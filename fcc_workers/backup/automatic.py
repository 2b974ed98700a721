"""Back up after each test evening and each certification, and keep a bounded number of backups."""

import logging
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Connection, case, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from fcc_models.fields import storable
from fcc_models.refusal import Refusal
from fcc_models.tables import activations, backup_state, campaigns, filing_events
from fcc_workers import db, disk
from fcc_workers.backup.dump import back_up
from fcc_workers.settings import SettingError, data_dir, env_file, settings

log = logging.getLogger(__name__)

NAME = "automatic-%Y-%m-%dT%H%M%SZ.dump"
NAMES = "automatic-????-??-??T??????Z.dump"
LONGEST_PAUSE = timedelta(hours=6)

# After a failure a new activation takes over the rest of the window, so the evening ends with the window.
_FAILED = activations.c.stop_reason.in_(["ACS_ERROR", "START_TIMEOUT", "OVERRUN"])
EVENING_END = case((_FAILED, activations.c.ends_at), else_=activations.c.finished_at)
# The end of each test evening.
EVENINGS = (
    select(EVENING_END)
    .join_from(activations, campaigns, campaigns.c.id == activations.c.campaign_id)
    .where(activations.c.started_at.is_not(None), ~campaigns.c.practice)
)


def back_up_if_due() -> bool:
    """Make a backup if the last one lacks an evening or a certification. Return whether one was made."""
    if not settings().backups_kept:
        with db.transaction() as tx:
            tx.execute(delete(backup_state))
        return False
    if not (settings().backup_dir or env_file().exists()):  # Only `fcc up` has a default folder.
        return False  # Another host may make the backups. If no host does, they are reported as missing.
    folder = settings().backup_dir or data_dir() / "backups"
    with db.transaction() as tx:
        began = db.now(tx)
        tx.execute(insert(backup_state).values(as_of=began).on_conflict_do_nothing())
        state, occasions = tx.execute(select(backup_state)).one(), _count_occasions(tx, began)
    # A retry that is further ahead than the longest pause was set by a wrong clock.
    is_pausing = state.retry_at and began < state.retry_at <= began + LONGEST_PAUSE
    if occasions == state.occasions or is_pausing:
        return False
    try:
        _write(folder / began.astimezone(UTC).strftime(NAME))
    except (Refusal, SettingError, OSError) as error:
        _record_failure(began, error.message if isinstance(error, Refusal) else str(error))
        return False
    with db.transaction() as tx:
        tx.execute(update(backup_state).values(as_of=began, occasions=occasions, failure=None, retry_at=None))
    return True


def _count_occasions(tx: Connection, now: datetime) -> int:
    """Count the evenings and certifications. Comparing times would miss one committed during a backup."""
    evenings = select(func.count()).select_from(EVENINGS.where(now >= EVENING_END).subquery())
    certifications = select(func.count()).where(filing_events.c.event == "certified")
    return sum(tx.execute(count).scalar_one() for count in (evenings, certifications))


def _write(file: Path) -> None:
    """Write the new backup, and only then delete old ones. A day's last backup outlives its earlier ones."""
    folder = file.parent
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for draft in folder.glob(f".{NAMES}-*"):  # Left by a worker that was killed.
        shutil.rmtree(draft)
    back_up(file, disk.room_for_backup(folder))
    older = sorted(set(folder.glob(NAMES)) - {file}, reverse=True)
    last_of_day = {each.name.partition("T")[0]: each for each in [*reversed(older), file]}.values()
    older.sort(key=lambda each: each not in last_of_day)
    for surplus in older[settings().backups_kept - 1 :]:
        surplus.unlink()


def _record_failure(began: datetime, cause: str) -> None:
    """Store the cause. An attempt loads the database, so the next waits ten times as long as this took."""
    log.warning("The automatic backup failed: %s", cause)
    with db.transaction() as tx:
        now = db.now(tx)
        retry_at = now + min(10 * (now - began), LONGEST_PAUSE)
        tx.execute(update(backup_state).values(failure=storable(cause), retry_at=retry_at))
