"""`fcc verdict`, `fcc export` and `fcc archive`."""

from pathlib import Path
from typing import Annotated

import typer

from fcc_models.fields import zone
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.cli.commands.campaigns import cause
from fcc_workers.cli.output import Json, print_json

app = typer.Typer()
PANEL = "Filing"

Names = Annotated[
    list[str],
    typer.Argument(metavar="NAME...", help="A campaign, or several of one tier and profile to pool."),
]
InQuarter = Annotated[
    str | None, typer.Option("--quarter", metavar="2027Q1", help="By default, the latest with results.")
]


@app.command(rich_help_panel=PANEL)
def verdict(
    names: Names,
    quarter: InQuarter = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report with plots.")] = None,
    as_json: Json = False,
) -> None:
    """Project a quarter's compliance, the support at risk, and what is missing."""
    from fcc_workers.cli.verdict_view import print_verdict
    from fcc_workers.filing import verdict as verdicts

    with verdicts.snapshot() as tx:
        found = verdicts.verdict(tx, names, Quarter.parse(quarter) if quarter else None)
        if html:
            from fcc_workers.filing.report import page

            html.write_text(page(tx, found), encoding="utf-8")
    if as_json:
        return print_json(found.answer())
    print_verdict(found)
    if html:
        print(f"Report: {html}")
    return None


@app.command(rich_help_panel=PANEL)
def export(
    names: Names,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write. Nothing is overwritten.")],
    quarter: InQuarter = None,
    incomplete: Annotated[
        bool, typer.Option("--incomplete", help="Even if a location lacks a whole evening.")
    ] = False,
    not_for_filing: Annotated[
        bool, typer.Option("--not-for-filing", help="Even simulated or practice results.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a quarter's speed.csv and latency.csv for USAC's PMM, and a manifest."""
    from fcc_workers.cli.verdict_view import print_export
    from fcc_workers.filing import export as exports
    from fcc_workers.filing import verdict as verdicts

    with verdicts.snapshot() as tx:
        found = verdicts.verdict(tx, names, Quarter.parse(quarter) if quarter else None)
        exports.refuse_unfit(found, incomplete=incomplete, not_for_filing=not_for_filing)
        manifest = exports.export(tx, found, out)
    if as_json:
        print_json({"ok": True, **manifest})
    else:
        print_export(found, manifest, out)


@app.command(rich_help_panel=PANEL)
def archive(
    file: Annotated[Path, typer.Argument(help="A definition. It needs no targets, devices or locations.")],
    speed: Annotated[Path, typer.Option(metavar="CSV", help="PMM's speed file.")],
    latency: Annotated[Path, typer.Option(metavar="CSV", help="PMM's latency file.")],
    assume_timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of times with no UTC offset, such as America/Chicago.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Import past results, from any tool's PMM files, as an ARCHIVED campaign."""
    from rich.console import Console
    from rich.progress import Progress

    from fcc_workers.filing import archive as archives

    try:
        assumed = zone(assume_timezone).key if assume_timezone else None
    except ValueError as error:
        raise Refusal("invalid", f"--assume-timezone: {error}") from None
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=as_json or not console.is_terminal)
    with bar, db.transaction(long=True) as tx:
        task = bar.add_task("Importing", total=None)
        done = archives.archive(
            tx, file, speed, latency, cause(), assumed, lambda n, of: bar.update(task, completed=n, total=of)
        )
    if as_json:
        print_json({"ok": True, "state": "ARCHIVED", **done._asdict()})
    else:
        print(f"{done.campaign} is ARCHIVED. Results: {done.results:,}. Locations: {done.locations:,}.")
        if done.repeats:
            print(f"Rows left out because they repeat another: {done.repeats:,}.")
        print(f"Next: fcc verdict {done.campaign}")
