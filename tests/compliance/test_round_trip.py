"""A quarter's export, archived, is the same quarter."""

import csv
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fcc_models.verdict import KINDS
from tests.support.weeks import (
    MBIT,
    archive,
    at,
    create,
    evenings,
    export,
    owes,
    pick,
    result,
    run_by_hand,
    sample,
    store,
    update,
    verdict,
)

pytestmark = pytest.mark.usefixtures("database")
names = (f"c{n}" for n in count())

# Two evenings of one hour make a whole week here, so that many weeks can be tried.
HOURS = {"evenings": 2, "evening_from_hour": 18, "evening_until_hour": 19}
SHAPE = {"schedule": {"cron": "0 18 13,14 1 *", "from": "2025-01-01"}, "cadence": {"window_seconds": 3600}}
SCHEDULE_TOML = 'schedule = { cron = "0 18 13,14 1 *", from = 2025-01-01 }\n'

definitions = st.fixed_dictionaries(
    {"speed_percent_of_tier": st.sampled_from([8, 80]), "latency_ms": st.sampled_from([20, 100])}
)
pings = st.fixed_dictionaries(
    {"latency_ms": st.sampled_from([19.5, 20.49, 20.5, 150]), "packets_sent": st.sampled_from([1, 3])}
)
an_evening = st.tuples(
    definitions, st.integers(1, 30), pings, st.sampled_from(["ok", "ok", "crosstalk", "failed"])
)


@pytest.mark.parametrize("scheduled", [True, False])
@settings(max_examples=6, suppress_health_check=list(HealthCheck))
@given(week=st.tuples(an_evening, an_evening), first_tier=st.sampled_from([2.5, 25]))
def test_an_export_archived_under_the_last_definition_gives_the_same_verdict(
    tmp_path, scheduled, week, first_tier
):
    live, past = next(names), next(names)
    shape = SHAPE if scheduled else SHAPE | {"schedule": None}
    for day, (rules, mbps, ping, last_status) in enumerate(week):
        if day:
            update(at(day, -60), live, rules=HOURS | rules, **shape)
        else:
            create(live, download_mbps=first_tier, rules=HOURS | rules, **shape)
        if not scheduled:
            run_by_hand(at(day), at(day, 60), live)
        speed = [result(kind, at(day, 5), bytes=mbps * MBIT) for kind in ("download", "upload")]
        latency = [
            result("latency", at(day, n), **ping, packets_received=ping["packets_sent"]) for n in range(61)
        ]
        latency[59]["status"] = last_status  # The one after it lies outside the window.
        store(speed + latency, live)
    export(tmp_path / live, live)
    overrides = "".join(f"rules.{k} = {v}\n" for k, v in (HOURS | rules).items())
    archive(tmp_path / live, past, SCHEDULE_TOML * scheduled + "cadence.window_seconds = 3600\n" + overrides)

    one, other = verdict(live).answer(), verdict(past).answer()
    assert figures(one) == figures(other)


def figures(answer):
    standards = [
        {key: value for key, value in answer[kind].items() if key != "not_counted"} for kind in KINDS
    ]
    return pick(answer, "outcome", "outlook", "compliance", "level", "worst_case", "evenings"), standards


def test_a_result_that_two_pooled_campaigns_hold_counts_once(tmp_path):
    create(locations=sample("01", "02"))
    store([*evenings([1]), result("download", at(1), "02", status="crosstalk")])
    export(tmp_path)
    archive(tmp_path)  # Its inferred week starts a day late.
    own, pooled = verdict().answer(), verdict("past", "week").answer()
    assert pick(pooled, *KINDS, "locations", "lost_slots") == pick(own, *KINDS, "locations", "lost_slots")
    assert pooled["held_twice"] == 373
    export(tmp_path / "pooled", "past", "week")
    for name in ("speed.csv", "latency.csv"):
        assert (tmp_path / "pooled" / name).read_bytes() == (tmp_path / name).read_bytes()

    with (tmp_path / "speed.csv").open("a", newline="") as file:
        times = "2025-01-15 18:00:00:000-06:00", "2025-01-15 18:00:10:000-06:00"
        csv.writer(file).writerow(["01", "S01", 1, "host", *times, 1, 1, ""])
    archive(tmp_path, "more")
    download = verdict("more", "past", "week").answer()["download"]
    assert pick(download, "tests", "passed", "expected", "lost") == (7, 6, 84, 76)


