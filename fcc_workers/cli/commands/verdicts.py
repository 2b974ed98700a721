"""Commands that say how a carrier stands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fcc_models.api.standing import StandingRequest, YearExplanation
from fcc_models.api.verdicts import ExplainRequest, Explanation, VerdictRequest
from fcc_models.refusal import Refusal
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.output import Json, parse_flags, plain, print_json, print_table
from fcc_workers.cli.selecting import InQuarter, Names, OfProfile, OfTier, StudyArea, Week, which
from fcc_workers.cli.verdict_view import print_verdict
from fcc_workers.reporting.year import retests, standing_table
from fcc_workers.services import standing, verdicts
from fcc_workers.services.paging import every_item


def verdict(
    names: Names = None,
    study_area: StudyArea = None,
    tier: OfTier = None,
    profile: OfProfile = None,
    quarter: InQuarter = None,
    week: Week = None,
    year: Annotated[int | None, typer.Option(metavar="2027", help="Judge all its quarters together.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report with plots.")] = None,
    whole: Annotated[bool, typer.Option("--all", help="Cut no list short.")] = False,
    as_json: Json = False,
) -> None:
    flags = which(names, study_area, tier, profile) | {"quarter": quarter or None, "week": week}
    if year is not None:
        if html:
            raise Refusal("no_report_of_a_year")
        years = verdicts.explain_year(system_user(), parse_flags(VerdictRequest, **flags, year=year))
        _print_verdicts(years, as_json)
        return
    explained = verdicts.explain(
        system_user(), parse_flags(ExplainRequest, **flags, all=whole, html=bool(html))
    )
    # The reports come first, so that a path that cannot be written gives a refusal and no other answer.
    written = _write_reports(explained, html) if html else []
    _print_verdicts(explained, as_json)
    if written and not as_json:
        print(*map(plain, written), sep="\n")


def _write_reports(explained: Sequence[Explanation], path: Path) -> list[str]:
    """Write each verdict's report, numbered if there are several, and return lines that say where."""
    lines = []
    for number, each in enumerate(explained, 1):
        target = path.parent / f"{path.stem}-{number}{path.suffix}" if explained[1:] else path
        target.write_text(each.html or "", encoding="utf-8")
        lines.append(f"Report: {target} ({each.title})" if explained[1:] else f"Report: {target}")
    return lines


def _print_verdicts(explained: Sequence[Explanation | YearExplanation], as_json: bool) -> None:
    """As JSON, one verdict is an object, and a study area's several are an array."""
    if as_json:
        return print_json([each.verdict for each in explained] if explained[1:] else explained[0].verdict)
    for number, each in enumerate(explained):
        print(end="\n\n" if number else "")
        print_verdict(each)
    return None


def show_standing(
    year: Annotated[int | None, typer.Option(metavar="2027", help="By default, the present one.")] = None,
    study_area: Annotated[str | None, typer.Option(metavar="ID", help="Only this study area.")] = None,
    as_json: Json = False,
) -> None:
    request = parse_flags(StandingRequest, year=year, study_area=study_area)
    found = list(every_item(standing.standing, system_user(), request))
    if as_json:
        return print_json(found)
    table = standing_table(found)
    none = f"No campaign has windows or results in {year or 'this year'}: try another with --year."
    print_table(table.headers, table.rows, none)
    notes = (note.words() for each in found for note in (*retests(each), *each.warning_details))
    for line in dict.fromkeys(notes):
        print(plain(line))
    return None
