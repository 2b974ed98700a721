"""A filing never changes."""

import errno
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy.exc import IntegrityError

from fcc_models.actor import Actor, Role
from fcc_models.api.files import ExportRequest
from fcc_models.api.verdicts import ExplainRequest
from fcc_models.quarter import Quarter
from fcc_workers.services import files, filings, verdicts
from fcc_workers.services.rebuilding import rebuild_filings
from tests.support import weeks
from tests.support.actor import TESTER
from tests.support.carrier import MONDAYS, evening, keys
from tests.support.views import review
from tests.support.weeks import at, pick

LATE = [weeks.result("download", at(0, minute)) for minute in range(5, 55)]
CHANGED = [("filing_changed", "2025Q1")]


@pytest.fixture
def pool(carrier):
    """A quarter that fails, because of its western half."""
    carrier.quarter("east"), carrier.quarter("west", location="02", slow=6)
    carrier.on("2025-04-02")
    return carrier


def correct(carrier, **changes):
    for name, location in (("east", "01"), ("west", "02")):
        weeks.update(carrier.world.now, name, Quarter(2025, 1), **keys(MONDAYS[1], location, **changes))


@pytest.mark.parametrize(
    "act",
    [
        lambda pool: pool.retire("west"),
        lambda pool: correct(pool, rules={"evenings": 1, "speed_pass_percent": 50}),
        lambda pool: weeks.store(LATE, "east"),
    ],
    ids=["retired", "corrected", "late results"],
)
def test_the_filed_verdict_stays_and_a_problem_lasts_until_it_is_filed_again(pool, act):
    first = pool.file()
    assert pool.problems() == []
    act(pool)
    assert pool.stands(1, "outcome", "compliance", "filing") == ("fail", 62.5, "certified")
    assert pool.year()["compliance"] == 62.5
    afresh = pool.verdict()
    assert (afresh["outcome"], *pick(afresh["filed"], "outcome", "filing_id")) == ("pass", "fail", first)
    assert pool.problems() == CHANGED

    assert pool.export()["filing_id"] != first
    assert (pool.stands(), pool.problems()) == (("fail", "certified"), CHANGED)
    pool.certify()
    assert (pool.stands(), pool.problems()) == (("pass", "certified"), [])


def test_certifying_the_same_filing_again_accepts_only_the_difference_that_is_there(pool):
    pool.export()
    weeks.store(LATE[:1], "east")
    assert [each["code"] for each in pool.certify()["warning_details"]] == ["data_differs_from_filing"]
    assert pool.problems() == CHANGED
    assert [each["code"] for each in pool.certify()["warning_details"]] == ["difference_accepted"]
    assert pool.problems() == []
    weeks.store(LATE[1:2], "east")
    assert pool.problems() == CHANGED


def test_a_corrected_subscriber_changes_no_figure_but_is_a_difference(pool):
    pool.file()
    renamed = [weeks.sample("01")[0] | {"subscriber_id": "S99"}]
    weeks.update(pool.world.now, "east", Quarter(2025, 1), **keys(locations=renamed))
    assert pool.problems() == CHANGED


def test_the_next_quarter_is_no_difference(pool):
    pool.file()
    weeks.update(pool.world.now, "east", **keys(MONDAYS[2]))
    pool.quarter("west-again", 2, location="02")
    assert pool.problems() == []


def two_weeks(carrier, **changes):
    carrier.quarter("first", slow=2, **changes), carrier.quarter("retest", day="2025-02-03", **changes)
    carrier.on("2025-04-02")


def test_one_failing_week_of_two_stands_as_that_week_and_says_what_it_left_out(carrier):
    two_weeks(carrier)
    assert carrier.stands() == ("pass", None)
    carrier.file(week="2025-01-13")
    outcome, filed = carrier.stands(1, "outcome", "filed")
    assert (outcome, *pick(filed, "week", "results_left_out", "compliance")) == (
        "fail",
        "2025-01-13",
        372,
        83.33,
    )
    assert pick(carrier.record()[-1], "event", "week", "outcome", "compliance") == (
        "certified",
        "2025-01-13",
        "fail",
        83.33,
    )


def test_bead_files_no_single_week(carrier):
    two_weeks(carrier, profile="bead")
    assert "a single week cannot be filed" in carrier.export(week="2025-02-03", incomplete=True)["message"]
    assert carrier.export(week="2025-02-03", not_for_filing=True)["filing_id"] is None


@pytest.mark.parametrize(("profile", "offered"), [("fcc", True), ("bead", False)])
def test_a_verdict_offers_a_single_week_only_if_it_could_be_filed(carrier, profile, offered):
    carrier.quarter("lost", stored=False, profile=profile)
    carrier.quarter("retest", day="2025-02-03", profile=profile)
    weeks.store(evening(MONDAYS[1])[:3], "lost")
    carrier.on("2025-04-02")
    (explained,) = verdicts.explain(TESTER, ExplainRequest(campaigns=["lost", "retest"]))
    assert explained.verdict.complete_weeks
    assert any("--week 2025-02-03" in line for line in explained.findings) == offered


