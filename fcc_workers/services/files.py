"""Export a quarter for filing, give back the files of a filing, and inspect a sample before it is used."""

from collections.abc import Callable, Collection
from functools import reduce
from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.actor import OPERATE, READ, Actor
from fcc_models.api.files import ExportRequest, ExportResponse, InspectSampleRequest, InspectSampleResponse
from fcc_models.api.filings import FilingEvent, StoredFilesRequest
from fcc_models.notices import Notice, notice
from fcc_models.profiles import files_every_result
from fcc_models.refusal import Refusal
from fcc_models.verdict import KINDS
from fcc_workers import db
from fcc_workers.compliance import filings
from fcc_workers.compliance.filings import Filing
from fcc_workers.compliance.ledger import Subject
from fcc_workers.compliance.quarter import results_in_quarter
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.files.export import write_export
from fcc_workers.files.filing import drafted, store, stored_files
from fcc_workers.files.sample import read_sample
from fcc_workers.files.sample_warnings import sample_warnings
from fcc_workers.reporting import wording
from fcc_workers.reporting import year as words
from fcc_workers.services import selection
from fcc_workers.services.service import service, service_without_transaction

MAX_INSPECTED_FAULTS = 1000


@service(OPERATE, transaction=db.snapshot)
def export(
    tx: Connection,
    actor: Actor,
    request: ExportRequest,
    save: Callable[[ExportResponse], object] = lambda _: None,
) -> ExportResponse:
    """Write a quarter's speed.csv and latency.csv for USAC's PMM. Store a whole obligation's as a filing.

    `save` is called before the commit, so that an export which could not be saved is not recorded.
    """
    now = db.now(tx)
    subject = selection.one_subject(tx, request, request.period, now)
    verdict, filing = subject.judge(tx, now), None
    _check_export(verdict, request)
    if subject.ledger and subject.is_whole and not request.not_for_filing:
        with drafted(subject.ledger, verdict) as draft:
            filing = store(subject.ledger, draft, "export")
        manifest, contents = stored_files(tx, filing)
    else:
        manifest, contents = write_export(tx, verdict)

    event: FilingEvent = "exported_not_for_filing" if request.not_for_filing else "exported"
    filings.record(
        tx,
        event,
        {each.id: results_in_quarter(tx, each) for each in subject.quarters},
        verdict.quarter,
        actor.name,
        now,
        files=manifest.as_json()["files"],
        obligation_id=subject.ledger.obligation.id if subject.ledger else None,
        filing_id=filing.id if filing else None,
        reason=request.reason,
    )
    exported = ExportResponse(
        **dict(manifest),
        filing_id=filing.id if filing else None,
        campaigns=[each.name for each in subject.quarters],
        contents=contents,
        summary=_summary(verdict),
        next_steps=_next_steps(subject, verdict, filing),
    )
    save(exported)
    return exported


@service(READ, transaction=db.snapshot)
def filed_files(tx: Connection, actor: Actor, request: StoredFilesRequest) -> ExportResponse:
    """Give the three files of a stored filing, byte for byte."""
    filing = filings.one(tx, request.filing)
    manifest, contents = stored_files(tx, filing)
    title = f"Filing {filing.id}: {filing.quarter} of {', '.join(filing.summary.campaigns)}"
    return ExportResponse(
        **dict(manifest),
        filing_id=filing.id,
        campaigns=filing.summary.campaigns,
        contents=contents,
        summary=[f"{title}, stored on {filing.created_at.date()}.", f"{words.filed(filing.figures)}."],
        next_steps=[],
    )


class Obstacle(NamedTuple):
    """A reason to refuse an export."""

    cause: Notice
    overrides: list[str]  # The flags of `ExportRequest`, any of which exports it anyway.


