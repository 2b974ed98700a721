"""A stored status is shown only while judging the quarter again would give the same."""

import math
import re
from datetime import datetime, timedelta
from importlib import import_module
from pathlib import Path

import pytest

from fcc_models import tables
from fcc_models.api.base import NoArguments
from fcc_models.api.standing import StandingRequest
from fcc_models.quarter import Quarter
from fcc_models.schedule import Span
from fcc_workers import db
from fcc_workers.bulk import batch, insert_all
from fcc_workers.compliance.campaigns import named
from fcc_workers.compliance.ledger import Ledger
from fcc_workers.compliance.measured import measured_in
from fcc_workers.health import statuses
from fcc_workers.services import database, standing
from tests.support import weeks
from tests.support.carrier import keys
from tests.support.views import listed, review, wrong
from tests.support.weeks import MBIT, at

SLOW = [weeks.result("download", at(0, minute), bytes=MBIT) for minute in (10, 20, 30)]
OUTDATED = {"a quarter's status says what its results say": ["week"]}


@pytest.fixture
def passed(world, carrier):
    """A quarter that has passed, and whose status is stored."""
    carrier.quarter("week")
    world.now = at(80)
    review()
    return world


@pytest.fixture
def judged(passed, monkeypatch):
    """The quarters that are judged afresh from now on."""
    quarters, judge = [], Ledger.judge
    monkeypatch.setattr(
        Ledger, "judge", lambda self, quarter: quarters.append(str(quarter)) or judge(self, quarter)
    )
    return quarters


def first_quarter(world, **request):
    return world.call(standing.standing, StandingRequest(year=2025, **request))["items"][0]["quarters"][0]


def outcome_of(world):
    return first_quarter(world)["outcome"]


def store_in(tx, results):
    shared = {"campaign_id": 1, "revision": 1, "simulated": False}
    tx.execute(insert_all(tables.results), batch([shared | each for each in results]))


def broken(world):
    found = world.call(database.check, NoArguments())["broken"]
    return {each["invariant"]: each["campaigns"] for each in found if "activation" not in each["invariant"]}


def test_a_late_result_has_its_own_quarter_judged_again_and_nothing_else_does(passed, judged):
    passed.wait(100 * 86400)
    assert (outcome_of(passed), statuses.renew_due(math.inf), judged) == ("pass", 0, [])
    weeks.store(SLOW)
    assert (outcome_of(passed), judged) == ("fail", ["2025Q1"])
    assert statuses.renew_due(math.inf) == 1
    assert (outcome_of(passed), judged) == ("fail", ["2025Q1", "2025Q1"])


def test_the_standing_writes_nothing(passed):
    weeks.store(SLOW)
    with db.snapshot() as tx:
        tx.exec_driver_sql("SET TRANSACTION READ ONLY")
        [row] = standing.standing.work(tx, None, StandingRequest(year=2025)).items
    assert row.quarters[0].outcome == "fail"


@pytest.mark.parametrize("instant", ["2025-01-01T00:00+14:00", "2025-03-31T23:59-12:00"])
def test_a_result_at_the_edge_of_any_time_zones_quarter_is_noticed(passed, judged, instant):
    weeks.store([weeks.result("latency", datetime.fromisoformat(instant))])
    first_quarter(passed)
    assert "2025Q1" in judged


def test_results_that_commit_after_later_ones_and_after_a_renewal_are_noticed(passed):
    with db.transaction() as slow_writer:
        store_in(slow_writer, SLOW)
        weeks.store([weeks.result("latency", at(0, 1, seconds=30))])  # It must not wait for the other.
        review()
        assert outcome_of(passed) == "pass"
    assert outcome_of(passed) == "fail"
    review()
    assert passed.sql("SELECT day::text, added FROM result_counts") == [("2025-01-14", 376)]
    assert (outcome_of(passed), passed.sql("TABLE marks")) == ("fail", [])


def test_a_status_from_a_snapshot_that_results_overtook_is_not_shown(passed, monkeypatch):
    def overtaken(self, quarter):
        monkeypatch.setattr(Ledger, "judge", judge)
        weeks.store(SLOW)  # It must not wait for the renewal.
        return judge(self, quarter)

    judge = Ledger.judge
    weeks.store([weeks.result("latency", at(0, 1, seconds=30))])
    monkeypatch.setattr(Ledger, "judge", overtaken)
    review()
    assert passed.sql("SELECT summary::json ->> 'outcome' FROM statuses WHERE quarter = '2025Q1'") == [
        ("pass",)
    ]
    assert outcome_of(passed) == "fail"


