"""Who waits for whom."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from fcc_models.definition import Definition
from fcc_workers.prober.plan import make_plans, seconds
from tests.support.lab import definition, most_at_once


def test_first_tries_are_spread_over_the_first_quarter_hour():
    opens = datetime(2027, 1, 11, 18, tzinfo=UTC)
    hour = Definition.model_validate(definition(window=3600))
    plans = make_plans(hour, opens, opens + seconds(3600), simulated=False)
    for kind, step, steps in (("download", 60, 12), ("upload", 60, 12), ("latency", 2, 14)):
        spread = Counter(
            (plans[kind].first_try(opens, f"SN{n}") - opens) // seconds(step) for n in range(1200)
        )
        assert sorted(spread) == list(range(steps))
        assert max(spread.values()) < 130


def test_a_test_server_and_the_sessions_are_shared_by_all_campaigns(lab, configure):
    configure(speed_tests_per_target=2, acs_sessions=2)
    lab.activate("one", devices="abc")
    lab.activate("two", devices="def")
    lab.run()
    assert most_at_once(lab.runs("download", "upload")) == 2
    assert lab.most_sessions == 2
    assert lab.statuses() == ["ok"] * 30


def test_a_slot_lost_to_a_full_test_server_names_the_setting(lab, configure):
    configure(speed_tests_per_target=1)
    lab.activate(devices="abc", window=60)
    lab.run()
    lost = {result.detail for result in lab.results(status="failed")}
    assert lost == {"not tried: the test server was at FCC_SPEED_TESTS_PER_TARGET"}


def test_a_device_runs_one_test_at_a_time_under_any_name_in_any_campaign(lab):
    lab.routers.ids = {"serial": "id"}
    lab.activate("one", devices=["serial"])
    lab.activate("two", devices=["id"])
    lab.run()
    assert most_at_once(lab.runs()) == 1
    assert lab.statuses() == ["ok"] * 10


@pytest.mark.slow
def test_speed_tests_that_hang_cost_no_latency_slot(lab):
    outcome = lab.routers.outcome
    lab.routers.outcome = lambda run: outcome(run) if run.diagnostic.kind == "latency" else None
    lab.activate(devices="abcd", window=300, speed_every=150)
    lab.run()
    assert lab.statuses(kind="latency") == ["ok"] * 20
    assert len(lab.runs("download", "upload")) == 16


def test_a_device_that_breaks_the_gateway_fails_alone(lab):
    collect = lab.routers.collect

    def broken(diagnostics):
        if any(diagnostic.device == "b" for diagnostic in diagnostics):
            raise KeyError("_value")
        return collect(diagnostics)

    lab.routers.collect = broken
    lab.activate(devices="abc", window=120)
    lab.run()
    assert lab.statuses(location_id="a") == lab.statuses(location_id="c") == ["ok"] * 4
    assert lab.statuses(location_id="b") == ["failed"] * 4
