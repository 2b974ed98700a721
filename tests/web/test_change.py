"""Changing a campaign in the browser: every change is reviewed before it is stored."""

import pytest

from tests.support import weeks
from tests.support.forms import submit, values, words
from tests.support.world import WEEK, at

REVIEW, CONFIRM = "Review the change", "Confirm the change"
NEWCOMER = {"location": "01", "new.location_id": "09", "new.subscriber_id": "S09", "new.device": "SN09"}


@pytest.fixture
def review(world, person):
    world.create(schedule=WEEK, locations=weeks.sample("01", "02"))
    world.ask("activate")

    def review(what, changes, name="kansas"):
        return submit(person, person.get(f"/campaign/change?name={name}&what={what}"), REVIEW, changes)

    return review


def stored(program, name="kansas"):
    return program.get("/FCC/definition", params={"campaign": name}).json()


def test_a_router_is_swapped_only_once_it_is_confirmed(world, person, program, review):
    page = review("router", {"location": "02", "device": " NEW ", "reason": "Lightning"})
    assert "Router at 02 Before: SN02 After: NEW" in words(page)
    assert "It applies from Mon 2027-01-11 18:00:00 CST." in words(page)
    assert world.status()["revision"] == 1
    assert values(submit(person, page, "Back to the form"), REVIEW)["device"] == "NEW"

    assert "Stored as revision 2. It applies from" in words(submit(person, page, CONFIRM))
    assert "That change is stored already." in words(submit(person, page, CONFIRM))
    assert [each["device"] for each in stored(program)["locations"]] == ["SN01", "NEW"]
    assert world.sql("SELECT reason FROM audit WHERE action = 'update' ORDER BY id LIMIT 1") == [
        ("Lightning",)
    ]


def test_two_people_editing_at_once_do_not_overwrite_each_other(person, program, review):
    mine, theirs = review("router", {"location": "02", "device": "MINE"}), review("subscriber", NEWCOMER)
    submit(person, theirs, CONFIRM)
    refused = submit(person, mine, CONFIRM)
    assert refused.status_code == 409
    assert "was changed meanwhile" in words(refused) and "Location 09 is added, in place of 01" in words(
        refused
    )

    submit(person, submit(person, refused, REVIEW), CONFIRM)
    [newcomer], [swapped] = weeks.sample("09", replaces="01"), weeks.sample("02", device="MINE")
    assert stored(program)["locations"] == [newcomer, swapped]


def test_a_field_left_as_it_was_does_not_undo_the_other_persons_change(person, program, review):
    mine, theirs = review("tier", {"download_mbps": "100"}), review("tier", {"upload_mbps": "20"})
    submit(person, theirs, CONFIRM)
    submit(person, submit(person, submit(person, mine, CONFIRM), REVIEW), CONFIRM)
    assert weeks.pick(stored(program), "download_mbps", "upload_mbps") == (100, 20)


def test_a_new_sample_keeps_a_replacement_and_warns_of_another_campaigns_rows(person, program, review):
    submit(person, review("subscriber", NEWCOMER), CONFIRM)
    rows = "Location ID,Subscriber ID,Device,Tier\n09,S09,SN09,25/3\n"
    assert "differ from this campaign" not in words(review("sample", {"sample": ("new.csv", rows)}))
    page = review("sample", {"sample": ("new.csv", rows.replace("25/3", "100/20"))})
    assert "The rows of 100/20 differ from this campaign" in words(page)
    submit(person, page, CONFIRM)
    assert stored(program)["locations"] == weeks.sample("09", replaces="01")


@pytest.mark.parametrize(
    ("what", "typed", "cause"),
    [
        ("router", {"location": "02", "device": "SN01"}, "Location 01 has this router already"),
        ("router", {"location": "02", "device": "SN02"}, "That would change nothing"),
        ("subscriber", NEWCOMER | {"new.location_id": "02"}, "02 is in the sample already"),
        ("subscriber", NEWCOMER | {"new.subscriber_id": "=1"}, "would be a formula"),
        ("tier", {"upload_mbps": "", "reason": "Mistyped"}, "This is needed"),
        ("week", {"week_of": "2026-12-01"}, "is over"),
    ],
)
def test_a_refused_change_keeps_what_was_typed(review, what, typed, cause):
    page = review(what, typed)
    assert cause in words(page) and values(page, REVIEW).items() >= typed.items()


