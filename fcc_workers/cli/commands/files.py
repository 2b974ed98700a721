"""The command that reads another tool's PMM files."""

from pathlib import Path
from typing import Annotated

import typer

from fcc_workers.cli.asking import ask
from fcc_workers.cli.local_files import open_definition, open_file
from fcc_workers.cli.output import Json, print_answer, progress_bar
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
        done = ask(archives.archive, progress, **given, assume_timezone=assume_timezone or None)
    words = f"{done.campaign} is ARCHIVED. Results: {done.results:,}. Locations: {done.locations:,}.\n"
    if done.repeats:
        words += f"Rows left out because they repeat another: {done.repeats:,}.\n"
    print_answer(done, f"{words}Next: fcc verdict {done.campaign}", as_json)
