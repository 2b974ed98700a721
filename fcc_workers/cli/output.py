"""Two ways to answer: tables in a campaign's local time for people, one JSON value for programs."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Campaign = Annotated[str, typer.Argument(metavar="NAME", help="The campaign's name.")]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=to_jsonable_python))


def plain(value: object) -> str:
    """Outside text, with whatever could steer a terminal spelt out."""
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
