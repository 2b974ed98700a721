import runpy
from pathlib import Path

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

import fcc_models
from fcc_models.api.base import Named
from fcc_models.api.definitions import Update
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.files import archive as archives
from fcc_workers.services import definitions
from tests.support.actor import TESTER
from tests.support.campaigns import sql
from tests.support.weeks import archive, definition, verdict, write_pmm

pytestmark = pytest.mark.usefixtures("database")


def ping(day=13, minute=0, location="01", rest="20,1,1,1,"):
    return f"{location},S1,host,2025-01-{day} 18:{minute:02}:00:000-06:00,{rest}"


def refusal(database, *arguments, **options):
    with pytest.raises(Refusal) as refused:
        archive(*arguments, **options)
    assert sql(database, "SELECT count(*) FROM campaigns") == [(0,)]
    return refused.value.message.replace(f"{arguments[0]}/", "").splitlines()


def test_without_a_schedule_a_full_week_is_expected_from_the_first_evening(tmp_path):
    write_pmm(
        tmp_path, latency=[ping(13), ping(15), ping(15), "01,S1,host,2025-01-02 17:59:59:999-06:00,20,1,1,1,"]
    )
    done = archive(tmp_path)
    assert (done.campaign, done.locations, done.results, done.repeats) == ("past", 1, 3, 1)
    answer = verdict("past").answer()
    assert [gap["evening"] for gap in answer["missing_slots"]] == [f"2025-01-{day}" for day in range(13, 20)]
    assert (answer["latency"]["tests"], answer["latency"]["not_counted"]["outside_hours"]) == (2, 1)
    with pytest.raises(Refusal, match="past exists already"):
        archive(tmp_path)


def test_at_another_cadence_windows_are_counted_from_the_first_result(tmp_path):
    write_pmm(tmp_path, latency=[ping(minute=minute) for minute in (3, 4, 45)])
    archive(tmp_path, more="cadence.window_seconds = 600")
    latency = verdict("past").answer()["latency"]
    assert (latency["expected"], latency["missing"]) == (20, 17)


def test_a_listed_location_with_no_rows_is_missing_and_an_unlisted_one_is_refused(tmp_path, database):
    (tmp_path / "sample.csv").write_text("HUBB Location ID,Subscriber ID\n01,S1\n02,S2\n")
    write_pmm(tmp_path, latency=[ping(location="1")])
    assert refusal(database, tmp_path, more='sample = "sample.csv"') == [
        "latency.csv, row 2, column HUBB Location ID: '1' is not among the definition's locations"
    ]
    write_pmm(tmp_path, latency=[ping()])
    archive(tmp_path, more='sample = "sample.csv"')
    assert [each["latency"]["lost"] for each in verdict("past").answer()["locations"]] == [2519, 2520]


def test_damaged_rows_are_named_together_and_nothing_is_stored(tmp_path, database):
    rests = ["20,1,1,1,", ",1,1,1,", "20,1,2,1,", "20,1,1,4,", "20,1", "20,1,1,1,a,b", '20,1,1,1,"open']
    write_pmm(tmp_path, latency=[ping(minute=n, rest=rest) for n, rest in enumerate(rests)] + [ping(14)])
    assert refusal(database, tmp_path) == [
        "latency.csv, row 3, column Latency: missing",
        "latency.csv, row 4, column Packets Sent: must be at least 1, and at least Packets Received",
        "latency.csv, row 5, column Test Status: '4' is none of 1 (ok), 2 (crosstalk), 3 (failed)",
        "latency.csv, row 6, column Test Status: missing",
        "latency.csv, row 7: more cells than headers: is a separator not in quotes?",
        "latency.csv, row 8: a quotation mark is left open, or stands inside a cell",
    ]


def test_two_results_for_one_test_are_refused(tmp_path, database):
    write_pmm(tmp_path, latency=[ping(), ping(), ping(rest="21,1,1,1,")])
    assert refusal(database, tmp_path) == [
        "latency.csv, row 4, column Start Test: the same test is in row 2, with another result"
    ]


def test_too_many_rows_are_refused_before_any_is_read(tmp_path, database):
    write_pmm(tmp_path, latency=["x"] * (archives.MAX_ROWS + 1))
    assert refusal(database, tmp_path) == ["latency.csv: more than the limit of 5,000,000 rows in both files"]


