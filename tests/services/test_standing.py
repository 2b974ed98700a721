"""Study areas, the year and filings. Each campaign has a week of one evening, so that the tests are quick."""

from datetime import datetime, timedelta
from urllib.parse import quote

import pytest

from fcc_models.api.files import ExportRequest
from fcc_models.api.standing import FilingRequest, StandingRequest
from fcc_models.api.verdicts import VerdictRequest
from fcc_models.refusal import parse
from fcc_workers.services import files, standing, verdicts
from tests.support import weeks
from tests.support.weeks import MBIT, at

MONDAYS = {1: "2025-01-13", 2: "2025-04-07", 3: "2025-07-07", 4: "2025-11-10"}


@pytest.fixture
def carrier(world):
    world.spoilt = True  # The results are stored without activations.
    world.now = datetime.fromisoformat("2024-12-01T12:00Z")
    return world


def quarter(name, number=1, *, slow=0, location="01", day=None, stored=True, simulated=False, **changes):
    """Store a campaign of one evening, in which the first `slow` of six downloads fail."""
    day = day or MONDAYS[number]
    schedule = {"cron": "0 18 * * *", "from": day, "until": day}
    given = {"study_area": "411001", "schedule": schedule, "rules": {"evenings": 1}} | changes
    weeks.create(name, locations=weeks.sample(location), **given)
    shift = datetime.fromisoformat(f"{day}T18:00{'-05:00' if number in (2, 3) else '-06:00'}") - at()
    results = [
        {key: value + shift if isinstance(value, datetime) else value for key, value in each.items()}
        for each in weeks.evenings([0], location)
    ]
    for each in results[:slow]:
        each["bytes"] = MBIT
    if stored:
        weeks.store(results, name, simulated=simulated)


def verdict(world, **request):
    return world.call(verdicts.verdict, parse(VerdictRequest, request))


def export(world, **request):
    return world.call(files.export, parse(ExportRequest, request))


def rows(world):
    return world.call(standing.standing, StandingRequest(year=2025))["items"]


def end(world, day="2026-01-05"):
    world.now = datetime.fromisoformat(f"{day}T12:00Z")


def test_a_study_area_pools_its_real_campaigns_and_names_those_left_out(carrier):
    quarter("east"), quarter("west", location="02", slow=6)
    quarter("practice", practice=True), quarter("made-up", simulated=True), quarter("mistake", location="03")
    quarter("sparse", cadence={"latency_every_seconds": 120}), quarter("next", 2)
    quarter("elsewhere", study_area="411002")
    carrier.sql("UPDATE campaigns SET retired_at = now() WHERE name = 'mistake'")
    end(carrier)
    found = verdict(carrier, study_area="411001", quarter="2025Q1")
    assert (found["campaigns"], found["outcome"], found["compliance"]) == (["east", "west"], "fail", 62.5)
    assert found["warnings"] == [
        "made-up has results in 2025Q1, but is left out: they are simulated.",
        "mistake has results in 2025Q1, but is left out: it is retired.",
        "sparse has results in 2025Q1, but is left out: it is a rehearsal.",
    ]
    assert [(row["campaigns"], row["simulated"], row["rehearsal"]) for row in rows(carrier)] == [
        (["east", "next", "west"], False, False),
        (["sparse"], False, True),
        (["made-up"], True, False),
        (["elsewhere"], False, False),
    ]
    [warning] = verdict(carrier, campaigns=["east", "elsewhere"])["warnings"]
    assert "east (411001), elsewhere (411002)" in warning
    assert verdict(carrier, study_area="nowhere")["error"] == "not_found"


def test_several_obligations_each_get_a_verdict_and_an_export_asks_which(carrier):
    quarter("slow"), quarter("fast", download_mbps=100)
    end(carrier)
    found = verdict(carrier, study_area="411001")["items"]
    assert [(each["campaigns"], each["outcome"]) for each in found] == [
        (["slow"], "pass"),
        (["fast"], "fail"),
    ]
    assert "(25/3 fcc: slow; 100/3 fcc: fast)" in export(carrier, study_area="411001")["message"]


