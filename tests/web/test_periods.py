"""The standing, any period's verdict, and a location's page."""

import re
from datetime import UTC, datetime

import pytest

from fcc_models.api.filings import CertifyRequest
from fcc_workers import db
from fcc_workers.compliance.ledger import Ledger
from fcc_workers.reporting.location_results import location_quarter
from fcc_workers.services import filings
from fcc_workers.web.views import home
from tests.support import weeks
from tests.support.web import link, words
from tests.support.weeks import MBIT, at, evenings, result, sample

OFFLINE = {"status": "failed", "cause": "offline", "detail": "offline: no answer"}


@pytest.fixture
def carrier(world):
    """Two campaigns of one obligation. Location 02 is slow, and was offline for an evening's first pings."""
    world.now = at(-7)
    weeks.create("east", study_area="411001", locations=sample("01"))
    weeks.create("west", study_area="411001", locations=sample("02"))
    weeks.store(evenings(), "east")
    slow = [
        each | {"bytes": 10 * MBIT} if each["kind"] == "download" else each
        for each in evenings(location="02")
    ]
    weeks.store(
        [e | OFFLINE if e["kind"] == "latency" and e["started_at"] < at(0, 10) else e for e in slow], "west"
    )
    world.now, world.spoilt = at(30), True  # These results have no activations.


def test_the_standing_leads_to_a_pooled_quarter_its_week_and_its_year(world, person, carrier):
    page = person.get("/standing")
    assert re.search(r"411001 25/3 Mbit/s, fcc FAIL", words(page))
    assert "File 2025Q1 by 2025-04-15, in 62 days" in words(page)
    assert link(page, "File 2025Q1") == "/filing?name=east&name=west&quarter=2025Q1"
    quarter = person.get(link(page, "FAIL"))
    assert "FAIL: compliance 62.50%" in words(quarter)
    assert (
        len(re.findall(r'<td class="[^>]*><a href="/location\?name=west&amp;id=02&amp;hour', quarter.text))
        == 42
    )
    assert link(quarter, r"02 \(west\)") == "/location?name=west&id=02&quarter=2025Q1"
    week = person.get("/verdict?study_area=411001&week=2025-01-16")
    assert "Thu Jan 16" in words(week) and "Mon Jan 13" not in words(week)
    assert "2025Q1 FAIL" in words(person.get(link(quarter, "The year 2025")))
    assert "NO VERDICT" in words(person.get("/verdict?name=east&quarter=2024Q4"))
    empty = person.get(link(person.get("/verdict?study_area=411001"), "2024Q4"))
    assert "no campaign with windows or results in 2024Q4. Choose another period" in words(empty, 422)


def test_a_campaign_leads_to_the_quarters_and_the_year_that_other_campaigns_measured(world, person, carrier):
    weeks.create("spring", study_area="411001", schedule={"week_of": "2025-04-07"}, locations=sample("01"))
    page = person.get("/verdict?name=spring")
    assert "2025Q1 FAIL" in words(person.get(link(page, "The year 2025")))
    assert "FAIL: " in words(person.get(link(page, "2025Q1")))
    in_the_box = dict(re.findall(r'type="hidden" name="(name|study_area)" value="([^"]*)"', page.text))
    assert "FAIL: " in words(person.get("/verdict", params=in_the_box | {"quarter": "2025Q1"}))


def test_an_obligations_year_leaves_out_the_quarters_of_another_study_area(world, person, carrier):
    weeks.update(at(30), "east", study_area="411002", schedule={"week_of": "2025-04-07"})
    year = words(person.get(link(person.get("/standing?year=2025"), "411001")))
    assert "2025Q1 FAIL" in year and "2025Q2 No campaign" in year


def test_last_years_filing_is_shown_in_january_until_it_is_certified(world, person, carrier):
    world.now = at(365)
    assert "from 2025 411001, 25/3 Mbit/s: File 2025Q1 by 2025-04-15, overdue" in words(
        person.get("/standing")
    )
    world.call(filings.certified, CertifyRequest(study_area="411001", quarter="2025Q1"))
    assert "2025Q1" not in words(person.get("/standing"))


def test_a_page_of_the_standing_judges_only_its_own_obligations_and_the_next(
    world, person, program, monkeypatch
):
    judged, judge = set(), Ledger.judge
    monkeypatch.setattr(Ledger, "judge", lambda self, q: judged.add(self.obligation.owner) or judge(self, q))
    world.now = at(-7)
    for name in "abcde":
        weeks.create(name)
    weeks.create("b-long-ago", schedule={"week_of": "2020-01-13"})
    first = program.get("/FCC/standing?year=2025&limit=1").json()
    assert judged == {"campaign a", "campaign b"}
    second = program.get("/FCC/standing", params={"year": 2025, "limit": 1, "cursor": first["next"]}).json()
    third = program.get("/FCC/standing", params={"year": 2025, "limit": 9, "cursor": second["next"]}).json()
    assert [each["campaigns"] for page in (first, second, third) for each in page["items"]] == [
        *map(list, "abcde")
    ]
    assert third["next"] is None

    monkeypatch.setattr(home, "PER_PAGE", 2)
    judged.clear()
    pages = [person.get("/standing")]
    assert judged == {"campaign a", "campaign b", "campaign b-long-ago", "campaign c"}
    while "Next →" in pages[-1].text:
        pages.append(person.get(link(pages[-1], "Next →")))
    assert [re.findall(r"(\w+) 25/3 Mbit/s", words(page)) for page in pages] == [
        ["a", "b"],
        ["c", "d"],
        ["e"],
    ]


