"""Take in reports, which may come late, twice and in any order. A bad one costs the others nothing."""

from collections.abc import Mapping, Sequence

from pydantic import ValidationError
from sqlalchemy import Connection, select

from fcc_models.fields import storable
from fcc_models.machines.activation import Event, allows
from fcc_models.refusal import Answer, describe
from fcc_models.reports import REPORT, Progress, Result
from fcc_models.tables import activations, campaigns
from fcc_workers import db
from fcc_workers.engine import dead_letters, locking, results
from fcc_workers.engine.bulk import any_of
from fcc_workers.engine.results import Origin
from fcc_workers.engine.transitions import Transitions

Report = Progress | Result
EVENTS = {
    "started": Event.ACS_STARTED,
    "result": Event.ACS_STARTED,  # A result shows that the activation has started.
    "completed": Event.ACS_COMPLETED,
    "stopped": Event.ACS_STOPPED,
    "failed": Event.ACS_FAILED,
}
REPLAY_BATCH = 1000


def ingest(tx: Connection, reports: Sequence[object], cause: str, *, simulated: bool = False) -> Answer:
    parsed, rejected = _parse(reports)
    named = any_of(activations.c.id, {report.activation_id for report in parsed.values()})
    found = tx.execute(select(*activations.c["id", "campaign_id", "revision", "state"]).where(named)).all()
    origins = {row.id: Origin(row.campaign_id, row.revision) for row in found}
    for index, report in parsed.items():
        if report.activation_id not in origins:
            rejected[index] = f"activation_id: no activation is {report.activation_id!r}"

    accepted = 0
    if measured := {i: r for i, r in parsed.items() if i not in rejected and isinstance(r, Result)}:
        accepted, unusable = results.store(tx, measured, origins, simulated)
        rejected |= unusable

    unstarted = {row.id for row in found if allows(row.state, Event.ACS_STARTED)}
    if moving := [
        report
        for index, report in parsed.items()
        if index not in rejected and (index not in measured or report.activation_id in unstarted)
    ]:
        accepted += _move(tx, moving, origins, cause)

    reasons = {index: storable(rejected[index]) for index in sorted(rejected)}
    if reasons:
        dead_letters.keep(tx, [(reports[index], reason) for index, reason in reasons.items()], simulated)
    return {
        "ok": True,
        "accepted": accepted,
        "ignored": len(reports) - accepted - len(reasons),
        "dead_lettered": len(reasons),
        "rejected": [{"index": index, "reason": reason} for index, reason in reasons.items()],
    }


def replay(cause: str) -> Answer:
    """Ingest the dead letters again, a batch to a transaction. Those that are still bad stay."""
    totals, after = {"accepted": 0, "ignored": 0, "dead_lettered": 0}, 0
    while True:
        with db.transaction() as tx:
            if not (letters := dead_letters.read(tx, after, REPLAY_BATCH)):
                return {"ok": True, **totals}
            after = letters[-1].id
            for simulated in {letter.simulated for letter in letters}:
                alike = [letter for letter in letters if letter.simulated == simulated]
                answer = ingest(tx, [letter.report for letter in alike], cause, simulated=simulated)
                still_bad = {one["index"] for one in answer["rejected"]}
                dead_letters.remove(tx, [letter.id for n, letter in enumerate(alike) if n not in still_bad])
                totals = {name: total + answer[name] for name, total in totals.items()}


def _parse(reports: Sequence[object]) -> tuple[dict[int, Report], dict[int, str]]:
    parsed, malformed = {}, {}
    for index, report in enumerate(reports):
        try:
            parsed[index] = REPORT.validate_python(report)
        except ValidationError as error:
            malformed[index] = describe(error)
    return parsed, malformed


def _move(tx: Connection, reports: Sequence[Report], origins: Mapping[str, Origin], cause: str) -> int:
    """Apply what the table allows, in the list's order. Returns how many progress reports that was."""
    named = {report.activation_id for report in reports}
    theirs = any_of(campaigns.c.id, {origins[activation_id].campaign_id for activation_id in named})
    locked = locking.lock(tx, theirs, with_activations=any_of(activations.c.id, named))
    afresh = {found.id: found for campaign in locked.values() for found in campaign.activations}
    applied = 0
    with Transitions(tx, db.now(tx), cause) as move:
        for report in reports:
            activation, event = afresh[report.activation_id], EVENTS[report.type]
            if allows(activation.state, event):
                detail = report.detail if isinstance(report, Progress) else "implied by a result"
                move.activation(locked[activation.campaign_id], activation, event, detail=detail)
                applied += isinstance(report, Progress)
    return applied
