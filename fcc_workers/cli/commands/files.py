"""The command that reads another tool's PMM files."""

from pathlib import Path
from typing import Annotated

import typer

from fcc_models.api.files import ArchiveRequest
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.local_files import open_definition, open_file
from fcc_workers.cli.output import Json, parse_flags, print_json, progress_bar
from fcc_workers.services import archives


def archive(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A definition. It needs no targets, devices or locations.")
    ],
    speed: Annotated[Path, typer.Option(metavar="CSV", help="PMM's speed file.")],
    latency: Annotated[Path, typer.Option(metavar="CSV", help="PMM's latency file.")],
    assume_timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of times with no UTC offset, such as America/Chicago.")
    ] = None,
    as_json: Json = False,
) -> None:
    with (
        open_definition(file) as (definition, sample),
        open_file(speed) as speed_file,
        open_file(latency) as latency_file,
        progress_bar("Importing", as_json) as progress,
    ):
        given = {"file": definition, "sample": sample, "speed": speed_file, "latency": latency_file}
        request = parse_flags(ArchiveRequest, **given, assume_timezone=assume_timezone or None)
        done = archives.archive(system_user(), request, progress)
    if as_json:
        print_json(done)
    else:
        print(f"{done.campaign} is ARCHIVED. Results: {done.results:,}. Locations: {done.locations:,}.")
        if done.repeats:
            print(f"Rows left out because they repeat another: {done.repeats:,}.")
        print(f"Next: fcc verdict {done.campaign}")