def test_a_correction_and_a_new_campaign_and_its_retirement_are_noticed(passed, carrier):
    for act, outcome in [
        (lambda: weeks.create("second", **keys("2025-01-13", "02")), "incomplete"),
        (lambda: carrier.retire("second"), "pass"),
        (lambda: carrier.state(sample_size=2), "incomplete"),
        (
            lambda: weeks.update(
                passed.now, "week", Quarter(2025, 1), **keys(rules={"evenings": 1, "latency_ms": 1})
            ),
            "fail",
        ),
    ]:
        act()
        assert outcome_of(passed) == outcome
        review()
        assert outcome_of(passed) == outcome


def test_a_campaign_brings_its_past_years_into_the_study_area_that_it_is_given(world, carrier):
    carrier.quarter("old", location="01 02 03 04 05 06", study_area=None)
    carrier.on("2029-01-05")
    review()
    weeks.update(world.now, "old", **keys("2029-01-15"))
    carrier.state("old", waiver="DA 25-1")
    assert "1 of the 6" in " ".join(carrier.verdict(quarter="2029Q1")["lacks"])


def test_a_first_simulated_result_makes_the_campaigns_other_quarters_owe_nothing(world, carrier):
    carrier.quarter("week", stored=False)
    carrier.on("2025-05-01")
    assert carrier.problems() == [("filing_overdue", "2025Q1")]
    weeks.store([weeks.result("latency", at(100))], simulated=True)
    assert (carrier.rows()[0]["simulated"], broken(world), carrier.problems()) == (True, {}, [])


def test_a_status_that_took_long_rests_for_three_times_as_long(passed, monkeypatch):
    judge = Ledger.judge
    monkeypatch.setattr(Ledger, "judge", lambda self, quarter: passed.wait(60) or judge(self, quarter))
    for result, rest, renewed in zip(SLOW, (0, 179, 1), (1, 0, 1), strict=True):
        weeks.store([result]), passed.wait(rest)
        assert statuses.renew_due(math.inf) == renewed


def test_check_finds_a_status_that_time_has_outdated(world, carrier):
    carrier.quarter("week", stored=False)
    world.now = at(-5)
    review()
    world.now = at(80)
    assert broken(world) == {}
    world.sql("UPDATE statuses SET holds_until = NULL")
    assert broken(world) == OUTDATED


def test_check_finds_a_status_that_the_results_do_not_bear_out(passed):
    assert broken(passed) == {}
    passed.sql("""UPDATE statuses SET summary = replace(summary, '"pass"', '"fail"')""")
    assert broken(passed) == OUTDATED


def test_a_writer_with_another_search_path_is_counted_and_keeps_its_path(passed):
    with db.transaction() as tx:
        tx.exec_driver_sql("SET LOCAL search_path = elsewhere")
        tx.exec_driver_sql("DELETE FROM public.results WHERE kind = 'upload'")
        assert tx.exec_driver_sql("SHOW search_path").scalar() == "elsewhere"
    assert passed.sql("SELECT sum(added - removed) FROM result_counts") == [(366,)]


def test_the_migration_counts_a_large_table_in_steps_and_says_how_far_it_is(passed, monkeypatch):
    migration, said = import_module("fcc_models.migrations.versions.0012_kept_counts"), []
    monkeypatch.setattr(migration, "PAGES_AT_ONCE", 2)
    passed.sql("DELETE FROM result_counts; DROP INDEX results_not_ok")
    passed.do(migration.count_and_index, said.append)
    assert passed.sql("SELECT sum(added), count(*) > 1 FROM result_counts") == [(372, True)]
    done = [int(percent) for percent in re.findall(r"(\d+)% done", " ".join(said))]
    assert done == sorted(set(done)) and done[1:]
    assert "step 2 of 2" in said[-1]


@pytest.mark.parametrize(
    ("sql", "outcome"),
    [
        ("UPDATE results SET bytes = 1 WHERE kind = 'upload'", "fail"),
        ("DELETE FROM results WHERE started_at < '2025-01-14 01:00Z'", "incomplete"),
    ],
)
def test_results_that_were_edited_by_hand_are_noticed(passed, sql, outcome):
    passed.sql(sql)
    assert (outcome_of(passed), broken(passed)) == (outcome, {})


