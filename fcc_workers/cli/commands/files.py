"""Commands that write and read the PMM files for USAC."""

from pathlib import Path
from typing import Annotated

import typer

from fcc_models.api.files import ArchiveRequest, ExportRequest
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.commands.verdicts import PANEL, InQuarter, Names, StudyArea, Week
from fcc_workers.cli.local_files import open_definition, open_file, refuse_taken, save_all
from fcc_workers.cli.output import Json, parse_flags, plain, print_json, progress_bar

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write. Nothing is overwritten.")],
    names: Names = None,
    study_area: StudyArea = None,
    quarter: InQuarter = None,
    week: Week = None,
    incomplete: Annotated[
        bool, typer.Option("--incomplete", help="Even if a location lacks a whole evening.")
    ] = False,
    not_for_filing: Annotated[
        bool, typer.Option("--not-for-filing", help="Even simulated or practice results.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a quarter's speed.csv and latency.csv for USAC's PMM, and a manifest."""
    from fcc_workers.files.export import FILES
    from fcc_workers.services import files

    refuse_taken(FILES, out)  # First, so that no export is recorded that could not be saved.
    selected = {"campaigns": names or [], "study_area": study_area, "quarter": quarter or None, "week": week}
    request = parse_flags(ExportRequest, **selected, incomplete=incomplete, not_for_filing=not_for_filing)
    exported = files.export(system_user(), request)
    save_all(exported.contents, out)
    if as_json:
        print_json(exported)
        return
    print(*map(plain, exported.summary), "", sep="\n")
    for name, file in exported.files.items():
        print(f"Wrote {out / name} (rows: {file.rows:,})")
    print(f"Wrote {out / 'manifest.json'} (for your own records)", "", *exported.next_steps, sep="\n")


@app.command(rich_help_panel=PANEL)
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
    """Import past results, from any tool's PMM files, as an ARCHIVED campaign."""
    from fcc_workers.services import archives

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
