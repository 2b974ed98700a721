"""A verdict in words and tables, the same in the terminal and in the report."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, Grade, pass_percent, shown, total
from fcc_workers.filing.tally import APART, threshold_mbps
from fcc_workers.filing.verdict import ByKind, Verdict

WORST = 10
PROJECTION = "This is a projection from the rules stored with the campaign. USAC's own verdict decides."
_KINDS = [kind.title() for kind in KINDS]
_APART = {
    "crosstalk": "put off for cross-talk",
    "not_run": "not run for another reason",
    "outside_hours": "outside the evening's hours",
    "outside_windows": "outside the schedule's windows",
}


class Table(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


def marks(verdict: Verdict) -> list[str]:
    """What a reader must know before any figure."""
    marked = {
        "SIMULATED results: they say nothing of a real network, and are not for filing.": verdict.simulated,
        "PRACTICE run: not for filing.": verdict.practice,
    }
    return [mark for mark, applies in marked.items() if applies]


def headline(verdict: Verdict) -> str:
    judgement = verdict.judgement
    if judgement.outcome == "none":
        lacking = [kind for kind, standard in judgement.standards.items() if not standard.counts.tests]
        return f"NO VERDICT: no {' or '.join(lacking)} tests count in {verdict.quarter}"
    if judgement.outcome != "incomplete":
        return f"{judgement.outcome.upper()}: compliance {_graded(judgement.measured)}"
    if judgement.measured.level == "full":  # Naming that level would read as a pass.
        return f"INCOMPLETE: compliance {percent(judgement.measured.compliance)} on the tests so far"
    return f"INCOMPLETE and failing: compliance {_graded(judgement.measured)}"


def findings(verdict: Verdict) -> Iterator[str]:
    """What stands between this week and a pass, the gravest first."""
    judgement, rules = verdict.judgement, verdict.terms.rules
    slots = total(standard.counts for standard in judgement.standards.values())
    for kind, standard in judgement.standards.items():
        if standard.out_of_reach and standard.counts.to_come:
            yield f"The {kind} standard is out of reach, even if every test to come meets it."
    if slots.missing:
        parts = {"lost": slots.lost, "still to come": slots.to_come}
        which = " and ".join(f"{count:,} {word}" for word, count in parts.items() if count)
        yield f"Missing, of {slots.expected:,} slots: {which}."
    if verdict.evenings is not None and verdict.evenings < rules.evenings:
        yield f"The windows cover {verdict.evenings} of the {rules.evenings} whole evenings that are needed."
    elif slots.missing and (worst := judgement.worst_case).compliance is not None:
        grade = percent(worst.compliance) if worst.level == "full" else _graded(worst)
        yield f"Worst case, if every missing slot counts as a failure: compliance {grade}."
    if verdict.evenings is None:
        yield "This is not the profile's cadence, so tests count at any hour and no full week is asked for."


def remarks(verdict: Verdict) -> Iterator[str]:
    apart = {reason: sum(verdict.tally.apart[kind, reason] for kind in KINDS) for reason in APART}
    if any(apart.values()):
        yield f"Results not counted: {', '.join(f'{n:,} {_APART[why]}' for why, n in apart.items() if n)}."
    if above := verdict.tally.above_advertised:
        where = list(dict.fromkeys(label(verdict, *key[:2]) for key, _ in above.most_common()))
        yield (
            f"Speed tests above {verdict.terms.rules.advertised_limit_percent:g}% of the advertised speed:"
            f" {above.total():,}, at {', '.join(where[:WORST])}{' and others' if where[WORST:] else ''}."
            " They count here, but USAC may leave them out."
        )
    yield "Compliance is the share of tests that met a standard, over the share it needs: 100% is enough."
    yield PROJECTION


def standards(verdict: Verdict) -> Table:
    judged = verdict.judgement.standards
    headers = ["Standard", "Needs", "Tests", "Met", "Compliance", "Lost", "Worst case"]
    rows = [
        [
            kind.title(),
            _needs(verdict, kind),
            f"{each.counts.tests:,}",
            f"{each.counts.passed:,}",
            percent(each.compliance),
            f"{each.counts.lost:,}",
            percent(each.worst_case),
        ]
        for kind, each in judged.items()
    ]
    return Table("Standards", headers, rows)


def outlook(verdict: Verdict) -> Table:
    rows = [
        [kind.title(), f"{each.counts.to_come:,}"]
        + [f"{n:,}" if (n := each.spare(count_lost=lost)) >= 0 else "out of reach" for lost in (False, True)]
        for kind, each in verdict.judgement.standards.items()
        if each.counts.to_come
    ]
    headers = ["Standard", "Slots to come", "Can still fail", "If lost slots count as failures"]
    return Table("The rest of the week", headers, rows)


def failing(verdict: Verdict) -> Table:
    """By their share of each standard's failures, so that latency's many tests do not drown out speed's."""
    failed = {kind: standard.counts.failed for kind, standard in verdict.judgement.standards.items()}

    def share(counts: ByKind) -> float:
        return sum(counts[kind].failed / failed[kind] for kind in KINDS if failed[kind])

    worst = sorted(
        (each for each in verdict.by_location.items() if share(each[1])), key=lambda e: -share(e[1])
    )
    rows = [
        [label(verdict, *key), *(f"{counts[k].failed:,} of {counts[k].tests:,}" for k in KINDS)]
        for key, counts in worst[:WORST]
    ]
    return Table(_the_worst("Failed tests by location", len(worst)), ["Location", *_KINDS], rows)