@pytest.mark.parametrize(
    ("separator", "other", "refused"),
    [(";", "23,4", True), ("\t", "23,4", True), (";", "23", True), (";", "23.4", False), (",", "23", False)],
)
def test_a_point_before_three_digits_is_refused_where_it_may_mark_thousands(
    tmp_path, database, separator, other, refused
):
    write_pmm(tmp_path, latency=[ping(rest="1.250,1,1,1,"), ping(minute=1, rest="OTHER,1,1,1,")])
    path = tmp_path / "latency.csv"
    path.write_text(path.read_text().replace(",", separator).replace("OTHER", other))
    if refused:
        assert refusal(database, tmp_path) == [
            "latency.csv, row 2, column Latency: 1.250 could be 1250 or 1,250"
            " in a file with decimal commas or semicolons: write which"
        ]
    else:
        archive(tmp_path)
        assert sql(database, "SELECT latency_ms FROM results ORDER BY 1") == [(1.25,), (float(other),)]


def test_an_archive_keeps_its_samples_replacements_and_who_made_it(tmp_path, database):
    (tmp_path / "sample.csv").write_text("Location ID,Subscriber ID,Replaces\n01,S1,\n02,S2,01\n")
    write_pmm(tmp_path, latency=[ping()])
    archive(tmp_path, more='sample = "sample.csv"')
    stored = sql(database, "SELECT location_id, replaces FROM locations ORDER BY 1")
    assert stored == [("01", None), ("02", "01")]
    assert sql(database, "SELECT actor FROM history") == [("test",)]


def test_a_failed_tests_comment_gives_its_cause(tmp_path):
    comments = ["[simulated] offline: no answer", "offline: again", "Error: 9002", ""]
    write_pmm(tmp_path, latency=[ping(minute=n, rest=f",,,3,{each}") for n, each in enumerate(comments)])
    archive(tmp_path)
    causes = verdict("past").answer()["causes"]
    assert causes == {"no report": 2600, "offline": 2, "Error: 9002": 1, "failed, with no cause given": 1}


def test_a_result_from_the_future_is_refused(tmp_path, database):
    write_pmm(tmp_path, latency=[ping(), ping().replace("2025", "2925")])
    assert refusal(database, tmp_path) == ["latency.csv, row 3, column Start Test: is in the future"]


def test_a_tier_that_the_sample_contradicts_is_refused(tmp_path, database):
    write_pmm(tmp_path, latency=[ping()])
    (tmp_path / "sample.csv").write_text("Location ID,Subscriber ID,Speed Tier\n01,S1,100/20\n02,S2,25/3\n")
    [message] = refusal(database, tmp_path, more='sample = "sample.csv"')
    assert message.startswith("the tier is 25/3, but its rows in sample.csv say 100/20, 25/3.")


def test_a_week_that_holds_no_result_is_refused_with_the_week_of_the_results(tmp_path, database):
    write_pmm(tmp_path, latency=[ping(14), ping(13)])
    [message] = refusal(database, tmp_path, more="schedule.week_of = 2025-01-20")
    assert "They are of the week of 2025-01-13" in message


def test_a_retired_import_gives_up_its_name_and_keeps_its_results(tmp_path):
    write_pmm(tmp_path, latency=[ping()])
    archive(tmp_path)
    definitions.retire(TESTER, Named(campaign="past"))
    write_pmm(tmp_path, latency=[ping(), ping(14)])
    archive(tmp_path)
    assert [verdict(name).answer()["latency"]["tests"] for name in ("past-retired-1", "past")] == [1, 2]


def test_a_correction_of_the_time_zone_infers_the_week_anew(tmp_path):
    write_pmm(tmp_path, latency=[ping(13).replace("18:00", "17:30"), ping(14)])
    archive(tmp_path)
    assert verdict("past").campaigns[0].windows[0].evening.day == 14
    eastern = definition("past", timezone="America/New_York", schedule=None)
    definitions.update(TESTER, Update(definitions=[eastern], correct="2025Q1"))
    assert verdict("past").campaigns[0].windows[0].evening.day == 13


@pytest.mark.parametrize("more", ["", "cadence.window_seconds = 600", "schedule.week_of = 2025-01-13"])
def test_the_migration_infers_the_windows_that_an_import_does(tmp_path, database, more):
    starts = ["01-13", "01-15", "01-21", "03-29", "03-31", "04-01", "10-02", "10-03"]
    write_pmm(tmp_path, latency=[ping(minute=n).replace("01-13", day) for n, day in enumerate(starts)])
    archive(tmp_path, more=more)
    imported = sql(database, "SELECT * FROM inferred_windows ORDER BY 2")
    [file] = Path(fcc_models.__file__).parent.glob("migrations/versions/*_inferred_windows.py")
    with db.transaction() as tx, Operations.context(MigrationContext.configure(tx)):
        tx.exec_driver_sql("DROP TABLE inferred_windows")
        runpy.run_path(file)["upgrade"]()
    assert imported and sql(database, "SELECT * FROM inferred_windows ORDER BY 2") == imported
