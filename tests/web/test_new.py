"""From a workbook, or from an earlier campaign, to new campaigns."""

import json
import re

import pytest
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import expect

from fcc_models.definition import MAX_LOCATIONS
from fcc_models.us_zones import guess_zone
from fcc_workers.web.views.proposals import MAX_GROUPS
from tests.support import weeks
from tests.support.forms import submit, values, words

HEADER = "HUBB Location ID,Name,Subscriber ID,Serial Number,SAC,Speed Tier,Time Zone"
ROWS = [
    "01,Ann Private,007,SN1,411001,25/3,Central",
    "02,Bob Private,008,SN2,411001,25/3,MST",
    "03,Cy Private,009,SN3,411001,100/20,Central",
]
SERVER = {
    "targets.download_url": "http://speed.example.net/1G.bin",
    "targets.upload_url": "http://speed.example.net/upload",
    "targets.ping_host": "speed.example.net",
}
REVIEW = "Review the evenings"


def upload(person, rows=ROWS, page=None):
    sample = ("sample.csv", "\n".join([HEADER, *rows]).encode())
    return submit(person, page or person.get("/new"), "Read the sample", {"sample": sample})


def field(page, key, group=0):
    return [name for name in values(page, REVIEW) if name.endswith(f".{key}")][group]


def stored(program, name):
    return program.get("/FCC/definition", params={"campaign": name}).json()


def test_a_sample_is_split_reviewed_created_and_activated(world, person, program):
    details = upload(person)
    assert "Serial Number as Device" in words(details) and "Ignored, and not stored: Name." in words(details)
    assert "Private" not in details.text
    review = submit(person, details, REVIEW, SERVER)
    assert "Mon 2027-01-18 18:00 to 00:00 MST" in words(review) and "Sun 2027-01-24" in words(review)
    assert world.sql("SELECT count(*) FROM campaigns") == [(0,)]

    for _ in range(2):  # A double click.
        assert submit(person, review, "Create and activate").url.path == "/new/created"
    assert world.sql("SELECT name, state, study_area FROM campaigns ORDER BY name") == [
        (f"411001-{name}-2027q1", "SCHEDULED", "411001")
        for name in ("100-20-central", "25-3-central", "25-3-mountain")
    ]
    mountain = stored(program, "411001-25-3-mountain-2027q1")
    assert mountain["timezone"] == "America/Denver"
    assert mountain["locations"] == [{"location_id": "02", "subscriber_id": "008", "device": "SN2"}]
    assert values(upload(person), REVIEW).items() >= SERVER.items()  # The test server is remembered.


def test_each_bad_row_is_named_and_what_was_typed_outlasts_the_mended_file(person):
    details = upload(person)
    typed = SERVER | {field(details, "name", 2): "fibre", "week_of": "2027-02-01"}
    choosing = submit(person, details, "Choose another file", typed)
    refused = upload(
        person, [*ROWS, "04,,010,SN1,411001,25/3,Central", "05,,,<b>,411001,25/3,Central"], choosing
    )
    assert "Row 5 Serial Number duplicate 'SN1', first in row 2 Row 6 Subscriber ID missing" in words(refused)
    assert REVIEW not in refused.text
    unreadable = submit(person, refused, "Read the sample", {"sample": ("notes.csv", b"a,b\n1,2")})
    assert unreadable.status_code == 422 and "notes.csv: no header" in words(unreadable)
    assert values(upload(person, ROWS[::-1], unreadable), REVIEW).items() >= typed.items()


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("week_of", "2027-03-29", "end in the next quarter"),
        ("week_of", "2027-01-01", "is over"),
        ("targets.upload_url", 'speed"><b>', "Not written as it must be"),
        ("timezone", "", "This is needed"),
        ("download_mbps", "0", "greater than 0"),
        ("name", "kansas", "Another campaign is named kansas"),
        ("name", "411001-25-3-central-2027q1", "Two campaigns would be named"),
    ],
)
def test_a_refusal_marks_its_field_and_loses_nothing(world, person, key, value, cause):
    world.create()
    details = upload(person)
    name = key if key in values(details, REVIEW) else field(details, key, 1)
    refused = submit(person, details, REVIEW, {name: value})
    assert refused.status_code in (409, 422) and cause in words(refused)
    assert re.findall(r'name="([^"]+)"[^>]*aria-invalid', refused.text) == [name]
    assert values(refused, REVIEW) == values(details, REVIEW) | {name: value}


