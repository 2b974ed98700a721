"""Commands that find what is wrong, and try it again."""

from json import dumps
from typing import Annotated

import typer

from fcc_workers.cli.asking import ask, ask_for_all
from fcc_workers.cli.output import Json, print_answer, print_json_array, print_list, print_table, progress_bar
from fcc_workers.services import database, health, reports

PREVIEW_CHARACTERS = 500  # The table shows this much of a dead letter, which may be megabytes long.


def problems(as_json: Json = False) -> None:
    found = ask_for_all(health.list_problems)
    print_list(found, lambda each: {"Kind": each.kind, "Problem": each.text}, "Nothing is wrong.", as_json)


def failures(as_json: Json = False) -> None:
    found = list(ask_for_all(health.list_failures))
    lines = (f"{one.campaign}: failed {one.count} times: {one.message}\n{one.traceback}" for one in found)
    print_answer(found, "\n".join(lines) or "No failures.", as_json)


def retry(as_json: Json = False) -> None:
    answer = ask(health.retry)
    print_answer(answer, f"Failures that the next tick will try again: {answer.retried}.", as_json)


def dead_letters(
    all: Annotated[bool, typer.Option("--all", help="List the dismissed ones too.")] = False,
    as_json: Json = False,
) -> None:
    if as_json:
        print_json_array(ask_for_all(reports.list_dead_letters, all=all))
        return
    found = ask(reports.list_dead_letters, all=all)
    cells = (
        [f"{one.id} (dismissed)" if one.dismissed else one.id, one.reason, _preview(one.report)]
        for one in found.items
    )
    print_table(["Id", "Reason", "Report"], cells, "No dead letters.")
    if found.next:
        print(f"These are the first {len(found.items)} of {found.total:,}. With --json, all are printed.")


def _preview(report: object) -> str:
    whole = dumps(report)
    return whole if len(whole) <= PREVIEW_CHARACTERS else f"{whole[:PREVIEW_CHARACTERS]}…"


def dismiss(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="From `fcc dead-letters`.")] = None,
    all: Annotated[bool, typer.Option("--all", help="Dismiss every dead letter.")] = False,
    as_json: Json = False,
) -> None:
    done = ask(reports.dismiss, ids=ids or [], all=all)
    print_answer(done, f"Dismissed {done.dismissed:,}. `fcc dead-letters --all` still lists them.", as_json)


def replay(as_json: Json = False) -> None:
    done = ask(reports.replay)
    words = f"Accepted {done.accepted}, ignored {done.ignored}, still dead letters {done.dead_lettered}."
    print_answer(done, words, as_json)


def check(as_json: Json = False) -> None:
    with progress_bar("Checking", as_json):
        found = ask(database.check)
    lines = (f"Broken by {', '.join(each.campaigns)}: {each.invariant}." for each in found.broken)
    print_answer(found, "\n".join(lines) or f"All {found.checked} invariants hold.", as_json)
    raise typer.Exit(0 if found.ok else 1)


def migrate(as_json: Json = False) -> None:
    print_answer(ask(database.migrate), "The schema is up to date.", as_json)
