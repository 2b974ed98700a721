"""An obligation says what is owed."""

import pytest

from fcc_models.api.definitions import Definitions, Update
from fcc_models.refusal import Refusal
from fcc_workers.services import definitions, filings, obligations
from tests.support import weeks
from tests.support.carrier import MONDAYS, evening, keys
from tests.support.weeks import pick

FIVE = "01 02 03 04 05"


def whole_year(carrier, **changes):
    for number in MONDAYS:
        carrier.quarter(f"q{number}", number, **changes)
    carrier.on("2026-01-05")


def attest(carrier, quarter):
    return carrier.ask(filings.attested, quarter=quarter, reason="No subscribers")


def create(carrier, name, *day_and_locations, **changes):
    given = weeks.definition(name, **keys(*day_and_locations, **changes))
    return carrier.world.call(definitions.create, Definitions(definitions=[given]))


def test_an_obligation_appears_with_its_first_campaign(carrier):
    (
        create(carrier, "east"),
        create(carrier, "west", MONDAYS[1], "02"),
        create(carrier, "fast", download_mbps=100),
    )
    assert carrier.ask(obligations.obligation, "west") == {
        "study_area": "411001",
        "download_mbps": 25,
        "upload_mbps": 3,
        "profile": "fcc",
        "campaigns": ["east", "west"],
        "newest_campaign": "west",
        "sample_size": None,
        "sample_sizes": {},
        "last_quarter": None,
        "pre_testing_until": None,
        "waiver": None,
    }
    assert "(411001, 25/3 fcc), (411001, 100/3 fcc)" in carrier.ask(obligations.obligation)["message"]
    assert carrier.ask(obligations.obligation, "east", "fast")["code"] == "several_obligations"
    assert carrier.ask(obligations.obligation, tier="100/3")["campaigns"] == ["fast"]
    assert carrier.ask(obligations.obligation, profile="bead")["error"] == "not_found"
    assert (
        carrier.ask(obligations.obligation, tier="fast")["message"]
        == "tier: 'fast' is not a tier, such as 25/3"
    )


def test_one_home_makes_no_year_unless_that_is_the_stated_size(carrier):
    whole_year(carrier, size=None)
    assert pick(carrier.year(), "outcome", "lacking_quarters") == (
        "incomplete",
        [f"2025Q{n}" for n in MONDAYS],
    )
    assert "1 of the 5" in carrier.verdict()["lacks"][0]
    carrier.state(sample_size=1)
    assert carrier.year()["outcome"] == "pass"


@pytest.mark.parametrize("renewed", [False, True])
def test_a_forgotten_half_of_the_sample_leaves_the_next_quarter_incomplete(carrier, renewed):
    def second():
        if renewed:
            carrier.problems()
        return carrier.stands(2, "outcome")[0]

    (
        carrier.quarter("central", location=FIVE, size=None),
        carrier.quarter("mountain", location="06 07", size=None),
    )
    carrier.quarter("central-again", 2, location=FIVE, size=None)
    carrier.on("2025-07-01")
    assert (carrier.stands(1, "outcome")[0], second()) == ("pass", "incomplete")
    assert "5 of the 7" in carrier.export(quarter="2025Q2")["message"]
    carrier.retire("mountain")
    assert second() == "pass"
    carrier.state(sample_size=7)
    assert second() == "incomplete"
    assert carrier.state(**{"sample_size": 5, "from": "2025q2"})["sample_sizes"] == {"": 7, "2025Q2": 5}
    assert (carrier.stands(1, "outcome")[0], second()) == ("incomplete", "pass")


