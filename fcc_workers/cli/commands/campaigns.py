"""Commands that steer a campaign. They need only PostgreSQL, so a stop works while Redis is down."""

from typing import Annotated

import typer

from fcc_models.api.campaigns import Moved
from fcc_workers.cli.asking import ask
from fcc_workers.cli.output import Json, Reason, print_json
from fcc_workers.cli.selecting import Campaign
from fcc_workers.services import campaigns, status


def activate(
    name: Campaign,
    now: Annotated[bool, typer.Option("--now", help="Start at once, in a window or not.")] = False,
    at: Annotated[
        str | None, typer.Option(metavar="INSTANT", help="Start then, such as 2027-01-11T18:00:00-06:00.")
    ] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    _print_moved(ask(campaigns.activate, campaign=name, now=now, at=at, reason=reason), as_json)


def pause(name: Campaign, reason: Reason = None, as_json: Json = False) -> None:
    _print_moved(ask(campaigns.pause, campaign=name, reason=reason), as_json)


def stop(name: Campaign, reason: Reason = None, as_json: Json = False) -> None:
    _print_moved(ask(campaigns.stop, campaign=name, reason=reason), as_json)


def _print_moved(moved: Moved, as_json: bool) -> None:
    if as_json:
        return print_json(moved)
    sent = " A command is on its way to the ACS." if moved.command_published else ""
    next_run = ask(status.summary, campaign=moved.campaign).next_run
    return print(f"{moved.campaign} is {moved.state}.{sent} {next_run}")
