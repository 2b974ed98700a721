"""Define campaigns and steer them. These talk to PostgreSQL directly, so a stop works with Redis down."""

import getpass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy import Connection

from fcc_models.fields import Instant, Strict, local, zone
from fcc_models.refusal import Answer, Refusal, parse
from fcc_models.requests import Activate, Request
from fcc_models.schedule import Timetable
from fcc_workers import db
from fcc_workers.cli.output import Campaign, Json, print_json, print_table
from fcc_workers.engine import definitions, requests, status
from fcc_workers.filing.definition_file import read_definition

app = typer.Typer()
PANEL = "Campaigns"
File = Annotated[Path, typer.Argument(help="A campaign's definition, in TOML.")]
MAX_WINDOWS = 10_000


@app.command(rich_help_panel=PANEL)
def create(file: File, json: Json = False) -> None:
    """Store a new campaign. It runs once it is activated."""
    definition = read_definition(file)
    with db.transaction() as tx:
        answer = definitions.create(tx, [definition], cause())
        done = "Created" if answer["created"] else "Nothing changed in"
        words = f"{done} {definition.name}. {status.outlook(tx, definition.name)}"
    _tell(answer, words, json)


@app.command(rich_help_panel=PANEL)
def update(file: File, json: Json = False) -> None:
    """Store a new revision, which the next activation uses. Pause and activate to use it at once."""
    definition = read_definition(file)
    with db.transaction() as tx:
        answer = definitions.update(tx, [definition], cause())
        revision = status.find(tx, definition.name).revision
        done = f"Stored revision {revision} of" if answer["updated"] else "Nothing changed in"
        words = f"{done} {definition.name}. {status.outlook(tx, definition.name)}"
    _tell(answer, words, json)


class _After(Strict):
    after: Instant


@app.command(rich_help_panel=PANEL)
def windows(
    file: File,
    after: Annotated[str | None, typer.Option(metavar="INSTANT", help="Default: now.")] = None,
    count: Annotated[int, typer.Option(min=0, max=MAX_WINDOWS)] = 10,
    json: Json = False,
) -> None:
    """Preview the windows that end after an instant. Needs no server."""
    timetable = read_definition(file).timetable
    start = parse(_After, {"after": after or datetime.now(UTC)}).after
    found, timezone = list(islice(timetable.windows(start), count)), timetable.timezone
    if json:
        print_json(
            [{k: at.astimezone(zone(timezone)).isoformat() for k, at in w._asdict().items()} for w in found]
        )
    else:
        none = (
            "No window is left."
            if timetable.schedule
            else "No schedule: it runs once each time it is activated."
        )
        print_table(["Opens", "Closes"], ([local(at, timezone) for at in window] for window in found), none)


@app.command(rich_help_panel=PANEL)
def activate(
    name: Campaign,
    now: Annotated[bool, typer.Option("--now", help="Start at once, in a window or not.")] = False,
    at: Annotated[
        str | None, typer.Option(metavar="INSTANT", help="Such as 2027-01-11T18:00:00-06:00.")
    ] = None,
    json: Json = False,
) -> None:
    """Follow the schedule from the open or the next window, or resume after a pause."""
    request = parse(Activate, {"campaign": name, "now": now, "at": at})
    with db.transaction() as tx:
        answer = requests.activate(tx, request, cause())
        words = _where_it_stands(tx, name, answer)
        timetable = Timetable.load(status.find(tx, name).timetable)
        if request.at and (skipped := timetable.passed_over(db.now(tx), request.at)):
            words += f" This {skipped}."
    _tell(answer, words, json)


@app.command(rich_help_panel=PANEL)
def pause(name: Campaign, json: Json = False) -> None:
    """Stop measuring, and keep the pending start for the next activate."""
    with db.transaction() as tx:
        answer = requests.pause(tx, parse(Request, {"campaign": name}), cause())
        words = _where_it_stands(tx, name, answer)
    _tell(answer, words, json)


@app.command(rich_help_panel=PANEL)
def stop(name: Campaign, json: Json = False) -> None:
    """Stop measuring, and forget any pending start. Results are kept."""
    with db.transaction() as tx:
        answer = requests.stop(tx, parse(Request, {"campaign": name}), cause())
        words = _where_it_stands(tx, name, answer)
    _tell(answer, words, json)


def cause() -> str:
    return f"cli, user {getpass.getuser()}"


def _where_it_stands(tx: Connection, name: str, answer: Answer) -> str:
    sent = " A command is on its way to the ACS." if answer.get("command_published") else ""
    return f"{name} is {answer['state']}.{sent} {status.outlook(tx, name)}"


def _tell(answer: Answer, words: str, json: bool) -> None:
    """After the commit, which a refusal needs too."""
    if not answer["ok"]:
        raise Refusal(answer["error"], answer["message"], answer["state"])
    if json:
        print_json(answer)
    else:
        print(words)
