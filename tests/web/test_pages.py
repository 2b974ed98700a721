import html
import re

import pytest

from fcc_workers.engine import commands, failures
from fcc_workers.web.pages import overview
from fcc_workers.web.views.dashboard import PREVIEW_CHARACTERS
from tests.support.views import beat
from tests.support.web import link, words
from tests.support.world import WEEK, at, result

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture(autouse=True)
def _healthy(world, broker):
    world.now = at(11)
    beat(world)


def names(page):
    return re.findall(r'<th scope="row"><a [^>]*>([^<]*)', page.text)


def buttons(page):
    return re.findall(r'(?:action|href)="/campaign/(activate|pause|stop)\?', page.text)


def test_an_empty_installation_says_so(person):
    home = person.get("/")
    assert "Nothing is wrong. No campaigns yet" in words(home) and link(home, "Upload the sample") == "/new"
    assert "No campaign has windows or results in 2027." in words(person.get("/standing"))
    assert "No failures." in words(person.get("/failures"))
    assert "No dead letters." in words(person.get("/dead-letters"))


def test_the_overview_puts_what_is_wrong_first_then_tonight_then_the_next_windows(world, person):
    activation = world.running(schedule=WEEK)
    world.create("forgotten", schedule=WEEK)
    world.ingest(*(result(activation, at(11, f"18:0{minute}").isoformat()) for minute in range(3)))
    world.now = at(11, "18:04")
    beat(world)
    said = words(person.get("/"))
    assert re.match(
        r"Standing .* Needs attention forgotten is not measuring .*: it was never activated", said
    )
    assert "Latency 75% 3 of 4 slots measured, 1 lost" in said
    assert "kansas Running Next: Tue 2027-01-12 18:00 CST Download – Upload – Latency 75%" in said  # noqa: RUF001
    assert "forgotten Idle window Not active Next: Tue 2027-01-12 18:00 CST, if activated" in said


def test_campaigns_are_searched_filtered_and_paged(world, person, monkeypatch):
    monkeypatch.setattr(overview, "PER_PAGE", 2)
    world.create("ks_1", "ks_2", "KS_3", "ks-4", "ne")
    world.ask("activate", "ne")
    assert names(person.get("/"))[0] == "ne"
    assert names(person.get("/?state=RUNNING")) == ["ne"]
    first = person.get("/?q=ks_")
    [following] = re.findall(r'href="([^"]*)">Next', first.text)
    second = person.get(f"/{html.unescape(following)}")
    assert sorted(names(first) + names(second)) == ["KS_3", "ks_1", "ks_2"]
    assert "Page 2 of 2, 3 campaigns" in words(second) and "Next →" not in second.text
    assert "No campaign matches" in words(person.get("/", params={"q": "%"}))


def test_the_buttons_offer_what_the_table_allows_and_stop_asks_first(world, person):
    world.create("..", schedule=WEEK)
    page = person.get("/campaign?name=..")
    assert buttons(page) == ["activate"]
    page = person.press(page, "Activate")
    assert re.match("Activated. .* The ACS has yet to accept the ACTIVATE.", words(page))
    assert buttons(page) == ["pause", "stop"]
    assert "Activated." not in words(person.get(page.url))
    assert buttons(person.press(page, "Pause")) == ["activate", "stop"]

    question = person.get("/campaign/stop?name=..")
    assert world.status("..")["state"] == "PAUSED"
    assert buttons(person.press(question, "Stop the campaign", reason="fibre cut")) == ["activate"]
    assert "FCC_API_TOKEN pages Stop .. Done fibre cut" in words(person.get("/audit?campaign=.."))
    assert "Refused: cannot pause ..: it is NOT_ACTIVE." in words(person.press(page, "Pause"))
    asked = world.sql("SELECT event, cause FROM history WHERE activation_id IS NULL ORDER BY id")[1:]
    assert asked == [("ACTIVATE_IMMEDIATELY", "pages"), ("PAUSE", "pages"), ("STOP", "pages")]


def test_the_grid_shows_each_hour_of_the_open_window_and_then_of_the_last(world, person):
    hourly = {"latency_every_seconds": 3600}
    activation = world.running(schedule=WEEK, cadence=hourly)
    world.now = at(11, "20:06")
    for time, latency_ms in [("18:05", 20), ("19:05", 500), ("20:05", None)]:
        started = at(11, time).isoformat()
        speed = result(activation, started, ended_at=at(11, f"{time}:15").isoformat(), bytes=60_000_000)
        speed |= {"latency_ms": None, "packets_sent": None, "packets_received": None}
        pings = [result(activation, started, latency_ms=latency_ms)] if latency_ms else []
        assert not world.ingest(speed | {"kind": "download"}, speed | {"kind": "upload"}, *pings)["rejected"]

    def squares(title):
        page = person.get("/campaign?name=kansas")
        assert f"{title} Mon 2027-01-11 18:00 CST to Tue 00:00 CST" in words(page)
        return re.findall(r'<td class="([\w-]+)" style[^>]*><a [^>]*>([^<]*)', page.text)

    world.now = at(11, "22:30")
    measured = [("passed", ""), ("failed", "L"), ("patchy", "/"), ("missing", "X")]
    assert squares("Tonight") == [*measured, ("to-come", ""), ("to-come", "")]
    world.now = at(12, "09:00")
    assert squares("The last window") == [*measured, ("missing", "X"), ("missing", "X")]
    assert person.get("/campaign/verdict?name=kansas").text.count("<svg") == 3


