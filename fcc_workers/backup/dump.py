"""Write a consistent copy of our schema to a file, while the workers carry on."""

import tempfile
from functools import partial
from pathlib import Path

from sqlalchemy import func, select

from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.backup.server import RunningDatabase, client_programs


def back_up(file: Path, database: RunningDatabase) -> int:
    """Write the backup whole or not at all, readable by its owner alone. Return the number of campaigns."""
    if file.exists():
        raise Refusal("backup_exists", file=file)
    if not file.parent.is_dir():
        raise Refusal("no_folder_for_backup", folder=file.parent)
    with (
        client_programs(database) as programs,
        tempfile.TemporaryDirectory(dir=file.parent, prefix=".fcc-backup-") as folder,
    ):
        with db.transaction() as tx:
            found = db.count(tx, campaigns)
            schema = tx.scalar(select(func.quote_ident(db.own_schema(tx))))
        draft = Path(folder, "draft")
        draft.touch(0o600)
        arguments = ["--format=custom", f"--schema={schema}", f"--file={draft}"]
        programs.run("pg_dump", *arguments, failing=partial(Refusal, "backup_failed"))
        draft.replace(file)
    return found
