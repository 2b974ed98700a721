"""Commands that show what campaigns are doing and have done."""

from typing import Annotated

import typer

from fcc_models.api.campaigns import ActivationStatus, ListedCampaign, Transition
from fcc_models.fields import local
from fcc_workers.cli.asking import ask, ask_for_all
from fcc_workers.cli.output import Json, print_json, print_lines, print_list
from fcc_workers.cli.selecting import Campaign
from fcc_workers.services import status


def list_(
    all_: Annotated[bool, typer.Option("--all", help="Retired campaigns too.")] = False, as_json: Json = False
) -> None:
    def cells(each: ListedCampaign) -> dict[str, object]:
        return {
            "Campaign": each.campaign,
            "Study area": each.study_area,
            "State": each.state + (" (retired)" if each.retired_at else ""),
            "Scheduled at": local(each.scheduled_at, each.timezone),
        }

    none = "No campaigns yet: see `fcc create`." + ("" if all_ else " `--all` lists retired ones.")
    print_list(ask_for_all(status.list_campaigns, all=all_), cells, none, as_json)


def show(name: Campaign, as_json: Json = False) -> None:
    def cells(each: ActivationStatus) -> dict[str, object]:
        return {
            "Starts": local(each.starts_at, summary.timezone),
            "Ends": local(each.ends_at, summary.timezone),
            "State": each.state,
            "Reason": each.stop_reason,
            "Results": each.results,
            "Activation": each.id,
        }

    found = ask(status.status, campaign=name)
    if as_json:
        return print_json(found)
    summary = ask(status.summary, campaign=name)
    print(f"{name} is {found.state}, at revision {found.revision}. {summary.next_run}\n")
    if failure := found.failure:
        print_lines(f"Failed {failure.count} times (see `fcc failures`): {failure.message}", "")
    return print_list(found.activations, cells, "No activations yet.", as_json)


def history(name: Campaign, as_json: Json = False) -> None:
    def cells(row: Transition) -> dict[str, object]:
        return {
            "At": local(row.at, zone),
            "Of": (row.activation_id or "campaign")[:8],
            "Event": row.event,
            "To": row.to_state,
            "Actor": row.actor,
            "Cause": row.cause,
            "Detail": row.detail,
        }

    zone = ask(status.summary, campaign=name).timezone
    print_list(ask_for_all(status.history, campaign=name), cells, "None.", as_json)
