"""Commands that find what is wrong, and try it again."""

from json import dumps
from typing import Annotated

import typer

from fcc_models.api.base import NoArguments, Paged
from fcc_models.api.reports import DeadLettersRequest, Dismiss
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.output import (
    Json,
    parse_flags,
    plain,
    print_answer,
    print_json,
    print_json_array,
    print_table,
    progress_bar,
)
from fcc_workers.services import database, health, reports
from fcc_workers.services.paging import every_item

PREVIEW_CHARACTERS = 500  # Of a dead letter in the table. It may be megabytes long.


def list_problems(as_json: Json = False) -> None:
    found = list(every_item(health.list_problems, system_user(), Paged()))
    if as_json:
        return print_json(found)
    return print_table(["Kind", "Problem"], ([each.kind, each.text] for each in found), "Nothing is wrong.")


def list_failures(as_json: Json = False) -> None:
    found = every_item(health.list_failures, system_user(), Paged())
    if as_json:
        return print_json_array(found)
    lines = (
        f"{each.campaign}: failed {each.count} times: {each.message}\n{each.traceback}" for each in found
    )
    return print(plain("\n".join(lines)) or "No failures.")


def retry(as_json: Json = False) -> None:
    answer = health.retry(system_user(), NoArguments())
    print_answer(answer, f"Failures that the next tick will try again: {answer.retried}.", as_json)


def list_dead_letters(
    all: Annotated[bool, typer.Option("--all", help="List the dismissed ones too.")] = False,
    as_json: Json = False,
) -> None:
    request = DeadLettersRequest(all=all)
    if as_json:
        return print_json_array(every_item(reports.list_dead_letters, system_user(), request))
    found = reports.list_dead_letters(system_user(), request)
    cells = (
        [f"{one.id} (dismissed)" if one.dismissed else one.id, one.reason, _preview(one.report)]
        for one in found.items
    )
    print_table(["Id", "Reason", "Report"], cells, "No dead letters.")
    if found.next:
        print(f"These are the first {len(found.items)} of {found.total:,}. With --json, all are printed.")
    return None


def _preview(report: object) -> str:
    whole = dumps(report)
    return whole if len(whole) <= PREVIEW_CHARACTERS else f"{whole[:PREVIEW_CHARACTERS]}…"


def dismiss(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="From `fcc dead-letters`.")] = None,
    all: Annotated[bool, typer.Option("--all", help="Dismiss every dead letter.")] = False,
    as_json: Json = False,
) -> None:
    done = reports.dismiss(system_user(), parse_flags(Dismiss, ids=ids or [], all=all))
    print_answer(done, f"Dismissed {done.dismissed:,}. `fcc dead-letters --all` still lists them.", as_json)


def replay(as_json: Json = False) -> None:
    done = reports.replay(system_user(), NoArguments())
    print_answer(
        done,
        f"Accepted {done.accepted}, ignored {done.ignored}, still dead letters {done.dead_lettered}.",
        as_json,
    )


def check(as_json: Json = False) -> None:
    with progress_bar("Checking", as_json):
        found = database.check(system_user(), NoArguments())
    lines = (f"Broken by {', '.join(each.campaigns)}: {each.invariant}." for each in found.broken)
    print_answer(found, "\n".join(lines) or f"All {found.checked} invariants hold.", as_json)
    raise typer.Exit(0 if found.ok else 1)


def migrate(as_json: Json = False) -> None:
    answer = database.migrate(system_user(), NoArguments())
    print_answer(answer, "The schema is up to date.", as_json)
