"""What a person needs to see before filing a quarter, and how far the filing has got. Not public."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from fcc_models.actor import READ, Actor
from fcc_models.api.standing import FilingRecord, FilingState
from fcc_models.api.verdicts import Explanation, PeriodSelection
from fcc_workers import db
from fcc_workers.compliance import filings
from fcc_workers.compliance import verdict as verdicts
from fcc_workers.compliance.filings import Deadline, deadline
from fcc_workers.reporting import report
from fcc_workers.services import selection
from fcc_workers.services.files import Obstacle, export_obstacles
from fcc_workers.services.service import service
from fcc_workers.services.standing import doubts_about_certifying


@dataclass(frozen=True)
class FilingProgress:
    campaigns: list[str]
    quarter: str
    deadline: Deadline
    timezone: str
    state: FilingState | None
    records: list[FilingRecord]  # Newest first.
    may_certify: bool
    doubts: list[str]  # To be read before certifying, which cannot be undone.


@dataclass(frozen=True)
class Filing:
    explained: Explanation
    obstacles: list[Obstacle]
    left_out: list[str]  # Campaigns of the same obligation that were not selected.
    progress: FilingProgress


@service(READ, db.snapshot)
def prepare(tx: Connection, actor: Actor, request: PeriodSelection) -> list[Filing]:
    """Give each selected obligation's verdict, what its export would be refused for, and its progress."""
    now, found = db.now(tx), []
    for group in selection.groups(tx, request, request.period, now):
        verdict = verdicts.judge_quarters(tx, group.members, now, group.warnings)
        found.append(
            Filing(
                explained=report.explain(tx, verdict),
                obstacles=export_obstacles(verdict),
                left_out=selection.left_out(tx, group, now) if request.campaigns else [],
                progress=_progress(tx, group, now),
            )
        )
    return found


@service(READ, db.snapshot)
def progress(tx: Connection, actor: Actor, request: PeriodSelection) -> FilingProgress:
    """Say how far a filing has got, without judging its results."""
    now = db.now(tx)
    return _progress(tx, selection.one_group(tx, request, request.period, now), now)


def _progress(tx: Connection, group: selection.Group, now: datetime) -> FilingProgress:
    members = group.members
    quarter, config = members[0].period.quarter, members[0].config
    records = filings.records(tx, [each.id for each in members], quarter)
    return FilingProgress(
        campaigns=[each.name for each in members],
        quarter=str(quarter),
        deadline=deadline(quarter.file_by, config.profile, config.timezone, now),
        timezone=config.timezone,
        state=filings.state(records, filings.in_the_files(members)),
        records=records[::-1],
        may_certify=any(each.measured for each in members) and not any(each.practice for each in members),
        doubts=list(doubts_about_certifying(tx, members, records, now)),
    )
