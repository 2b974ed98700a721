"""Commands that export a quarter, and that record or list what became of its filing."""

from pathlib import Path
from typing import Annotated

import typer

from fcc_models.api.files import ExportRequest
from fcc_models.api.filings import (
    Certified,
    CertifyRequest,
    FilingRecord,
    FilingRequest,
    ReasonedFilingRequest,
    StoredFilesRequest,
)
from fcc_models.fields import local
from fcc_models.refusal import Refusal
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.local_files import refuse_taken, save_all
from fcc_workers.cli.output import Json, Reason, parse_flags, plain, print_answer, print_json, print_table
from fcc_workers.cli.selecting import InQuarter, Names, OfProfile, OfQuarter, OfTier, StudyArea, Week, which
from fcc_workers.files.export import FILES
from fcc_workers.reporting.year import filed
from fcc_workers.services import files, filings

NeededReason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the record.")]


def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write. Nothing is overwritten.")],
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    quarter: InQuarter = None,
    week: Week = None,
    incomplete: Annotated[
        bool, typer.Option("--incomplete", help="Even if the week lacks an evening or a location.")
    ] = False,
    not_for_filing: Annotated[
        bool, typer.Option("--not-for-filing", help="Even simulated or practice results.")
    ] = False,
    filing: Annotated[
        int | None, typer.Option(metavar="ID", help="In place of names: the files of this stored filing.")
    ] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    refuse_taken(FILES, out)  # First, because writing the files takes a while.
    flags = which(names, study_area, tier, profile) | {"quarter": quarter or None, "week": week}
    flags |= {"incomplete": incomplete, "not_for_filing": not_for_filing}
    if filing is None:
        request = parse_flags(ExportRequest, **flags, reason=reason)
        exported = files.export(system_user(), request, lambda written: save_all(written.contents, out))
    elif any(flags.values()):
        raise Refusal("filing_stands_alone")
    else:
        exported = files.filed_files(system_user(), parse_flags(StoredFilesRequest, filing=filing))
        save_all(exported.contents, out)
    if as_json:
        print_json(exported)
        return
    print(*map(plain, exported.summary), "", sep="\n")
    for name, file in exported.files.items():
        print(f"Wrote {out / name} (rows: {file.rows:,})")
    print(f"Wrote {out / 'manifest.json'} (for your own records)", "", *exported.next_steps, sep="\n")


def certified(
    quarter: OfQuarter,
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    filing: Annotated[int | None, typer.Option(metavar="ID", help="By default, the latest.")] = None,
    on: Annotated[str | None, typer.Option(metavar="DATE", help="When, if not today.")] = None,
    confirmation: Annotated[str | None, typer.Option(metavar="TEXT", help="What the portal gave.")] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    flags = {"quarter": quarter, "filing": filing, "on": on, "confirmation": confirmation, "reason": reason}
    request = parse_flags(CertifyRequest, **which(names, study_area, tier, profile), **flags)
    done = filings.certified(system_user(), request)
    _tell(done, f"is on record as certified, with filing {done.filing_id}", as_json)


def uncertify(
    quarter: OfQuarter,
    reason: NeededReason,
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    as_json: Json = False,
) -> None:
    flags = which(names, study_area, tier, profile) | {"quarter": quarter, "reason": reason}
    done = filings.uncertify(system_user(), parse_flags(ReasonedFilingRequest, **flags))
    _tell(done, f"is no longer {'certified' if done.filing_id else 'attested'}", as_json)


def attested(
    quarter: OfQuarter,
    reason: NeededReason,
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    as_json: Json = False,
) -> None:
    flags = which(names, study_area, tier, profile) | {"quarter": quarter, "reason": reason}
    done = filings.attested(system_user(), parse_flags(ReasonedFilingRequest, **flags))
    _tell(done, "is on record as attested", as_json)


def _tell(done: Certified, state: str, as_json: bool) -> None:
    print_answer(done, "\n".join([f"{done.quarter} of {done.obligation} {state}.", *done.warnings]), as_json)


def list_filings(
    quarter: OfQuarter,
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    as_json: Json = False,
) -> None:
    request = parse_flags(FilingRequest, **which(names, study_area, tier, profile), quarter=quarter)
    found = filings.list_filings(system_user(), request).items
    if as_json:
        return print_json(found)
    cells = (
        [
            local(each.at, "UTC"),
            each.campaign,
            each.event.replace("_", " "),
            each.actor,
            each.filing_id,
            _details(each),
        ]
        for each in found
    )
    headers = ["At", "Campaign", "Event", "By", "Filing", "Details"]
    return print_table(headers, cells, "Nothing is exported or certified.")


def _details(record: FilingRecord) -> str:
    lines = [
        filed(record.filed) if record.filed else None,
        f"Certified on {record.certified_on}" if record.certified_on else None,
        record.confirmation and f"Confirmation: {record.confirmation}",
        record.reason and f"Reason: {record.reason}",
        *(f"{name} {file.sha256}" for name, file in (record.files or {}).items()),
    ]
    return "\n".join(filter(None, lines))
