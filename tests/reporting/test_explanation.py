"""What a verdict's tables, grid and plots show."""

import pytest

from fcc_workers import db
from fcc_workers.reporting.grid import grid
from fcc_workers.reporting.plots import plots
from fcc_workers.reporting.report import explain
from tests.support.weeks import MBIT, at, create, evenings, result, sample, store, told, verdict

pytestmark = pytest.mark.usefixtures("database")


def test_the_locations_that_fail_the_failing_standard_come_first_and_the_list_can_be_seen_whole():
    slow, strays = [f"slow-{n:02}" for n in range(14)], [f"a-stray-{n}" for n in range(10)]
    create(locations=sample(*slow, *strays))
    for location in slow + strays:
        speed = {"bytes": 10 * MBIT} if location in slow else {}
        found = [result("download", at(0, 60 * n), location, **speed) for n in range(6)]
        found += [result("upload", at(0, 60 * n), location) for n in range(6)]
        store(found + [result("upload", at(1), location, bytes=1)] * (location in strays))
    cut, whole = (told(whole=whole).tables[1] for whole in (False, True))
    assert cut.title == "Failed tests by location: the worst 10 of 24"
    assert cut.rows[0] == ["slow-00", "6 of 6", "0 of 6", "0 of 0", "10.0 Mbit/s", "25.0 Mbit/s", "none"]
    assert [row[0] for row in whole.rows] == slow + strays


def test_an_hour_whose_speed_tests_were_put_off_does_not_read_as_met():
    create()
    store([each | {"status": "ok" if each["kind"] == "latency" else "crosstalk"} for each in evenings([0])])
    ((_, squares),) = grid(verdict()).rows
    assert squares[0][:3] == (
        "deferred",
        "c",
        "download: 1 put off for cross-talk; upload: 1 put off for cross-talk",
    )


def test_the_latency_plot_counts_lost_packets():
    create()
    lost = {"latency_ms": None, "packets_received": 0}
    first = [result("latency", at(0, n), **lost if n < 3 else {"latency_ms": n}) for n in range(60)]
    second = [result("latency", at(0, 60 + n), packets_sent=3, packets_received=2) for n in range(60)]
    store(first + second)
    found = verdict()
    with db.snapshot() as tx:
        [plot] = plots(tx, found.campaigns[0], found.as_of)
        drawn = explain(tx, found, plots=True).plots["Latency by hour"]
    assert [(each.median, each.deciding, each.lost) for each in plot.spreads] == [(31, 59, 3), (20, None, 60)]
    assert "Lost packets: 63 of 240" in drawn and "Lost packets alone fail this hour" in drawn


def test_the_reports_grid_holds_two_weeks_as_a_table_each():
    create(schedule={"week_of": ["2025-01-13", "2025-02-03"]})
    store([result("download", at(day)) for day in (0, 27)])
    shown = grid(verdict())
    assert not shown.cut
    assert [(week.days[0][0], week.days[-1][0]) for week in shown.weeks()] == [
        ("Mon Jan 13", "Sun Jan 19"),
        ("Mon Feb 3", "Sun Feb 9"),
    ]
