"""`fcc up`, which runs the whole system on this machine, and `fcc env`, which says how to reach it."""

from contextlib import suppress
from typing import Annotated

import typer

from fcc_workers.cli.output import Json, print_answer
from fcc_workers.settings import settings


def up() -> None:
    from fcc_workers.local import supervise, up  # Slow to import, and `fcc env` needs neither.

    supervise.interrupt_once()
    with suppress(KeyboardInterrupt):
        up.up(typer.echo)


def env(
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Add Flower's password and the API token.")
    ] = False,
    as_json: Json = False,
) -> None:
    names = ["database_url", "broker_url", *(["flower_password", "api_token"] if secrets else [])]
    values = {f"FCC_{name.upper()}": settings().require(name) for name in names}
    print_answer(values, "\n".join(f"{name}={value}" for name, value in values.items()), as_json)
