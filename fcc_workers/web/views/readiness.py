"""Whether a campaign's routers are ready: its latest preflight and practice run, and what to mend."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from fcc_models.actor import READ, Actor
from fcc_models.api.base import Named, Response
from fcc_models.api.campaigns import Summary, Verb
from fcc_models.api.devices import Preflight
from fcc_models.api.jobs import Job, JobRequest
from fcc_models.api.verdicts import LocationFigures, VerdictResponse, WitnessedSpeed
from fcc_models.causes import HALTS
from fcc_models.machines.campaign import State
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, jobs, revisions
from fcc_models.verdict import KINDS
from fcc_workers import db
from fcc_workers.acs import named
from fcc_workers.compliance import verdict as verdicts
from fcc_workers.reporting.location import remedy
from fcc_workers.reporting.response import response
from fcc_workers.services.definitions import practice_prefix, runnable_definition
from fcc_workers.services.jobs import job
from fcc_workers.services.service import service
from fcc_workers.services.status import find_campaign, read_status, summarise
from fcc_workers.web.views.dashboard import useful_requests

_FAILED_TESTS = "Check the line, and that the subscriber's plan reaches the tier."
_BUSY = "Tests give way to the subscriber's own traffic. Practise it again at a quieter time."
_DISAGREES = "Its figure cannot be trusted. Practise again. If this recurs, update its firmware or use a box."


class RouterIssue(NamedTuple):
    text: str
    remedy: str


class PractisedLocation(Response):
    figures: LocationFigures
    findings: list[RouterIssue]
    witnessed: list[WitnessedSpeed]
    has_every_kind: bool  # Whether a download, an upload and a ping were all measured.

    @property
    def ready(self) -> bool:
        return self.has_every_kind and not self.findings


class PracticeRun(Response):
    campaign: str
    state: State
    starts_at: datetime
    ends_at: datetime
    percent_done: int
    outdated: bool  # The campaign has been changed since.
    simulated: bool
    locations: list[PractisedLocation]

    @property
    def running(self) -> bool:
        return self.state == State.RUNNING


class PreflightRun(Response):
    job: Job
    outdated: bool  # The campaign has been changed since.
    result: Preflight | None
    findings: dict[str, list[RouterIssue]]  # By location.

    @property
    def running(self) -> bool:
        return self.job.answer is None


class Readiness(Response):
    summary: Summary
    buttons: list[Verb]
    locations: list[str]
    has_preflight: bool  # False for an ACS that runs the tests itself.
    preflight: PreflightRun | None
    practice: PracticeRun | None


@service(READ, db.snapshot)
def readiness(tx: Connection, actor: Actor, request: Named) -> Readiness:
    """Give a campaign's latest preflight and practice run, with what to mend at each location."""
    now, campaign = db.now(tx), find_campaign(tx, request.campaign)
    if campaign.practice:
        raise Refusal("practice_has_no_readiness", campaign=campaign.name)
    definition, summary = runnable_definition(tx, campaign.name), summarise(tx, campaign, now)
    latest = select(revisions.c.created_at).filter_by(campaign_id=campaign.id, revision=campaign.revision)
    revised_at = tx.execute(latest).scalar_one()
    used = definition.locations_by_acs()
    return Readiness(
        summary=summary,
        buttons=useful_requests(campaign, summary, now),
        locations=[each.location_id for each in definition.locations],
        has_preflight=all(acs.probed for name, acs in named.configured().items() if name in used),
        preflight=_preflight(tx, actor, campaign.name, revised_at),
        practice=_practice(tx, campaign.name, revised_at, now),
    )


def _preflight(tx: Connection, actor: Actor, name: str, revised_at: datetime) -> PreflightRun | None:
    of_campaign = (jobs.c.service == "preflight") & (jobs.c.arguments["campaign"].astext == name)
    if not (job_id := tx.scalar(select(func.max(jobs.c.id)).where(of_campaign))):
        return None
    found = job.work(tx, actor, JobRequest(id=job_id))
    result = Preflight.model_validate(found.answer) if found.state == "done" else None
    findings = {
        check.location_id: [
            RouterIssue(text, remedy(check.cause) if index == 0 else "")
            for index, text in enumerate(check.problems)
        ]
        for check in (result.locations if result else [])
    }
    return PreflightRun(job=found, outdated=found.created_at < revised_at, result=result, findings=findings)


def _practice(tx: Connection, name: str, revised_at: datetime, now: datetime) -> PracticeRun | None:
    copies = campaigns.c.practice & campaigns.c.name.startswith(practice_prefix(name), autoescape=True)
    copy = tx.scalar(select(campaigns.c.name).where(copies).order_by(campaigns.c.id.desc()).limit(1))
    if not (copy and (status := read_status(tx, copy)).activations):
        return None
    run, verdict = status.activations[0], response(verdicts.verdict(tx, [copy]))
    return PracticeRun(
        campaign=copy,
        state=status.state,
        starts_at=run.starts_at,
        ends_at=run.ends_at,
        percent_done=min(100, int(100 * ((now - run.starts_at) / (run.ends_at - run.starts_at)))),
        outdated=run.starts_at < revised_at,
        simulated=verdict.simulated,
        locations=_practised_locations(verdict),
    )


def _practised_locations(verdict: VerdictResponse) -> list[PractisedLocation]:
    """List each location's lost slots by cause, and its failed tests. Locations with trouble come first."""
    lost = defaultdict[str, Counter[str]](Counter)
    for slots in verdict.lost_slots:
        if slots.cause not in HALTS:  # A pause or a stop is no fault of a location.
            lost[slots.location_id][slots.cause] += slots.download + slots.upload + slots.latency
    witnessed = defaultdict(list)
    for speed in verdict.witnessed:
        witnessed[speed.location_id].append(speed)
    found = []
    for location in verdict.locations:
        kinds = {kind: getattr(location, kind) for kind in KINDS}
        findings = [
            RouterIssue(f"Slots lost to “{cause}”: {count:,}", remedy(cause))
            for cause, count in lost[location.location_id].most_common()
        ]
        if failed := [kind for kind, figures in kinds.items() if figures.passed < figures.tests]:
            findings.append(RouterIssue(f"Tests failed: {', '.join(failed)}", _FAILED_TESTS))
        if busy := [kind for kind, figures in kinds.items() if figures.excused and not figures.tests]:
            findings.append(RouterIssue(f"Put off, as the line was busy: {', '.join(busy)}", _BUSY))
        speeds = witnessed[location.location_id]
        if untrue := sorted({speed.kind for speed in speeds if not speed.agrees}):
            text = f"Over a tenth from what the test server saw: {', '.join(untrue)}"
            findings.append(RouterIssue(text, _DISAGREES))
        measured = all(figures.tests for figures in kinds.values())
        found.append(
            PractisedLocation(figures=location, findings=findings, witnessed=speeds, has_every_kind=measured)
        )
    return sorted(found, key=lambda each: (not each.findings, each.ready))
