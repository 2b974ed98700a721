"""Commands that get GenieACS and the sample's routers ready for a campaign.

Each imports its service when it runs, so that other commands do not wait for the HTTP client to load.
"""

from collections import defaultdict
from collections.abc import Iterator

import typer

from fcc_models.api.base import NoArguments, named
from fcc_models.api.devices import LocationCheck, Preflight
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.commands.definitions import PANEL
from fcc_workers.cli.output import Campaign, Json, plain, print_answer, print_json, print_table, progress_bar

app = typer.Typer()
genieacs = typer.Typer(help="Manage what we keep in GenieACS.", no_args_is_help=True)
app.add_typer(genieacs, name="genieacs")


@genieacs.command()
def install(as_json: Json = False) -> None:
    """Put our scripts and preset into GenieACS, or bring them up to date. Safe to repeat."""
    from fcc_workers.services import devices

    answer = devices.install(system_user(), NoArguments())
    written = "\n".join(f"Wrote {part}" for part in answer.written)
    print_answer(answer, written or "Already installed: nothing changed.", as_json)


@genieacs.command()
def uninstall(as_json: Json = False) -> None:
    """Take our scripts, preset, tag and queued tasks out of GenieACS. Stop the campaigns first."""
    from fcc_workers.services import devices

    answer = devices.uninstall(system_user(), NoArguments())
    print_answer(answer, f"Removed our scripts and preset. Devices untagged: {answer.untagged}.", as_json)


@app.command(rich_help_panel=PANEL)
def preflight(name: Campaign, as_json: Json = False) -> None:
    """Ask each location's device what it can do. Exit 1 if the week would have holes."""
    from fcc_workers.services import devices

    with progress_bar("Asking devices", as_json) as progress:
        answer = devices.preflight(system_user(), named(name), progress)
    if as_json:
        print_json(answer)
    else:
        _print_preflight(answer)
    raise typer.Exit(0 if answer.ok else 1)


def _print_preflight(answer: Preflight) -> None:
    headers = ["Location", "Device", "Status", "Model", "Download", "Upload", "Ping", "Counters"]
    print_table(headers, map(_row, answer.locations))
    print()
    # Locations of one model share their counter and their problems, so each is printed once.
    remarks = defaultdict(list)
    for check in answer.locations:
        for remark in _remarks(check):
            remarks[remark].append(check.location_id)
    for remark, location_ids in remarks.items():
        print(plain(f"{', '.join(location_ids)}: {remark}"))
    if any(check.counters in ("stuck", "none") for check in answer.locations):
        print(
            "Where counters do not move, cross-talk goes unchecked: name a wan_counter in FCC_ROUTER_MODELS."
        )
    print(
        f"{answer.ready} of {len(answer.locations)} locations are ready."
        f" At {answer.speed_tests_per_target} at a time,"
        f" the speed tests take {answer.server_seconds} s of every {answer.speed_every_seconds} s.",
        *answer.problems,
        sep="\n",
    )


def _remarks(check: LocationCheck) -> Iterator[str]:
    if check.wan_counter:
        yield f"WAN counter {check.wan_counter}"
    if check.quirks:
        yield "the table of models sets " + ", ".join(f"{k} = {value}" for k, value in check.quirks.items())
    yield from check.problems


def _row(check: LocationCheck) -> list[str | None]:
    status = {True: "online", False: "offline", None: ""}[check.online] if check.known else "unknown"
    device = [check.device, status, ", ".join(filter(None, [check.model_name, check.data_model]))]
    return [check.location_id, *device, check.download, check.upload, check.latency, check.counters]
