"""What the operator's pages show, each read in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection, Row, case, func, select

from fcc_models.actor import READ, Actor
from fcc_models.api.base import Named
from fcc_models.api.campaigns import ActivationStatus, Summary, Verb
from fcc_models.api.health import ListedFailure
from fcc_models.definition import CampaignConfig
from fcc_models.fields import Strict, storable
from fcc_models.machines.campaign import State
from fcc_models.reports import Kind
from fcc_models.schedule import Timetable
from fcc_models.tables import campaigns, commands, dead_letters, failures, history
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance.counting import DueSlots
from fcc_workers.compliance.coverage import Coverage, coverage, totals
from fcc_workers.engine.commands import WAITING
from fcc_workers.engine.dead_letters import COUNTED
from fcc_workers.engine.failures import listed
from fcc_workers.health.problem import PATIENCE, Problem
from fcc_workers.health.problems import problems
from fcc_workers.reporting.tonight import Tonight, tonight
from fcc_workers.services.clients import problems_shown_to
from fcc_workers.services.service import service
from fcc_workers.services.status import CampaignRow, find_campaign, read_status, summarise

Rows = Sequence[Row[*tuple[Any, ...]]]
LATEST = 100  # A campaign's page shows this many commands, and this many rows of history.
PREVIEW_CHARACTERS = 2_000  # The page shows this much of a dead letter, which may be megabytes long.
_WAITING = (State.SCHEDULED, State.SCHEDULED_FOR_REACTIVATION)
# The order of the list, after the campaigns in trouble. The home page relies on the past ones being last.
_FIRST = (State.RUNNING, State.FAILED, State.STOPPED, State.PAUSED, *_WAITING)
_ORDER = (*_FIRST, *(state for state in State if state not in _FIRST))


class PageNumber(Strict):
    page: Annotated[int, Field(ge=1)] = 1
    per_page: Annotated[int, Field(ge=1)]

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.per_page


class Search(PageNumber):
    part_of_name: str = ""
    state: State | None = None
    in_trouble: bool = False
    retired: bool = False  # List only retired campaigns. A search by name finds them even without this.


class DeadLetterPage(PageNumber):
    dismissed: bool = False


@dataclass(frozen=True)
class CampaignLine:
    name: str
    state: State
    practice: bool
    retired: bool
    timezone: str
    next_window: datetime | None
    will_run: bool
    troubles: list[str]  # The kinds of problem that this campaign has.

    @property
    def is_past(self) -> bool:
        return self.state in (State.COMPLETED, State.ARCHIVED) and not self.troubles


@dataclass(frozen=True)
class Overview:
    problems: list[Problem]
    coverages: dict[str, Coverage]  # By name, for each campaign with an open window.
    totals: dict[Kind, DueSlots]
    # `counts`, `in_trouble` and `retired` are for the filters, and count every campaign whose name matches.
    counts: dict[State, int]
    in_trouble: int
    retired: int
    total: int  # The campaigns that match the whole search, on all pages.
    lines: list[CampaignLine]
    any_campaign: bool


@dataclass(frozen=True)
class CampaignDetails:
    """The activations, the commands and the history are newest first."""

    summary: Summary
    buttons: list[Verb]
    retired: bool
    in_trouble: list[str]  # The kinds of the problems that name this campaign.
    config: CampaignConfig
    problems: list[Problem]
    coverage: Coverage | None
    tonight: Tonight | None
    activations: list[ActivationStatus]
    commands: Rows
    history: Rows


@service(READ)
def overview(tx: Connection, actor: Actor, request: Search) -> Overview:
    """Give what is wrong, tonight's coverage, and one page of the campaigns, those in trouble first."""
    now = db.now(tx)
    coverages = coverage(tx, now)
    wrong = problems(tx, now, coverages)
    troubles = _troubles(tx, now, wrong)
    troubled = any_of(campaigns.c.name, troubles)
    part, retired = storable(request.part_of_name.strip()), campaigns.c.retired_at.is_not(None)
    named = campaigns.c.name.icontains(part, autoescape=True)
    listed = named if part else ~retired
    by_state = select(campaigns.c.state, func.count()).where(listed).group_by(campaigns.c.state)
    counts = dict(tx.execute(by_state).all())
    matching = named & retired if request.retired else listed & troubled if request.in_trouble else listed
    matching &= campaigns.c.state.in_([request.state] if request.state else _ORDER)
    rank = case({str(state): n for n, state in enumerate(_ORDER)}, value=campaigns.c.state)
    each = (func.count().filter(which) for which in (matching, listed & troubled, named & retired))
    total, in_trouble, all_retired = list(tx.execute(select(*each)).one())
    ranked = select(campaigns).where(matching).order_by(troubled.desc(), retired, rank, campaigns.c.name)
    page = tx.execute(ranked.offset(request.offset).limit(request.per_page))
    return Overview(
        problems=problems_shown_to(actor, wrong),
        coverages=coverages,
        totals=totals(coverages.values()),
        counts={state: counts[state] for state in _ORDER if state in counts},
        in_trouble=in_trouble,
        retired=all_retired,
        total=total,
        lines=[_line(row, now, troubles) for row in page],
        any_campaign=bool(counts or all_retired or tx.scalar(select(campaigns.c.id).limit(1))),
    )


