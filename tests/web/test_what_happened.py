"""The pages say only what happened, in Chromium."""

import html
import re
from datetime import timedelta

import psycopg
import pytest
from playwright.sync_api import expect

from fcc_workers import db
from tests.support import weeks
from tests.support.files import xlsx
from tests.support.views import beat
from tests.support.web import words
from tests.support.world import WEEK, at, result

READINESS = "/campaign/readiness?name=kansas"


@pytest.fixture
def visit(tab, url):
    def go(address):
        tab.goto(url + address)
        return tab.locator("main")

    return go


@pytest.fixture
def press(tab):
    return lambda label: tab.get_by_role("button", name=label, exact=True).click()


@pytest.fixture
def shown_in_flower(monkeypatch):
    names = []
    monkeypatch.setattr(
        "fcc_workers.web.calls.show_in_flower", lambda _, service, *__: names.append(service.name)
    )
    return names


def test_a_run_without_a_schedule_resumes_its_evening(world, visit, press, tab):
    world.ingest(result(world.running(), "2027-01-11T18:00:05-06:00"))
    world.now = at(11, "18:40")
    world.ask("pause", reason="fibre cut")
    world.deliver()
    world.report("stopped")
    world.now = at(11, "19:20")
    main = visit("/campaign?name=kansas")
    press("Resume")
    expect(tab.locator("#notice")).to_have_text("Resumed.")
    assert world.span() == (at(11, "19:20"), at(12, "00:00"))
    expect(main).to_contain_text("Tonight Mon 2027-01-11 18:00 CST to Tue 00:00 CST")
    expect(main).to_contain_text("Paused from 18:40 CST to 19:20 CST.")
    expect(main).to_contain_text("1 of 80 slots measured")
    expect(main).to_contain_text(
        "paused (42)"
    )  # Forty pings, and the two speed tests of the hour that it cut.
    expect(tab.locator("#history tr", has_text="fibre cut")).to_contain_text("user test")
    expect(tab.locator("#history tbody tr").first).to_contain_text("FCC_API_TOKEN")


def test_only_the_dead_letters_on_screen_are_dismissed(world, visit, press, tab, shown_in_flower):
    world.ingest({"type": "first"}, {"type": "second"})
    main = visit("/dead-letters")
    world.ingest({"type": "unseen"})
    press("Dismiss all on this page")
    expect(main).to_contain_text("Dead letters dismissed: 2.")
    expect(tab.locator(".report")).to_have_text(['{"type": "unseen"}'])
    press("Dismiss No. 3")
    tab.get_by_role("link", name="Dismissed 3").click()
    expect(tab.locator(".report")).to_have_count(3)
    press("Replay all")
    expect(tab.locator("#notice.good")).to_contain_text("still dead letters 0")
    assert shown_in_flower == ["dismiss", "dismiss", "replay"]


def test_going_back_after_a_confirmation_says_that_the_change_is_stored(world, visit, press, tab):
    world.create()
    main = visit("/campaign/change?name=kansas&location=1000001")
    tab.get_by_label("New router").fill("SN2")
    press("Review the change")
    press("Confirm the change")
    expect(main).to_contain_text("Stored as revision 2.")
    tab.go_back()
    press("Back to the form")
    expect(tab.locator("#notice.good")).to_have_text("That change is stored already.")


def test_a_new_subscriber_gets_the_checks_of_a_workbook(world, visit, press, tab, program):
    world.create()
    world.create("other", locations=weeks.sample("02"))
    main = visit("/campaign/change?name=kansas&what=subscriber&location=1000001")
    tab.get_by_label("New HUBB Location ID").fill("03")
    tab.get_by_label("New router").fill("SN02")
    for subscriber, said in {
        "N/A": "the subscriber of location 03: N/A stands for a missing value",
        "1.23457E+11": "a spreadsheet made the number 1.23457E+11 of this id",
        "S03": "the router of location 03 is also that of location 02 in other",
    }.items():
        tab.get_by_label("New Subscriber ID").fill(subscriber)
        press("Review the change")
        expect(main).to_contain_text(said)


