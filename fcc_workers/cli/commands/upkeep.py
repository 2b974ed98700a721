"""Find what is wrong, and try it again."""

from json import dumps, loads

import typer

from fcc_workers import db
from fcc_workers.cli.commands.campaigns import cause
from fcc_workers.cli.output import Json, plain, print_json, print_table
from fcc_workers.engine import dead_letters, failures, ingest, invariants

app = typer.Typer()
PANEL = "Upkeep"


@app.command("failures", rich_help_panel=PANEL)
def list_failures(json: Json = False) -> None:
    """Campaigns whose transition or command keeps failing, with the stack trace."""
    with db.transaction() as tx:
        found = failures.listed(tx)
    if json:
        print_json(found)
    else:
        told = (
            f"{f['campaign']}: failed {f['count']} times: {f['message']}\n{f['traceback']}" for f in found
        )
        print(plain("\n".join(told)) or "No failures.")


@app.command(rich_help_panel=PANEL)
def retry(json: Json = False) -> None:
    """Have the next tick try the failures again, without their back-off."""
    with db.transaction() as tx:
        count = failures.retry(tx, db.now(tx))
    if json:
        print_json({"ok": True, "retried": count})
    else:
        print(f"Failures that the next tick will try again: {count}.")


@app.command("dead-letters", rich_help_panel=PANEL)
def list_dead_letters(json: Json = False) -> None:
    """Reports that could not be used, each with the reason."""
    with db.transaction(long=True) as tx:
        letters = dead_letters.read(tx)
    if json:
        shown = [{"id": str(one.id), "reason": one.reason, "report": one.report} for one in letters]
        print_json(loads(dumps(shown), parse_constant=str))  # A report may hold NaN, which JSON has not.
    else:
        cells = ([one.id, one.reason, dumps(one.report)] for one in letters)
        print_table(["Id", "Reason", "Report"], cells, "No dead letters.")


@app.command(rich_help_panel=PANEL)
def replay(json: Json = False) -> None:
    """Ingest the dead letters again. Those that are still bad stay."""
    answer = ingest.replay(f"replay by {cause()}")
    if json:
        print_json(answer)
    else:
        print("Accepted {accepted}, ignored {ignored}, still dead letters {dead_lettered}.".format(**answer))


@app.command(rich_help_panel=PANEL)
def check(json: Json = False) -> None:
    """Check the invariants on the live database. Exits 0 only if all hold."""
    with db.transaction(long=True) as tx:
        broken = invariants.broken(tx)
    if json:
        print_json(
            {"ok": not broken, "broken": [{"invariant": k, "campaigns": v} for k, v in broken.items()]}
        )
    else:
        told = (f"Broken by {', '.join(names)}: {invariant}." for invariant, names in broken.items())
        print("\n".join(told) or f"All {len(invariants.INVARIANTS)} invariants hold.")
    raise typer.Exit(1 if broken else 0)


@app.command(rich_help_panel=PANEL)
def migrate(json: Json = False) -> None:
    """Bring the database's schema up to date. Safe to run twice at once."""
    db.migrate()
    if json:
        print_json({"ok": True})
    else:
        print("The schema is up to date.")
