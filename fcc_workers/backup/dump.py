"""Write a consistent copy of our schema to a file, while the workers carry on."""

import tempfile
from functools import partial
from pathlib import Path
from resource import RLIMIT_FSIZE, setrlimit

from sqlalchemy import func, select

from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.backup.server import client_programs


def back_up(file: Path, max_bytes: int | None = None) -> int:
    """Write the backup whole or not at all, readable by its owner alone. Return the number of campaigns."""
    if file.exists():
        raise Refusal("backup_exists", file=file)
    if not file.parent.is_dir():
        raise Refusal("no_folder_for_backup", folder=file.parent)
    with db.transaction() as tx:
        found = db.count(tx, campaigns)
        schema = tx.scalar(select(func.quote_ident(db.own_schema(tx))))
    with (
        client_programs(relay_if_pooled=True) as programs,
        tempfile.TemporaryDirectory(dir=file.parent, prefix=f".{file.name[:40]}-") as folder,
    ):
        draft = Path(folder, "draft")
        draft.touch(0o600)

        def failure(cause: str) -> Refusal:
            if draft.stat().st_size == max_bytes:
                return Refusal("no_room_for_backup", folder=file.parent)
            return Refusal("backup_failed", cause=cause)

        limit = None if max_bytes is None else partial(setrlimit, RLIMIT_FSIZE, (max_bytes, max_bytes))
        arguments = ["--format=custom", f"--schema={schema}", f"--file={draft}"]
        programs.run("pg_dump", *arguments, failing=failure, preexec_fn=limit)
        draft.replace(file)
    return found
