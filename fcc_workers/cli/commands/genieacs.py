"""Commands that get GenieACS and the sample's routers ready for a campaign."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

import typer

from fcc_models.api.devices import LocationCheck, Preflight
from fcc_workers.cli.asking import ask
from fcc_workers.cli.output import Json, print_answer, print_json, print_lines, print_table, progress_bar
from fcc_workers.cli.selecting import Campaign
from fcc_workers.services import devices

genieacs = typer.Typer(no_args_is_help=True)

Which = Annotated[
    str | None, typer.Option("--acs", metavar="NAME", help="Only this one, not every GenieACS.")
]


@genieacs.command()
def install(acs: Which = None, as_json: Json = False) -> None:
    """Put our scripts and preset into GenieACS, or bring them up to date. Safe to repeat."""
    answer = ask(devices.install, acs=acs)
    written = "\n".join(f"Wrote {part}" for part in answer.written)
    print_answer(answer, written or "Already installed: nothing changed.", as_json)


@genieacs.command()
def uninstall(acs: Which = None, as_json: Json = False) -> None:
    """Take our scripts, preset, tag and queued tasks out of GenieACS. Stop the campaigns first."""
    answer = ask(devices.uninstall, acs=acs)
    print_answer(answer, f"Removed our scripts and preset. Devices untagged: {answer.untagged}.", as_json)


def preflight(name: Campaign, as_json: Json = False) -> None:
    with progress_bar("Asking devices", as_json) as progress:
        answer = ask(devices.preflight, progress, campaign=name)
    if as_json:
        print_json(answer)
    else:
        _print_preflight(answer)
    raise typer.Exit(0 if answer.ok else 1)


def _print_preflight(answer: Preflight) -> None:
    headers = ["Location", "Device", "Status", "Model", "Download", "Upload", "Ping", "Counters"]
    if len({check.acs for check in answer.locations}) > 1:
        print_table([*headers, "ACS"], ([*_row(check), check.acs] for check in answer.locations))
    else:
        print_table(headers, map(_row, answer.locations))
    print()
    # Locations of one model share their counter and their problems, so each is printed once.
    remarks = defaultdict(list)
    for check in answer.locations:
        for remark in _remarks(check):
            remarks[remark].append(check.location_id)
    for remark, location_ids in remarks.items():
        print_lines(f"{', '.join(location_ids)}: {remark}")
    if any(check.counters in ("stuck", "none") and check.data_model != "box" for check in answer.locations):
        print(
            "Where counters do not move, cross-talk goes unchecked: name a wan_counter in FCC_ROUTER_MODELS."
        )
    print_lines(
        f"{answer.ready} of {len(answer.locations)} locations are ready."
        f" At {answer.speed_tests_per_target} at a time,"
        f" the speed tests take {answer.server_seconds} s of every {answer.speed_every_seconds} s.",
        *answer.problems,
    )


def _remarks(check: LocationCheck) -> Iterator[str]:
    if check.wan_counter:
        yield f"WAN counter {check.wan_counter}"
    if check.data_model == "box" and check.counters == "none":
        yield "cross-talk goes unchecked, because the box has no --interface that carries the home's traffic"
    if check.quirks:
        yield "the table of models sets " + ", ".join(f"{k} = {value}" for k, value in check.quirks.items())
    yield from check.problems


def _row(check: LocationCheck) -> list[str | None]:
    reached = {True: "online", False: "offline", None: ""}[check.online]
    status = {True: reached, False: "unknown", None: "not asked"}[check.known]
    device = [check.device, status, ", ".join(filter(None, [check.model_name, check.data_model]))]
    return [check.location_id, *device, check.download, check.upload, check.latency, check.counters]