def test_a_group_can_be_left_out_and_a_doubtful_week_is_warned_of(world, person):
    world.create(schedule={"week_of": "2027-02-01"}, locations=weeks.sample("01"))
    details = upload(person)
    skip = "skip." + field(details, "name", 1).split(".")[1]
    review = submit(person, details, REVIEW, {skip: "on", "week_of": "2027-01-09"})
    assert "2 of its evenings began already" in words(review)
    assert "kansas also tests 1 of its locations in 2027Q1" in words(review)
    assert skip in values(submit(person, review, "Back to the details"), REVIEW)
    submit(person, review, "Create only")
    assert world.sql("SELECT state, count(*) FROM campaigns GROUP BY 1") == [("NOT_ACTIVE", 3)]
    submit(person, review, "Create and activate")  # After the browser's Back.
    assert world.sql("SELECT name FROM campaigns WHERE state = 'NOT_ACTIVE'") == [("kansas",)]


def test_the_next_quarter_is_a_copy_with_a_new_week_and_no_replacements(world, person, program):
    same = {"schedule": {"week_of": "2027-01-11"}, "rules": {"latency_ms": 90}, "study_area": "411001"}
    world.create("ks-2027Q1", **same, locations=weeks.sample("01"))
    world.update("ks-2027Q1", **same, locations=weeks.sample("02", replaces="01"))
    submit(person, submit(person, person.get("/new?copy=ks-2027Q1"), REVIEW), "Create only")
    changed = {"name": "ks-2027q2", "schedule": {"week_of": ["2027-04-05"]}, "locations": weeks.sample("02")}
    assert stored(program, "ks-2027q2") == stored(program, "ks-2027Q1") | changed


def test_the_next_quarter_copies_the_whole_obligation_but_no_retest(world, person, program):
    same = {"schedule": {"week_of": "2027-01-11"}, "study_area": "411001"}
    world.create("central", **same, locations=weeks.sample("01"))
    world.create(
        "mountain",
        **same,
        timezone="America/Denver",
        rules={"retry_seconds": 30},
        locations=weeks.sample("02"),
    )
    world.create("retest", **same | {"schedule": {"week_of": "2027-02-01"}}, locations=weeks.sample("01"))
    submit(person, submit(person, person.get("/new?copy=central"), REVIEW), "Create only")
    assert world.sql("SELECT name FROM campaigns WHERE id > 3 ORDER BY 1") == [
        ("central-2027q2",),
        ("mountain-2027q2",),
    ]
    changed = {"name": "mountain-2027q2", "schedule": {"week_of": ["2027-04-05"]}}
    assert stored(program, "mountain-2027q2") == stored(program, "mountain") | changed


def test_each_copy_of_an_obligations_campaigns_keeps_its_own_acs(
    world, person, program, name_acss, configure
):
    configure(acs="webhook")
    name_acss(north={"kind": "genieacs", "url": "http://127.0.0.1:9/"})
    same = {"schedule": {"week_of": "2027-01-11"}, "study_area": "411001"}
    world.create("genie", **same, acs="north", locations=weeks.sample("01"))
    world.create("cloud", **same, locations=weeks.sample("02"))
    submit(person, submit(person, person.get("/new?copy=genie"), REVIEW), "Create only")
    assert [stored(program, f"{name}-2027q2").get("acs") for name in ("genie", "cloud")] == ["north", None]


