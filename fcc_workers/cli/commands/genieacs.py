"""Getting GenieACS and the sample's routers ready for a campaign."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from fcc_models.refusal import Refusal, parse
from fcc_workers import db
from fcc_workers.cli.output import Campaign, Json, plain, print_json, print_table
from fcc_workers.settings import settings

if TYPE_CHECKING:
    from fcc_models.definition import Definition
    from fcc_workers.acs.genieacs.nbi import Nbi
    from fcc_workers.acs.genieacs.preflight import Finding

app = typer.Typer()
genieacs = typer.Typer(help="Manage what we keep in GenieACS.", no_args_is_help=True)
app.add_typer(genieacs, name="genieacs")


@contextmanager
def _nbi() -> Iterator["Nbi"]:
    from fcc_workers.acs.genieacs.nbi import Nbi, NbiError

    if settings().acs not in (None, "genieacs"):
        raise Refusal("invalid", f"this is for FCC_ACS=genieacs, and FCC_ACS is {settings().acs}")
    try:
        yield Nbi.from_settings()
    except NbiError as error:
        raise Refusal("invalid", f"GenieACS: {error}") from None


@genieacs.command()
def install(as_json: Json = False) -> None:
    """Put our scripts and preset into GenieACS, or bring them up to date. Safe to repeat."""
    from fcc_workers.acs.genieacs import install

    with _nbi() as nbi:
        written = ["/".join(part) for part in install.install(nbi)]
    if written:
        time.sleep(install.CACHE_SECONDS)
    if as_json:
        print_json({"ok": True, "written": written})
    else:
        print("\n".join(f"Wrote {part}" for part in written) or "Already installed: nothing changed.")


@genieacs.command()
def uninstall(as_json: Json = False) -> None:
    """Take our scripts, preset, tag and queued tasks out of GenieACS. Stop the campaigns first."""
    from fcc_workers.acs.genieacs import install

    with _nbi() as nbi:
        untagged = install.uninstall(nbi)
    if as_json:
        print_json({"ok": True, "untagged": untagged})
    else:
        print(f"Removed our scripts and preset. Devices untagged: {untagged}.")


@app.command()
def preflight(name: Campaign, as_json: Json = False) -> None:
    """Ask each location's device what it can do. Exit 1 if the week would have holes."""
    from rich.console import Console
    from rich.progress import track

    from fcc_workers.acs.genieacs import install, preflight
    from fcc_workers.acs.genieacs.gateway import NOT_INSTALLED, GenieAcs

    definition = _definition(name)
    with _nbi() as nbi:
        if install.outdated(nbi):
            raise Refusal("invalid", f"GenieACS: {NOT_INSTALLED.detail}")
        console, total = Console(stderr=True), len(definition.locations)
        quiet = as_json or not console.is_terminal
        asked = preflight.examine(GenieAcs(nbi), definition)
        findings = list(track(asked, "Asking devices", total, console=console, transient=True, disable=quiet))
    seconds, problems = preflight.server_seconds(definition), list(preflight.timing_problems(definition))
    ready = sum(not finding.problems for finding in findings)
    ok = ready == total and not problems
    if as_json:
        print_json({"ok": ok, "locations": findings, "server_seconds": seconds, "problems": problems})
    else:
        _print_findings(findings)
        limit, every = settings().speed_tests_per_target, definition.cadence.speed_every_seconds
        load = f"At {limit} at a time, the speed tests take {seconds} s of every {every} s."
        print(f"{ready} of {total} locations are ready. {load}", *problems, sep="\n")
    raise typer.Exit(0 if ok else 1)


def _definition(name: str) -> "Definition":
    from fcc_models.definition import Definition
    from fcc_workers.engine.definitions import latest_definitions
    from fcc_workers.engine.status import find

    with db.transaction() as tx:
        if find(tx, name).state == "ARCHIVED":
            raise Refusal("denied", f"{name} is an archive of past results, and has no devices")
        return parse(Definition, latest_definitions(tx, [name])[name])


def _print_findings(findings: Sequence["Finding"]) -> None:
    def row(f: "Finding") -> tuple[str | None, ...]:
        known, online = ({True: "yes", False: "no", None: ""}[answer] for answer in (f.known, f.online))
        tests = f.download, f.upload, f.latency
        return f.location_id, f.device, known, online, f.model, f.data_model, *tests, f.counters

    headers = "Location,Device,Known,Online,Model,Data model,Download,Upload,Ping,Counters"
    print_table(headers.split(","), map(row, findings))
    print()
    for finding in findings:
        for problem in finding.problems:
            print(plain(f"{finding.location_id}: {problem}"))
    if any(finding.counters in ("stuck", "none") for finding in findings):
        print("Where counters do not move, cross-talk goes unchecked: see FCC_WAN_COUNTERS.")
