"""The command that lists single tests."""

from collections.abc import Sequence
from decimal import ROUND_DOWN, Decimal
from itertools import islice
from typing import Annotated

import typer

from fcc_models.api.results import ListedResult
from fcc_models.definition import DEFAULT_ACS
from fcc_workers.cli.asking import ask_for_all
from fcc_workers.cli.output import Json, print_json_array, print_lines, print_table
from fcc_workers.services import results as service

TABLE_ROWS = 1000


def results(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this campaign's.")] = None,
    location: Annotated[str | None, typer.Option(metavar="ID", help="A HUBB location id.")] = None,
    subscriber: Annotated[str | None, typer.Option(metavar="ID", help="With its leading zeros.")] = None,
    evening: Annotated[
        str | None, typer.Option(metavar="DATE", help="A local day, such as 2027-01-11.")
    ] = None,
    kind: Annotated[str | None, typer.Option(metavar="KIND", help="download, upload or latency.")] = None,
    status: Annotated[
        str | None,
        typer.Option(metavar="STATUS", help="ok (it ran, met or not), crosstalk or failed (it did not run)."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help=f"The first so many. By default {TABLE_ROWS:,}, or all as JSON."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    where = {"campaign": name, "location": location, "subscriber": subscriber}
    found = ask_for_all(service.results, **where, evening=evening, kind=kind, status=status)
    if as_json:
        print_json_array(islice(found, limit))
        return
    _print_results(list(islice(found, limit or TABLE_ROWS)))
    if next(found, None):
        print("There are more: narrow them with --kind, --evening or --status, or raise --limit.")


def _print_results(found: Sequence[ListedResult]) -> None:
    """A campaign, location or subscriber that all rows share heads the table, so that rows fit a terminal."""
    if not found:
        print("No result matches. A slot in which nothing ran has none: `fcc verdict` says why it was lost.")
        return
    rows = [_cells(result) for result in found]
    if any(result.acs not in (None, DEFAULT_ACS) for result in found):
        rows = [row | {"ACS": result.acs} for row, result in zip(rows, found, strict=True)]
    first = rows[0]
    shared = [
        key
        for key in ("Campaign", "Location", "Subscriber", "ACS")
        if key in first and all(row[key] == first[key] for row in rows)
    ]
    if shared:
        print_lines(". ".join(f"{key}: {first[key]}" for key in shared))
    headers = [key for key in first if key not in shared]
    print_table(headers, ([row[key] for key in headers] for row in rows))


def _cells(result: ListedResult) -> dict[str, str | None]:
    """Return a result's cells by their headers."""
    figure, unit = (result.latency_ms, "ms") if result.kind == "latency" else (result.mbps, "Mbit/s")
    # Rounded down, so that a speed just short of its threshold does not look as if it had reached it.
    shown = None if figure is None else Decimal(str(figure)).quantize(Decimal("0.01"), ROUND_DOWN)
    return {
        "Campaign": result.campaign,
        "Location": result.location_id,
        "Subscriber": result.subscriber_id,
        "Started": f"{result.started_at:%a %Y-%m-%d %H:%M:%S %Z}",
        "Kind": result.kind,
        "Measured": None if shown is None else f"{shown} {unit}",
        "Needs": f"{result.threshold:g} {unit}",
        "Met": {True: "yes", False: "NO", None: ""}[result.met],
        "Cause": result.detail if result.status == "failed" and result.detail else result.cause,
    }
