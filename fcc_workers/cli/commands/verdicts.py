"""Commands that say how a carrier stands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fcc_models.api.standing import FilingRequest, StandingRequest, YearExplanation
from fcc_models.api.verdicts import ExplainRequest, Explanation, VerdictRequest
from fcc_models.fields import local
from fcc_models.refusal import Refusal
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.output import Json, parse_flags, plain, print_json, print_table
from fcc_workers.cli.verdict_view import print_verdict

PANEL = "Filing"

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME", help="A campaign, or several of one tier and profile to pool."),
]
StudyArea = Annotated[
    str | None, typer.Option(metavar="ID", help="In place of names: pool this study area's campaigns.")
]
InQuarter = Annotated[
    str | None, typer.Option("--quarter", metavar="2027Q1", help="By default, the latest with results.")
]
OfQuarter = Annotated[str, typer.Option("--quarter", metavar="2027Q1", help="The quarter that was tested.")]
Week = Annotated[
    str | None, typer.Option(metavar="DATE", help="Only the seven days from this one, as for a retest.")
]


def verdict(
    names: Names = None,
    study_area: StudyArea = None,
    quarter: InQuarter = None,
    week: Week = None,
    year: Annotated[int | None, typer.Option(metavar="2027", help="Judge all its quarters together.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report with plots.")] = None,
    whole: Annotated[bool, typer.Option("--all", help="Cut no list short.")] = False,
    as_json: Json = False,
) -> None:
    from fcc_workers.services import verdicts

    flags = {"campaigns": names or [], "study_area": study_area, "quarter": quarter or None, "week": week}
    if year is None:
        explained = verdicts.explain(
            system_user(), parse_flags(ExplainRequest, **flags, all=whole, html=bool(html))
        )
    elif html:
        raise Refusal("invalid", "--html: a report covers a quarter or a week, and not a year")
    else:
        return _print_verdicts(
            verdicts.explain_year(system_user(), parse_flags(VerdictRequest, **flags, year=year)), as_json
        )
    # The reports come first, so that a path that cannot be written gives a refusal and no other answer.
    written = _write_reports(explained, html) if html else []
    _print_verdicts(explained, as_json)
    if written and not as_json:
        print(*map(plain, written), sep="\n")
    return None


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
    from fcc_workers.reporting.year import retests, standing_table
    from fcc_workers.services import standing
    from fcc_workers.services.paging import every_item

    request = parse_flags(StandingRequest, year=year, study_area=study_area)
    found = list(every_item(standing.standing, system_user(), request))
    if as_json:
        return print_json(found)
    table = standing_table(found)
    none = f"No campaign has windows or results in {year or 'this year'}: try another with --year."
    print_table(table.headers, table.rows, none)
    for line in dict.fromkeys(line for each in found for line in (*retests(each), *each.warnings)):
        print(plain(line))
    return None


def certified(
    quarter: OfQuarter, names: Names = None, study_area: StudyArea = None, as_json: Json = False
) -> None:
    from fcc_workers.services import standing

    request = parse_flags(FilingRequest, campaigns=names or [], study_area=study_area, quarter=quarter)
    done = standing.certified(system_user(), request)
    if as_json:
        return print_json(done)
    recorded = f"{done.quarter} of {', '.join(done.campaigns)} is on record as certified."
    return print(recorded, *map(plain, done.warnings), sep="\n")


def filings(
    quarter: OfQuarter, names: Names = None, study_area: StudyArea = None, as_json: Json = False
) -> None:
    from fcc_workers.services import standing

    request = parse_flags(FilingRequest, campaigns=names or [], study_area=study_area, quarter=quarter)
    found = standing.list_filings(system_user(), request).items
    if as_json:
        return print_json(found)
    cells = (
        [
            *(local(each.at, "UTC"), each.campaign, each.event.replace("_", " "), each.actor),
            "\n".join(f"{name} {file.sha256}" for name, file in (each.files or {}).items()),
        ]
        for each in found
    )
    return print_table(
        ["At", "Campaign", "Event", "By", "SHA-256"], cells, "Nothing is exported or certified."
    )
