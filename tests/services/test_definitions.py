"""Create, update, read back and retire, as every front asks for them."""

import json
import tomllib

import pytest

from fcc_models.definition import ArchiveDefinition, Definition
from fcc_models.refusal import Refusal, parse
from fcc_workers.engine.definitions import create_archived
from fcc_workers.services import definitions, status
from fcc_workers.web.views import dashboard
from tests.support.actor import TESTER
from tests.support.world import WEEK, at, definition, result

EARLY = {"evening_from_hour": 17, "evening_until_hour": 22}


@pytest.fixture
def ask(world):
    """`ask(service, **arguments)` gives its answer or refusal as JSON."""

    def ask(service, **arguments):
        try:
            return world.call(service, parse(service.request_type, arguments))
        except Refusal as refusal:
            return refusal.as_json()

    return ask


@pytest.fixture
def update(ask):
    return lambda given, **options: ask(definitions.update, definitions=[given], **options)


@pytest.fixture
def read_back(ask):
    return lambda **which: tomllib.loads(ask(definitions.definition, campaign="kansas", **which)["toml"])


def location(location_id, **more):
    return {
        "location_id": location_id,
        "subscriber_id": f"S-{location_id}",
        "device": f"SN-{location_id}",
        **more,
    }


def warned_of(answer):
    return [warning["code"] for warning in answer["warning_details"]]


def test_week_of_follows_the_rules_evening_and_the_same_file_changes_nothing(world, ask, update):
    given = definition(schedule=WEEK, rules=EARLY)
    assert warned_of(ask(definitions.create, definitions=[given])) == ["looser_rules"]
    assert ask(definitions.create, definitions=[given])["created"] == update(given)["updated"] == []
    [previewed] = ask(definitions.windows, definition=given, after=world.now, count=1)["items"]
    assert list(previewed.values()) == [at(11, "17:00").isoformat(), at(11, "22:00").isoformat()]
    world.ask("activate")
    world.now = at(11, "17:00")
    world.tick("schedule")
    assert world.span() == (at(11, "17:00"), at(11, "22:00"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rules": {"evening_until_hour": 2}}, "rules.evening_until_hour: the evening must end after it"),
        ({"rules": {"evening_until_hour": 18}}, "rules.evening_until_hour: the evening must end after it"),
        (
            {"schedule": WEEK | {"opening_hour": 5}},
            "schedule.opening_hour: must equal rules.evening_from_hour",
        ),
    ],
)
def test_hours_that_make_no_sense_are_refused(world, changes, message):
    assert message in world.create(**changes)["message"]
    world.create()
    assert message in world.update(**changes)["message"]


@pytest.mark.parametrize("rules", [EARLY, {"evening_from_hour": 20, "evening_until_hour": 2}])
def test_a_revision_stored_before_week_of_followed_the_rules_stays_as_it_was(
    world, ask, update, read_back, rules
):
    world.create(schedule=WEEK)
    given = definition(schedule=WEEK, rules=rules)
    stored = parse(Definition, given | {"schedule": WEEK | {"opening_hour": 18}}).stored()  # As migrated.
    world.sql(f"UPDATE revisions SET definition = '{json.dumps(stored)}'")
    again = ask(definitions.create, definitions=[given])
    assert again["created"] == update(given)["updated"] == update(read_back())["updated"] == []
    assert "its windows open at 18:00, but the rules' evening is from" in again["warnings"][0]
    world.ask("activate")
    assert world.scheduled_at() == at(11)

    assert warned_of(update(definition(schedule=WEEK | {"opening_hour": 17}, rules=EARLY))) == [
        "looser_rules"
    ]
    assert world.scheduled_at() == at(11, "17:00")


def test_create_counts_locations_and_warns_of_what_looks_mistaken(ask, update):
    sample = [location("A", advertised_download_mbps=10), location("B")]
    given = definition(schedule=WEEK, cadence={"window_seconds": 600}, locations=sample)
    answer = ask(definitions.create, definitions=[given])
    assert answer["locations"] == {"kansas": 2}
    tier, window = answer["warnings"]
    assert "above the advertised speed" in tier
    assert "its windows last 600 seconds" in window
    assert update(given)["warnings"] == answer["warnings"]


@pytest.mark.parametrize(
    "changes",
    [
        {"study_area": 'Kansas "west" é', "profile": "bead", "download_mbps": 100.5},
        {"schedule": {"week_of": ["2027-01-11", "2027-04-12"]}, "rules": EARLY},
        {"schedule": WEEK, "cadence": {"window_seconds": 600}, "rules": {"levels": []}},
        {"schedule": {"cron": "@daily", "from": "2027-01-01", "until": "2027-06-01T12:00:00.5-05:00"}},
        {"rules": {"levels": [{"level": "A", "from_compliance": 0, "withheld_percent": 1}]}},
    ],
)
def test_a_definition_reads_back_unchanged(world, update, read_back, changes):
    world.create(**changes)
    assert update(read_back())["updated"] == []


