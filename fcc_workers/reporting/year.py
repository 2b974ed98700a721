"""A year's verdict, and a quarter's place in it, in words."""

from collections.abc import Iterator, Sequence

from fcc_models.api.standing import Judged, QuarterStanding, Standing, YearExplanation, YearResponse
from fcc_models.api.verdicts import Table
from fcc_models.verdict import KINDS


def explain(year: YearResponse) -> YearExplanation:
    standards = [
        [
            kind.title(),
            *(f"{count:,}" for count in (each.tests, each.passed, each.lost)),
            _percent(each.compliance),
            "out of reach" if each.out_of_reach else _percent(each.must_pass_percent),
        ]
        for kind, each in zip(KINDS, (year.download, year.upload, year.latency), strict=True)
    ]
    quarters = [
        [each.quarter, standing(each), each.filing or "", ", ".join(each.campaigns)] for each in year.quarters
    ]
    return YearExplanation(
        verdict=year,
        title=f"{obligation(year)}, {year.year}",
        marks=[f"{mark.upper()}: not for filing." for mark in marks(year)],
        headline=_headline(year),
        findings=[*_findings(year), *year.warnings],
        tables=[
            Table(title="Quarters", headers=["Quarter", "Verdict", "Filing", "Campaigns"], rows=quarters),
            Table(
                title="All quarters together",
                headers=["Standard", "Tests", "Met", "Lost", "Compliance", "Of the tests to come, must pass"],
                rows=standards,
            ),
        ],
        remarks=list(_remarks(year)),
    )


def standing_table(found: Sequence[Standing]) -> Table:
    """Lay out obligations as rows, with a column for each quarter and one for the year."""
    rows = [
        [
            ", ".join([obligation(each), *map(str.upper, marks(each))]),
            *(", ".join(filter(None, [standing(one), _filing(one, each)])) for one in each.quarters),
            standing(each.year),
        ]
        for each in found
    ]
    quarters = [quarter.quarter for each in found[:1] for quarter in each.quarters]
    return Table(title="Standing", headers=["Obligation", *quarters, "Year"], rows=rows)


def _filing(quarter: QuarterStanding, of: Standing) -> str | None:
    """Say how far a filing has got, and by when it is due, once the quarter has something to file."""
    if of.rehearsal or quarter.filing == "certified" or (quarter.outcome == "none" and not quarter.filing):
        return quarter.filing
    state = "exported, not certified" if quarter.filing else "not exported"
    # Each state sets its own date for BEAD.
    return state if of.profile == "bead" else f"{state}, due {quarter.file_by}"


def obligation(of: YearResponse | Standing) -> str:
    """Name an obligation by its study area, or else its campaigns, with its tier and profile."""
    return f"{of.study_area or ', '.join(of.campaigns)}, {of.download_mbps:g}/{of.upload_mbps:g} {of.profile}"


def marks(of: YearResponse | Standing) -> list[str]:
    """List the words that say why these figures are not a real obligation's."""
    return [mark for mark in ("simulated", "practice", "rehearsal") if getattr(of, mark, False)]


def standing(judged: Judged) -> str:
    """Say in a few words how a quarter or a year stands. An incomplete one is told by its outlook."""
    if isinstance(judged, QuarterStanding) and not judged.campaigns:
        return "-"
    if judged.outcome in ("pass", "fail"):
        return f"{judged.outcome.upper()} {_percent(judged.compliance)}"
    if not judged.outlook:
        return "not begun" if judged.outcome == "none" else "incomplete"
    return f"{judged.outlook.replace('_', ' ')}, {'no verdict' if judged.outcome == 'none' else 'incomplete'}"


def retests(of: YearResponse | Standing) -> Iterator[str]:
    """Point to the complete weeks of incomplete quarters. The year counts those quarters whole."""
    for quarter in of.quarters:
        for day in quarter.complete_weeks:
            command = f"fcc verdict {' '.join(quarter.campaigns)} --week {day}"
            yield f"{quarter.quarter} is incomplete, but one of its weeks is complete: see `{command}`."


def _headline(year: YearResponse) -> str:
    if year.outcome == "none":
        return f"NO VERDICT: not every standard has a test that counts in {year.year}"
    compliance = f"compliance {_percent(year.compliance)}"
    if year.withheld_percent:
        level = f"level {year.level}, {year.withheld_percent:g}% of support withheld"
        compliance += f", {level}" if year.complete else f"; if the year ends like this, {level}"
    if year.complete:
        return f"{year.outcome.upper()}: {compliance}"
    outlook = f"{year.outlook.replace('_', ' ').upper()}, and " if year.outlook else ""
    return f"{outlook}INCOMPLETE: so far, {compliance}"


def _findings(year: YearResponse) -> Iterator[str]:
    if not year.complete:
        done = sum(each.outcome in ("pass", "fail") for each in year.quarters)
        yield f"Complete quarters: {done}, of the {year.quarters_needed} that the year needs."
        if absent := [each.quarter for each in year.quarters if not each.campaigns]:
            yield f"No windows or results: {', '.join(absent)}. `fcc archive` imports another tool's results."
    if begun := [each.quarter for each in year.quarters if each.outcome == "incomplete"]:
        yield f"Incomplete quarters, whose tests count all the same: {', '.join(begun)}."
    yield from retests(year)
    if lost := year.download.lost + year.upload.lost + year.latency.lost:
        yield f"Lost tests: {lost:,}. The percentages leave them out, and the outlook takes them as failures."
    for kind, each in zip(KINDS, (year.download, year.upload, year.latency), strict=True):
        if each.out_of_reach and each.to_come:
            yield f"The {kind} standard is out of reach this year, even if every test to come meets it."
        elif each.to_come and each.compliance is not None and each.compliance < 100:
            needed = _percent(each.must_pass_percent)
            yield f"To restore the {kind} standard, {needed} of its tests to come must pass."


def _remarks(year: YearResponse) -> Iterator[str]:
    if year.latency.to_come:
        yield "A quarter that has not ended and is still to be defined is taken to be as large as the latest."
    if year.profile == "bead":
        yield "This covers three of BEAD's four standards: availability is not measured."
    yield "This is a projection from the rules stored with the campaigns. USAC's own verdict decides."


def _percent(figure: float | None) -> str:
    return "" if figure is None else f"{figure:.2f}%"
