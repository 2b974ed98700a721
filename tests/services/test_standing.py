"""Study areas, the standing and the year."""

from datetime import datetime
from urllib.parse import quote

import pytest

from fcc_models.api.standing import StandingRequest
from fcc_workers.services import standing
from tests.support import weeks
from tests.support.carrier import MONDAYS
from tests.support.weeks import pick

END = "2026-01-05"


def test_a_study_area_pools_its_real_campaigns_and_names_those_left_out(carrier):
    quarter = carrier.quarter
    quarter("east"), quarter("west", location="02", slow=6)
    quarter("practice", practice=True), quarter("made-up", simulated=True), quarter("mistake", location="03")
    quarter("sparse", cadence={"latency_every_seconds": 120}), quarter("next", 2)
    quarter("trial", 3, simulated=True), quarter("elsewhere", study_area="411002", simulated=True)
    carrier.retire("mistake")
    carrier.on(END)
    found = carrier.verdict(quarter="2025Q1")
    assert pick(found, "campaigns", "outcome", "compliance") == (["east", "west"], "fail", 62.5)
    assert found["warnings"] == [
        "made-up has results in 2025Q1, but is left out: they are simulated.",
        "mistake has results in 2025Q1, but is left out: it is retired.",
        "sparse has results in 2025Q1, but is left out: it is a rehearsal.",
    ]
    rows = carrier.rows()
    assert [pick(row, "campaigns", "simulated", "rehearsal") for row in rows] == [
        (["east", "next", "west"], False, False),
        (["elsewhere"], True, False),
    ]
    assert rows[0]["warnings"][0].startswith("2025Q3 of trial is simulated")
    [warning] = carrier.verdict("east", "elsewhere")["warnings"]
    assert "east (411001), elsewhere (411002)" in warning
    assert carrier.verdict(study_area="nowhere")["error"] == "not_found"


def test_several_obligations_each_get_a_verdict_and_an_export_asks_which(carrier):
    carrier.quarter("slow"), carrier.quarter("fast", download_mbps=100)
    carrier.on(END)
    found = carrier.verdict()["items"]
    assert [pick(each, "campaigns", "outcome") for each in found] == [(["slow"], "pass"), (["fast"], "fail")]
    assert carrier.export()["code"] == carrier.certify()["code"] == "several_obligations"
    assert carrier.export(tier="100/3")["verdict"]["campaigns"] == ["fast"]


def test_a_later_change_of_study_area_moves_no_past_quarter(carrier):
    carrier.quarter("east")
    carrier.on(END)
    weeks.update(carrier.world.now, "east", study_area="411002", schedule={"week_of": "2026-01-12"})
    assert carrier.verdict(quarter="2025Q1")["outcome"] == "pass"
    assert carrier.verdict(study_area="411002", quarter="2025Q1")["error"] == "invalid"
    assert carrier.verdict("east", quarter="2025Q1")["study_area"] == "411001"


def test_a_year_warns_of_a_campaign_that_changed_its_study_area(carrier):
    carrier.quarter("east")
    carrier.on("2025-03-01")
    weeks.update(carrier.world.now, "east", study_area="411002", schedule={"week_of": MONDAYS[2]})
    assert "east (411001), east (411002)" in carrier.year("east")["warnings"][0]


def test_four_quarters_of_two_tiers_make_no_complete_year(carrier):
    for number in MONDAYS:
        carrier.quarter(f"q{number}", number, download_mbps=10 if number < 3 else 25)
    carrier.on(END)
    assert [pick(each, "campaigns", "outcome") for each in carrier.year("q1", "q2", "q3", "q4")["items"]] == [
        (["q1", "q2"], "incomplete"),
        (["q3", "q4"], "incomplete"),
    ]


