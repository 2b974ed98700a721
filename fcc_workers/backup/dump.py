"""Write a consistent copy of our schema to a file, while the workers carry on."""

import tempfile
from pathlib import Path

from sqlalchemy import func, select

from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.backup.server import client_programs
from fcc_workers.local.servers import kept_url
from fcc_workers.settings import data_dir, settings


def back_up(file: Path) -> int:
    """Write the backup whole or not at all, readable by its owner alone. Return the number of campaigns."""
    if file.exists():
        raise Refusal("conflict", f"{file} exists already, and a backup replaces nothing")
    if not file.parent.is_dir():
        raise Refusal("invalid", f"there is no folder {file.parent}")
    if not kept_url(data_dir(), "postgres"):  # A wrong FCC_DATA_DIR must not give a new database's backup.
        settings().require("database_url")
    with (
        client_programs() as programs,
        tempfile.TemporaryDirectory(dir=file.parent, prefix=".fcc-backup-") as folder,
    ):
        with db.transaction() as tx:
            found = db.count(tx, campaigns)
            schema = tx.scalar(select(func.quote_ident(db.own_schema(tx))))
        draft = Path(folder, "draft")
        draft.touch(0o600)
        arguments = ["--format=custom", f"--schema={schema}", f"--file={draft}"]
        programs.run("pg_dump", *arguments, failing="nothing was backed up")
        draft.replace(file)
    return found