def test_a_deadline_lasts_to_local_midnight_and_an_untested_quarter_then_has_none(world, person, carrier):
    world.now = at(-7)
    weeks.create("never-run", study_area="411002")
    world.now = datetime(2025, 4, 16, 4, 59, tzinfo=UTC)
    assert words(person.get("/standing")).count("by 2025-04-15, today") == 2
    world.now = datetime(2025, 4, 16, 5, 0, tzinfo=UTC)
    assert re.findall(r"by 2025-04-15, (\w+)", words(person.get("/standing"))) == ["overdue"]


def test_a_location_is_found_by_subscriber_or_serial_and_says_why_it_fails(person, carrier):
    assert re.search("02 S02 SN02 west 411001 01 S01 SN01 east", words(person.get("/search?q=sn0")))
    said = words(page := person.get("/search?q=+s02+"))
    assert "Download falls short: 42 of 42 tests were below 20 Mbit/s" in said and "Upload falls" not in said
    assert "10 slots were lost: offline. Check the router's power" in said
    assert "Mon 2025-01-13 18:00 CST 18:10 CST Latency 10 offline: no answer" in said
    assert page.text.count('class="scatter"') == 3
    assert "Page 1 of 35, 2,604 tests" in said
    hour = person.get(
        "/location", params={"name": "west", "id": "02", "hour": at(1).isoformat(), "bad": True}
    )
    assert words(hour).endswith("Detail Tue 2025-01-14 18:00:05 CST Download 10.00 Mbit/s Fell short")
    assert "Its tests meet every standard" in words(person.get("/search?q=SN01"))


def test_a_locations_slots_add_up_to_the_verdicts(world):
    world.now, world.spoilt = at(-7), True
    weeks.create(locations=sample("01", "02"))
    weeks.store(
        [
            *evenings([0], "02"),
            result("download", at(0, 1), **OFFLINE),
            result("download", at(0, 2)),
            result("download", at(0, 3), bytes=1),
            result("upload", at(0, 1), status="crosstalk"),
            result("upload", at(0, 61), **OFFLINE),
            result("upload", at(0, 62), status="failed", cause="timed out", detail="timed out: later"),
            result("upload", at(0, 121), **OFFLINE),
            result("download", at(0, 121), status="crosstalk"),
            result("latency", at(0, 5), packets_sent=3, packets_received=2),
            result("latency", at(0, -60)),
        ]
    )
    verdict = weeks.verdict(now=at(0, 130))
    with db.snapshot() as tx:
        for location in ("01", "02"):
            found = location_quarter(tx, verdict.campaigns[0], location, verdict.as_of)
            assert found.tally.cells == [cell for cell in verdict.tally.cells if cell.location_id == location]


def test_a_bead_obligation_is_not_given_usacs_deadline(world, person):
    world.now = at(-7)
    weeks.create(profile="bead", study_area="411001")
    for path in ("/standing", "/filing?name=week&quarter=2025Q1"):
        assert "your state's date" in (said := words(person.get(path))) and "04-15" not in said


def test_the_pages_do_not_send_their_reader_to_the_terminal(world, person, carrier):
    world.now = at(7)
    weeks.create("retest", schedule={"week_of": ["2025-01-13", "2025-01-27"]}, locations=sample("03"))
    weeks.store(evenings(location="03"), "retest")
    weeks.owes(1)
    for path, words_for_a_page in [
        ("/verdict?name=west", "To see a location's tests, follow its link."),
        ("/verdict?name=retest", "is complete: it can be judged and filed alone."),
        ("/verdict?name=retest&year=2025", "but one of its weeks is complete."),
    ]:
        said = words(person.get(path))
        assert words_for_a_page in said and not re.search("`fcc | --[a-z]", said)


def test_only_a_location_that_is_still_in_the_sample_can_be_changed(world, person):
    world.create(locations=sample("01"))
    world.update(locations=sample("02", replaces="01"))
    gone, present = (words(person.get(f"/location?name=kansas&id={each}")) for each in ("01", "02"))
    assert "Swap the router" in present and "no longer in" not in present
    assert "Swap the router" not in gone and "no longer in" in gone
