"""Commands that show what campaigns are doing and have done."""

from typing import Annotated

import typer

from fcc_models.api.base import NamedPage, named
from fcc_models.api.campaigns import ListCampaigns
from fcc_models.fields import local
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.output import Campaign, Json, plain, print_json, print_table
from fcc_workers.services import status
from fcc_workers.services.paging import every_item


def list_campaigns(
    all_: Annotated[bool, typer.Option("--all", help="Retired campaigns too.")] = False, as_json: Json = False
) -> None:
    found = list(every_item(status.list_campaigns, system_user(), ListCampaigns(all=all_)))
    if as_json:
        return print_json(found)
    cells = (
        [
            each.campaign,
            each.study_area,
            each.state + (" (retired)" if each.retired_at else ""),
            local(each.scheduled_at, each.timezone),
        ]
        for each in found
    )
    none = "No campaigns yet: see `fcc create`." + ("" if all_ else " `--all` lists retired ones.")
    return print_table(["Campaign", "Study area", "State", "Scheduled at"], cells, none)


def show(name: Campaign, as_json: Json = False) -> None:
    found = status.status(system_user(), named(name))
    if as_json:
        return print_json(found)
    summary = status.summary(system_user(), named(name))
    print(f"{name} is {found.state}, at revision {found.revision}. {summary.next_run}\n")
    if failure := found.failure:
        print(f"Failed {failure.count} times (see `fcc failures`): {plain(failure.message)}\n")
    zone = summary.timezone
    cells = (
        [
            local(one.starts_at, zone),
            local(one.ends_at, zone),
            one.state,
            one.stop_reason,
            one.results,
            one.id,
        ]
        for one in found.activations
    )
    return print_table(
        ["Starts", "Ends", "State", "Reason", "Results", "Activation"], cells, "No activations yet."
    )


def history(name: Campaign, as_json: Json = False) -> None:
    found = list(every_item(status.history, system_user(), NamedPage(campaign=named(name).campaign)))
    if as_json:
        return print_json(found)
    zone = status.summary(system_user(), named(name)).timezone
    cells = (
        [
            local(row.at, zone),
            (row.activation_id or "campaign")[:8],
            row.event,
            row.to_state,
            row.actor,
            row.cause,
            row.detail,
        ]
        for row in found
    )
    return print_table(["At", "Of", "Event", "To", "Actor", "Cause", "Detail"], cells)