@pytest.mark.parametrize(
    ("since", "until"),
    [(at(-9), at(9)), (at(0, 7), at(9)), (at(-9), at(2, 7)), (at(1, 5), at(1, 9)), (at(3), at(9))],
)
def test_the_counts_say_what_reading_every_result_of_a_span_would(passed, since, until):
    weeks.update(passed.now, **keys(), download_mbps=100)
    weeks.store(weeks.evenings([1, 2]))
    passed.sql("UPDATE results SET revision = 2 WHERE started_at >= '2025-01-15 00:00Z'")
    passed.sql("UPDATE results SET simulated = true WHERE started_at < '2025-01-14 00:05Z'")
    review()
    every = passed.sql("SELECT started_at, revision, simulated FROM results ORDER BY 1")
    rows = [row for row in every if since <= row[0] < until]
    with db.snapshot() as tx:
        assert measured_in(tx, named(tx, ["week"])[0], Span(since, until)) == (
            sorted({revision for _, revision, _ in rows}),
            len(rows),
            any(simulated for _, _, simulated in rows),
            (rows[0][0], rows[-1][0]) if rows else None,
        )


def test_the_manuals_sql_mends_the_counts_and_hides_no_result_from_a_reader(passed):
    manual = Path(__file__).parents[2].joinpath("docs/howto/mend-a-problem.md").read_text()
    [mend] = re.findall(r"BEGIN;(.*?)COMMIT;", manual, re.DOTALL)
    passed.sql("UPDATE result_counts SET added = added + 1")
    assert broken(passed) == {"the kept count of each day's results is right": ["week"]}
    with db.snapshot() as reader:
        [week] = named(reader, ["week"])
        with db.transaction() as tx:
            tx.exec_driver_sql(mend)
        assert measured_in(reader, week, Span(at(-9), at(9))).revisions == [1]
    assert (outcome_of(passed), broken(passed)) == ("pass", {})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"schedule": None},
        {"schedule": {"cron": "0 18 * * *"}, "cadence": {"window_seconds": 600}},
    ],
    ids=["scheduled", "by hand", "endless rehearsal"],
)
def test_as_time_passes_or_is_set_back_a_status_says_what_a_new_verdict_would(world, carrier, changes):
    world.now = last = datetime.fromisoformat("2025-03-30T18:00-05:00")
    carrier.quarter("week", day="2025-03-30", stored=False, **changes)
    seen = set()
    for hours in (-1, 0, 0.05, 0.1, 7, 23, 24.1, 31, 48.1, 3):
        world.now = last + timedelta(hours=hours)
        assert world.do(lambda tx: list(statuses.wrong(tx, world.now))) == [], hours
        review()
        seen.add(str(world.sql("SELECT summary FROM statuses ORDER BY quarter")))
        if hours == 0:
            world.ask("activate", "week")
    assert len(seen) > 3


def test_only_on_request_does_an_open_window_lag_and_then_it_says_so(passed):
    passed.sql("DELETE FROM results WHERE started_at > '2025-01-14 00:40Z'")
    passed.now = at(0, 40, seconds=10)
    review()
    weeks.store(SLOW), passed.wait(60)
    lagging = first_quarter(passed, recent=True)
    assert (lagging["compliance"], datetime.fromisoformat(lagging["as_of"])) == (105.26, at(0, 40))
    assert weeks.pick(first_quarter(passed), "compliance", "as_of") == (31.25, None)
    passed.wait(111)
    assert weeks.pick(first_quarter(passed, recent=True), "compliance", "as_of") == (31.25, None)


def test_an_obligation_that_cannot_be_judged_is_a_problem_and_holds_up_no_other(passed, judged):
    weeks.create("damaged", **keys(study_area="411000"))
    passed.sql("""UPDATE revisions SET definition = definition || '{"rules": 1}' WHERE campaign_id = 2""")
    passed.sql("INSERT INTO statuses (obligation_id, quarter) VALUES (2, '2025Q1')")
    weeks.store(SLOW)
    review()
    assert passed.sql("SELECT count(*) FROM statuses WHERE obligation_id = 1 AND marked") == [(0,)]
    assert any("2025Q1 of 411000, 25/3 fcc could not be judged" in each.text for each in listed(passed))
    passed.sql(
        """UPDATE revisions SET definition = (SELECT definition FROM revisions WHERE campaign_id = 1)"""
    )
    review()
    assert wrong(passed) == {}


def test_a_round_gives_way_to_the_commands_of_many_windows_but_not_for_long(world):
    names = [f"area-{number}" for number in range(101)]
    world.create(*names)
    for name in names:
        world.ask("activate", name, now=True)
    assert statuses.renew_due(seconds=math.inf) == 1
    world.wait(11)
    world.sql("UPDATE statuses SET marked = false WHERE obligation_id > 1")
    assert statuses.renew_due(seconds=math.inf) > 1


def test_a_round_takes_no_more_than_its_share_of_a_backlog(world):
    world.create("kansas")
    assert [statuses.renew_due(math.inf, most=5) for _ in range(3)] == [5, 3, 0]