def test_the_standings_pages_give_each_obligation_once_while_campaigns_arrive(carrier, monkeypatch):
    def page(cursor=None, **filters):
        request = StandingRequest(year=2025, limit=1, cursor=cursor, **filters)
        return carrier.world.call(standing.standing, request)

    monkeypatch.setattr("fcc_workers.compliance.year.AT_ONCE", 1)
    area, quarter = "a&b #1", carrier.quarter
    quarter("slow", study_area=area), quarter("fast", study_area=area, download_mbps=100)
    quarter("lone", study_area=None), quarter("long-ago", study_area="b", day="2024-01-15")
    pages = [page()]
    quarter("slow-again", 2, study_area=area), quarter("slowest", study_area=area, download_mbps=10)
    while cursor := pages[-1]["next"]:
        assert quote(cursor) == cursor
        pages.append(page(cursor))
    assert [row["campaigns"] for each in pages for row in each["items"]] == [["slow"], ["fast"], ["lone"]]
    assert page(pages[0]["next"], study_area=area)["error"] == "invalid"


def test_later_quarters_can_restore_a_year_which_is_incomplete_until_all_four_are_over(carrier):
    carrier.quarter("q1", slow=3)
    carrier.on("2025-03-01")
    year = carrier.year()
    assert pick(year, "outcome", "outlook", "compliance") == ("incomplete", "at_risk", 62.5)
    # Of 24 downloads 20 must pass. Three have, and 18 are to come.
    assert pick(year["download"], "to_come", "must_pass_percent") == (18, 94.45)

    carrier.quarter("q2", 2), carrier.quarter("q3", 3)
    carrier.on("2025-08-01")
    assert carrier.year()["outcome"] == "incomplete"
    carrier.quarter("q4", 4, slow=1)
    carrier.on(END)
    [row] = carrier.rows()
    assert [each["outcome"] for each in row["quarters"]] == ["fail", "pass", "pass", "pass"]
    assert row["year"] == {"outcome": "pass", "outlook": "safe", "compliance": 104.16, "level": "full"}


def test_a_year_passes_with_lost_slots_that_its_worst_case_can_bear(carrier):
    for number in MONDAYS:
        carrier.quarter(f"q{number}", number)
    carrier.world.sql("DELETE FROM results WHERE kind = 'latency' AND extract(minute FROM started_at) = 7")
    carrier.on(END)
    assert pick(carrier.year(), "outcome", "complete") == ("pass", False)


@pytest.mark.parametrize(
    ("slow", "day", "expected"),
    [
        (0, "2025-05-01", ("incomplete", "at_risk")),
        (5, "2025-05-01", ("incomplete", "failing")),
        (0, END, ("incomplete", "at_risk")),
        (5, END, ("fail", "failing")),
    ],
)
def test_a_year_that_missed_a_quarter_never_passes(carrier, slow, day, expected):
    carrier.quarter("q2", 2, slow=slow)
    carrier.on(day)
    assert pick(carrier.year("q2"), "outcome", "outlook") == expected


def test_a_stray_result_does_not_use_up_a_quarter_that_can_still_be_tested(carrier):
    carrier.quarter("q3", 3, slow=2)
    weeks.store([weeks.result("latency", datetime.fromisoformat("2025-10-01T19:00-05:00"))], "q3")
    carrier.on("2025-10-05")
    year = carrier.year("q3")
    assert (year["outcome"], *pick(year["download"], "to_come", "out_of_reach")) == ("incomplete", 6, False)


def test_a_week_is_held_to_the_whole_sample_and_to_its_quarter(carrier):
    carrier.quarter("east"), carrier.quarter("west", location="02", day="2025-02-03", slow=6, size=2)
    carrier.on(END)
    assert pick(carrier.verdict(week="2025-01-13"), "campaigns", "outcome") == (["east"], "incomplete")
    assert "not in 2025Q2" in carrier.verdict("west", week="2025-02-03", quarter="2025Q2")["message"]


def test_a_stray_result_keeps_no_other_campaigns_quarter_incomplete(carrier):
    carrier.quarter("first"), carrier.quarter("second", 2)
    weeks.store([weeks.result("latency", datetime.fromisoformat("2025-04-01T19:00-05:00"))], "first")
    carrier.on(END)
    answer = carrier.verdict(quarter="2025Q2")
    assert pick(answer, "campaigns", "outcome") == (["second"], "pass")
    assert answer["warnings"] == ["first has results in 2025Q2, but is left out: it has no window there."]