def test_the_quarter_and_the_year_go_by_a_filed_retest_of_its_own_campaign(carrier):
    carrier.quarter("lost", stored=False), carrier.quarter("retest", day="2025-02-03")
    weeks.store(evening(MONDAYS[1])[:3], "lost")
    for number in (2, 3, 4):
        carrier.quarter(f"q{number}", number)
    carrier.on("2026-01-05")
    assert (carrier.stands(), carrier.year()["outcome"]) == (("incomplete", None), "incomplete")
    assert carrier.export("retest", week="2025-02-03")["files"]["speed.csv"]["rows"] == 12
    assert carrier.stands() == ("incomplete", "exported")
    assert carrier.certify("retest")["warnings"] == []
    assert carrier.stands(1, "outcome", "filing", "campaigns") == ("pass", "certified", ["retest"])
    assert pick(carrier.year(), "outcome", "outlook") == ("pass", "safe")
    assert ("filing_changed", "2025Q1") not in carrier.problems()


def test_a_part_is_no_filing_and_changes_nothing(pool):
    assert pool.export("east")["filing_id"] is None
    assert pool.export(not_for_filing=True)["filing_id"] is None
    assert (pool.stands(), pool.certify("east")["code"]) == (("fail", None), "part_is_no_filing")
    pool.file()
    assert pool.certify("east")["code"] == "part_is_no_filing"
    pool.export("east")
    pool.on("2025-05-01")
    assert (pool.stands(), pool.problems()) == (("fail", "certified"), [])


def test_the_same_files_and_figures_are_the_same_filing(pool):
    exported = pool.export()
    pool.world.wait(86400)
    assert pool.export("west", "east") == exported
    assert pool.record()[-1]["files"] == exported["files"]
    assert pool.world.sql("SELECT count(*) FROM filings") == [(1,)]


def test_an_export_that_cannot_be_saved_is_not_recorded(pool):
    def full_disk(exported):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        files.export(TESTER, ExportRequest(study_area="411001"), full_disk)
    assert (pool.stands(), pool.record(), pool.world.sql("TABLE filings")) == (("fail", None), [], [])


def test_a_wrong_certification_is_withdrawn_on_the_record(pool):
    def withdraw(reason):
        return pool.ask(filings.uncertify, "west", quarter="2025Q1", reason=reason)

    assert withdraw("Too early")["code"] == "not_certified"
    filing = pool.export()["filing_id"]
    assert pool.certify(on="2025-04-03")["code"] == "certified_on_wrong_day"
    assert pool.certify(filing=filing + 1)["error"] == "not_found"
    pool.certify(on="2025-04-01", confirmation="PMM-17")
    assert withdraw(" ")["message"] == "reason: missing"
    assert withdraw("The wrong row")["filing"] == "exported"
    pool.retire("west")
    assert pool.stands() == ("pass", "exported")
    assert [
        pick(each, "event", "filing_id", "certified_on", "confirmation", "reason")
        for each in pool.record("east")
    ] == [
        ("exported", filing, None, None, None),
        ("certified", filing, "2025-04-01", "PMM-17", None),
        ("uncertified", filing, None, None, "The wrong row"),
    ]


def test_with_no_export_on_record_certifying_stores_the_quarter_and_marks_it_so(pool):
    done = pool.certify()
    assert done["warnings"][0].startswith("No export")
    assert pool.stands(1, "filed")[0]["origin"] == "certification"
    assert pool.files(done["filing_id"])["speed.csv"].count(b"\n") == 1 + 24


def test_only_a_quarter_that_was_tested_can_be_certified(pool):
    pool.quarter("practice", practice=True)
    assert pool.certify(quarter="2025Q2")["code"] == "nothing_to_certify"
    assert pool.certify("practice")["error"] == "denied"


@pytest.mark.parametrize(("minute", "warned"), [(359, True), (360, False)])
def test_certifying_warns_of_a_filing_from_before_the_week_was_over(carrier, minute, warned):
    carrier.quarter("east", stored=False)
    weeks.store(evening(MONDAYS[1])[:-1], "east")
    carrier.world.now = at(0, minute)
    assert any("was not over" in each for each in carrier.certify()["warnings"]) == warned