def test_an_overdue_quarter_and_an_untested_one_are_each_a_problem(carrier):
    carrier.quarter("q3", 3)
    carrier.on("2025-12-10")
    assert carrier.problems() == [("filing_overdue", "2025Q3")]
    for day in ("2025-12-11", "2025-12-31", "2026-01-15"):
        carrier.on(day)
        assert carrier.problems() == [("filing_overdue", "2025Q3"), ("quarter_untested", "2025Q4")]
    carrier.on("2026-01-16")
    assert carrier.problems() == [("filing_overdue", "2025Q3"), ("filing_overdue", "2025Q4")]
    carrier.file("2025Q3")
    assert attest(carrier, "2025Q3")["code"] == "certified_already"
    assert attest(carrier, "2025Q4")["filing"] == "attested"
    assert (carrier.problems(), carrier.stands(4)) == ([], ("none", "attested"))
    carrier.ask(filings.uncertify, "q3", quarter="2025Q4", reason="A mistake")
    assert carrier.problems() == [("filing_overdue", "2025Q4")]
    assert [each["event"] for each in carrier.record("q3", quarter="2025Q4")] == ["attested", "uncertified"]
    carrier.state(last_quarter="2025Q3")
    assert carrier.problems() == []


def test_scheduling_a_week_ends_the_untested_quarter(carrier):
    carrier.quarter("q3", 3)
    carrier.on("2025-12-15")
    carrier.file("2025Q3")
    assert carrier.problems() == [("quarter_untested", "2025Q4")]
    carrier.quarter("q4", day="2025-12-22", stored=False)
    assert carrier.problems() == []


@pytest.mark.parametrize(
    ("changes", "overdue"),
    [
        ({}, ["2025Q2", "2025Q3"]),
        ({"study_area": None}, ["2025Q2"]),
        ({"study_area": None, "stored": False}, []),
        ({"simulated": True}, []),
        ({"practice": True}, []),
        ({"cadence": {"latency_every_seconds": 120}}, []),
        ({"profile": "bead"}, []),
    ],
)
def test_what_makes_a_quarter_owed(carrier, changes, overdue):
    carrier.quarter("east", 2, **changes)
    carrier.on("2025-11-01")
    assert carrier.problems() == [("filing_overdue", quarter) for quarter in overdue]


def test_a_campaign_that_is_created_after_its_week_owes_from_its_creation(carrier):
    carrier.on("2025-08-01")
    carrier.quarter("east", stored=False)
    carrier.on("2025-11-01")
    assert carrier.problems() == [("filing_overdue", "2025Q3")]


def test_a_mistyped_tier_or_a_retired_campaign_is_neither_shown_nor_owed(carrier):
    carrier.quarter("east", stored=False, download_mbps=250), carrier.quarter("gone", study_area="9")
    carrier.problems()
    weeks.update(carrier.world.now, "east", **keys()), carrier.retire("gone")
    carrier.state("east", waiver="DA 25-1")
    carrier.on("2025-05-01")
    assert [row["download_mbps"] for row in carrier.rows()] == [25]
    assert carrier.problems() == [("filing_overdue", "2025Q1")]
    assert carrier.ask(obligations.obligation)["download_mbps"] == 25


def test_bead_is_untested_only_in_the_last_quarter_of_an_untested_year(carrier):
    carrier.quarter("east", profile="bead")
    for day, expected in (
        ("2025-12-20", []),
        ("2026-09-20", []),
        ("2026-12-20", [("quarter_untested", "2026Q4")]),
    ):
        carrier.on(day)
        assert carrier.problems() == expected


def test_only_the_rules_that_judge_must_agree(carrier):
    (
        carrier.quarter("east"),
        carrier.quarter("west", location="02", slow=6, rules={"evenings": 1, "retry_seconds": 30}),
    )
    stricter = {"evenings": 1, "latency_ms": 50}
    refused = create(carrier, "north", MONDAYS[1], "03", rules=stricter)
    assert (refused["error"], refused["values"]["keys"]) == ("conflict", ["latency_ms"])
    assert create(carrier, "next", MONDAYS[2], rules=stricter)["created"] == ["next"]
    carrier.on("2025-04-01")
    assert carrier.stands(1, "outcome", "campaigns") == ("fail", ["east", "west"])
    assert carrier.export()["files"]["speed.csv"]["rows"] == 24


