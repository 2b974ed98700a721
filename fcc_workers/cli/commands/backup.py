"""`fcc backup` and `fcc restore`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fcc_workers.backup.dump import back_up
from fcc_workers.backup.restore import restore as restore_backup
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.output import Json, print_answer, print_json, print_lines, progress_bar
from fcc_workers.local.database import running_database
from fcc_workers.services import audit
from fcc_workers.services.rebuilding import rebuild_filings

MAX_NAMED = 10  # Running campaigns that a restore lists by name. The rest are counted.


def backup(file: Annotated[Path, typer.Argument(help="A new file.")], json: Json = False) -> None:
    # A wrong FCC_DATA_DIR must not give the backup of a new, empty database.
    with progress_bar("Backing up", json), running_database(create=False):
        campaigns = back_up(file)
    size = file.stat().st_size
    words = f"Backed up to {file}, in {size:,} bytes. Campaigns: {campaigns:,}."
    print_answer({"ok": True, "campaigns": campaigns, "bytes": size}, words, json)


def restore(file: Annotated[Path, typer.Argument(help="From `fcc backup`.")], json: Json = False) -> None:
    record = partial(audit.record, actor=system_user(), action="restore", request=None)
    with progress_bar("Restoring", json), running_database(create=True):
        restored = restore_backup(file, record)
        rebuild_filings()
    if json:
        print_json({"ok": True, **restored._asdict()})
        return
    print(f"Restored {file}. Campaigns: {restored.campaigns:,}. Everyone is signed out.")
    for kind, names in [("Users", restored.users), ("Tokens", restored.tokens), ("Boxes", restored.boxes)]:
        print_lines(f"{kind} that work again: {', '.join(names) or 'none'}.")
    print("Repeat any update, pause, stop or change of access made since the backup.")
    print("Then `fcc up`, or your own workers, will carry the campaigns on.")
    if running := restored.running:
        more = f" and {len(running) - MAX_NAMED:,} more" if running[MAX_NAMED:] else ""
        print(f"Running: {', '.join(running[:MAX_NAMED])}{more}.")
        print("With a webhook ACS, pause and activate each of these, since it may have ended their runs.")
