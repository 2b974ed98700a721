"""A year's verdict, and a quarter's place in it, in words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from fcc_models.api.filings import FiledFigures, FilingRecord
from fcc_models.api.obligations import DeclaredStandard, ObligationResponse
from fcc_models.api.standing import Judged, QuarterStanding, Standing, YearExplanation, YearResponse
from fcc_models.api.verdicts import Table
from fcc_models.fields import tier_text
from fcc_models.notices import Audience, Notice, notice
from fcc_models.profiles import SMALLEST_SAMPLE, files_every_result
from fcc_models.verdict import KINDS

PROJECTION = "This is a projection from the stored rules. USAC's own verdict decides."


def explain(year: YearResponse, audience: Audience = "text") -> YearExplanation:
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
        [each.quarter, standing(each), filing(each), ", ".join(each.campaigns)] for each in year.quarters
    ]
    return YearExplanation(
        verdict=year,
        title=", ".join([obligation(year), str(year.year), *terms(year)]),
        marks=[f"{mark.upper()}: not for filing." for mark in marks(year)],
        headline=_headline(year),
        findings=[each.words(audience) for each in (*_findings(year), *year.warning_details)],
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
            ", ".join([obligation(each), *map(str.upper, marks(each)), *terms(each)]),
            *(_cell(one, each) for one in each.quarters),
            standing(each.year),
        ]
        for each in found
    ]
    quarters = [quarter.quarter for each in found[:1] for quarter in each.quarters]
    return Table(title="Standing", headers=["Obligation", *quarters, "Year"], rows=rows)


def _cell(quarter: QuarterStanding, of: Standing) -> str:
    parts = [standing(quarter) if quarter.campaigns else None, _filing(quarter, of)]
    return ", ".join(filter(None, parts)) or "-"


def _filing(quarter: QuarterStanding, of: Standing) -> str | None:
    """Say how far a filing has got, and by when it is due, once the quarter has something to file."""
    nothing_to_file = of.rehearsal or (quarter.outcome == "none" and not quarter.filing)
    if nothing_to_file or quarter.filing in ("certified", "attested"):
        return filing(quarter)
    state = "exported, not certified" if quarter.filing else "not exported"
    # Each state sets its own date for BEAD.
    return state if of.profile == "bead" else f"{state}, due {quarter.file_by}"


def filing(quarter: QuarterStanding) -> str:
    """Say how far a quarter has got, and what sets its certified filing apart from an export of all of it."""
    return ", ".join(filter(None, [quarter.filing, *(labels(quarter.filed) if quarter.filed else ())]))


def filed(figures: FiledFigures) -> str:
    return ", ".join([standing(figures), *labels(figures)])


def each_act_once(records: Iterable[FilingRecord]) -> list[FilingRecord]:
    """An export or a certification has a record for each of its campaigns. Merge those, naming them all."""
    acts = [list(act) for _, act in groupby(records, attrgetter("at", "actor", "event", "filing_id"))]
    return [
        act[0].model_copy(update={"campaign": ", ".join(sorted(each.campaign for each in act))})
        for act in acts
    ]


def labels(figures: FiledFigures) -> Iterator[str]:
    if figures.week:
        yield f"only the week of {figures.week} (results left out: {figures.results_left_out:,})"
    if figures.origin != "export":
        yield "rebuilt from later data" if figures.origin == "rebuilt" else "with no export on record"


def obligation(of: YearResponse | Standing | ObligationResponse) -> str:
    """Name an obligation by its study area, or else its campaigns, with its tier and profile."""
    owner = of.study_area or ", ".join(of.campaigns)
    return f"{owner}, {tier_text(of.download_mbps, of.upload_mbps)} {of.profile}"


def stated(of: ObligationResponse) -> dict[str, str]:
    """Put what an obligation owes in words, by label."""
    sizes = [
        f"{size:,} from {first}" if first else f"{size:,}" for first, size in sorted(of.sample_sizes.items())
    ]
    unstated = f"not stated, so the most that an earlier quarter had, and at least {SMALLEST_SAMPLE}"
    return {
        "Sample size": ", then ".join(sizes) or unstated,
        "Last quarter": of.last_quarter or "none",
        "Pre-testing until": of.pre_testing_until or "none",
        "Waiver": of.waiver or "none",
    }


def declared(figure: DeclaredStandard, year: int) -> Notice:
    state = "undeclared" if figure.met is None else "met" if figure.met else "missed"
    standard, flag = (
        notice(f"standard_{figure.standard}", limit=figure.limit),
        figure.standard.replace("_", "-"),
    )
    return notice(f"standard_{state}", standard=standard, value=figure.value, flag=flag, year=year)


def marks(of: YearResponse | Standing) -> list[str]:
    """List the words that say why these figures are not a real obligation's."""
    return [mark for mark in ("simulated", "practice", "rehearsal") if getattr(of, mark, False)]


