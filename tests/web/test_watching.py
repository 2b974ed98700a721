"""The campaigns' pages stay true through trouble: pauses, outages, other clients and double clicks."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from fcc_workers import db
from fcc_workers.engine import failures
from fcc_workers.local.ports import free_port
from tests.support import weeks
from tests.support.views import beat
from tests.support.web import TOKEN, link, words
from tests.support.world import WEEK, at, result
from tests.web.test_pages import buttons, names

KANSAS = "/campaign?name=kansas"


@pytest.fixture(autouse=True)
def _healthy(world, broker):
    world.now = at(11)
    beat(world)


def move_to(world, *instant):
    world.now = at(*instant)
    beat(world)


def test_all_campaigns_in_trouble_can_be_found_and_are_marked_and_first(world, person):
    world.running(schedule=WEEK)
    world.ingest({"type": "failed", "activation_id": world.activation()["id"], "retry": False})
    world.create(*(f"a{n}" for n in range(44)), schedule={"week_of": "2027-03-01"})
    world.create(*(idle := [f"z{n:02}" for n in range(15)]), schedule=WEEK)
    move_to(world, 11, "18:05")
    home = person.get("/")
    assert names(home)[:16] == ["kansas", *idle] and home.text.count('class="troubled"') == 16
    assert "kansas Activation failed Between windows" in words(home)
    assert names(person.get(link(home, "Needs attention"))) == ["kansas", *idle]
    listed = words(person.get(link(home, "And 12 more like it")))
    assert all(f"{name} is not measuring" in listed for name in idle)


def test_every_campaign_with_a_stored_failure_is_marked_though_one_problem_sums_them_up(world, person):
    world.create("a", "b", "c")
    world.do(failures.store, world.now, [2, 3], "transition", ValueError("no"))
    assert names(person.get("/campaigns?trouble=true")) == ["b", "c"]


def test_a_window_lost_to_a_pause_is_the_last_window_also_after_a_stop(world, person):
    world.between_windows()
    world.ask("pause")
    move_to(world, 13, "09:00")
    lost = r"The last window Tue 2027-01-12 18:00 CST .* X ?P .* Slots lost, by cause: paused \(372\)"
    assert re.search(lost, words(person.get(KANSAS)))
    world.ask("stop")
    move_to(world, 15, "09:00")
    assert re.search(lost, words(person.get(KANSAS)))


def test_a_pause_shows_in_the_grid_and_in_its_activations_end_even_in_a_red_hour(world, person):
    activation = world.running(schedule=WEEK)
    world.ingest(result(activation, latency_ms=500))
    move_to(world, 11, "18:10")
    world.ask("pause")
    world.deliver()
    world.report("stopped")
    move_to(world, 11, "18:20")
    world.ask("activate")
    said = words(page := person.get(KANSAS))
    assert "Paused from 18:10 CST to 18:20 CST." in said
    assert re.search(r'<td class="failed paused"[^>]*><a [^>]*>L/P<', page.text)
    assert "18:00 CST Mon 2027-01-11 18:10 CST planned for 00:00 CST Stopped User pause" in said


def test_a_second_activate_makes_no_second_activation_and_no_error(world, person):
    world.create(schedule=WEEK)
    page = person.get(KANSAS)
    person.press(page, "Activate")
    assert 'note good" role="status">It is running already.' in person.press(page, "Activate").text
    assert world.states() == ["RUNNING", "DISPATCHING"]


def test_a_stop_while_redis_is_down_is_not_said_to_be_on_its_way(world, person, configure):
    world.running()
    configure(broker_url=f"redis://127.0.0.1:{free_port()}")
    said = words(person.press(person.get("/campaign/stop?name=kansas"), "Stop the campaign"))
    assert "The ACS has yet to accept the STOP." in said and "no command leaves" in said
    assert "on its way" not in said


def test_activate_is_offered_only_where_it_does_something(world, person):
    world.create("over", schedule={"week_of": "2027-01-01"})
    world.create("next", "late", schedule={"week_of": "2027-02-01"})
    assert buttons(person.get("/campaign/readiness?name=next")) == ["activate"]
    world.ask("activate", "next")
    world.ask("activate", "late", at="2027-02-03T18:00:00-06:00")
    over = person.get("/campaign?name=over")
    assert buttons(over) == [] and link(over, "Next quarter") == "/new?copy=over"
    assert link(over, "Choose another week") == "/campaign/change?name=over&what=week"
    assert buttons(person.get("/campaign/readiness?name=over")) == []
    assert buttons(person.get("/campaign?name=next")) == ["pause", "stop"]
    assert buttons(person.get("/campaign?name=late")) == ["activate", "pause", "stop"]


def test_a_search_keeps_the_chosen_state(world, person):
    world.create("ks-1", "ks-2", "ne")
    world.ask("activate", "ks-1")
    world.ask("activate", "ne")
    hidden = re.findall(r'type="hidden" name="(state)" value="(\w+)"', person.get("/?state=RUNNING").text)
    assert names(person.get(f"/campaigns?{urlencode([('q', 'ks'), *hidden])}")) == ["ks-1"]


def test_a_stop_confirmed_after_signing_out_leads_back_to_the_confirmation(world, person):
    world.running()
    question = person.get("/campaign/stop?name=kansas")
    person.press(question, "Sign out")
    again = person.post(person.press(question, "Stop the campaign").url, data={"token": TOKEN})
    assert re.match("The stop was not stored.* Stop kansas", words(again))
    assert world.states()[0] == "RUNNING"
    person.press(again, "Stop the campaign")
    assert world.states()[0] == "NOT_ACTIVE"


def test_a_page_opened_while_postgresql_is_down_asks_for_itself_again(person, database, configure):
    configure(database_url=f"postgresql://127.0.0.1:{free_port()}/down")
    page = person.get(KANSAS)
    configure(database_url=database)
    assert "The database is unavailable" in words(page, 503)
    assert f'http-equiv="refresh" content="4; url={KANSAS}"' in page.text


def test_the_way_back_from_a_form_never_leaves_the_site(person):
    person.cookies.clear()
    for referer in ("http://a//example.net", "http://a/\\example.net", "http://["):
        sign_in = person.post("/failures/retry", headers={"Referer": referer})
        assert sign_in.url.params["next"] in ("/", "/?stored=no")


def test_an_open_page_follows_other_clients_and_outlives_postgresql(world, tab, url, database, configure):
    """One tab, whose clock is moved on so that the test waits for no pause between updates."""

    def after_a_while(seconds=3):
        tab.clock.run_for(1000 * seconds)

    world.running()
    tab.clock.install()
    tab.goto(url + KANSAS)
    tab.get_by_role("button", name="Pause").dblclick()
    expect(tab.locator("#notice")).to_have_text("Paused.")
    world.ask("activate")
    after_a_while()
    expect(tab.locator("h1 .state")).to_have_text("Running")
    expect(tab.locator("#notice")).to_have_count(0)

    world.do(failures.store, world.now, [1], "command", ValueError("the ACS is down"))
    tab.goto(f"{url}/failures")
    tab.get_by_role("button", name="Retry all now").click()
    expect(tab.locator("#notice")).to_be_visible()
    world.sql("DELETE FROM failures")
    after_a_while()
    expect(tab.get_by_text("No failures.")).to_be_visible()

    tab.goto(f"{url}/campaign/stop?name=kansas")
    tab.get_by_label("Reason").fill("fibre cut")
    configure(database_url=f"postgresql://127.0.0.1:{free_port()}/down")
    tab.get_by_role("button", name="Stop the campaign").click()
    expect(tab.get_by_role("heading", name="The database is unavailable")).to_be_visible()
    expect(tab.get_by_role("alert")).to_contain_text("The stop was not stored")
    configure(database_url=database)
    expect(tab.get_by_label("Reason")).to_have_value("fibre cut")
    expect(tab.get_by_role("alert")).to_contain_text("The stop was not stored")
    assert world.states()[0] == "RUNNING"

    tab.goto(f"{url}/problems")
    expect(tab.get_by_text("Nothing is wrong")).to_be_visible()
    with db.transaction() as tx:  # Each request now hangs, as on a frozen server.
        tx.exec_driver_sql("LOCK TABLE sessions")
        with tab.expect_request(f"{url}/problems"):
            after_a_while()
        after_a_while(8)
        expect(tab.get_by_role("alert")).to_contain_text("waiting for PostgreSQL")
        expect(tab.get_by_text("Nothing is wrong")).to_be_hidden()
    expect(tab.get_by_text("Nothing is wrong")).to_be_visible()


def test_the_home_page_leaves_completed_campaigns_to_the_list(world, person):
    world.running()
    world.report("completed")
    world.create("next")
    assert names(home := person.get("/")) == ["next"]
    assert names(person.get(link(home, "All"))) == ["next", "kansas"]


def test_the_home_page_does_not_say_that_nothing_is_wrong_above_an_overdue_filing(world, tab, url):
    world.now, world.spoilt = weeks.at(-7), True  # These results have no activation.
    weeks.create(study_area="411001")
    weeks.store(weeks.evenings([0]))
    world.now = weeks.at(100)
    beat(world)
    tab.goto(url)
    expect(tab.locator("#obligations")).to_contain_text("by 2025-04-15, overdue")
    expect(tab.get_by_text("Nothing is wrong")).to_have_count(1)
    expect(tab.get_by_text("Nothing is wrong")).to_be_hidden()
