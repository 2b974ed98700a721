"""Export a quarter for filing, and inspect a sample before it is used."""

from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.actor import OPERATE, Actor
from fcc_models.api.files import (
    ExportRequest,
    ExportResponse,
    InspectSampleRequest,
    InspectSampleResponse,
)
from fcc_models.api.standing import FilingEvent
from fcc_models.refusal import Refusal
from fcc_models.verdict import KINDS
from fcc_workers import db
from fcc_workers.compliance import filings
from fcc_workers.compliance import verdict as verdicts
from fcc_workers.compliance.quarter import results_in_quarter
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.files.export import write_export
from fcc_workers.files.sample import read_sample
from fcc_workers.files.sample_warnings import sample_warnings
from fcc_workers.reporting import wording
from fcc_workers.services import selection
from fcc_workers.services.service import service, service_without_transaction

MAX_INSPECTED_FAULTS = 1000
_OVERRIDES = {
    "not_for_filing": "--not-for-filing exports them anyway",
    "incomplete": "--incomplete exports it anyway",
}


@service(OPERATE, transaction=db.snapshot)
def export(tx: Connection, actor: Actor, request: ExportRequest) -> ExportResponse:
    """Write a quarter's speed.csv and latency.csv for USAC's PMM, and a manifest. The export is recorded."""
    now = db.now(tx)
    members, warnings = group = selection.one_group(tx, request, request.period, now)
    if request.campaigns and (others := ", ".join(selection.left_out(tx, group, now))):
        warnings = [*warnings, f"This is only part of its obligation: USAC judges it together with {others}."]
    verdict = verdicts.judge_quarters(tx, members, now, warnings)
    _check_export(verdict, request)
    manifest, contents = write_export(tx, verdict)
    event: FilingEvent = "exported_not_for_filing" if request.not_for_filing else "exported"
    hashes = manifest.as_json()["files"]
    for each in members:
        results = results_in_quarter(tx, each)
        filings.record(tx, [each.id], verdict.quarter, event, actor.name, now, hashes, results)
    return ExportResponse(
        **dict(manifest),
        campaigns=[each.name for each in members],
        contents=contents,
        summary=_summary(verdict),
        next_steps=_next_steps(verdict),
    )


class Obstacle(NamedTuple):
    """A reason to refuse an export."""

    cause: str
    overrides: list[str]  # The flags of `ExportRequest`, any of which exports it anyway.


def export_obstacles(verdict: Verdict) -> list[Obstacle]:
    """Make every check that an export must pass, once its campaigns are found and can be judged together.

    1. The quarter has results. No flag overrides this.
    2. The results are real, and not simulated or practice, unless `not_for_filing` is set.
    3. The week is whole, unless `incomplete` is set. A rehearsal never is, and takes either flag.

    A failing verdict is no reason to refuse, because a carrier must file it all the same.
    """
    if not any(each.measured for each in verdict.campaigns):
        return [Obstacle(f"{verdict.name} has no results in {verdict.quarter}", [])]
    found = []
    if verdict.simulated or verdict.practice:
        what = "simulated" if verdict.simulated else "practice"
        found.append(Obstacle(f"these are {what} results", ["not_for_filing"]))
    if verdict.lacks:
        flags = ["incomplete", "not_for_filing"] if verdict.rehearsal else ["incomplete"]
        found.append(Obstacle(f"the week is incomplete: {verdict.lacks[0].words()}", flags))
    return found


def _check_export(verdict: Verdict, request: ExportRequest) -> None:
    reasons = []
    for cause, overrides in export_obstacles(verdict):
        if not overrides:
            raise Refusal("invalid", cause)
        if not any(getattr(request, flag) for flag in overrides):
            weeks = verdict.complete_weeks[-1:] if overrides == ["incomplete"] else []
            retest = "".join(f", or --week {day} its complete week" for day in weeks)
            reasons.append(f"{cause} ({_OVERRIDES[overrides[0]]}{retest})")
    if reasons:
        raise Refusal("denied", f"{verdict.name}: {'; and '.join(reasons)}")


def _summary(verdict: Verdict) -> list[str]:
    lines = wording.summary(verdict)
    missing = (f"{counts.missing:,} {kind}" for kind, counts in verdict.totals.items())
    lines.append(f"Missing slots by kind: {', '.join(missing)}.")
    if outside := verdict.tally.results_of(*KINDS).excluded["outside_windows"]:
        lines.append(f"Results left out because they lie outside the schedule's windows: {outside:,}.")
    return lines


def _next_steps(verdict: Verdict) -> list[str]:
    names = " ".join(each.name for each in verdict.campaigns)
    lines = []
    if verdict.simulated or verdict.practice:
        lines.append("Do not upload these files. With real results, these would be the last steps:")
    if verdict.config.profile == "bead":
        lines.append("BEAD's dates and portal are your state broadband office's. For USAC it would be:")
    lines.append(f"Upload both CSV files to PMM, and then certify them there, by {verdict.quarter.file_by}.")
    lines.append(f"Then put that on record: fcc certified {names} --quarter {verdict.quarter}")
    return lines


@service_without_transaction(OPERATE, audited=False)
def inspect_sample(actor: Actor, request: InspectSampleRequest) -> InspectSampleResponse:
    """Show how a sample would be read, and store nothing.

    Bad rows are part of the answer. Only a file that cannot be read as a sample at all is refused.
    """
    sample = read_sample(request.sample, request.sample_where, max_faults=MAX_INSPECTED_FAULTS)
    return InspectSampleResponse(
        header_row=sample.header_row,
        columns=sample.columns,
        faults=sample.faults,
        more_faults=len(sample.faults) == MAX_INSPECTED_FAULTS,
        groups=sample.groups,
        warning_details=sample_warnings(sample),
    )