def test_a_viewer_gets_the_bytes_that_were_exported(pool, tmp_path, monkeypatch):
    monkeypatch.setattr("fcc_workers.files.filing.PART_BYTES", 1000)
    filing = weeks.export(tmp_path, "east", "west")["filing_id"]
    stored = pool.files(filing, Actor("auditor", Role.VIEWER, "http"))
    assert stored == {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert stored["latency.csv"].count(b"\n") == 1 + 720


@pytest.mark.parametrize("sql", ["UPDATE filings SET digest = ''", "DELETE FROM filing_files"])
def test_the_database_refuses_to_change_a_filing(pool, sql):
    pool.export()
    with pytest.raises(IntegrityError, match="never changes"):
        pool.world.sql(sql)


@pytest.mark.parametrize(
    ("certified", "retired", "expected"),
    [("east west", "west", ("fail", "certified")), ("east", None, ("fail", None))],
)
def test_an_upgrade_rebuilds_what_was_certified_unless_it_was_a_part(
    pool, capsys, certified, retired, expected
):
    pool.export(*certified.split(), not_for_filing=True)
    pool.world.sql("""
        UPDATE filing_events SET event = 'exported', obligation_id = NULL, to_rebuild = true;
        INSERT INTO filing_events (campaign_id, quarter, event, at, actor, to_rebuild)
        SELECT campaign_id, quarter, 'certified', at, actor, true FROM filing_events
    """)
    pool.retire(retired)
    rebuild_filings(), rebuild_filings()
    said = capsys.readouterr().err
    assert pool.stands() == expected
    assert said.count("Rebuilding filing 1 of 1: 2025Q1 of 411001") == 1
    assert ("certify it again" in said, pool.problems()) == (not retired, CHANGED if retired else [])


def test_no_later_act_changes_a_certified_filings_bytes_or_figures(pool):
    """The acts of all examples add up, on one database."""

    def seen():
        quarters = [
            each for row in pool.rows(study_area="411001") for each in row["quarters"] if each["filed"]
        ]
        return pool.files(filing), quarters

    def pass_time(number):
        pool.world.now += timedelta(days=30 * number)

    def store_late(number):
        late = weeks.result("download", at(0, 3, seconds=next(counter)), bytes=number * weeks.MBIT * 9)
        weeks.store([late], "east")

    filing, counter = pool.file(), iter(range(10_000))
    filed = seen()
    acts = [
        pass_time,
        store_late,
        lambda number: pool.retire(["east", "west"][number % 2], number < 3),
        lambda number: correct(pool, rules={"evenings": 1, "speed_pass_percent": 20 * number}),
        lambda number: correct(pool, download_mbps=[25, 1][number % 2]),
        lambda number: correct(pool, study_area=f"41100{number}"),
        lambda number: pool.state(
            tier="25/3", sample_size=number, waiver="x" * (number % 2), pre_testing_until="2025Q4"
        ),
        lambda number: pool.export("east", "west", quarter="2025Q1", incomplete=True),
        lambda number: pool.export("east", quarter="2025Q1", incomplete=True),
        lambda number: weeks.create(f"more-{next(counter)}", **keys(MONDAYS[1], "03")),
        lambda number: pool.world.sql(
            f"DELETE FROM results WHERE extract(minute FROM started_at) = {number}"
        ),
        lambda number: review(),
    ]

    @settings(max_examples=15, database=None)
    @given(st.permutations(range(len(acts))), st.integers(1, 4))
    def act(order, number):
        for index in order[:3]:
            acts[index](number)
        assert seen() == filed

    act()
    assert pool.problems().count(CHANGED[0]) == 1


def test_a_certified_rehearsal_stays_in_the_standing_when_a_real_quarter_follows(carrier):
    carrier.quarter("loose", slow=2)
    carrier.on("2025-04-02")
    carrier.state(waiver="")
    carrier.file(incomplete=True)
    filed = carrier.stands(1, "outcome", "compliance", "campaigns")
    carrier.quarter("real", 2)
    carrier.on("2025-07-02")
    assert (
        carrier.stands(1, "outcome", "compliance", "campaigns") == filed == ("incomplete", 83.33, ["loose"])
    )


def test_a_failing_quarter_that_now_lacks_locations_is_another_filing(carrier):
    carrier.quarter("q1", slow=2)
    for number in (2, 3, 4):
        carrier.quarter(f"q{number}", number)
    carrier.on("2026-01-05")
    carrier.export(quarter="2025Q1")
    carrier.state(sample_size=2), carrier.state(**{"sample_size": 1, "from": "2025Q2"})
    carrier.file(incomplete=True)
    assert pick(carrier.year(), "outcome", "lacking_quarters") == ("incomplete", ["2025Q1"])


def test_an_export_after_pre_testing_is_stated_withholds_nothing(pool):
    pool.export()
    pool.state(pre_testing_until="2025Q4")
    pool.file()
    assert pick(pool.stands(1, "filed")[0], "outcome", "withheld_percent") == ("fail", 0)


@pytest.mark.parametrize("withdrawn", [False, True])
def test_a_certification_can_be_settled_after_its_campaign_has_joined_a_study_area(carrier, withdrawn):
    carrier.quarter("east", study_area=None)
    carrier.on("2025-04-02")
    filing = carrier.certify("east")["filing_id"]
    weeks.update(carrier.world.now, "east", **keys())
    assert carrier.problems() == CHANGED
    if withdrawn:
        assert carrier.ask(filings.uncertify, "east", quarter="2025Q1", reason="It has an area now")["ok"]
    else:
        assert carrier.certify("east", filing=filing)["ok"]
    assert carrier.problems() == []
    assert carrier.state("east", sample_size=1)["study_area"] == "411001"


def test_a_certified_simulation_completes_no_real_year(carrier):
    for number in MONDAYS:
        carrier.quarter(f"q{number}", number, simulated=number == 1)
    carrier.on("2026-01-05")
    assert carrier.certify()["ok"]
    assert pick(carrier.year(), "outcome", "simulated") == ("incomplete", True)
