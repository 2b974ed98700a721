"""`fcc boxes`, for the test boxes."""

import sys
from typing import Annotated

import typer

from fcc_models.api.base import Paged
from fcc_models.api.boxes import BoxName, NewBox
from fcc_models.fields import local
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.output import Json, Reason, parse_flags, print_answer, print_json_array, print_table
from fcc_workers.services.boxes import add_box, list_boxes, remove_box
from fcc_workers.services.paging import every_item

boxes = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="What a location gives as its device.")]
Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Where the box reaches `fcc serve`, by HTTPS.")
]


@boxes.command()
def add(name: Name, url: Url = None, reason: Reason = None, as_json: Json = False) -> None:
    """Add a box. Print its token this once, with the lines that install it."""
    added = add_box(system_user(), parse_flags(NewBox, name=name, url=url, reason=reason))
    print_answer(added, added.token, as_json)
    if not as_json:
        told = f"That is the token of {name}. It cannot be shown again. To install the box, run this on it:"
        print(f"\n{told}\n\n{added.install}", file=sys.stderr)


@boxes.command("list")
def list_all(as_json: Json = False) -> None:
    """Every box, and when it last called."""
    found = every_item(list_boxes, system_user(), Paged())
    if as_json:
        return print_json_array(found)
    rows = (
        [
            *(box.name, "silent" if box.silent else "calling", local(box.last_seen, "UTC") or "never"),
            *(box.version, "Wi-Fi" if box.wifi else box.link_mbps),
        ]
        for box in found
    )
    headers = ["Name", "Status", "Last call", "Version", "Port, Mbit/s"]
    return print_table(headers, rows, "No boxes yet: see `fcc boxes add`.")


@boxes.command()
def remove(name: Name, reason: Reason = None, as_json: Json = False) -> None:
    """Remove a box, which ends its token at once."""
    removed = remove_box(system_user(), parse_flags(BoxName, name=name, reason=reason))
    print_answer(removed, f"Removed {name}.", as_json)
