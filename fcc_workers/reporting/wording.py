"""A verdict in sentences, the same in the terminal, on the pages and in the report."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from operator import ge, le

from fcc_models.evenings import has_consecutive
from fcc_models.fields import local
from fcc_models.notices import Audience, key_for, notice
from fcc_models.profiles import SHORTEST_SPEED_TEST_SECONDS
from fcc_models.reports import Kind
from fcc_models.terms import looser_rules
from fcc_models.verdict import KINDS, Grade, shown, total
from fcc_workers.compliance.lacks import AWAITED
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting import differences
from fcc_workers.reporting.year import PROJECTION, filed

_EXCLUDED = {
    "crosstalk": "put off for cross-talk",
    "not_run": "that could not be run",
    "outside_hours": "outside the evening's hours",
    "outside_windows": "outside the schedule's windows",
}


def summary(verdict: Verdict) -> list[str]:
    """The lines that sum a verdict up, without its tables."""
    return [f"{verdict.name}, {verdict.period}", *marks(verdict), headline(verdict), *findings(verdict)]


def marks(verdict: Verdict, audience: Audience = "text") -> list[str]:
    """List what a reader must know before any figure, such as that the results are simulated."""
    terms, looser = verdict.terms, (key_for(audience, key) for key in looser_rules(verdict.config))
    sparse = (
        "REHEARSAL: its tests are sparser or its windows shorter than the profile's."
        " Tests count at any hour, and it can never make its week."
    )
    loose = (
        f"REHEARSAL: these rules are looser than the profile's: {', '.join(looser)}."
        " It can neither pass nor fail, unless its obligation names a waiver."
    )
    marked = {
        "SIMULATED results: they say nothing of a real network, and are not for filing.": verdict.simulated,
        "PRACTICE run: not for filing.": verdict.practice,
        sparse if verdict.sparse else loose: verdict.rehearsal,
        f"WAIVER: {terms.waiver}": terms.waiver,
        "PRE-TESTING: results must be filed, but missing a standard withholds nothing.": terms.pre_testing,
        f"PART of an obligation: USAC judges it together with {', '.join(terms.left_out)}.": terms.left_out,
    }
    found = [mark for mark, applies in marked.items() if applies]
    if filing := verdict.filed:
        found.append(notice("quarter_is_filed", id=filing.filing_id, verdict=filed(filing)).words(audience))
    return found


def headline(verdict: Verdict) -> str:
    """The outlook, or the outcome if that is final or there is no outlook."""
    return _outlook(verdict) or outcome(verdict)


def outcome(verdict: Verdict) -> str:
    judgement = verdict.judgement
    if judgement.outcome == "none":
        lacking = [kind for kind, standard in judgement.standards.items() if not standard.counts.tests]
        return f"NO VERDICT: no {_listed(lacking, 'or')} tests count in {verdict.period}"
    if judgement.outcome != "incomplete":
        return f"{judgement.outcome.upper()}: compliance {_graded(verdict, judgement.measured)}"
    if judgement.measured.level == "full":  # Naming that level would read as a pass.
        tests = "so far" if any(map(verdict.to_come, KINDS)) else "that ran"
        return f"INCOMPLETE: compliance {percent(judgement.measured.compliance)} on the tests {tests}"
    return f"INCOMPLETE and failing: compliance {_graded(verdict, judgement.measured)}"


def findings(verdict: Verdict, audience: Audience = "text") -> Iterator[str]:
    """What follows the headline: what keeps the week from a pass, and then what the verdict rests on."""
    if _outlook(verdict):
        yield f"{outcome(verdict)}."
    yield from _shortfalls(verdict)
    yield from (notice("whole_week", week=day).words(audience) for day in verdict.fileable_weeks)
    yield from _rules(verdict, audience)
    yield from _assumptions(verdict)
    yield from (warning.words(audience) for warning in verdict.warnings)
    for has_results, words in ((True, "with results"), (False, "with scheduled windows and no results")):
        if others := [str(quarter) for quarter, has in verdict.other_quarters.items() if has == has_results]:
            yield f"Other quarters {words}: {', '.join(others)}."


def remarks(verdict: Verdict, audience: Audience = "text") -> Iterator[str]:
    """Yield the notes that follow the tables: results that are left out or flagged, and how to read on."""
    config, results = verdict.config, verdict.tally.results_of(*KINDS)
    if excluded := [f"{n:,} {words}" for why, words in _EXCLUDED.items() if (n := results.excluded[why])]:
        yield f"Results not counted: {', '.join(excluded)}."
    if verdict.tally.held_twice:
        yield f"Results that two of these campaigns hold, and that count once: {verdict.tally.held_twice:,}."
    if results.too_short:
        yield (
            f"Speed tests shorter than the profile's {SHORTEST_SPEED_TEST_SECONDS[config.profile]} seconds:"
            f" {results.too_short:,}. They count here, but may not be accepted."
        )
    if results.above_advertised:
        fate = "as BEAD leaves no result out" if config.profile == "bead" else "but USAC may leave them out"
        yield (
            f"Speed tests above {config.rules.advertised_limit_percent:g}% of the advertised speed:"
            f" {results.above_advertised:,}. They count here, {fate}."
        )
    if any(counts.failed or counts.lost for counts in verdict.totals.values()):
        yield notice("see_a_location").words(audience)
    yield "Compliance is the share of tests that met a standard, over the share it needs: 100% is enough."
    yield PROJECTION


def figure(value: float, kind: Kind, threshold: float, decimals: int = 1) -> float:
    """Round a speed or a latency, but never across its threshold: against 20 Mbit/s, 19.96 stays 19.96."""
    meets = le if kind == "latency" else ge
    rounded = (round(value, places) for places in range(decimals, 10))
    return next((each for each in rounded if meets(each, threshold) == meets(value, threshold)), value)


def percent(compliance: Fraction | None) -> str:
    return "none" if compliance is None else f"{shown(compliance):.2f}%"


def _outlook(verdict: Verdict) -> str | None:
    judgement = verdict.judgement
    if judgement.outcome in ("pass", "fail"):
        return None
    if not verdict.begun and (
        openings := [w.starts_at for each in verdict.campaigns for w in each.windows[:1]]
    ):
        opening = local(min(openings), verdict.config.timezone)
        return f"NOT BEGUN: no slot has ended yet, of the windows from {opening}"
    match verdict.outlook:
        case "safe":
            worst = percent(judgement.worst_case.compliance)
            return f"SAFE: the week passes even in the worst case, with compliance {worst}"
        case "on_track":
            return "ON TRACK: every standard is met so far, even with the lost slots as failures"
        case "failing":
            lost = [kind for kind, standard in judgement.standards.items() if standard.out_of_reach]
            return f"FAILING: the {_listed(lost)} standard{'s are' if lost[1:] else ' is'} out of reach"
        case "at_risk":
            if not verdict.can_be_whole:
                return "AT RISK: the week lacks something that no test to come can make up for"
            if short := [kind for kind, standard in judgement.standards.items() if not standard.holds_so_far]:
                return f"AT RISK: {_listed(short)} tests fall short in the worst case"
            return "AT RISK: a standard has no test that counts, and no slot is still to come"
    return None


def _shortfalls(verdict: Verdict) -> Iterator[str]:
    slots, worst = total(verdict.totals.values()), verdict.judgement.worst_case
    if slots.missing:
        parts = {"lost": slots.lost, "still to come": slots.to_come}
        which = " and ".join(f"{count:,} {word}" for word, count in parts.items() if count)
        yield f"Missing, of {slots.expected:,} slots: {which}."
    if causes := [f"{cause} ({count:,})" for cause, count in verdict.tally.all_causes.most_common()]:
        yield f"Why slots were lost: {', '.join(causes[:3])}{', and others' if causes[3:] else ''}."
    for words in (lack.what.words() for lack in verdict.lacking if lack.what != AWAITED):
        yield f"{words[0].upper()}{words[1:]}."
    counts = total(verdict.in_tests.values())
    doubted = {
        "Tests put off for cross-talk where that excused over half of a location's slots": counts.overexcused,
        "Speed tests too brief to show a line's speed": counts.too_brief,
    }
    yield from (f"{what}: {count:,}. The worst case fails them." for what, count in doubted.items() if count)
    # While slots are to come, the worst case only says how much of the week is left.
    if verdict.over and worst.compliance not in (None, verdict.judgement.measured.compliance):
        grade = percent(worst.compliance) if worst.level == "full" else _graded(verdict, worst)
        yield f"Worst case, if every missing slot counts as a failure: compliance {grade}."
    if slots.lost and verdict.judgement.outcome == "pass":
        yield "How USAC scores a missing test is unknown."


def _rules(verdict: Verdict, audience: Audience) -> Iterator[str]:
    """Name every rule that is not the profile's, and every change of tier or rules."""
    for each in verdict.campaigns:
        of = f" of {each.name}" if verdict.campaigns[1:] else ""
        if overrides := [
            f"{key_for(audience, one.key)} is {_value(one.value)}, not {_value(one.profile_value)}"
            for one in differences.overrides(each)
        ]:
            yield f"The settings{of} differ from the {each.config.profile} profile's: {'; '.join(overrides)}."
        for change in differences.changes(each):
            yield (
                f"Revision {change.revision}{of}, of {local(change.at, each.config.timezone)},"
                f" changed {key_for(audience, change.key)} from {_value(change.was)}"
                f" to {_value(change.value)}. The last value judges every result."
            )
        if later := differences.not_applied(each):
            values = "; ".join(
                f"{key_for(audience, one.key)} is {_value(one.value)}, not {_value(one.was)}" for one in later
            )
            which, quarter = f"{later[0].revision}{of}", verdict.quarter
            ignored = notice("revision_not_applied", revision=which, values=values, quarter=quarter)
            yield ignored.words(audience)
        for revision in each.campaign.corrections(verdict.quarter):
            when = local(revision.created_at, each.config.timezone)
            yield f"This quarter was corrected by revision {revision.number}{of}, of {when}."


