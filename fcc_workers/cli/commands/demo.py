"""`fcc demo`, in its three forms, and what they print."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from tempfile import NamedTemporaryFile
from typing import Annotated

import typer
from rich import box
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from fcc_models.api.verdicts import LocationFigures
from fcc_models.fields import zone
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.asking import ask
from fcc_workers.cli.output import print_table
from fcc_workers.cli.verdict_view import print_verdict
from fcc_workers.local import demo as local_demo
from fcc_workers.local import real_demo
from fcc_workers.local.supervise import interrupt_once
from fcc_workers.services.verdicts import explain


def demo(
    pages: Annotated[
        bool, typer.Option("--pages", help="Instead, serve the pages on a simulated carrier until Ctrl-C.")
    ] = False,
    real: Annotated[
        bool, typer.Option("--real", help="Instead, measure real transfers with a test server and two boxes.")
    ] = False,
) -> None:
    interrupt_once()
    if pages:
        with suppress(KeyboardInterrupt):
            local_demo.pages(typer.echo)
    elif real:
        print("Real transfers, though only within this machine. Starting a test server and two boxes...")
        with real_demo.practised(system_user(), typer.echo) as name:
            _print_closing_verdict(name)
        print("\nEverything is stopped, and its data removed. For real lines, see docs/start.md.")
    else:
        _run_miniature_week()


def _run_miniature_week() -> None:
    print(
        f"A week of evenings in miniature: {local_demo.WINDOWS} windows of {local_demo.WINDOW_SECONDS} s,"
        f" on {local_demo.LOCATIONS} simulated devices.\n"
        "The devices and their results are made up. All else is the real system.\n"
        "Starting PostgreSQL, Redis, beat and the workers...\n",
        flush=True,
    )
    with local_demo.system() as client:
        with Live(auto_refresh=False) as live:
            view = _View(live)
            local_demo.run(client, view.show, view.tell)
        _print_closing_verdict(local_demo.NAME)
    print("\nEverything is stopped, and its data removed. To keep a system running: FCC_ACS=simulated fcc up")


@dataclass
class _View:
    """Prints a line for each change of state, above a live table where there is a terminal."""

    live: Live
    told: dict[str, str] = field(default_factory=dict)  # The state last printed for each subject.

    def tell(self, line: str, style: str = "bold") -> None:
        stamped = f"{_clock(datetime.now(UTC))}  {line}"
        self.live.console.print(stamped, style=style, markup=False, highlight=False, soft_wrap=True)

    def show(self, status: local_demo.Answer) -> None:
        span = Column("Span", no_wrap=True)
        table = Table("Activation", span, "Time gone", "State", "Results", box=box.SIMPLE_HEAD)
        for number, activation in enumerate(status["activations"], 1):
            starts, ends = (datetime.fromisoformat(activation[key]) for key in ("starts_at", "ends_at"))
            over = activation["stopped_at"] or activation["finished_at"]
            reached = datetime.fromisoformat(over) if over else datetime.now(UTC)
            bar = ProgressBar(total=1, completed=(reached - starts) / (ends - starts), width=16)
            reason = f" ({activation['stop_reason']})" if activation["stop_reason"] else ""
            state, count = activation["state"] + reason, activation["results"]
            table.add_row(str(number), f"{_clock(starts)}-{_clock(ends)}", bar, state, str(count))
            self._tell_change(f"activation {number}", state, f", results: {count}" if count else "")
        self._tell_change("campaign", status["state"])
        self.live.update(table, refresh=True)

    def _tell_change(self, subject: str, state: str, detail: str = "") -> None:
        if self.told.get(subject) != state:
            self.told[subject] = state
            self.tell(f"  {subject}: {state}{detail}", style="")


def _print_closing_verdict(name: str) -> None:
    """Print each location's results and the verdict, and write a report that outlives the demo's folder."""
    [explained] = ask(explain, campaigns=[name], html=True)
    with NamedTemporaryFile("w", encoding="utf-8", prefix="fcc-demo-", suffix=".html", delete=False) as file:
        file.write(explained.html or "")
    simulated = explained.verdict.simulated
    print(f"\n{'Simulated' if simulated else 'Measured'} results, as means per location:\n")
    headers = ["Location", "Down Mbit/s", "Up Mbit/s", "Latency ms", "ok", "crosstalk", "failed"]
    print_table(headers, map(_means, explained.verdict.locations))
    print("\nThe verdict, as from `fcc verdict`:\n")
    print_verdict(explained, brief=simulated)
    print(f"\nThe report on these results, with plots: {file.name}")


def _means(location: LocationFigures) -> list[object]:
    kinds = location.download, location.upload, location.latency
    return [
        location.location_id,
        *(kind.mean for kind in kinds),
        sum(kind.counted for kind in kinds),
        *(sum(kind.not_counted[reason] for kind in kinds) for reason in ("crosstalk", "not_run")),
    ]


def _clock(instant: datetime) -> str:
    return f"{instant.astimezone(zone(local_demo.TIMEZONE)):%H:%M:%S}"
