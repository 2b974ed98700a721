"""Two ways to answer: tables in a campaign's local time for people, one JSON value for programs."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, TypeVar

import typer
from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fcc_models.notices import escaped

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Reason = Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Why, for the audit trail.")]
Item = TypeVar("Item")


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
        print_lines(words)


def print_list(
    items: Iterable[Item], cells: Callable[[Item], Mapping[str, object]], empty: str, as_json: bool
) -> None:
    """Print a list as JSON, or else as a table. `cells` gives an item's row, by the columns' headers."""
    if as_json:
        print_json_array(items)
    else:
        rows = [cells(item) for item in items]
        print_table(rows[0] if rows else [], (row.values() for row in rows), empty)


@contextmanager
def progress_bar(label: str, as_json: bool) -> Iterator[Callable[[int, int], None]]:
    """Give a function that takes the work done and its total, and shows them while a person is watching."""
    from rich.progress import Progress  # Most commands need not wait for this import.

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=as_json or not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_lines(*lines: str) -> None:
    """Print text that may come from outside, with its control characters spelt out."""
    for line in lines:
        print(escaped(line))


def print_table(headers: Iterable[str], rows: Iterable[Iterable[object]], empty: str = "None.") -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else escaped(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # One row a line, for grep.
    console.print(table if table.row_count else empty)