def terms(of: YearResponse | Standing) -> list[str]:
    """List what the obligation changes about its verdicts."""
    return ["pre-testing"] * of.pre_testing + [f"waiver: {of.waiver}"] * bool(of.waiver)


def standing(judged: Judged | YearResponse | FiledFigures) -> str:
    """Say in a few words how a quarter or a year stands."""
    return ", ".join(filter(None, [*standing_parts(judged), level(judged)]))


def level(judged: Judged | YearResponse | FiledFigures) -> str:
    """Name the level of a quarter or a year that fails, by which the FCC withholds support."""
    fails = judged.outcome == "fail" or getattr(judged, "outlook", None) == "failing"
    return f"level {judged.level}" if fails and judged.level not in (None, "full", "fail") else ""


def standing_parts(judged: Judged | YearResponse | FiledFigures) -> tuple[str, str]:
    """Give the main words of a standing, and any that follow. An incomplete one is told by its outlook."""
    if isinstance(judged, QuarterStanding) and not judged.campaigns:
        return "-", ""
    if judged.outcome in ("pass", "fail"):
        return f"{judged.outcome.upper()} {_percent(judged.compliance)}", ""
    if isinstance(judged, FiledFigures):
        return (
            "no verdict" if judged.outcome == "none" else f"incomplete at {_percent(judged.compliance)}",
            "",
        )
    if not judged.outlook:
        return "not begun" if judged.outcome == "none" else "incomplete", ""
    return judged.outlook.replace("_", " "), "no verdict" if judged.outcome == "none" else "incomplete"


def retests(of: YearResponse | Standing) -> Iterator[Notice]:
    """Point to the complete weeks of quarters that do not pass. All weeks count until one is filed."""
    for quarter in of.quarters:
        for day in [] if quarter.filed or files_every_result(of.profile) else quarter.complete_weeks:
            chosen = f"--study-area {of.study_area}" if of.study_area else " ".join(quarter.campaigns)
            yield notice("quarter_has_complete_week", quarter=quarter.quarter, chosen=chosen, day=day)


def _headline(year: YearResponse) -> str:
    if year.outcome == "none":
        return f"NO VERDICT: not every standard has a test that counts in {year.year}"
    compliance, decided = f"compliance {_percent(year.compliance)}", year.outcome != "incomplete"
    if year.withheld_percent:
        level = f"level {year.level}, {year.withheld_percent:g}% of support withheld"
        compliance += f", {level}" if decided else f"; if the year ends like this, {level}"
    if decided:
        return f"{year.outcome.upper()}: {compliance}"
    outlook = f"{year.outlook.replace('_', ' ').upper()}, and " if year.outlook else ""
    return f"{outlook}INCOMPLETE: so far, {compliance}"


def _findings(year: YearResponse) -> Iterator[Notice]:
    if year.pre_testing:
        yield notice("year_of_pre_testing")
    if year.declared:
        yield declared(year.declared, year.year)
    if year.untested_quarters:
        code = "no_quarter_tested" if year.profile == "bead" else "quarters_untested"
        yield notice(code, quarters=year.untested_quarters)
    if year.lacking_quarters:
        yield notice("quarters_lacking", quarters=year.lacking_quarters)
    yield from retests(year)
    if lost := year.download.lost + year.upload.lost + year.latency.lost:
        yield notice("tests_lost_in_year", lost=lost)
    for kind, each in zip(KINDS, (year.download, year.upload, year.latency), strict=True):
        if each.out_of_reach and each.to_come:
            yield notice("out_of_reach_this_year", kind=kind)
        elif each.to_come and each.compliance is not None and each.compliance < 100:
            yield notice("must_pass_to_restore", kind=kind, percent=_percent(each.must_pass_percent))


def _remarks(year: YearResponse) -> Iterator[str]:
    if year.latency.to_come:
        yield "A quarter that has not ended and is still to be defined is taken to be as large as the latest."
    yield PROJECTION


def _percent(figure: float | None) -> str:
    return "" if figure is None else f"{figure:.2f}%"