def test_a_failure_is_shown_with_its_stack_trace_and_retried(world, person):
    world.create(schedule=WEEK)
    try:
        raise ValueError("no such row")
    except ValueError as error:
        world.do(failures.store, world.now, [1], "transition", error)
    page = person.get("/failures")
    assert re.search(r"kansas .* ValueError: no such row Stack trace Traceback .*test_pages.py", words(page))
    assert "will try again: 1." in words(person.press(page, "Retry all now"))
    assert world.sql("SELECT retry_at FROM failures") == [(world.now,)]


def test_dead_letters_are_shown_and_replayed_once_their_cause_is_mended_or_else_dismissed(world, person):
    activation = world.running()
    world.ingest(result(activation), {"type": "long", "detail": "x" * 10 * PREVIEW_CHARACTERS})
    world.ingest(result(activation, latency_ms=99))
    page = person.get("/dead-letters")
    assert '"latency_ms": 99' in words(page) and "The first 2,000 of 20,030 characters" in words(page)
    world.sql("DELETE FROM results")
    page = person.press(page, "Replay all")
    assert "Accepted 1, ignored 0, still dead letters 1." in words(page)
    assert '"latency_ms": 99' not in words(page)
    assert "Mend the cause and replay them, or dismiss them." in words(person.get("/problems"))
    assert "Dead letters dismissed: 1." in words(person.press(page, "Dismiss all on this page"))
    assert "are dead letters" not in words(person.get("/problems"))


def test_text_from_outside_stays_text_on_every_page(world, person):
    world.create(locations=[{"location_id": MARKUP, "subscriber_id": "S1", "device": "SN1"}])
    world.ask("activate", request_id=MARKUP)
    activation = world.activation()["id"]
    world.ingest(result(activation, location_id=MARKUP, latency_ms=500), {MARKUP: MARKUP})
    world.do(commands.settle, sent := world.lease(), {sent[0].id: commands.CommandRefused(MARKUP, False)})
    world.do(failures.store, world.now, [1], "command", ValueError(MARKUP))
    pages = ["/", "/campaign?name=kansas", "/campaign/verdict?name=kansas", "/failures", "/dead-letters"]
    pages += ["/problems", "/verdict?name=kansas", f"/location?name=kansas&id={MARKUP}", "/search?q=S1"]
    for path in [
        *pages,
        "/campaign/change?name=kansas",
        f"/search?q={MARKUP}!",
        f"/audit?campaign={MARKUP}",
        f"/?q={MARKUP}",
        f"/campaign?name={MARKUP}",
    ]:
        page = person.get(path).text
        assert "&lt;img src=x" in page and "<img src=x" not in page, path


def test_a_bad_address_gets_a_page_that_names_the_cause(world, person):
    world.create()
    for path, status, cause in [
        ("/campaign?name=nebraska", 404, "no campaign is named"),
        ("/campaign/verdict?name=%00", 404, "no campaign is named"),
        ("/campaign/stop?name=%ff", 404, "no campaign is named"),
        ("/campaign", 422, "name: "),
        ("/?q=%00", 200, "No campaign matches"),
        ("/?state=ASLEEP", 422, "state: "),
        (f"/failures?page={10**30}", 422, "page: "),
        ("/dead-letters?page=0", 422, "page: "),
        ("/static/%00", 404, "Not found"),
        ("/verdict", 422, "names or a study area"),
        ("/verdict?name=%00", 404, "no campaign is named"),
        ("/verdict?name=kansas&quarter=Q9", 422, "is not a quarter"),
        ("/verdict?name=kansas&week=monday", 422, "week: "),
        ("/verdict?name=kansas&year=1999", 422, "no window and no result"),
        ("/verdict?study_area=1", 404, "no campaign has the study area"),
        ("/standing?year=0", 422, "year: "),
        ("/location?name=kansas&id=9", 404, "kansas has no location"),
        ("/location?name=kansas&id=%00", 422, "location: "),
        ("/location?name=kansas&id=1000001&hour=soon", 422, "hour: "),
        ("/location?name=kansas&id=1000001", 200, "No test."),
        ("/search?q=%00", 200, "No location"),
        ("/audit?cursor=x", 422, "cursor: "),
        ("/nowhere", 404, "Not found"),
    ]:
        page = person.get(path)
        assert (page.status_code, cause in page.text, "<nav>" in page.text) == (status, True, True), path
