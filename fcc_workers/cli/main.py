"""`fcc`: gathers the commands, and turns what a user can mend into one line."""

import sys
from importlib import import_module
from pkgutil import iter_modules

import typer
from sqlalchemy.exc import DBAPIError

from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.cli import commands
from fcc_workers.cli.output import plain, print_json
from fcc_workers.settings import SettingError

app = typer.Typer(
    help="Run FCC and BEAD performance tests on subscribers' routers. Try `fcc demo` first.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(import_module(module.name).app)


def main() -> None:
    try:
        app()
        return
    except Refusal as refusal:
        answer = refusal.answer()
    except SettingError as error:
        answer = Refusal("invalid", str(error)).answer()
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        answer = Refusal("invalid", cause).answer()
    except DBAPIError as error:
        answer = {"ok": False, "error": "unavailable", "message": db.explain(error)}
    if "--json" in sys.argv:
        print_json(answer)
    else:
        print(f"fcc: {plain(answer['message'])}", file=sys.stderr)
    sys.exit(1)