def test_only_a_new_bad_id_is_refused_over_http(world, program):
    world.create(locations=(stored := weeks.sample("01", subscriber_id="N/A")))

    def update(locations):
        body = {"definitions": [weeks.definition("kansas", locations=locations).stored()]}
        return program.post("/FCC/update", json=body).json()

    assert update(stored + weeks.sample("02"))["ok"]
    assert update(stored + weeks.sample("02", device="#REF!"))["code"] == "bad_id"


def test_each_subscriber_of_a_location_has_its_own_dates_and_failures(world, visit, tab):
    world.now, world.spoilt = weeks.at(-1), True  # These results have no activation.
    weeks.create(locations=weeks.sample("01", subscriber_id="ann"))
    weeks.store(weeks.downloads_at(1, weeks.evenings([0])))
    weeks.update(weeks.at(1, -60), locations=weeks.sample("01", subscriber_id="bob"))
    weeks.store(weeks.evenings([1]))
    world.now = weeks.APRIL
    visit("/search?q=ann")
    rows = [r"ann\s+Mon 2025-01-13 18:00.*\s+Mon 2025-01-13 23:59.*\s+6", r"bob\s+Tue.*\s+Tue.*\s+0"]
    expect(tab.locator("#subscribers tbody tr")).to_have_text([re.compile(each) for each in rows])
    tab.get_by_role("link", name="Only what failed").click()
    expect(tab.locator("#results tbody td:nth-child(2)")).to_have_text(["ann"] * 6)


def test_a_locked_campaign_is_not_called_an_outage(world, visit, press, tab, database, monkeypatch):
    world.running()
    monkeypatch.setattr(db, "LOCK_SECONDS", 0.1)
    main = visit("/campaign/stop?name=kansas")
    with psycopg.connect(database) as holder:
        holder.execute("SELECT FROM campaigns FOR UPDATE")
        press("Stop the campaign")
        expect(tab.locator("h1")).to_have_text("This campaign is locked")
        expect(main).to_contain_text("The stop was not stored")


def test_a_retired_campaign_has_a_filter_and_is_found_by_name(world, visit, tab, program):
    world.create("kansas", "nebraska")
    program.post("/FCC/retire", json={"campaign": "kansas"})
    visit("/campaigns")
    rows = tab.locator(".campaigns tbody tr")
    expect(rows).to_contain_text(["nebraska"])
    tab.get_by_role("link", name="Retired 1").click()
    expect(rows).to_have_text([re.compile(r"kansas\s+Retired")])
    visit("/campaigns?q=kan")
    expect(rows).to_have_text([re.compile(r"kansas\s+Retired")])


def test_every_bad_cell_of_a_workbook_is_named_on_the_first_page(visit, press, tab, tmp_path):
    rows = [
        ["HUBB Location ID", "Subscriber ID", "Serial Number", "SAC", "Time Zone", "Replaces"],
        ["01", "S1", "SN1", "411001", "Central", ""],
        ["02", "S2", "SN2", "", "Central", ""],
        ["03", "N/A", "SN1", "411001", "Centrl", "99"],
    ]
    (tmp_path / "sample.xlsx").write_bytes(xlsx(rows))
    main = visit("/new")
    tab.get_by_label("Workbook").set_input_files(tmp_path / "sample.xlsx")
    press("Read the sample")
    expect(main).to_contain_text("2 rows to mend")
    cells = ["3SAC", "4Subscriber ID", "4Serial Number", "4Replaces", "4Time Zone"]
    expect(tab.locator(".problems tbody tr")).to_contain_text(cells)