def export_obstacles(verdict: Verdict) -> list[Obstacle]:
    """Make every check that an export must pass, once its campaigns are found and can be judged together.

    1. The quarter has results. No flag overrides this.
    2. The results are real, and all of a BEAD quarter's, unless `not_for_filing` is set.
    3. The week is whole, unless `incomplete` is set. A rehearsal never is, and takes either flag.

    A failing verdict is no reason to refuse, because a carrier must file it all the same.
    """
    if not verdict.has_results:
        return [Obstacle(notice("nothing_to_export", names=verdict.name, quarter=verdict.quarter), [])]
    found = []
    if verdict.simulated or verdict.practice:
        what = "simulated" if verdict.simulated else "practice"
        found.append(Obstacle(notice("results_not_real", what=what), ["not_for_filing"]))
    elif files_every_result(verdict.config.profile) and verdict.period.week_of:
        found.append(Obstacle(notice("bead_files_no_week"), ["not_for_filing"]))
    if verdict.lacks:
        flags = ["incomplete", "not_for_filing"] if verdict.rehearsal else ["incomplete"]
        found.append(Obstacle(notice("week_incomplete", lack=verdict.lacks[0]), flags))
    return found


def _check_export(verdict: Verdict, request: ExportRequest) -> None:
    reasons = []
    for cause, overrides in export_obstacles(verdict):
        if not overrides:
            raise Refusal(cause)
        if not any(getattr(request, flag) for flag in overrides):
            weeks = verdict.fileable_weeks if overrides == ["incomplete"] else []
            retest = [notice("or_its_complete_week", day=day) for day in weeks[-1:]]
            reasons.append(
                notice("obstacle", cause=cause, flag=f"--{overrides[0].replace('_', '-')}", retest=retest)
            )
    if reasons:
        joined = reduce(lambda first, second: notice("and_also", first=first, second=second), reasons)
        raise Refusal("export_refused", names=verdict.name, reasons=joined)


def _summary(verdict: Verdict) -> list[str]:
    lines = wording.summary(verdict)
    missing = (f"{counts.missing:,} {kind}" for kind, counts in verdict.totals.items())
    lines.append(f"Missing slots by kind: {', '.join(missing)}.")
    if outside := verdict.tally.results_of(*KINDS).excluded["outside_windows"]:
        lines.append(f"Results left out because they lie outside the schedule's windows: {outside:,}.")
    return lines


def _next_steps(subject: Subject, verdict: Verdict, filing: Filing | None) -> list[str]:
    if not filing:
        why = "" if subject.is_whole or verdict.practice else " A filing holds all of one obligation."
        return [f"These files are no filing, so do not upload them.{why}"]
    names = " ".join(each.name for each in verdict.campaigns)
    lines = [
        f"This is filing {filing.id}. `fcc export --filing {filing.id}` gives the same files at any time."
    ]
    lines += (f"It holds {label}." for label in words.labels(filing.figures))
    if verdict.config.profile == "bead":
        lines.append("BEAD's dates and portal are your state broadband office's. For USAC it would be:")
    lines.append(f"Upload both CSV files to PMM, and then certify them there, by {verdict.quarter.file_by}.")
    command = f"fcc certified {names} --quarter {verdict.quarter} --filing {filing.id}"
    lines.append(f"Then put that on record: {command}")
    return lines


@service_without_transaction(OPERATE, audited=False)
def inspect_sample(
    actor: Actor, request: InspectSampleRequest, replaceable: Collection[str] | None = None
) -> InspectSampleResponse:
    """Show how a sample would be read, and store nothing.

    Bad rows are part of the answer. Only a file that cannot be read as a sample at all is refused.
    """
    sample = read_sample(
        request.sample,
        request.sample_where,
        max_faults=MAX_INSPECTED_FAULTS,
        splitting=True,
        replaceable=replaceable,
    )
    return InspectSampleResponse(
        header_row=sample.header_row,
        columns=sample.columns,
        faults=sample.faults,
        more_faults=len(sample.faults) == MAX_INSPECTED_FAULTS,
        groups=sample.groups,
        warning_details=sample_warnings(sample),
    )
