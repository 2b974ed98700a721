"""Keep the database safe, and bring it back."""

from pathlib import Path
from typing import Annotated

import typer

from fcc_workers.cli.output import Json, print_json

app = typer.Typer()
PANEL = "Upkeep"
MAX_NAMED = 10


@app.command(rich_help_panel=PANEL)
def backup(file: Annotated[Path, typer.Argument(help="A new file.")], json: Json = False) -> None:
    """Write the whole database to one file. Campaigns keep running meanwhile."""
    from fcc_workers.backup.dump import back_up

    count, size = back_up(file), file.stat().st_size
    if json:
        print_json({"ok": True, "campaigns": count, "bytes": size})
    else:
        print(f"Backed up to {file}, in {size:,} bytes. Campaigns: {count:,}.")


@app.command(rich_help_panel=PANEL)
def restore(file: Annotated[Path, typer.Argument(help="From `fcc backup`.")], json: Json = False) -> None:
    """Load a backup into an empty database, all or nothing. Its campaigns carry on from there."""
    from fcc_workers.backup import restore

    count, running = restore.restore(file)
    if json:
        print_json({"ok": True, "campaigns": count, "running": running})
        return
    print(f"Restored {file}. Campaigns: {count:,}. Repeat any update, pause or stop made since the backup.")
    if running:
        more = f" and {len(running) - MAX_NAMED:,} more" if running[MAX_NAMED:] else ""
        print(f"Running: {', '.join(running[:MAX_NAMED])}{more}.")
        print("With a webhook ACS, pause and activate each of these, since it may have ended their runs.")
