"""The grid of one window: the open one, else the last that ran. Only its results are read, so it is quick."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from fcc_models.definition import Terms
from fcc_models.expected import Revision, Window
from fcc_models.quarter import Quarter
from fcc_models.schedule import Span
from fcc_models.tables import activations
from fcc_models.verdict import Counts, total
from fcc_workers.filing import tally
from fcc_workers.filing.coverage import Coverage
from fcc_workers.filing.grid import Grid, grid
from fcc_workers.filing.scope import Scope, read_revisions
from fcc_workers.filing.verdict import Verdict


class Tonight(NamedTuple):
    window: Span
    grid: Grid
    slots: dict[tuple[str, datetime | None], Counts]  # By location and hour.


@dataclass(frozen=True)
class _OneWindow(Scope):
    """Every test in it counts, so that a run outside the evening's hours can be watched too."""

    @property
    def span(self) -> Span:
        return Span(*self.window_edges)

    def counted(self, terms: Terms) -> list[datetime]:
        return self.window_edges


def tonight(
    tx: Connection, campaign: Row[*tuple[Any, ...]], coverage: Coverage | None, now: datetime
) -> Tonight | None:
    revisions, a = {each.number: each for each in read_revisions(tx, campaign.id)}, activations.c
    dispatched = select(activations).where(a.campaign_id == campaign.id, a.command_seq > 0)
    if coverage:
        span = coverage.window
    elif last := tx.execute(dispatched.order_by(a.ordinal.desc()).limit(1)).first():
        span = _joined(Span(last.starts_at, last.ends_at), revisions[last.revision])
    else:
        return None
    runs = tx.execute(dispatched.where(a.starts_at < span.ends_at, a.ends_at > span.starts_at))
    measured = [revisions[n] for n in sorted({run.revision for run in runs} or {campaign.revision})]
    terms, counted = measured[-1].terms, tally.Tally()
    scope = _OneWindow(
        id=campaign.id,
        name=campaign.name,
        archived=False,
        practice=campaign.practice,
        simulated=False,
        quarter=Quarter.at(span.starts_at, terms.timezone),
        terms=terms,
        measured=measured,
        windows=[Window(*span, measured[-1])],
        scheduled=True,
    )
    tally.add(tx, counted, scope, now)
    verdict = Verdict([scope], counted, now)
    slots = verdict.summed(lambda cell: (cell.location_id, cell.hour))
    return Tonight(span, grid(verdict), {key: total(kinds.values()) for key, kinds in slots.items()})


def _joined(run: Span, revision: Revision) -> Span:
    """The whole window, if the run began inside one."""
    window = revision.terms.timetable.window_after(run.starts_at)
    return window if window and window.starts_at <= run.starts_at else run
