"""Running the whole system on this machine."""

from contextlib import suppress
from typing import Annotated

import typer

from fcc_workers.cli.output import Json, print_json
from fcc_workers.settings import settings


def demo(
    pages: Annotated[
        bool, typer.Option("--pages", help="Instead, serve the pages on a simulated carrier until Ctrl-C.")
    ] = False,
    real: Annotated[
        bool, typer.Option("--real", help="Instead, measure real transfers with a test server and two boxes.")
    ] = False,
) -> None:
    from rich.live import Live

    from fcc_workers.cli.actor import system_user
    from fcc_workers.cli.demo_view import View, print_closing_verdict
    from fcc_workers.local import demo, real_demo
    from fcc_workers.local.supervise import interrupt_once

    interrupt_once()
    if pages:
        with suppress(KeyboardInterrupt):
            demo.pages(typer.echo)
        return
    if real:
        print("Real transfers, though only within this machine. Starting a test server and two boxes...")
        with real_demo.practised(system_user(), typer.echo) as name:
            print_closing_verdict(name)
        print("\nEverything is stopped, and its data removed. For real lines, see docs/start.md.")
        return
    print(
        f"A week of evenings in miniature: {demo.WINDOWS} windows of {demo.WINDOW_SECONDS} s,"
        f" on {demo.LOCATIONS} simulated devices.\n"
        "The devices and their results are made up. All else is the real system.\n"
        "Starting PostgreSQL, Redis, beat and the workers...\n",
        flush=True,
    )
    with demo.system() as client:
        with Live(auto_refresh=False) as live:
            view = View(live)
            demo.run(client, view.show, view.tell)
        print_closing_verdict()
    print("\nEverything is stopped, and its data removed. To keep a system running: FCC_ACS=simulated fcc up")


def up() -> None:
    from fcc_workers.local import supervise, up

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
    if as_json:
        print_json(values)
    else:
        print("\n".join(f"{name}={value}" for name, value in values.items()))
