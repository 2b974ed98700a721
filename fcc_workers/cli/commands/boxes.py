"""`fcc boxes`, for the test boxes."""

import sys
from typing import Annotated

import typer

from fcc_models.api.boxes import BoxSummary
from fcc_models.fields import local
from fcc_workers.cli.asking import ask, ask_for_all
from fcc_workers.cli.output import Json, Reason, print_answer, print_list
from fcc_workers.services.boxes import add_box, list_boxes, remove_box

boxes = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="What a location gives as its device.")]
Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Where the box reaches `fcc serve`, by HTTPS.")
]


@boxes.command()
def add(name: Name, url: Url = None, reason: Reason = None, as_json: Json = False) -> None:
    """Add a box. Print its token this once, with the lines that install it."""
    added = ask(add_box, name=name, url=url, reason=reason)
    print_answer(added, added.token, as_json)
    if not as_json:
        told = f"That is the token of {name}. It cannot be shown again. To install the box, run this on it:"
        print(f"\n{told}\n\n{added.install}", file=sys.stderr)


@boxes.command("list")
def list_all(as_json: Json = False) -> None:
    """Every box, and when it last called."""
    print_list(ask_for_all(list_boxes), _cells, "No boxes yet: see `fcc boxes add`.", as_json)


@boxes.command()
def remove(name: Name, reason: Reason = None, as_json: Json = False) -> None:
    """Remove a box, which ends its token at once."""
    print_answer(ask(remove_box, name=name, reason=reason), f"Removed {name}.", as_json)


def _cells(box: BoxSummary) -> dict[str, object]:
    return {
        "Name": box.name,
        "Status": "silent" if box.silent else "calling",
        "Last call": local(box.last_seen, "UTC") or "never",
        "Version": box.version,
        "Port, Mbit/s": "Wi-Fi" if box.wifi else box.link_mbps,
    }
