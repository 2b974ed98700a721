"""Two ways to answer: tables in a campaign's local time for people, one JSON value for programs."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fcc_models.refusal import Model, Refusal, parse

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Reason = Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Why, for the audit trail.")]
Campaign = Annotated[str, typer.Argument(metavar="NAME", help="The campaign's name.")]
# The requests' keys that a command takes as arguments, and not as flags.
_POSITIONAL = {"campaign", "campaigns", "definition", "definitions", "file", "sample", "ids"}


def parse_flags(model: type[Model], **flags: object) -> Model:
    """Make a service's request from a command's flags. A refusal spells the flag as the user does."""
    try:
        return parse(model, flags)
    except Refusal as refusal:
        key = refusal.notice.field
        if key and key in flags and key not in _POSITIONAL:
            raise Refusal(refusal.notice.model_copy(update={"field": "--" + key.replace("_", "-")})) from None
        raise


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=to_jsonable_python))


def print_json_array(items: Iterable[object]) -> None:
    """Print a JSON array one item at a time, so that a long list is never held whole."""
    printed = 0
    for printed, item in enumerate(items, 1):
        print("[" if printed == 1 else ",", json.dumps(item, default=to_jsonable_python))
    print("]" if printed else "[]")


def print_answer(answer: object, words: str, as_json: bool) -> None:
    """Print a service's answer as JSON, or else the words that tell it to a person."""
    if as_json:
        print_json(answer)
    else:
        print(plain(words))


@contextmanager
def progress_bar(label: str, as_json: bool) -> Iterator[Callable[[int, int], None]]:
    """Give a function that takes the work done and its total, and shows them while a person is watching."""
    from rich.progress import Progress  # Most commands need not wait for this import.

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=as_json or not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def plain(value: object) -> str:
    """Escape the control characters in text from outside, so that it cannot steer the terminal."""
    text = "" if value is None else str(value)
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "None.") -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # One row a line, for grep.
    console.print(table if table.row_count else empty)