def test_an_update_that_disagrees_is_warned_of_and_leaves_the_quarter_without_a_verdict(carrier):
    carrier.quarter("east", stored=False), carrier.quarter("west", location="02", stored=False)
    changed = weeks.definition("east", **keys(rules={"evenings": 1, "latency_ms": 50}))
    updated = carrier.world.call(definitions.update, Update(definitions=[changed]))
    assert "rules_disagree" in [each["code"] for each in updated["warning_details"]]
    [row] = carrier.rows()
    assert "rules.latency_ms" in row["warnings"][0] and row["quarters"][0]["outcome"] == "none"


def test_an_import_whose_rules_would_disagree_is_refused(carrier, tmp_path):
    carrier.quarter("east")
    carrier.on("2025-04-01")
    weeks.export(tmp_path, "east")
    with pytest.raises(Refusal, match="past and east are judged together in 2025Q1"):
        weeks.archive(tmp_path, more='study_area = "411001"\n')


def test_looser_rules_make_a_rehearsal_unless_a_waiver_allows_them(carrier):
    whole_year(carrier)
    assert (
        pick(carrier.year(), "outcome", "waiver")
        == pick(carrier.verdict(), "outcome", "waiver")
        == ("pass", "DA 25-1")
    )
    carrier.state(waiver="")
    for found in (carrier.year(), carrier.verdict()):
        assert pick(found, "outcome", "rehearsal", "waiver") == ("incomplete", True, None)


@pytest.mark.parametrize(
    ("profile", "key", "other", "met", "missed"),
    [("bead", "outage_hours", "mos", 48, 48.1), ("fcc-high-latency", "mos", "outage_hours", 4, 3.9)],
)
def test_a_year_needs_its_declared_standard(carrier, profile, key, other, met, missed):
    def declare(year=2025, **figure):
        return carrier.ask(obligations.declare, year=year, **figure)

    whole_year(carrier, profile=profile)
    assert declare(**{other: 4})["code"] == "standard_not_in_profile"
    assert declare(2027, **{key: met})["code"] == "year_not_begun"
    declare(2024, **{key: met})
    assert pick(carrier.year(), "outcome", "outlook") == ("incomplete", "at_risk")
    assert declare(**{key: missed})["met"] is False
    assert pick(carrier.year(), "outcome", "outlook", "level") == ("fail", "failing", "fail")
    declare(**{key: met})
    assert pick(carrier.year(), "outcome", "outlook", "level") == ("pass", "safe", "full")


def test_a_bead_year_needs_one_whole_week_and_its_others_count_in_the_worst_case(carrier):
    (
        carrier.quarter("whole", location=FIVE, profile="bead"),
        carrier.quarter("patchy", 2, profile="bead", stored=False),
    )
    carrier.on("2025-08-01")
    carrier.ask(obligations.declare, year=2025, outage_hours=0)
    assert carrier.year()["outcome"] == "incomplete"
    weeks.store([each for each in evening(MONDAYS[2]) if each["kind"] != "upload"], "patchy")
    assert pick(carrier.year(), "outcome", "lacking_quarters") == ("pass", ["2025Q2"])


def test_a_year_of_pre_testing_has_its_figures_and_withholds_nothing(carrier):
    whole_year(carrier, slow=2)
    assert pick(carrier.year(), "outcome", "compliance", "withheld_percent") == ("fail", 83.33, 10)
    carrier.state(pre_testing_until="2025Q4")
    for found in (carrier.year(), carrier.verdict()):
        assert pick(found, "outcome", "compliance", "withheld_percent") == ("fail", 83.33, 0)


def test_a_year_needs_no_quarter_that_is_attested_or_after_the_last(carrier):
    carrier.quarter("q1"), carrier.quarter("never-run", 2, stored=False), carrier.quarter("q3", 3)
    carrier.on("2025-10-20")
    assert pick(carrier.year(), "outcome", "untested_quarters") == ("incomplete", ["2025Q2", "2025Q4"])
    assert attest(carrier, "2026Q1")["code"] == "quarter_not_begun"
    attest(carrier, "2025Q2"), carrier.state(last_quarter="2025Q3")
    assert pick(carrier.year(), "outcome", "quarters_needed") == ("pass", 2)


