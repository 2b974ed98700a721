"""A stored summary is shown only while judging the quarter again would give the same."""

import re
from datetime import datetime, timedelta
from importlib import import_module
from pathlib import Path

import pytest

from fcc_models import tables
from fcc_models.api.base import NoArguments
from fcc_models.api.standing import FilingRequest, StandingRequest
from fcc_models.quarter import Quarter
from fcc_models.schedule import Span
from fcc_workers import db
from fcc_workers.bulk import batch, insert_all
from fcc_workers.compliance import inputs, kept, warming
from fcc_workers.compliance.campaigns import named
from fcc_workers.compliance.measured import measured_in
from fcc_workers.services import database, standing
from fcc_workers.web.views import home
from tests.support import weeks
from tests.support.actor import TESTER
from tests.support.weeks import MBIT, at

ONE_EVENING = {
    "study_area": "411001",
    "schedule": {"cron": "0 18 * * *", "from": "2025-01-13", "until": "2025-01-13"},
    "rules": {"evenings": 1},
}
SLOW = [weeks.result("download", at(0, minute), bytes=MBIT) for minute in (10, 20, 30)]


@pytest.fixture
def passed(world):
    """A quarter that has passed, and whose summary is stored."""
    world.spoilt = True  # The results are stored without activations.
    world.now = at(-30)
    weeks.create(**ONE_EVENING)
    weeks.store(weeks.evenings([0]))
    world.now = at(100)
    assert first_quarter(world)["outcome"] == "pass"
    return world


def first_quarter(world, **request):
    [row] = world.call(standing.standing, StandingRequest(year=2025, **request))["items"]
    return row["quarters"][0]


def judged(world):
    """The quarters that were judged, in order, since the first four."""
    return [quarter for (quarter,) in world.sql("SELECT quarter FROM summaries ORDER BY id OFFSET 4")]


def store_in(tx, results):
    shared = {"campaign_id": 1, "revision": 1, "simulated": False}
    tx.execute(insert_all(tables.results), batch([shared | each for each in results]))


def broken(world):
    found = world.call(database.check, NoArguments())["broken"]
    return {each["invariant"]: each["campaigns"] for each in found if "activation" not in each["invariant"]}


def test_a_late_result_has_its_own_quarter_judged_again_and_nothing_else_does(passed):
    passed.wait(400 * 86400)
    passed.do(warming.tidy)
    assert (first_quarter(passed)["outcome"], judged(passed)) == ("pass", [])
    weeks.store(SLOW)
    assert (first_quarter(passed)["outcome"], judged(passed)) == ("fail", ["2025Q1"])


@pytest.mark.parametrize("instant", ["2025-01-01T00:00+14:00", "2025-03-31T23:59-12:00"])
def test_a_result_at_the_edge_of_any_time_zones_quarter_is_noticed(passed, instant):
    weeks.store([weeks.result("latency", datetime.fromisoformat(instant))])
    first_quarter(passed)
    assert "2025Q1" in judged(passed)


def test_results_that_commit_after_later_ones_and_after_a_merge_are_noticed(passed):
    with db.transaction() as slow_writer:
        store_in(slow_writer, SLOW)
        weeks.store([weeks.result("latency", at(0, 1, seconds=30))])  # It must not wait for the other.
        passed.do(warming.tidy)
        assert first_quarter(passed)["outcome"] == "pass"
    assert first_quarter(passed)["outcome"] == "fail"
    passed.do(warming.tidy)
    assert passed.sql("SELECT day::text, added FROM result_counts") == [("2025-01-14", 376)]
    assert passed.sql("SELECT count(*) FROM summaries") == [(4,)]


def test_a_summary_from_a_snapshot_that_results_overtook_is_not_shown(passed):
    passed.sql("DELETE FROM summaries")
    with db.snapshot() as tx:
        given = inputs.of_year(tx, 2025, inputs.scopes(tx))[0]
        weeks.store(SLOW)
        assert first_quarter(passed)["outcome"] == "fail"
        assert kept.renew(tx, given, passed.now).load()[0][1].outcome == "pass"
    assert first_quarter(passed)["outcome"] == "fail"


def test_a_correction_and_a_new_campaign_and_its_retirement_are_noticed(passed):
    weeks.create("second", **ONE_EVENING)
    assert first_quarter(passed)["outcome"] == "incomplete"
    passed.sql("UPDATE campaigns SET retired_at = now() WHERE name = 'second'")
    assert first_quarter(passed)["outcome"] == "pass"
    weeks.update(passed.now, correct=Quarter(2025, 1), download_mbps=100, **ONE_EVENING)
    assert first_quarter(passed)["outcome"] == "fail"