def test_a_later_change_of_study_area_moves_no_past_quarter(carrier):
    quarter("east")
    end(carrier)
    weeks.update(carrier.now, "east", study_area="411002", schedule={"week_of": "2026-01-12"})
    assert verdict(carrier, study_area="411001", quarter="2025Q1")["outcome"] == "pass"
    assert verdict(carrier, study_area="411002", quarter="2025Q1")["error"] == "invalid"
    assert verdict(carrier, campaigns=["east"], quarter="2025Q1")["study_area"] == "411001"


def test_a_year_warns_of_a_campaign_that_changed_its_study_area(carrier):
    quarter("east")
    end(carrier, "2025-03-01")
    weeks.update(carrier.now, "east", study_area="411002", schedule={"week_of": MONDAYS[2]})
    assert "east (411001), east (411002)" in verdict(carrier, campaigns=["east"], year=2025)["warnings"][0]


def test_four_quarters_of_two_tiers_make_no_complete_year(carrier):
    for number in MONDAYS:
        quarter(f"q{number}", number, download_mbps=25 if number < 3 else 10)
    end(carrier)
    years = verdict(carrier, campaigns=["q1", "q2", "q3", "q4"], year=2025)["items"]
    assert [(each["campaigns"], each["outcome"]) for each in years] == [
        (["q1", "q2"], "incomplete"),
        (["q3", "q4"], "incomplete"),
    ]


def test_the_standings_pages_give_each_obligation_once_while_campaigns_arrive(carrier):
    def page(cursor=None, **filters):
        request = StandingRequest(year=2025, limit=1, cursor=cursor, **filters)
        return carrier.call(standing.standing, request)

    area = "a&b #1"
    quarter("slow", study_area=area), quarter("fast", study_area=area, download_mbps=100)
    quarter("fast-by-other-rules", study_area=area, download_mbps=100, rules={"evenings": 2})
    quarter("lone", study_area=None)
    pages = [page()]
    quarter("slow-again", 2, study_area=area), quarter("slowest", study_area=area, download_mbps=10)
    while cursor := pages[-1]["next"]:
        assert quote(cursor) == cursor
        pages.append(page(cursor))
    given = [row["campaigns"] for each in pages for row in each["items"]]
    assert given == [["slow"], ["fast"], ["fast-by-other-rules"], ["lone"]]
    assert page(pages[0]["next"], study_area=area)["error"] == "invalid"


def test_later_quarters_can_restore_a_year_which_is_incomplete_until_all_four_are_complete(carrier):
    quarter("q1", slow=3)
    end(carrier, "2025-03-01")
    year = verdict(carrier, study_area="411001", year=2025)
    assert (year["outcome"], year["outlook"], year["compliance"]) == ("incomplete", "at_risk", 62.5)
    # Of 24 downloads 20 must pass. Three have, and 18 are to come.
    assert (year["download"]["to_come"], year["download"]["must_pass_percent"]) == (18, 94.45)

    quarter("q2", 2), quarter("q3", 3)
    end(carrier, "2025-08-01")
    assert verdict(carrier, study_area="411001", year=2025)["outcome"] == "incomplete"
    quarter("q4", 4, slow=1)
    end(carrier)
    [row] = rows(carrier)
    assert [each["outcome"] for each in row["quarters"]] == ["fail", "pass", "pass", "pass"]
    assert row["year"] == {"outcome": "pass", "outlook": "safe", "compliance": 104.16}


@pytest.mark.parametrize(
    ("profile", "slow", "expected"),
    [
        ("fcc", 0, ("incomplete", "at_risk")),
        ("fcc", 5, ("incomplete", "failing")),
        ("bead", 0, ("pass", "safe")),
    ],
)
def test_a_year_that_missed_a_quarter_never_passes_unless_it_is_beads(carrier, profile, slow, expected):
    quarter("q2", 2, slow=slow, profile=profile)
    end(carrier, "2025-05-01")
    year = verdict(carrier, campaigns=["q2"], year=2025)
    assert (year["outcome"], year["outlook"]) == expected


