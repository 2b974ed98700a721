"""The verdict, tonight's grid, coverage and the metrics count the same slots, whatever happens."""

from collections import Counter
from datetime import timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from fcc_models.verdict import KINDS, total
from fcc_workers import db
from fcc_workers.compliance import campaigns
from fcc_workers.compliance.coverage import coverage
from fcc_workers.reporting.tonight import tonight
from tests.support import weeks
from tests.support.views import scrape, wrong
from tests.support.weeks import sample
from tests.support.world import WEEK, at

OPENS = at(11)


@pytest.fixture(autouse=True)
def _results_need_no_activation(world):
    world.spoilt = True


def measure(location, since, until, name="kansas"):
    """Store a result for each of the location's slots that starts between these minutes of the window."""
    weeks.store(
        [
            weeks.result(kind, OPENS + timedelta(minutes=minute), location)
            for kind, every in (("download", 60), ("upload", 60), ("latency", 1))
            for minute in range(since, until)
            if minute % every == 0
        ],
        name,
    )


def views(now, name="kansas"):
    """Return the verdict, tonight's coverage, and the grid's counts for each location."""
    with db.snapshot() as tx:
        covered = coverage(tx, now, name).get(name)
        shown = tonight(tx, campaigns.named(tx, [name])[0], covered, now)
    grid = (
        {location: total(square.counts for square in row) for location, row in shown.grid.rows}
        if shown
        else {}
    )
    return weeks.verdict(name, now=now), covered, grid


def test_a_swap_in_mid_window_loses_nothing_if_both_were_measured_while_in_the_sample(world):
    world.running(schedule=WEEK, locations=sample("01", "02"))
    measure("01", 0, 180)
    measure("02", 0, 60)
    world.now = at(11, "19:00")
    world.update(schedule=WEEK, locations=sample("01", "03"))
    world.ask("pause")
    world.ask("activate")
    world.deliver()
    world.report("stopped", -2)
    world.deliver()
    world.report("started")
    measure("03", 60, 180)
    world.now = at(11, "21:00")

    verdict, covered, grid = views(world.now)
    assert verdict.answer()["lost_slots"] == []
    assert {location: counts.lost for location, counts in grid.items()} == {"01": 0, "02": 0, "03": 0}
    assert (grid["02"].expected, grid["03"].expected) == (62, 310)
    assert covered.slots == {"download": (6, 6, 0), "upload": (6, 6, 0), "latency": (360, 360, 0)}
    metrics = scrape(world)
    assert metrics["fcc_slots_due", "latency"] == metrics["fcc_slots_ok", "latency"] == 360
    assert "low_coverage" not in wrong(world)


names = (f"c{n}" for n in count())
samples = st.sets(st.sampled_from("abc"), min_size=1).map(sorted)
actions = st.sampled_from(["activate", "activate", "pause", "stop"]) | samples
steps = st.lists(st.tuples(st.integers(1, 3000), actions), min_size=2, max_size=7)
results = st.lists(
    st.tuples(st.integers(0, 21_599), st.sampled_from(KINDS), st.sampled_from(["ok", "crosstalk", "failed"])),
    max_size=30,
    unique_by=lambda each: each[0],
)


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(samples, steps, results)
@example(
    ["a", "b"],
    [(1, "activate"), (1829, ["b", "c"]), (1, "pause"), (45, "activate")],
    [(1870, "latency", "ok")],
)
@pytest.mark.slow
def test_every_view_agrees_with_slots_counted_one_by_one(world, first, steps, results):
    """`steps` are seconds to wait and what to do then: a request, or an update to another sample."""
    name, world.now = next(names), at(11, "12:00")
    world.create(name, schedule=WEEK, locations=sample(*first))
    world.now, latest, taken_up = OPENS, first, [(0, first)]
    for seconds, action in steps:
        world.wait(seconds)
        if isinstance(action, list):
            world.update(name, schedule=WEEK, locations=sample(*(latest := action)))
        elif world.ask(action, name)["ok"] and action == "activate":
            taken_up.append(((world.now - OPENS).seconds, latest))
    world.wait(70)
    elapsed = (world.now - OPENS).seconds
    results = [each for each in results if each[0] <= elapsed]
    found = [weeks.result(kind, OPENS + timedelta(seconds=s), first[0], status=st) for s, kind, st in results]
    weeks.store(found, name, revision=1)

    expected, lost, lost_of_kind = Counter(), Counter(), Counter()
    for kind, period in (("download", 3600), ("upload", 3600), ("latency", 60)):
        filled = {second // period for second, of, status in results if of == kind and status != "failed"}
        for slot in range(21_600 // period):
            ends = (slot + 1) * period
            for location in [each for since, each in taken_up if since < ends][-1]:
                is_lost = ends <= elapsed and not (location == first[0] and slot in filled)
                expected[location] += 1
                lost[location] += is_lost
                lost_of_kind[kind] += is_lost

    verdict, covered, grid = views(world.now, name)
    evening = verdict.tally.summed(lambda cell: cell.evening == OPENS.date() and cell.location_id)
    judged = {location: total(kinds.values()) for location, kinds in evening.items() if location}
    assert +Counter({location: counts.expected for location, counts in judged.items()}) == expected
    assert Counter({location: counts.lost for location, counts in judged.items()}) == lost
    assert verdict.tally.all_causes.total() == lost.total()
    if covered or len(taken_up) > 1:
        assert grid == judged
    assert bool(covered) == (world.status(name)["state"] != "NOT_ACTIVE")
    if covered:
        assert Counter({kind: slots.lost for kind, slots in covered.slots.items()}) == lost_of_kind
        metrics = scrape(world)
        assert {
            k: tuple(metrics[f"fcc_slots_{m}", k] for m in ("due", "ok", "crosstalk")) for k in KINDS
        } == covered.slots
    world.ask("stop", name)  # The metrics add up every campaign that owes slots.
