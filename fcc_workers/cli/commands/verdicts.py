"""Commands that say how a carrier stands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fcc_models.api.standing import YearExplanation
from fcc_models.api.verdicts import Explanation
from fcc_models.refusal import Refusal
from fcc_workers.cli.asking import ask, ask_for_all
from fcc_workers.cli.output import Json, print_json, print_lines, print_table
from fcc_workers.cli.selecting import InQuarter, Names, OfProfile, OfTier, StudyArea, Week, which
from fcc_workers.cli.verdict_view import print_verdict
from fcc_workers.reporting.year import retests, standing_table
from fcc_workers.services import standing, verdicts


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
        _print_verdicts(ask(verdicts.explain_year, **flags, year=year), as_json)
        return
    explained = ask(verdicts.explain, **flags, all=whole, html=bool(html))
    # The reports come first, so that a path that cannot be written gives a refusal and no other answer.
    written = _write_reports(explained, html) if html else []
    _print_verdicts(explained, as_json)
    if not as_json:
        print_lines(*written)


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
        print_json([each.verdict for each in explained] if explained[1:] else explained[0].verdict)
        return
    for number, each in enumerate(explained):
        print(end="\n\n" if number else "")
        print_verdict(each)


def standing_(
    year: Annotated[int | None, typer.Option(metavar="2027", help="By default, the present one.")] = None,
    study_area: Annotated[str | None, typer.Option(metavar="ID", help="Only this study area.")] = None,
    as_json: Json = False,
) -> None:
    found = list(ask_for_all(standing.standing, year=year, study_area=study_area))
    if as_json:
        return print_json(found)
    table = standing_table(found)
    none = f"No campaign has windows or results in {year or 'this year'}: try another with --year."
    print_table(table.headers, table.rows, none)
    notes = (note.words() for each in found for note in (*retests(each), *each.warning_details))
    return print_lines(*dict.fromkeys(notes))
