"""Commands that export a quarter, and that record or list what became of its filing."""

from pathlib import Path
from typing import Annotated

import typer

from fcc_models.api.filings import Certified, FilingRecord
from fcc_models.fields import local
from fcc_models.refusal import Refusal
from fcc_workers.cli.asking import ask
from fcc_workers.cli.local_files import refuse_taken, save_all
from fcc_workers.cli.output import Json, Reason, print_answer, print_list
from fcc_workers.cli.selecting import InQuarter, Names, OfProfile, OfQuarter, OfTier, StudyArea, Week, which
from fcc_workers.files.export import FILES, MANIFEST
from fcc_workers.reporting.year import each_act_once, filed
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
        exported = ask(files.export, lambda written: save_all(written.contents, out), **flags, reason=reason)
    elif any(flags.values()):
        raise Refusal("filing_stands_alone")
    else:
        exported = ask(files.filed_files, filing=filing)
        save_all(exported.contents, out)
    wrote = [f"Wrote {out / name} (rows: {file.rows:,})" for name, file in exported.files.items()]
    wrote.append(f"Wrote {out / MANIFEST} (for your own records)")
    print_answer(exported, "\n".join([*exported.summary, "", *wrote, "", *exported.next_steps]), as_json)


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
    done = ask(filings.certified, **which(names, study_area, tier, profile), **flags)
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
    done = ask(filings.uncertify, **which(names, study_area, tier, profile), quarter=quarter, reason=reason)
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
    done = ask(filings.attested, **which(names, study_area, tier, profile), quarter=quarter, reason=reason)
    _tell(done, "is on record as attested", as_json)


def _tell(done: Certified, state: str, as_json: bool) -> None:
    print_answer(done, "\n".join([f"{done.quarter} of {done.obligation} {state}.", *done.warnings]), as_json)


def filings_(
    quarter: OfQuarter,
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    as_json: Json = False,
) -> None:
    found = ask(filings.list_filings, **which(names, study_area, tier, profile), quarter=quarter)
    records = found.items if as_json else each_act_once(found.items)
    print_list(records, _cells, "Nothing is exported or certified.", as_json)


def _cells(record: FilingRecord) -> dict[str, object]:
    details = [
        filed(record.filed) if record.filed else None,
        f"Certified on {record.certified_on}" if record.certified_on else None,
        record.confirmation and f"Confirmation: {record.confirmation}",
        record.reason and f"Reason: {record.reason}",
        *(f"{name} {file.sha256}" for name, file in (record.files or {}).items()),
    ]
    return {
        "At": local(record.at, "UTC"),
        "Campaign": record.campaign,
        "Event": record.event.replace("_", " "),
        "By": record.actor,
        "Filing": record.filing_id,
        "Details": "\n".join(filter(None, details)),
    }