def test_a_members_verdict_says_that_it_is_a_part_and_gives_the_obligations(carrier):
    carrier.quarter("east"), carrier.quarter("west", location="02", slow=2)
    carrier.on("2025-04-01")
    part = carrier.verdict("west")
    assert pick(part, "left_out", "withheld_percent") == (["east"], None)
    assert "The verdict of all of 411001, 25/3 fcc in 2025Q1 is: PASS 104.16%." in part["warnings"]
    year = carrier.year("west")
    assert year["withheld_percent"] is None and "only a part of 411001" in year["warnings"][0]


@pytest.mark.parametrize(
    ("study_area", "tier", "rows"), [(None, 25, 1), ("411001", 25, 0), ("411001", 100, 1)]
)
def test_a_campaign_that_cannot_be_judged_costs_no_other_its_row(
    carrier, monkeypatch, study_area, tier, rows
):
    monkeypatch.setattr("fcc_workers.compliance.quarter.MAX_WINDOWS", 5)
    carrier.quarter("east")
    weeks.create(
        "tried",
        study_area=study_area,
        download_mbps=tier,
        schedule={"cron": "* * * * *"},
        cadence={"window_seconds": 60},
    )
    carrier.on("2025-02-01")
    real, *tried = carrier.rows()
    assert real["quarters"][0]["outcome"] == carrier.verdict()["outcome"] == "pass"
    assert ["tried has more than 5 windows" in row["warnings"][0] for row in tried] == [True] * rows
    assert carrier.file() == 1


def test_the_default_year_is_the_carriers(carrier):
    carrier.quarter("q4", 4)
    carrier.on("2025-12-31", "18:01-06:00")
    assert [row["quarters"][3]["quarter"] for row in carrier.rows(year=None)] == ["2025Q4"]
    carrier.on("2026-01-01", "00:00-06:00")
    assert carrier.rows(year=None) == []


def test_a_bead_year_does_not_pass_without_a_quarter_that_cannot_be_judged(carrier):
    carrier.quarter("good", profile="bead"), carrier.quarter("bad", 2, profile="bead", slow=6)
    carrier.quarter("stricter", 2, location="02", profile="bead", rules={"evenings": 1, "latency_ms": 50})
    carrier.on("2026-01-05")
    carrier.ask(obligations.declare, year=2025, outage_hours=0)
    assert pick(carrier.year(), "outcome", "outlook") == ("incomplete", "at_risk")


def test_a_forgotten_rehearsal_does_not_cost_a_bead_year_its_pass(carrier, monkeypatch):
    monkeypatch.setattr("fcc_workers.compliance.quarter.MAX_WINDOWS", 5)
    carrier.quarter("good", profile="bead")
    every_minute = {"schedule": {"cron": "* * * * *"}, "cadence": {"window_seconds": 60}}
    weeks.create("tried", study_area="411001", profile="bead", **every_minute)
    carrier.on("2025-05-01")
    carrier.ask(obligations.declare, year=2025, outage_hours=0)
    assert carrier.year()["outcome"] == "pass"


def test_a_bead_week_that_never_ran_leaves_its_year_untested(carrier):
    carrier.quarter("never-run", profile="bead", stored=False)
    carrier.on("2025-12-20")
    assert carrier.problems() == [("quarter_untested", "2025Q4")]
    carrier.quarter("late", day="2025-12-22", profile="bead", stored=False)
    assert carrier.problems() == []


def test_a_carrier_that_only_imports_owes_the_quarters_after_one_that_it_certified(carrier, tmp_path):
    weeks.write_pmm(tmp_path, latency=["01,S01,speed.example.net,2025-01-13 18:00:05:000-06:00,20,1,1,1,"])
    carrier.on("2025-07-20")
    weeks.archive(tmp_path, more='study_area = "411001"\n')
    assert carrier.problems() == []
    carrier.file(incomplete=True)
    assert carrier.problems() == [("filing_overdue", "2025Q2")]