def test_what_was_filled_in_follows_an_edit_of_the_file_that_was_read_back(world, ask, update, read_back):
    world.create(schedule=WEEK, rules=EARLY)
    update(read_back() | {"profile": "fcc-high-latency", "rules": {"evening_from_hour": 19}})
    stored = ask(definitions.definition, campaign="kansas")["definition"]
    assert (stored["rules"]["latency_ms"], stored["schedule"]["opening_hour"]) == (750, 19)
    assert read_back(revision=1)["rules"] == EARLY
    assert ask(definitions.definition, campaign="kansas", revision=3)["error"] == "not_found"


def test_a_dry_run_gives_the_updates_own_answer_and_stores_nothing(world, update):
    world.create(schedule=WEEK, locations=[location("A"), location("B")])
    world.ask("activate")
    sample = [location("A", device="new"), location("C", replaces="B")]
    given = definition(
        schedule={"week_of": "2027-01-18"}, study_area="411001", upload_mbps=5, locations=sample
    )
    history, dry = world.history(), update(given, dry_run=True)
    assert (world.history(), world.scheduled_at()) == (history, at(11))
    assert update(given) == dry | {"dry_run": False}
    assert world.sql("SELECT study_area, revision FROM campaigns") == [("411001", 2)]
    [change] = dry["changes"]
    assert change["applies"] == "It applies from Mon 2027-01-18 18:00:00 CST."
    assert [difference["text"] for difference in change["differences"]] == [
        "study_area is set to 411001.",
        "upload_mbps changes from 3 to 5.",
        "schedule.week_of changes from 2027-01-11 to 2027-01-18.",
        "At location A, device changes from SN-A to new.",
        "Location B is removed.",
        "Location C is added, in place of B.",
    ]
    assert change["differences"][1].items() >= {"key": "upload_mbps", "before": 3, "after": 5}.items()


def test_an_update_during_a_run_applies_from_the_next_window(world, update):
    world.running(schedule=WEEK)
    [change] = update(definition(schedule=WEEK, upload_mbps=5))["changes"]
    assert change["applies_from"] == "2027-01-13T00:00:00+00:00"
    assert "The run in progress keeps revision 1" in change["applies"]


def test_an_update_based_on_an_older_revision_is_a_conflict_unless_it_is_a_repeat(world, update):
    world.create()
    assert update(definition(upload_mbps=5), based_on={"kansas": 1})["updated"] == ["kansas"]
    assert update(definition(upload_mbps=5), based_on={"kansas": 1})["updated"] == []
    assert update(definition(upload_mbps=6), based_on={"kansas": 1})["error"] == "conflict"
    assert update(definition(upload_mbps=6), based_on={"iowa": 2})["error"] == "invalid"


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ([location("C", replaces="C")], "'C' replaces 'C', which is itself"),
        ([location("C", replaces="Z")], "'C' replaces 'Z', which this campaign never had"),
        ([location("A"), location("C", replaces="A")], "'C' replaces 'A', which is still in the sample"),
        ([location("C", replaces="A"), location("D", replaces="A")], "'D' replaces 'A', and so does 'C'"),
    ],
)
def test_a_replacement_that_makes_no_sense_is_refused(world, sample, message):
    world.create(locations=[location("A")])
    assert message in world.update(locations=sample)["message"]
    assert world.create("iowa", locations=sample)["error"] == "invalid"


def test_a_replacement_may_be_stated_in_a_later_revision(world):
    world.create(locations=[location("A")])
    world.update(locations=[location("B")])
    world.update(locations=[location("B", replaces="A")])
    assert world.sql("SELECT revision, location_id FROM locations WHERE replaces = 'A'") == [(3, "B")]


def test_a_correction_is_recorded_once_even_after_the_same_ordinary_update(world, update):
    world.ingest(result(world.running()))
    mended = definition(download_mbps=250)
    assert "unless you correct them" in update(mended)["changes"][0]["applies"]
    assert update(mended, correct="2027q1", reason="a typo")["changes"][0]["corrects"] == "2027Q1"
    assert update(mended, correct="2027Q1")["updated"] == []
    assert world.history()[-1]["detail"] == "revision 3, a correction of 2027Q1: a typo"
    assert world.sql("SELECT revision FROM revisions WHERE corrects = '2027Q1'") == [(3,)]


def test_only_a_quarter_that_has_begun_and_has_results_or_windows_can_be_corrected(world, update):
    given = definition(schedule={"week_of": ["2027-01-11", "2027-04-12"]})
    world.create(schedule=given["schedule"])
    assert "2027Q2 has not begun" in update(given, correct="2027Q2")["message"]
    assert "no results or windows in 2026Q4" in update(given, correct="2026Q4")["message"]
    assert "is not a quarter" in update(given, correct="January")["message"]
    assert update(given, correct="2027Q1")["updated"] == ["kansas"]