def test_a_practice_run_names_a_busy_line_and_a_stop(world, visit, press, tab):
    def start():
        press("Start a practice run")
        expect(tab.locator("#practice progress")).to_be_visible()
        return world.sql("SELECT max(name) FROM campaigns WHERE practice")[0][0]

    world.create(locations=weeks.sample("01", "02"))
    world.spoilt = True  # These results have no activation.
    main = visit(READINESS)
    name = start()
    world.wait(600)
    world.ask("stop", name)
    world.wait(600)
    visit(READINESS)
    expect(main).to_contain_text("This run was stopped before its end")
    expect(main).not_to_contain_text("locations ready")

    tab.get_by_label("Locations to practise").select_option("02")
    name, began = start(), world.now
    world.deliver()
    world.deliver()
    world.report("started", campaign=name)
    weeks.store([weeks.result("latency", began + timedelta(minutes=n), "02") for n in range(15)], name)
    weeks.store(
        [weeks.result(kind, began, "02", status="crosstalk") for kind in ("download", "upload")], name
    )
    world.wait(900)
    world.report("completed", campaign=name)
    visit(READINESS)
    expect(main).to_contain_text("0 of 1 location ready")
    expect(main).to_contain_text("the line was busy: download, upload")
    expect(main).to_contain_text("Practise it again at a quieter time")


@pytest.fixture
def failing_pool(world):
    """A week in two time zones, whose downloads fall just short."""
    world.now, world.spoilt = weeks.at(-7), True  # These results have no activation.
    for name, zone, location, hours in (("east", "Chicago", "01", 0), ("west", "Denver", "02", 1)):
        weeks.create(name, study_area="411001", timezone=f"America/{zone}", locations=weeks.sample(location))
        results = weeks.downloads_at(19.96, weeks.evenings(location=location))
        for each in results:
            each |= {key: each[key] + timedelta(hours=hours) for key in each if key.endswith("_at")}
            each |= {"bytes": round(each["bytes"])} if "bytes" in each else {}
        weeks.store(results, name)
    world.now = weeks.at(10)


def test_two_time_zones_share_one_grid_by_local_evening(failing_pool, visit, tab):
    main = visit("/verdict?study_area=411001&quarter=2025Q1")
    expect(tab.locator(".week table")).to_have_count(1)
    expect(tab.locator(".week td.failed")).to_have_count(2 * 42)
    tab.locator(".week tbody tr").last.locator("td a").first.click()
    expect(main).to_contain_text("the hour from Mon 2025-01-13 18:00 MST")


def test_a_mean_is_never_rounded_across_its_threshold(failing_pool, visit):
    expect(visit("/verdict?name=east").locator("#verdict")).to_contain_text("19.96 Mbit/s")
    expect(visit("/location?name=east&id=01")).to_contain_text("The median is 19.96 Mbit/s")


def test_the_standing_shows_the_level(failing_pool, visit):
    expect(visit("/standing").locator("[data-label='2025Q1']")).to_contain_text("Level 4")


@pytest.mark.slow
def test_no_page_shows_a_raw_key_or_a_backtick(world, failing_pool, person, program, broker):
    """Follow the links from the home page, to one page of each kind for each campaign."""
    world.create(schedule=WEEK, rules={"latency_ms": 500}, cadence={"window_seconds": 600})
    world.ask("activate")
    asked = {"study_area": "411001", "quarter": "2025Q1"}
    program.post("/FCC/export", json=asked | {"incomplete": True})
    program.post("/FCC/certified", json=asked | {"confirmation": "C1"})
    program.post("/FCC/obligation", json={"study_area": "411001", "sample_size": 2})
    program.post("/FCC/pause", json={"campaign": "kansas", "request_id": "a"})
    world.now = weeks.at(200)
    beat(world)
    to_visit, seen, raw = ["/", "/audit", "/boxes"], set(), {}
    for address in to_visit:
        kind = re.sub(r"(?<==)(?!kansas|router|subscriber|sample|tier|week|retire)[^&]*|#.*", "", address)
        if kind not in seen and not address.startswith(("/filing/report", "/filing/files", "/box/")):
            seen.add(kind)
            page = person.get(address)
            to_visit += map(html.unescape, re.findall(r'<a [^>]*?href="(/[^"]*)"', page.text))
            shown = words(page, page.status_code)
            raw[address] = re.findall(r"`|\s--[a-z]+|\b[a-z]+_[a-z_]+\b", shown)
            assert page.status_code < 500
    assert len(seen) > 30 and {address: found for address, found in raw.items() if found} == {}