def test_a_stray_result_does_not_use_up_a_quarter_that_can_still_be_tested(carrier):
    quarter("q3", 3, slow=2)
    weeks.store([weeks.result("latency", datetime.fromisoformat("2025-10-01T19:00-05:00"))], "q3")
    end(carrier, "2025-10-05")
    download = verdict(carrier, campaigns=["q3"], year=2025)["download"]
    assert (download["to_come"], download["out_of_reach"]) == (6, False)


def test_a_study_areas_week_names_the_locations_that_it_leaves_out(carrier):
    quarter("east"), quarter("west", location="02", day="2025-02-03", slow=6)
    quarter("east-again", day="2025-03-03")
    end(carrier)
    assert verdict(carrier, study_area="411001", week="2025-01-13")["warnings"] == [
        "This week leaves out 1 of the locations that west has in 2025Q1."
    ]


def test_a_week_is_judged_and_exported_alone(carrier):
    quarter("lost", stored=False), quarter("retest", day="2025-02-03")
    end(carrier)
    assert verdict(carrier, study_area="411001")["outcome"] == "incomplete"
    assert verdict(carrier, study_area="411001", week="2025-02-03")["outcome"] == "pass"
    assert export(carrier, study_area="411001", week="2025-02-03")["files"]["speed.csv"]["rows"] == 12
    assert rows(carrier)[0]["quarters"][0]["filing"] == "exported"
    assert (
        "not in 2025Q2"
        in verdict(carrier, campaigns=["retest"], week="2025-02-03", quarter="2025Q2")["message"]
    )


def test_a_filing_is_exported_then_certified_and_changed_files_need_certifying_again(carrier):
    def filing():
        return rows(carrier)[0]["quarters"][0]["filing"]

    quarter("east"), quarter("west", location="02")
    end(carrier)
    both = FilingRequest(study_area="411001", quarter="2025Q1")
    export(carrier, campaigns=["east", "west"], not_for_filing=True), export(carrier, campaigns=["east"])
    assert filing() is None
    hashes = export(carrier, study_area="411001")["files"]
    assert filing() == "exported"
    assert carrier.call(standing.list_filings, both)["items"][-1]["files"] == hashes
    assert carrier.call(standing.certified, both)["warnings"] == []
    export(carrier, study_area="411001")
    assert filing() == "certified"
    weeks.store([weeks.result("download", at() + timedelta(minutes=30))], "east")
    export(carrier, study_area="411001")
    assert filing() == "exported"


def test_only_a_quarter_that_was_tested_can_be_certified(carrier):
    quarter("east"), quarter("practice", practice=True)
    end(carrier)

    def certify(name, quarter):
        return carrier.call(standing.certified, FilingRequest(campaigns=[name], quarter=quarter))

    assert [certify("east", "2025Q2")["error"], certify("practice", "2025Q1")["error"]] == [
        "invalid",
        "denied",
    ]
    assert certify("east", "2025Q1")["warnings"][0].startswith("No export")


def test_certifying_warns_while_a_window_is_not_over(carrier):
    quarter("east")
    request = FilingRequest(campaigns=["east"], quarter="2025Q1")
    for minute, warned in ((359, True), (360, False)):
        carrier.now = at(0, minute)
        warnings = carrier.call(standing.certified, request)["warnings"]
        assert any("are not over" in each for each in warnings) == warned


def test_a_stray_result_keeps_no_other_campaigns_quarter_incomplete(carrier):
    quarter("first"), quarter("second", 2)
    weeks.store([weeks.result("latency", datetime.fromisoformat("2025-04-01T19:00-05:00"))], "first")
    end(carrier)
    answer = verdict(carrier, study_area="411001", quarter="2025Q2")
    assert weeks.pick(answer, "campaigns", "outcome") == (["second"], "pass")
    assert answer["warnings"] == ["first has results in 2025Q2, but is left out: it has no window there."]