def on_days(first, last):
    return {"cron": f"0 18 {13 + first}-{13 + last} 1 *", "from": "2025-01-01", "until": "2025-01-31"}


def test_two_live_campaigns_count_and_file_once_what_both_hold(tmp_path):
    create(study_area="411001"), create("other", study_area="411001"), owes(1)
    store(evenings(range(5)))
    store(evenings(range(3, 7)), "other")
    answer = verdict("week", "other").answer()
    assert pick(answer, "outcome", "outlook", "held_twice") == ("pass", "safe", 2 * 372)
    assert pick(answer["download"], "tests", "expected") == (42, 42)
    assert export(tmp_path, "week", "other", incomplete=False)["files"]["speed.csv"]["rows"] == 84


@pytest.mark.parametrize(
    ("archived", "outcome", "whole"), [(range(2, 7), "pass", 7), (range(2, 6), "incomplete", 6)]
)
def test_an_archive_that_partly_overlaps_adds_only_the_slots_that_are_new(tmp_path, archived, outcome, whole):
    create(schedule=on_days(0, 3)), create("source")
    store(evenings(range(4)))
    store(evenings(archived), "source")
    export(tmp_path, "source")
    archive(tmp_path)
    answer = verdict("week", "past").answer()
    assert pick(answer, "outcome", "evenings") == (outcome, whole)
    assert pick(answer["download"], "tests", "expected", "lost") == (6 * whole, 6 * whole, 0)


def test_an_evening_missing_from_the_middle_of_an_overlapping_archive_is_lost(tmp_path):
    create(schedule=on_days(0, 3)), create("source", schedule=None)
    store(evenings(range(4)))
    store(evenings([3, 5, 6, 7]), "source")
    export(tmp_path, "source")
    archive(tmp_path)
    answer = verdict("week", "past").answer()
    assert (answer["outcome"], answer["download"]["lost"]) == ("incomplete", 6)


def test_a_test_counts_though_another_campaign_has_a_failure_to_run_at_its_start(tmp_path):
    create(schedule=on_days(0, 0)), create("other", schedule=on_days(0, 0))
    first, *rest = evenings([0])
    store([first | {"status": "failed", "bytes": None, "ended_at": None}, *rest])
    store([first | {"bytes": MBIT}], "other")
    download = verdict("week", "other").answer()["download"]
    assert pick(download, "tests", "passed", "expected", "lost") == (6, 5, 6, 0)
    assert export(tmp_path, "week", "other")["files"]["speed.csv"]["rows"] == 12
    assert f",{MBIT},1," in (tmp_path / "speed.csv").read_text()


def test_it_warns_when_two_campaigns_hold_different_measurements_of_one_test():
    create(), create("other")
    first, *rest = evenings([0])
    store([first, *rest])
    store([first | {"bytes": MBIT}, *rest[:20]], "other")
    (warning,) = verdict("week", "other").answer()["warnings"]
    assert warning.startswith("Tests for which week and other hold different measurements: 1. Those of week")


def test_a_slot_that_two_pooled_campaigns_expect_is_owed_once_and_either_fills_it():
    create(schedule=on_days(0, 1)), create("other", schedule=on_days(0, 1))
    store(evenings([0]))
    store(evenings([1]), "other")
    assert pick(verdict("week", "other").answer()["download"], "expected", "lost") == (12, 0)