@service(READ)
def campaign_details(tx: Connection, actor: Actor, request: Named) -> CampaignDetails:
    """Give all that one campaign's page shows, except the verdict, which takes longer."""
    now, campaign = db.now(tx), find_campaign(tx, request.campaign)
    [revised], coverages = choose.named(tx, [campaign.name]), coverage(tx, now, campaign.name)
    sent = select(commands).filter_by(campaign_id=campaign.id).order_by(commands.c.seq.desc()).limit(LATEST)
    moves = select(history).filter_by(campaign_id=campaign.id).order_by(history.c.id.desc()).limit(LATEST)
    summary, wrong = summarise(tx, campaign, now), problems(tx, now, coverages, campaign.name)
    return CampaignDetails(
        summary=summary,
        buttons=useful_requests(campaign, summary, now),
        retired=bool(campaign.retired_at),
        in_trouble=list(dict.fromkeys(problem.kind for problem in wrong if problem.campaign)),
        config=revised.revisions[-1].config,
        problems=problems_shown_to(actor, wrong),
        coverage=coverages.get(campaign.name),
        tonight=tonight(tx, revised, coverages.get(campaign.name), now),
        activations=read_status(tx, campaign.name).activations[::-1],
        commands=tx.execute(sent).all(),
        history=tx.execute(moves).all(),
    )


@service(READ)
def failures_page(tx: Connection, actor: Actor, request: PageNumber) -> tuple[list[ListedFailure], int]:
    """Give one page of the stored failures, and how many there are in all."""
    return listed(tx, request.offset, request.per_page), db.count(tx, failures)


@service(READ)
def dead_letters_page(tx: Connection, actor: Actor, request: DeadLetterPage) -> tuple[Rows, Counter[bool]]:
    """Give the beginnings of one page of dead letters, newest first, and how many are dismissed or not."""
    letter = dead_letters.c
    start, length = func.left(letter.report, PREVIEW_CHARACTERS), func.length(letter.report)
    query = select(letter.id, letter.reason, letter.created_at, start.label("start"), length.label("length"))
    query = query.where(~COUNTED if request.dismissed else COUNTED).order_by(letter.id.desc())
    counts = Counter(dict(tx.execute(select(~COUNTED, func.count()).group_by(~COUNTED)).all()))
    return tx.execute(query.offset(request.offset).limit(request.per_page)).all(), counts


def useful_requests(campaign: CampaignRow, summary: Summary, now: datetime) -> list[Verb]:
    """List the allowed requests that would change something. Only these get a button."""
    return [verb for verb in summary.allowed if verb != "activate" or _worth_activating(campaign, now)]


def _troubles(tx: Connection, now: datetime, wrong: Iterable[Problem]) -> dict[str, list[str]]:
    """List the kinds of problem of each campaign that has any.

    Late commands and stored failures are each summed up in one problem, which names only one campaign.
    The other campaigns that they concern are therefore read from their tables.
    """
    late = select(commands.c.campaign_id).where(WAITING, commands.c.created_at < now - PATIENCE)
    pairs: list[tuple[str | None, str]] = [(problem.campaign, problem.kind) for problem in wrong]
    for kind, ids in (("command_waiting", late), ("failures", select(failures.c.campaign_id))):
        names = tx.scalars(select(campaigns.c.name).where(campaigns.c.id.in_(ids))).all()
        pairs += [(name, kind) for name in names]
    found = defaultdict(list)
    for name, kind in dict.fromkeys(pairs):
        if name:
            found[name].append(kind)
    return dict(found)


def _worth_activating(campaign: CampaignRow, now: datetime) -> bool:
    """Whether an activate would be accepted, and would start the campaign sooner than it starts anyway."""
    timetable, pending = Timetable.load(campaign.timetable), campaign.scheduled_at
    if not timetable.schedule or (campaign.state == State.PAUSED and pending and pending > now):
        return True
    if not (window := timetable.window_after(now)):
        return False
    return campaign.state not in _WAITING or pending > max(now, window.starts_at)


def _line(campaign: CampaignRow, now: datetime, troubles: Mapping[str, list[str]]) -> CampaignLine:
    timetable, opens = Timetable.load(campaign.timetable), campaign.scheduled_at
    if campaign.state not in (*_WAITING, State.ARCHIVED):
        opens = next((window.starts_at for window in timetable.windows(now) if window.starts_at > now), None)
    will_run = campaign.state in (State.RUNNING, *_WAITING)
    own, retired = troubles.get(campaign.name, []), bool(campaign.retired_at)
    return CampaignLine(
        campaign.name, campaign.state, campaign.practice, retired, timetable.timezone, opens, will_run, own
    )