def test_an_archive_takes_a_study_area_and_anything_else_as_a_correction(world, update, read_back):
    config = {"name": "kansas", "timezone": "UTC", "download_mbps": 2.5, "upload_mbps": 3, "schedule": WEEK}
    a, b = ({"location_id": each, "subscriber_id": "S"} for each in "AB")
    world.do(create_archived, parse(ArchiveDefinition, config), [a, b], "test")
    assert update(read_back())["updated"] == []
    assert update(config | {"study_area": "411001"})["updated"] == ["kansas"]

    mended = read_back() | {"download_mbps": 25, "locations": [b | {"replaces": "A"}]}
    assert update(mended)["error"] == "denied"
    for sample, message in (
        ([a | {"replaces": "B"}, b | {"replaces": "A"}], "replaces one that in turn replaces it"),
        ([location("C")], "'C' is not in the archive"),
    ):
        assert message in update(mended | {"locations": sample}, correct="2027Q1")["message"]
    assert update(mended, correct="2027Q1")["updated"] == ["kansas"]
    assert read_back() == mended | {"locations": [a, b | {"replaces": "A"}]}
    assert world.states() == ["ARCHIVED"]


def test_a_live_campaign_needs_its_targets(world, update):
    world.create()
    without = {key: value for key, value in definition().items() if key != "targets"}
    assert update(without)["message"] == "kansas: targets: missing"
    assert update(definition(upload_mbps="5"))["message"].startswith("definitions[0].upload_mbps: ")


def test_a_retired_campaign_is_out_of_sight_and_cannot_be_activated(world, ask):
    def in_sight():
        overview = dashboard.overview(TESTER, dashboard.Search(per_page=10))
        listed = ask(status.list_campaigns)["items"]
        problems = [problem for problem in overview.problems if problem.campaign]
        return [bool(each) for each in (listed, overview.lines, problems, overview.coverages)]

    world.running(schedule=WEEK)
    assert ask(definitions.retire, campaign="kansas")["error"] == "denied"
    world.now = at(11, "20:00")
    world.report("stopped")
    world.wait(600)
    assert in_sight() == [True] * 4
    assert [ask(definitions.retire, campaign="kansas")["changed"] for _ in range(2)] == [True, False]
    assert in_sight() == [False] * 4
    assert ask(status.list_campaigns, all=True)["items"][0]["retired_at"]
    assert ask(status.summary, campaign="kansas")["allowed"] == []
    assert "it is retired" in ask(definitions.create, definitions=[definition(schedule=WEEK)])["warnings"][0]
    assert world.ask("activate")["message"] == "cannot activate kansas: it is retired. Unretire it first"

    ask(definitions.unretire, campaign="kansas")
    assert in_sight() == [True] * 4
    assert [row["event"] for row in world.history()[-2:]] == ["RETIRED", "UNRETIRED"]
    assert world.ask("activate")["state"] == "RUNNING"


def test_a_campaign_with_a_replaced_location_can_be_practised(world, ask, update):
    world.create(locations=[location("01")])
    assert update(definition(locations=[location("02", replaces="01")]))["updated"] == ["kansas"]
    assert ask(definitions.practice, campaign="kansas", minutes=5)["state"] == "RUNNING"


@pytest.mark.parametrize(("day", "over"), [(11, None), (12, 1), (17, 6)])
def test_a_week_that_has_begun_is_created_with_a_warning(world, ask, day, over):
    world.now = at(day, "12:00")
    late = f"kansas: the week of 2027-01-11 cannot be complete. Evenings that are over: {over}."
    assert ask(definitions.create, definitions=[definition(schedule=WEEK)])["warnings"] == [late] * bool(over)


@pytest.mark.parametrize("schedule", [WEEK, {"cron": "0 18 * * *", "until": "2027-01-17"}])
def test_a_schedule_that_is_over_is_created_with_a_warning(world, ask, schedule):
    world.now = at(18, "12:00")
    assert ask(definitions.create, definitions=[definition(schedule=schedule)])["warnings"] == [
        "kansas: all its windows are over. Update it with a schedule that lies ahead."
    ]


@pytest.mark.parametrize(
    ("cron", "cadence", "day"),
    [
        ("0 18 * * *", {}, None),
        ("0 */6 * * *", {}, None),
        ("0 19 * * *", {}, "2027-01-11"),
        ("0 17 * * *", {}, "2027-01-11"),
        ("0 6 * * *", {}, "2027-01-12"),
        ("0 6 * * *", {"window_seconds": 600}, None),  # A rehearsal counts tests at any hour.
    ],
)
def test_a_cron_that_misses_the_evening_is_stored_with_a_warning(world, ask, update, cron, cadence, day):
    world.now = at(11, "12:00")
    given = definition(schedule={"cron": cron}, cadence=cadence)
    missed = f"its windows on {day} do not cover it. Other hours never count."
    expected = [f"kansas: the rules' evening is from 18:00 to 24:00, but {missed}"] * bool(day)
    assert ask(definitions.create, definitions=[given])["warnings"] == update(given)["warnings"] == expected


@pytest.mark.parametrize("key", ["device", "subscriber_id"])
def test_locations_that_share_a_router_or_subscriber_are_named(ask, key):
    sample = [location("01", **{key: "same"}), location("02"), location("03", **{key: "same"})]
    assert ask(definitions.create, definitions=[definition(locations=sample)])["warnings"] == [
        f"kansas: these locations have the same {key} as another: 01, 03."
    ]