def lost_by_evening(verdict: Verdict) -> Table:
    rows = [
        [f"{evening:%a %Y-%m-%d}", *(f"{counts[k].lost:,} of {counts[k].expected:,}" for k in KINDS)]
        for evening, counts in verdict.by_evening.items()
        if total(counts.values()).lost
    ]
    return Table("Lost slots by evening", ["Evening", *_KINDS], rows)


def lost_by_location(verdict: Verdict) -> Table:
    evenings: dict[tuple[str, str], list[str]] = {}
    for (campaign, location, evening), counts in verdict.gaps.items():
        if total(counts.values()).lost:
            evenings.setdefault((campaign, location), []).append(f"{evening:%b} {evening.day}")
    worst = sorted(evenings, key=lambda key: -total(verdict.by_location[key].values()).lost)
    rows = [
        [
            label(verdict, *key),
            *(f"{verdict.by_location[key][k].lost:,}" for k in KINDS),
            ", ".join(evenings[key]),
        ]
        for key in worst[:WORST]
    ]
    return Table(_the_worst("Lost slots by location", len(worst)), ["Location", *_KINDS, "Evenings"], rows)


def tables(verdict: Verdict) -> list[Table]:
    """Those with rows, the standards first."""
    made = [table(verdict) for table in (standards, outlook, failing, lost_by_evening, lost_by_location)]
    return [table for table in made if table.rows]


def label(verdict: Verdict, campaign: str, location: str) -> str:
    return f"{location} ({campaign})" if verdict.scopes[1:] else location


def percent(compliance: Fraction | None) -> str:
    return "none" if compliance is None else f"{shown(compliance):.2f}%"


def _graded(grade: Grade) -> str:
    if grade.withheld_percent is None:
        return percent(grade.compliance)
    withheld = f"{grade.withheld_percent:g}% of" if grade.withheld_percent else "no"
    return f"{percent(grade.compliance)}, level {grade.level}, {withheld} support withheld"


def _needs(verdict: Verdict, kind: Kind) -> str:
    terms = verdict.terms
    share = f"{pass_percent(terms.rules, kind):g}%"
    if kind == "latency":
        return f"{share} within {terms.rules.latency_ms:g} ms"
    return f"{share} at {float(threshold_mbps(terms, kind)):g} Mbit/s"


def _the_worst(title: str, count: int) -> str:
    return f"{title}: the worst {WORST} of {count:,}" if count > WORST else title
