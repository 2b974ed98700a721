"""What `fcc demo` shows: a line for each change, above a live table where there is a terminal."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from tempfile import NamedTemporaryFile

from rich import box
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from sqlalchemy import text

from fcc_models.fields import zone
from fcc_workers import db
from fcc_workers.cli.output import print_table
from fcc_workers.cli.verdict_view import print_verdict
from fcc_workers.filing import report
from fcc_workers.filing import verdict as verdicts
from fcc_workers.local.demo import NAME, TIMEZONE, Answer

_BY_LOCATION = text("""
    SELECT location_id,
           round(avg(mbps) FILTER (WHERE kind = 'download'), 1),
           round(avg(mbps) FILTER (WHERE kind = 'upload'), 1),
           round(avg(latency_ms)::numeric),
           count(*) FILTER (WHERE status = 'ok'),
           count(*) FILTER (WHERE status = 'crosstalk'),
           count(*) FILTER (WHERE status = 'failed')
    FROM results LEFT JOIN LATERAL (
        SELECT bytes * 8 / extract(epoch FROM ended_at - started_at) / 1e6 AS mbps WHERE status = 'ok'
    ) AS speed ON true
    GROUP BY location_id ORDER BY location_id
""")


@dataclass
class View:
    live: Live
    told: dict[str, str] = field(default_factory=dict)

    def tell(self, line: str, style: str = "bold") -> None:
        stamped = f"{_clock(datetime.now(UTC))}  {line}"
        self.live.console.print(stamped, style=style, markup=False, highlight=False, soft_wrap=True)

    def show(self, status: Answer) -> None:
        table = Table("Activation", "Span", "Time gone", "State", "Results", box=box.SIMPLE_HEAD)
        for number, activation in enumerate(status["activations"], 1):
            starts, ends = (datetime.fromisoformat(activation[key]) for key in ("starts_at", "ends_at"))
            over = activation["stopped_at"] or activation["finished_at"]
            reached = datetime.fromisoformat(over) if over else datetime.now(UTC)
            bar = ProgressBar(total=1, completed=(reached - starts) / (ends - starts), width=16)
            reason = f" ({activation['stop_reason']})" if activation["stop_reason"] else ""
            state, count = activation["state"] + reason, activation["results"]
            table.add_row(str(number), f"{_clock(starts)}-{_clock(ends)}", bar, state, str(count))
            self._tell_change(f"activation {number}", state, f", {count} results" if count else "")
        self._tell_change("campaign", status["state"])
        self.live.update(table, refresh=True)

    def _tell_change(self, subject: str, state: str, detail: str = "") -> None:
        if self.told.get(subject) != state:
            self.told[subject] = state
            self.tell(f"  {subject}: {state}{detail}", style="")


def print_results() -> None:
    with db.transaction() as tx:
        rows = tx.execute(_BY_LOCATION).all()
    print("\nSimulated results, as means per location:\n")
    print_table(["Location", "Down Mbit/s", "Up Mbit/s", "Latency ms", "ok", "crosstalk", "failed"], rows)


def print_closing_verdict() -> None:
    """The report outlives the demo's own folder."""
    with verdicts.snapshot() as tx:
        found = verdicts.verdict(tx, [NAME])
        with NamedTemporaryFile(
            "w", encoding="utf-8", prefix="fcc-demo-", suffix=".html", delete=False
        ) as file:
            file.write(report.page(tx, found))
    print("\nThe verdict, as from `fcc verdict`:\n")
    print_verdict(found, brief=True)
    print(f"\nThe report on these simulated results, with plots: {file.name}")


def _clock(instant: datetime) -> str:
    return f"{instant.astimezone(zone(TIMEZONE)):%H:%M:%S}"