def test_spellings_of_one_tier_and_time_zone_make_one_campaign(person):
    page = words(upload(person, [ROWS[0], "02,,008,SN2,411001,25/3 Mbps,CST"]))
    assert "1 campaign" in page and "411001 · 25/3 · Central 2 locations" in page


@pytest.mark.slow
def test_the_largest_sample_travels_through_the_form(person):
    rows = [f"{n},,S{n},SN{n},{n % MAX_GROUPS},25/3,Central" for n in range(MAX_LOCATIONS)]
    details = submit(person, upload(person, rows), REVIEW, SERVER | {"week_of": "2026-12-01"})
    assert "is over" in words(details) and "10,000 locations" in words(details)
    assert "100 campaigns" in words(details)


def test_the_browsers_back_button_keeps_the_sample_and_what_was_typed_until_a_sign_out(tab, url):
    sample = {"name": "sample.csv", "mimeType": "text/csv", "buffer": f"{HEADER}\n{ROWS[0]}".encode()}
    tab.goto(f"{url}/new")
    tab.get_by_label("Workbook").set_input_files(sample)
    tab.get_by_role("button", name="Read the sample").click()
    for name, value in SERVER.items():
        tab.locator(f'[name="{name}"]').fill(value)
    for host in ("speed example net", "speed.example.net"):  # Back from a refusal, then from the review.
        tab.get_by_label("Host to ping").fill(host)
        with tab.expect_navigation():
            tab.get_by_role("button", name=REVIEW).click()
        tab.go_back()
        expect(tab.get_by_label("Host to ping")).to_have_value(host)

    tab.get_by_role("button", name="Sign out").click()
    tab.wait_for_url("**/sign-in")
    with pytest.raises(BrowserError, match="ERR_CACHE_MISS"):
        tab.go_back()


def test_a_form_without_its_secret_is_refused(person):
    assert person.post("/new", files={"sample": ("sample.csv", HEADER)}).status_code == 403


@pytest.mark.parametrize(
    ("text", "guess"),
    [
        ("\uff23entral Time.", "America/Chicago"),
        ("Mountain Time (US & Canada)", "America/Denver"),
        ("EST", "America/New_York"),
        ("US/Pacific", "America/Los_Angeles"),
        ("America/Boise", "America/Boise"),
        ("East", None),
        ("", None),
    ],
)
def test_time_zones_are_guessed_only_where_that_is_clear(text, guess):
    assert guess_zone(text) == guess


def test_the_acs_is_chosen_for_a_campaign_named_by_a_row_and_kept_in_a_copy(
    world, person, program, name_acss
):
    genie = {"kind": "genieacs", "url": "http://127.0.0.1:9/", "token": "sesame"}
    name_acss(north=genie, south=genie)
    rows = "Location ID,Subscriber ID,Serial,ACS,Tier,Time Zone\n01,1,SN1,,25/3,CST\n02,2,SN1,south,25/3,CST"
    details = submit(person, person.get("/new"), "Read the sample", {"sample": ("sample.csv", rows)})
    assert "sesame" not in details.text
    chosen = {field(details, "acs"): "north", field(details, "name"): "both"}
    review = submit(person, details, REVIEW, SERVER | chosen)
    assert "Check this" not in words(review)
    submit(person, review, "Create only")
    assert world.sql("SELECT location_id, acs FROM locations ORDER BY 1") == [
        ("01", "north"),
        ("02", "south"),
    ]
    copy = person.get("/new?copy=both")
    assert values(copy, REVIEW)[field(copy, "acs")] == "north"


def test_a_form_whose_carried_notices_were_altered_is_refused(person):
    details = upload(person)
    carried = json.loads(values(details, REVIEW)["proposal"]) | {"warning_details": [{"code": "made_up"}]}
    refused = submit(person, details, REVIEW, SERVER | {"proposal": json.dumps(carried)})
    assert refused.status_code == 422 and "this form is damaged" in refused.text.lower()