def test_results_that_arrive_after_the_export_are_warned_of_until_the_next(passed, tmp_path):
    def warnings():
        [row] = passed.call(standing.standing, StandingRequest(year=2025))["items"]
        own_rules, *others = row["warnings"]
        assert own_rules == "2025Q1 is judged by rules that are not its profile's: rules.evenings."
        return others

    weeks.export(tmp_path / "first")
    assert warnings() == []
    weeks.store(SLOW)
    late = (
        "Results of week have arrived since its last export of 2025Q1, which lacks them: 3. Export it again."
    )
    certified = passed.call(standing.certified, FilingRequest(campaigns=["week"], quarter="2025Q1"))
    assert warnings() == certified["warnings"] == [late]
    weeks.export(tmp_path / "second", week="2025-01-13")
    assert warnings() == []


def test_check_finds_a_summary_that_time_has_outdated(world):
    world.now = at(-30)
    weeks.create(**ONE_EVENING)
    first_quarter(world)
    world.now = at(100)
    assert broken(world) == {}
    world.sql("UPDATE summaries SET holds_until = NULL")
    assert broken(world) == {"a stored summary says what the results say": ["week"]}


def test_summaries_of_years_without_results_are_dropped_after_a_day(passed):
    passed.call(standing.standing, StandingRequest(year=3000))
    for seconds, left in ((3600, 8), (86400, 4)):
        passed.wait(seconds)
        passed.do(warming.tidy)
        assert passed.sql("SELECT count(*) FROM summaries") == [(left,)]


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


def test_retiring_a_campaign_that_cannot_be_judged_brings_the_standing_back(passed, monkeypatch):
    monkeypatch.setattr("fcc_workers.compliance.quarter.MAX_WINDOWS", 5)
    weeks.create("forgotten", schedule={"cron": "* * * * *"}, cadence={"window_seconds": 60})
    passed.wait(600)
    assert (
        "forgotten has more than 5" in passed.call(standing.standing, StandingRequest(year=2025))["message"]
    )
    page = home.year_standing(TESTER, home.StandingPage(year=2025))
    assert [row.standing.campaigns for row in page.rows] == [["week"]]
    assert [reason[:25] for reason in page.not_judged] == ["forgotten has more than 5"]
    passed.sql("UPDATE campaigns SET retired_at = now() WHERE name = 'forgotten'")
    assert first_quarter(passed)["outcome"] == "pass"
    so_far = judged(passed)
    passed.wait(600)
    assert (first_quarter(passed)["outcome"], judged(passed)) == ("pass", so_far)


@pytest.mark.parametrize(
    ("sql", "outcome"),
    [
        ("UPDATE results SET bytes = 1 WHERE kind = 'upload'", "fail"),
        ("DELETE FROM results WHERE started_at < '2025-01-14 01:00Z'", "incomplete"),
    ],
)
def test_results_that_were_edited_by_hand_are_noticed(passed, sql, outcome):
    passed.sql(sql)
    assert (first_quarter(passed)["outcome"], broken(passed)) == (outcome, {})


@pytest.mark.parametrize(
    ("since", "until"),
    [(at(-9), at(9)), (at(0, 7), at(9)), (at(-9), at(2, 7)), (at(1, 5), at(1, 9)), (at(3), at(9))],
)
def test_the_counts_say_what_reading_every_result_of_a_span_would(passed, since, until):
    weeks.update(passed.now, **ONE_EVENING, download_mbps=100)
    weeks.store(weeks.evenings([1, 2]))
    passed.sql("UPDATE results SET revision = 2 WHERE started_at >= '2025-01-15 00:00Z'")
    passed.sql("UPDATE results SET simulated = true WHERE started_at < '2025-01-14 00:05Z'")
    passed.do(warming.tidy)
    every = passed.sql("SELECT started_at, revision, simulated FROM results ORDER BY 1")
    rows = [row for row in every if since <= row[0] < until]
    with db.snapshot() as tx:
        assert measured_in(tx, named(tx, ["week"])[0], Span(since, until)) == (
            sorted({revision for _, revision, _ in rows}),
            len(rows),
            any(simulated for _, _, simulated in rows),
            (rows[0][0], rows[-1][0]) if rows else None,
        )


