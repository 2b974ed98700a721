"""A verdict's tables, the same in the terminal, on the pages and in the report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction

from fcc_models.api.verdicts import Table
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, pass_percent, total
from fcc_workers.compliance.standards import threshold
from fcc_workers.compliance.tally import Results
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting.wording import figure, percent

WORST = 10  # Rows of a list that is cut.
UNITS: dict[Kind, str] = {"download": "Mbit/s", "upload": "Mbit/s", "latency": "ms"}
_KINDS = [kind.title() for kind in KINDS]


def tables(verdict: Verdict, *, whole: bool = False) -> list[Table]:
    """The tables that have rows, the standards first. Unless `whole`, a ranked list shows only its worst."""
    ranked: list[Callable[[Verdict], Table]] = [
        failing,
        short_of_evenings,
        lost_by_cause,
        lost_by_location,
        flagged,
        beside_the_server,
    ]
    made = [standards(verdict), rest_of_the_week(verdict)]
    made += [table(verdict) if whole else _worst_of(table(verdict)) for table in ranked]
    return [table for table in [*made, lost_by_evening(verdict)] if table.rows]


def standards(verdict: Verdict) -> Table:
    rows = [
        [
            kind.title(),
            percent(each.compliance),
            _needs(verdict, kind),
            f"{each.counts.tests:,}",
            f"{each.counts.passed:,}",
            _mean(verdict, verdict.tally.results_of(kind), kind),
            f"{verdict.totals[kind].lost:,}",
            percent(each.worst_case if verdict.begun else None),
        ]
        for kind, each in verdict.judgement.standards.items()
    ]
    headers = ["Standard", "Compliance", "Needs", "Tests", "Met", "Mean", "Lost", "Worst case"]
    return Table(title="Standards", headers=headers, rows=rows)


def rest_of_the_week(verdict: Verdict) -> Table:
    rows = [
        [kind.title(), f"{verdict.to_come(kind):,}"]
        + [f"{n:,}" if (n := each.spare(count_lost=lost)) >= 0 else "out of reach" for lost in (False, True)]
        for kind, each in verdict.judgement.standards.items()
        if each.counts.to_come
    ]
    headers = ["Standard", "Slots to come", "Can still fail", "If lost slots count as failures"]
    return Table(title="The rest of the week", headers=headers, rows=rows)


def failing(verdict: Verdict) -> Table:
    """Rank locations by how much they use of the failures that each standard allows.

    The standards that are not met decide first. A stray failure of one with room to spare comes last.
    """
    judged = verdict.judgement.standards
    allowed = {kind: max(Fraction(1), each.counts.tests * (1 - each.share)) for kind, each in judged.items()}
    unmet = [kind for kind, each in judged.items() if not each.met_by(each.counts)]

    def weight(key: tuple[str, str]) -> tuple[Fraction | int, ...]:
        counts = verdict.by_location[key]
        return tuple(sum(counts[kind].failed / allowed[kind] for kind in kinds) for kinds in (unmet, KINDS))

    with_failures = [key for key, counts in verdict.by_location.items() if total(counts.values()).failed]
    rows = [
        [
            verdict.label(*key),
            *(f"{counts.failed:,} of {counts.tests:,}" for counts in verdict.by_location[key].values()),
            *(_mean(verdict, verdict.tally.results.get((*key, kind), Results()), kind) for kind in KINDS),
        ]
        for key in sorted(with_failures, key=weight, reverse=True)
    ]
    headers = ["Location", *_KINDS, *(f"Mean {kind}" for kind in KINDS)]
    return Table(title="Failed tests by location", headers=headers, rows=rows)


def short_of_evenings(verdict: Verdict) -> Table:
    """List the locations that have too few whole evenings, unless all of them have the same number."""
    needed, places = verdict.config.rules.evenings, sorted(verdict.places, key=lambda place: len(place.whole))
    uneven = not verdict.sparse and len({len(place.whole) for place in places}) > 1
    rows = [
        [verdict.place_label(place), f"{len(place.whole)} of {needed}"]
        for place in places
        if uneven and len(place.whole) < needed
    ]
    return Table(title="Locations short of evenings", headers=["Location", "Whole evenings"], rows=rows)


def lost_by_cause(verdict: Verdict) -> Table:
    by_kind = verdict.tally.causes(lambda cell: cell.kind)
    by_location = verdict.tally.causes(lambda cell: (cell.campaign, cell.location_id))
    locations = Counter(cause for causes in by_location.values() for cause in causes)
    rows = [
        [cause, *(f"{by_kind[kind][cause]:,}" for kind in KINDS), f"{locations[cause]:,}"]
        for cause, _ in verdict.tally.all_causes.most_common()
    ]
    return Table(title="Lost slots by cause", headers=["Cause", *_KINDS, "Locations"], rows=rows)


def lost_by_location(verdict: Verdict) -> Table:
    causes = verdict.tally.causes(lambda cell: (cell.campaign, cell.location_id))
    evenings = defaultdict(list)
    for (campaign, location, evening), counts in verdict.gaps.items():
        if total(counts.values()).lost:
            evenings[campaign, location].append(f"{evening:%b} {evening.day}")
    rows = [
        [
            verdict.label(*key),
            *(f"{counts.lost:,}" for counts in verdict.by_location[key].values()),
            _commonest(causes[key]),
            ", ".join(evenings[key]),
        ]
        for key in sorted(evenings, key=lambda key: -causes[key].total())
    ]
    return Table(
        title="Lost slots by location", headers=["Location", *_KINDS, "Cause", "Evenings"], rows=rows
    )


def lost_by_evening(verdict: Verdict) -> Table:
    causes = verdict.tally.causes(lambda cell: cell.evening)
    rows = [
        [
            f"{evening:%a %Y-%m-%d}",
            *(f"{c.lost:,} of {c.expected:,}" for c in counts.values()),
            _commonest(lost),
        ]
        for evening, counts in verdict.by_evening.items()
        if (lost := causes[evening])
    ]
    return Table(title="Lost slots by evening", headers=["Evening", *_KINDS, "Cause"], rows=rows)


def flagged(verdict: Verdict) -> Table:
    """List the locations with speed tests that count, but that USAC might not accept."""
    short, above = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for (campaign, location, _), results in verdict.tally.results.items():
        short[campaign, location] += results.too_short
        above[campaign, location] += results.above_advertised
    rows = [
        [verdict.label(*key), f"{short[key]:,}", f"{above[key]:,}"]
        for key, _ in (short + above).most_common()
    ]
    return Table(
        title="Flagged speed tests", headers=["Location", "Too short", "Above advertised"], rows=rows
    )


def beside_the_server(verdict: Verdict) -> Table:
    """List a practice run's speeds with the test server's figures, those that disagree first."""
    rows = [
        [
            *(each.location_id, each.kind.title()),
            *(f"{mbps:,.2f} Mbit/s" for mbps in (each.device_mbps, each.server_mbps)),
            "yes" if each.agrees else "no",
        ]
        for each in sorted(verdict.witnessed, key=lambda each: each.agrees)
    ]
    headers = ["Location", "Test", "The device says", "The server saw", "Within a tenth"]
    return Table(title="Speeds beside the test server's", headers=headers, rows=rows)


def _worst_of(table: Table) -> Table:
    if len(table.rows) <= WORST:
        return table
    title = f"{table.title}: the worst {WORST} of {len(table.rows):,}"
    return Table(title=title, headers=table.headers, rows=table.rows[:WORST], cut=True)


def _commonest(causes: Counter[str]) -> str:
    names: Sequence[str] = [cause for cause, _ in causes.most_common()]
    return ", ".join(names[:3]) + (f", and {len(names) - 3:,} more" if names[3:] else "")


def _mean(verdict: Verdict, results: Results, kind: Kind) -> str:
    if results.mean is None:
        return "none"
    return f"{figure(results.mean, kind, threshold(verdict.config, kind)):,} {UNITS[kind]}"


def _needs(verdict: Verdict, kind: Kind) -> str:
    share, limit = pass_percent(verdict.config.rules, kind), threshold(verdict.config, kind)
    return f"{share:g}% {'within' if kind == 'latency' else 'at'} {limit:g} {UNITS[kind]}"
