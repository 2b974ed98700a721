"""Take in reports, which may come late, twice and in any order. A bad one costs the others nothing."""

from collections.abc import Iterator, Sequence
from itertools import compress

from pydantic import ValidationError
from sqlalchemy import Connection, select

from fcc_models.api.reports import Ingested, Rejected
from fcc_models.fields import storable
from fcc_models.machines.activation import Event, allows
from fcc_models.refusal import describe
from fcc_models.reports import REPORT, Progress, Result
from fcc_models.tables import activations, revisions
from fcc_workers.bulk import any_of
from fcc_workers.engine import dead_letters, progress, results
from fcc_workers.engine.progress import ReportedEvent
from fcc_workers.engine.results import Origin

Report = Progress | Result
EVENTS = {
    "started": Event.ACS_STARTED,
    "result": Event.ACS_STARTED,  # A result shows that the activation has started.
    "completed": Event.ACS_COMPLETED,
    "stopped": Event.ACS_STOPPED,
    "failed": Event.ACS_FAILED,
}
IMPLIED = "implied by a result"


def ingest(
    tx: Connection,
    reports: Sequence[object],
    cause: str,
    *,
    simulated: bool = False,
    only_acs: str | None = None,
) -> Ingested:
    """Store the results, apply the progress reports, and keep whatever is unusable as dead letters.

    With `only_acs`, a report for another ACS's activation is rejected and not kept, as a replay
    would accept it.
    """
    parsed, rejected = _parse(reports)
    named = any_of(activations.c.id, {report.activation_id for report in parsed.values()})
    found = tx.execute(select(*activations.c["id", "campaign_id", "revision", "state"]).where(named)).all()
    origins = {row.id: Origin(row.campaign_id, row.revision) for row in found}
    for index, report in parsed.items():
        if report.activation_id not in origins:
            rejected[index] = f"activation_id: no activation is {report.activation_id!r}"
    forbidden = _of_other_acss(tx, parsed, only_acs) if only_acs else {}
    rejected |= forbidden

    accepted = 0
    if measured := {i: r for i, r in parsed.items() if i not in rejected and isinstance(r, Result)}:
        accepted, unusable = results.store(tx, measured, origins, simulated)
        rejected |= unusable

    # What an activation's state denies now it denies for good, so those reports need no lock.
    states = {row.id: row.state for row in found}
    if moving := [
        report
        for index, report in parsed.items()
        if index not in rejected and allows(states[report.activation_id], EVENTS[report.type])
    ]:
        events = [_as_event(report, origins[report.activation_id].campaign_id, cause) for report in moving]
        taken = compress(moving, progress.apply_or_defer(tx, events))
        accepted += sum(isinstance(report, Progress) for report in taken)

    reasons = {index: storable(rejected[index]) for index in sorted(rejected)}
    if letters := [(reports[index], reason) for index, reason in reasons.items() if index not in forbidden]:
        dead_letters.keep(tx, letters, simulated)
    return Ingested(
        accepted=accepted,
        ignored=len(reports) - accepted - len(letters),
        dead_lettered=len(letters),
        rejected=[Rejected(index=index, reason=reason) for index, reason in reasons.items()],
    )


def replay(tx: Connection, letters: Sequence[dead_letters.StoredReport], cause: str) -> Iterator[Ingested]:
    """Ingest dead letters again, the simulated apart from the real, and remove those that are now usable."""
    for simulated in {letter.simulated for letter in letters}:
        alike = [letter for letter in letters if letter.simulated == simulated]
        ingested = ingest(tx, [letter.report for letter in alike], cause, simulated=simulated)
        still_bad = {rejected.index for rejected in ingested.rejected}
        dead_letters.remove(tx, [letter.id for index, letter in enumerate(alike) if index not in still_bad])
        yield ingested


def _parse(reports: Sequence[object]) -> tuple[dict[int, Report], dict[int, str]]:
    parsed, malformed = {}, {}
    for index, report in enumerate(reports):
        try:
            parsed[index] = REPORT.validate_python(report)
        except ValidationError as error:
            malformed[index] = describe(error)
    return parsed, malformed


def _of_other_acss(tx: Connection, parsed: dict[int, Report], acs: str) -> dict[int, str]:
    """Give a reason, by its index, for each report whose activation was not sent to this ACS alone."""
    named = any_of(activations.c.id, {report.activation_id for report in parsed.values()})
    others = set(
        tx.scalars(select(activations.c.id).join(revisions).where(named, revisions.c.acs_names != [acs]))
    )
    reason = f"activation_id: this token reports only for the ACS {acs}"
    return {index: reason for index, report in parsed.items() if report.activation_id in others}


def _as_event(report: Report, campaign_id: int, cause: str) -> ReportedEvent:
    detail, retry = (report.detail, report.retry) if isinstance(report, Progress) else (IMPLIED, True)
    return ReportedEvent(campaign_id, report.activation_id, EVENTS[report.type], detail, retry, cause)
