"""Commands that show and state what a carrier owes."""

from typing import Annotated

import typer

from fcc_workers.cli.asking import ask
from fcc_workers.cli.output import Json, Reason, print_answer
from fcc_workers.cli.selecting import Names, OfProfile, OfTier, StudyArea, which
from fcc_workers.reporting import year as words
from fcc_workers.services import obligations


def obligation(
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    sample_size: Annotated[
        int | None, typer.Option(metavar="N", help="How many locations a quarter needs.")
    ] = None,
    first: Annotated[
        str | None,
        typer.Option("--from", metavar="2027Q1", help="The first quarter of that size. By default, all."),
    ] = None,
    last_quarter: Annotated[
        str | None, typer.Option(metavar="2027Q4", help="The last quarter that is owed.")
    ] = None,
    pre_testing_until: Annotated[
        str | None, typer.Option(metavar="2026Q4", help="The last quarter in which nothing is withheld.")
    ] = None,
    waiver: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What allows looser rules. Empty text takes it back.")
    ] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    selected = which(names, study_area, tier, profile)
    stated = {"sample_size": sample_size, "from": first, "waiver": waiver}
    stated |= {"last_quarter": last_quarter, "pre_testing_until": pre_testing_until}
    if all(value is None for value in stated.values()):
        found = ask(obligations.obligation, **selected)
    else:
        found = ask(obligations.change_obligation, **selected, **stated, reason=reason)
    lines = [words.obligation(found), f"Campaigns: {', '.join(found.campaigns)}"]
    lines += [f"{label}: {value}" for label, value in words.stated(found).items()]
    print_answer(found, "\n".join(lines), as_json)


def declare(
    year: Annotated[int, typer.Option(metavar="2027", help="The year that was measured.")],
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    outage_hours: Annotated[
        float | None, typer.Option(metavar="H", help="For BEAD: the average location's hours of outage.")
    ] = None,
    mos: Annotated[float | None, typer.Option(metavar="M", help="For high latency: the voice score.")] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    flags = {"year": year, "outage_hours": outage_hours, "mos": mos, "reason": reason}
    done = ask(obligations.declare, **which(names, study_area, tier, profile), **flags)
    print_answer(done, words.declared(done, done.year).words(), as_json)