def _assumptions(verdict: Verdict) -> Iterator[str]:
    for each in verdict.campaigns:
        if each.inferred:
            inferred = f"its week was inferred from its results, as starting on {each.windows[0].evening}"
            doubt = " If it began earlier, the evenings named as lost are the wrong ones."
            unscheduled = f"{each.name} has no schedule for {verdict.period}"
            yield f"{unscheduled}, so {inferred}.{doubt if verdict.gaps else ''}"
    if replaced := [verdict.place_label(place) for place in verdict.places if place.locations[1:]]:
        yield (
            f"Counted as one location, because one replaces the other: {'; '.join(replaced)}."
            " Whether USAC accepts a replacement in mid-week is unknown."
        )
    needed = verdict.config.rules.evenings
    consecutive = all(has_consecutive(place.whole, needed) for place in verdict.places)
    if (verdict.evenings or 0) >= needed and not consecutive:
        yield f"The {needed} evenings are not consecutive. Whether USAC accepts that is unknown."
    if verdict.period.week_of:
        yield "Whether USAC wants the quarter's other weeks filed beside this one is unknown."
    if verdict.config.profile == "bead":
        yield "This covers three of BEAD's four standards. Availability is declared for the year."


def _listed(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _graded(verdict: Verdict, grade: Grade) -> str:
    if grade.withheld_percent is None or verdict.rehearsal or verdict.practice:
        return percent(grade.compliance)
    withheld = f"{grade.withheld_percent:g}% of" if grade.withheld_percent else "no"
    level = f"level {grade.level}, {withheld} support withheld if the year ends like this"
    return f"{percent(grade.compliance)}, {level}"


def _value(value: object) -> str:
    """Write a setting's value. The only list among the settings is that of the levels."""
    if isinstance(value, list):
        levels = (f"{each['withheld_percent']:g}% from {each['from_compliance']:g}" for each in value)
        return f"[{', '.join(levels)}]"
    return f"{value:g}" if isinstance(value, float) else str(value)
