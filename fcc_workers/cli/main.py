"""`fcc`: runs one of the commands of listing.py, and imports only what that one needs."""

import sys
from io import TextIOWrapper
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fcc_workers.cli.listing import COMMANDS, PANELS, command_name


def load_command(name: str) -> Any:
    """Import a listed command, and return it as Typer's parser takes it."""
    (target, summary), holder = COMMANDS[name], typer.Typer()
    command = resolve_name(f"fcc_workers.cli.commands.{target}")
    if isinstance(command, typer.Typer):
        holder.add_typer(command, name=name, help=summary)
    else:
        holder.command(name, help=summary)(command)
    return typer.main.get_group(holder).commands[name]


class _LazyGroup(TyperGroup):
    """Lists an empty stand-in for each command, and imports the real command only once it is chosen."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, name and load_command(name), rest


app = typer.Typer(
    cls=_LazyGroup,
    help="Run FCC and BEAD performance tests on subscribers' routers. Try `fcc demo` first.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for panel, commands in PANELS.items():
    for target, summary in commands.items():
        app.command(command_name(target), help=summary, rich_help_panel=panel)(lambda: None)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fcc {version('fcc-workers')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Take the options that come before any command."""
    from fcc_workers.unknown_settings import warn_of_unknown_settings  # Too slow for `fcc --help`.

    warn_of_unknown_settings()


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # A terminal's encoding may lack some of our characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except Exception as error:
        from fcc_workers.cli.errors import print_error  # Slow to import, and `fcc --help` needs none of it.

        print_error(error, as_json="--json" in sys.argv)
        sys.exit(1)