def test_a_new_sample_shows_its_bad_rows_then_its_groups_then_its_differences(person, program, review):
    rows = "Location ID,Subscriber ID,Device,SAC\n01,S01,SN01,1\n03,S03,SN03,1\n04,S04,SN04,2\n"
    page = review("sample", {"sample": ("new.csv", rows + "05,,SN05,2")})
    assert "Row 5 Subscriber ID missing" in words(page)
    page = submit(person, page, REVIEW, {"sample": ("new.csv", rows)})
    assert "2 locations, 1 of them in the campaign now" in words(page)
    assert "at least one group" in words(submit(person, page, REVIEW))
    page = submit(person, page, REVIEW, {"groups." + page.text.split('name="groups.')[1][:8]: "on"})
    assert "Location 02 is removed" in words(page) and "Location 03 is added" in words(page)
    submit(person, page, CONFIRM)
    assert stored(program)["locations"] == weeks.sample("01", "03")


def test_a_new_week_replaces_one_to_come_and_joins_one_that_has_begun(world, person, program, review):
    submit(person, review("week", {"week_of": "2027-01-12"}), CONFIRM)
    assert stored(program)["schedule"] == {"week_of": ["2027-01-12"]}
    world.now = at(13, "12:00")
    submit(person, review("week", {"week_of": "2027-01-25"}), CONFIRM)
    assert stored(program)["schedule"] == {"week_of": ["2027-01-12", "2027-01-25"]}


@pytest.mark.parametrize("name", ["week", "past"])
def test_a_corrected_tier_judges_its_quarter_again(world, person, program, review, tmp_path, name):
    weeks.create()
    world.spoilt = True  # These results have no activation.
    weeks.store(weeks.evenings([0]))
    weeks.export(tmp_path)
    weeks.archive(tmp_path)
    page = review("tier", {"download_mbps": "100", "correct": "2025Q1"}, name)
    assert "Before: 25 Mbit/s After: 100 Mbit/s" in words(page) and "It corrects 2025Q1" in words(page)
    submit(person, page, CONFIRM)
    download = program.get(f"/FCC/verdict?campaign={name}").json()["download"]
    assert (download["tests"], download["passed"]) == (6, 0)


def test_a_campaign_is_retired_once_it_is_stopped_and_can_be_brought_back(world, person, review):
    address = "/campaign/change?name=kansas&what=retire"
    assert "stop it first" in words(person.get(address))
    world.ask("stop")
    for label, retired in (("Retire the campaign", True), ("Bring it back", False)):
        submit(person, person.get(address), label)
        assert world.sql("SELECT retired_at IS NOT NULL FROM campaigns") == [(retired,)]


def test_a_router_moves_to_another_acs_and_stays_there_through_other_changes(
    person, program, review, configure, name_acss
):
    def acss():
        return [each.get("acs") for each in stored(program)["locations"]]

    configure(acs="genieacs", acs_url="http://127.0.0.1:9/")
    name_acss(north={"kind": "genieacs", "url": "http://127.0.0.1:9/", "token": "sesame"})
    form = person.get("/campaign/change?name=kansas&what=router").text
    assert ">north</option>" in form and "sesame" not in form and "127.0.0.1:9" not in form
    submit(person, review("router", {"location": "01", "device": "SN02", "acs": "north"}), CONFIRM)
    assert acss() == ["north", None]
    submit(person, review("subscriber", NEWCOMER), CONFIRM)
    rows = "Location ID,Subscriber ID,Device\n09,S09,SN09\n03,S03,SN03\n"
    submit(person, review("sample", {"sample": ("new.csv", rows)}), CONFIRM)
    assert (acss(), stored(program)["locations"][1]["device"]) == (["north", None], "SN03")