def test_another_program_judges_again(passed, monkeypatch):
    monkeypatch.setattr(inputs, "PROGRAM", "the next release")
    first_quarter(passed)
    assert len(judged(passed)) == 4


def test_check_finds_a_summary_that_the_results_do_not_bear_out(passed):
    assert broken(passed) == {}
    passed.sql("UPDATE summaries SET verdicts = replace(verdicts, '\"pass\"', '\"fail\"')")
    assert broken(passed) == {"a stored summary says what the results say": ["week"]}


def test_the_manuals_sql_mends_the_counts_and_hides_no_result_from_a_reader(passed):
    manual = Path(__file__).parents[2].joinpath("docs/upkeep.md").read_text()
    [mend] = re.findall(r"BEGIN;(.*?)COMMIT;", manual, re.DOTALL)
    passed.sql("UPDATE result_counts SET added = added + 1")
    assert broken(passed) == {"the kept count of each day's results is right": ["week"]}
    with db.snapshot() as reader:
        [week] = named(reader, ["week"])
        with db.transaction() as tx:
            tx.exec_driver_sql(mend)
        assert measured_in(reader, week, Span(at(-9), at(9))).revisions == [1]
    assert (first_quarter(passed)["outcome"], broken(passed)) == ("pass", {})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"schedule": None},
        {"schedule": {"cron": "0 18 * * *"}, "cadence": {"window_seconds": 600}},
    ],
    ids=["scheduled", "by hand", "endless rehearsal"],
)
def test_as_time_passes_or_is_set_back_a_summary_says_what_a_new_verdict_would(world, changes):
    world.now = last = datetime.fromisoformat("2025-03-30T18:00-05:00")
    one_evening = {"cron": "0 18 * * *", "from": "2025-03-30", "until": "2025-03-30"}
    weeks.create(**{"schedule": one_evening, "rules": {"evenings": 1}} | changes)
    seen = set()
    for hours in (-1, 0, 0.05, 0.1, 7, 23, 24.1, 31, 48.1, 3):
        world.now = last + timedelta(hours=hours)
        with db.snapshot() as tx:
            shown = [
                kept.current(tx, *each, world.now) for each in kept.with_inputs(tx, 2025, inputs.scopes(tx))
            ]
            fresh = [
                kept.renew(tx, given, world.now) for given in inputs.of_year(tx, 2025, inputs.scopes(tx))
            ]
            assert shown == [each.load() for each in fresh], hours
        seen.add(str(shown))
        if hours == 0:
            world.ask("activate", "week")
    assert len(seen) > 3


def test_only_on_request_does_an_open_window_lag_and_then_it_says_so(passed, monkeypatch):
    monkeypatch.setattr(kept, "QUICK_SLOTS", 100)
    passed.now = at(0, 40)
    assert first_quarter(passed, recent=True)["as_of"] is None
    weeks.store(SLOW), passed.wait(60)
    lagging = first_quarter(passed, recent=True)
    assert (lagging["outcome"], datetime.fromisoformat(lagging["as_of"])) == ("pass", at(0, 40))
    passed.wait(121)
    assert weeks.pick(first_quarter(passed, recent=True), "outcome", "as_of") == ("fail", None)
    passed.wait(1)
    assert first_quarter(passed)["as_of"] is None


def test_the_tick_passes_over_a_scope_that_cannot_be_judged(passed, caplog):
    weeks.create("damaged", **ONE_EVENING | {"study_area": "411000"})
    weeks.store(SLOW, "damaged")
    passed.sql("""UPDATE revisions SET definition = definition || '{"rules": 1}' WHERE campaign_id = 2""")
    weeks.store(SLOW)
    warming.renew_outdated(seconds=600)
    assert judged(passed) == ["2025Q1"] and "2025Q1 of area 411000 cannot be judged" in caplog.text


def test_one_process_renews_at_a_time(passed):
    weeks.store(SLOW)
    with db.transaction() as other:
        assert other.scalar(warming._MY_TURN)
        warming.renew_outdated(seconds=600)
    assert judged(passed) == []


def test_the_tick_judges_ahead_of_the_reader(passed):
    weeks.store(SLOW)
    warming.renew_outdated(seconds=600)
    assert judged(passed) == ["2025Q1"]
    assert (first_quarter(passed)["outcome"], judged(passed)) == ("fail", ["2025Q1"])
