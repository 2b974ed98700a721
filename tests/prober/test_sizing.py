"""A test by size is sized for the speed that its line is expected to reach."""

from datetime import UTC, datetime

import pytest

from fcc_models.definition import Definition
from fcc_workers.prober.gateway import START_BROKE_OFF, Transfer
from fcc_workers.prober.measurements import answered_early, ended_at_once
from fcc_workers.prober.plan import make_plans, seconds
from tests.support.lab import definition

T = datetime(2027, 1, 11, 18, tzinfo=UTC)


def line(lab, mbps):
    """Make the routers download by size, at this speed."""
    healthy = type(lab.routers).outcome

    def outcome(run):
        test = run.diagnostic
        if test.kind != "download":
            return healthy(lab.routers, run)
        size = round(test.mbps * 1e6 * test.seconds / 8)
        ended_at = run.began_at + seconds(size * 8 / 1e6 / mbps)
        return Transfer(run.began_at, ended_at, size, requested_bytes=size) if ended_at <= lab.now else None

    lab.routers.outcome = outcome
    lab.response_seconds = lambda call: 4  # Fewer polls make a quicker test.


def activate(lab, name="c", slots=1, **more):
    return lab.activate(name, window=200 * slots, speed_every=200, latency_every=200, **more)


def sized_for(lab, kind="download"):
    return pytest.approx([run.diagnostic.mbps for run in lab.runs(kind)], rel=0.001)


def test_the_first_test_is_sized_for_the_advertised_speed_or_the_tier_and_the_next_for_the_line(lab):
    line(lab, 250)
    location = {"location_id": "a", "subscriber_id": "a", "device": "a", "advertised_download_mbps": 50}
    activate(lab, slots=2, locations=[location])
    lab.run()
    assert sized_for(lab) == [50, 250]
    assert [run.diagnostic.sold_mbps for run in lab.runs("download")] == [50, 50]
    assert lab.runs("upload")[0].diagnostic.mbps == 3
    assert [(r.ended_at - r.started_at).total_seconds() for r in lab.results(kind="download")] == [3, 15]


@pytest.mark.parametrize(
    ("profile", "cadence", "asked"), [("fcc", 15, 15), ("fcc", 10, 12), ("bead", 15, 17), ("bead", 5, 5)]
)
def test_a_test_is_asked_to_last_a_little_longer_than_the_rules_shortest(profile, cadence, asked):
    given = Definition(**definition(profile=profile, test=cadence))
    plans = make_plans(given, T, T + seconds(3600), simulated=False)
    assert plans["download"].test_seconds == plans["upload"].test_seconds == asked


def test_a_measurement_sizes_the_next_campaign_under_any_name_of_the_device(lab):
    line(lab, 250)
    lab.routers.ids = {"serial": "id"}
    activate(lab, "practice", devices=["serial"])
    lab.run(lambda: lab.results(kind="download"))
    activate(lab, "week", slots=2, devices=["id"])
    lab.run(lambda: len(lab.runs("download")) == 2)
    assert sized_for(lab) == [25, 250]


def test_after_a_timeout_the_size_is_quartered_until_a_slow_line_gives_slow_results(lab):
    line(lab, 1)
    activate(lab, slots=4)
    lab.run()
    assert sized_for(lab) == [25, 25 / 4, 25 / 16, 1]
    assert [r.detail for r in lab.results(kind="download")] == ["timed out: no result in time"] * 2 + [
        None
    ] * 2


def test_a_device_that_hangs_is_sized_for_a_hundredth_of_the_tier_at_the_least(lab):
    line(lab, 0.001)
    activate(lab, slots=5)
    lab.run()
    assert sized_for(lab) == [25, 25 / 4, 25 / 16, 25 / 64, 0.25]


def test_a_shrunken_test_that_the_device_cannot_time_goes_back_to_the_tier(lab):
    line(lab, 0.001)
    activate(lab, slots=3)
    lab.run(200)
    lab.routers.outcome = lambda run: Transfer(run.began_at, run.began_at, 5)
    lab.run()
    assert sized_for(lab) == [25, 25 / 4, 25]


def test_a_start_that_broke_off_loses_its_slot_and_says_nothing_of_the_line(lab):
    line(lab, 0.001)
    lab.routers.refresh = lambda diagnostic: START_BROKE_OFF
    activate(lab, slots=2)
    lab.run()
    assert sized_for(lab) == [25, 25]
    assert [result.detail for result in lab.results(kind="download")] == [str(START_BROKE_OFF)] * 2


def test_a_test_that_a_stop_aborts_says_nothing_of_the_line(lab):
    first = activate(lab, "first")
    lab.run(lambda: lab.runs("download"))
    lab.accept(lab.pause(first))
    activate(lab, "second", slots=2)
    lab.run(lambda: len(lab.runs("download")) == 2)
    assert sized_for(lab) == [25, 25]


@pytest.mark.parametrize(("mbps", "sizes"), [(900, [3, 30, 300, 900]), (10**6, [3, 30, 300, 1000])])
def test_an_upload_that_ends_at_once_grows_until_a_fast_line_is_believed(lab, mbps, sizes):
    healthy = lab.routers.outcome

    def outcome(run):
        test = run.diagnostic
        if test.kind != "upload":
            return healthy(run)
        size, length = round(test.mbps * 1e6 * test.seconds / 8), seconds(test.seconds * test.mbps / mbps)
        if ended_at_once(test, length):
            return answered_early(test)
        return Transfer(run.began_at, run.began_at + length, size, requested_bytes=size)

    lab.routers.outcome = outcome
    activate(lab, slots=4)
    lab.run()
    assert sized_for(lab, "upload") == sizes


def test_after_a_timeout_no_test_is_sized_above_the_sold_speed(lab):
    line(lab, 1000)
    activate(lab, slots=3)
    lab.run(200)
    line(lab, 25)
    lab.run()
    assert sized_for(lab) == [25, 1000, 25]
