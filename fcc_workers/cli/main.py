"""`fcc`: collects the commands, and prints an error that the user can mend as one line."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.cli.commands import (
    access,
    backup,
    campaigns,
    definitions,
    files,
    genieacs,
    local,
    results,
    serve,
    status,
    upkeep,
    verdicts,
)
from fcc_workers.cli.output import plain, print_json
from fcc_workers.settings import SettingError

app = typer.Typer(
    help="Run FCC and BEAD performance tests on subscribers' routers. Try `fcc demo` first.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
# `fcc --help` lists them in this order, which is the order in which a new user needs them.
_MODULES = (
    local,
    serve,
    definitions,
    genieacs,
    campaigns,
    status,
    verdicts,
    results,
    files,
    upkeep,
    backup,
    access,
)
for module in _MODULES:
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fcc {version('fcc-workers')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Take the options that come before any command."""


def main() -> None:
    try:
        with db.refuse_if_unavailable():  # `fcc up` and `fcc backup` reach the database without a service.
            app()
        return
    except Refusal as refusal:
        answer = refusal.as_json()
    except SettingError as error:
        answer = Refusal("invalid", str(error)).as_json()
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        answer = Refusal("invalid", cause).as_json()
    if "--json" in sys.argv:
        print_json(answer)
    else:
        print(f"fcc: {plain(answer['message'])}", file=sys.stderr)
    sys.exit(1)
