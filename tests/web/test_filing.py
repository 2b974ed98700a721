"""Filing a quarter, and importing a past one, in the browser."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from fcc_models.api.access import NewToken
from fcc_workers.local.ports import free_port
from fcc_workers.services import accounts, job_runner
from tests.support import weeks
from tests.support.forms import submit, values, words
from tests.support.web import link

DOWNLOAD = "Download the PMM files"


def unzipped(response):
    with ZipFile(BytesIO(response.content)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


@pytest.fixture
def evening(world):
    weeks.create(study_area="411001")
    world.spoilt = True  # These results have no activation.
    weeks.store(weeks.evenings([0]))


def test_the_files_have_the_guards_of_the_command(world, person):
    weeks.create()
    empty = words(person.get("/filing?name=week&quarter=2025Q1"))
    assert "nothing to file yet" in empty and DOWNLOAD not in empty and "Mark as certified" not in empty
    world.spoilt = True  # These results have no activation.
    weeks.store(weeks.evenings([0]), simulated=True)
    page = person.get("/filing?name=week")
    for ticked, cause in (
        ("incomplete", "these are simulated"),
        ("not_for_filing", "the week is incomplete"),
    ):
        assert f"Refused: week: {cause}" in words(submit(person, page, DOWNLOAD, {ticked: "on"}))
    assert world.sql("SELECT event FROM filing_events") == []
    files = unzipped(submit(person, page, DOWNLOAD, {"incomplete": "on", "not_for_filing": "on"}))
    assert list(files) == ["speed.csv", "latency.csv", "manifest.json"]
    assert world.sql("SELECT event FROM filing_events") == [("exported_not_for_filing",)]


def test_an_obligation_is_filed_together_and_another_tier_apart(world, person, evening):
    for name, location, tier in (("west", "02", 25), ("fibre", "03", 100)):
        weeks.create(name, study_area="411001", download_mbps=tier, locations=weeks.sample(location))
        weeks.store(weeks.evenings([0], location), name)
    together = "/filing?name=week&amp;name=west&amp;quarter=2025Q1"
    part, area = person.get("/filing?name=week"), person.get("/filing?study_area=411001")
    assert "only part of its obligation" in words(part) and together in part.text
    assert "has 2 obligations" in words(area) and together in area.text

    assert "only part" not in words(person.get("/filing/whole?name=west"))
    page = person.get(together.replace("&amp;", "&"))
    assert "only part" not in words(page) and "Deadline: 2025-04-15, overdue" in words(page)
    assert unzipped(submit(person, page, DOWNLOAD, {"incomplete": "on"}))["speed.csv"].count(b"\n") == 1 + 24
    done = words(submit(person, page, "Mark as certified", {"done": "on"}))
    assert "2025Q1 is on record as certified." in done and "Mark as certified" not in done
    assert world.sql("SELECT count(*) FROM filing_events WHERE event = 'certified'") == [(2,)]
    assert done.count("Filing 1 :") == 2  # One export and one certification, though each is of two campaigns.


def test_the_doubts_about_a_certification_are_shown_before_it_is_recorded(world, person, evening):
    world.now = weeks.at(day=1)
    said = words(page := person.get("/filing?name=week"))
    assert "No export of 2025Q1 for filing" in said
    submit(person, page, DOWNLOAD, {"incomplete": "on"})
    assert "was not over" in words(person.get("/filing/progress?name=week"))
    world.now = weeks.at(day=8)
    submit(person, page, DOWNLOAD, {"incomplete": "on"})
    said = words(person.get("/filing/progress?name=week"))
    assert "Mark as certified" in said and "No export" not in said and "not over" not in said


@pytest.mark.slow
def test_a_filing_is_certified_downloaded_accepted_and_withdrawn(world, person, program, carrier):
    def page():
        return person.get("/filing?study_area=411001")

    carrier.quarter("first", slow=6), carrier.quarter("retest", day="2025-02-03")
    carrier.on("2025-04-02")
    whole = words(person.get("/filing?study_area=411001&quarter=2025Q1"))
    assert "FAIL" in whole and "The week of 2025-02-03 is complete. File only that week" in whole
    week = "/filing?study_area=411001&week=2025-02-03"
    exported = unzipped(submit(person, person.get(week), DOWNLOAD))
    done = submit(person, person.get(week), "Mark as certified", {"done": "on", "confirmation": "<PMM-17>"})
    assert "with confirmation <PMM-17>" in words(done) and "<PMM-17>" not in done.text
    label = "only the week of 2025-02-03 (results left out: 372)"
    assert f"Certified, {label}" in words(person.get("/standing"))
    assert words(page()).index("CERTIFIED as filing 1: PASS") < words(page()).index("FAIL: compliance")
    assert unzipped(person.get(link(page(), "Download its files"))) == exported
    assert unzipped(program.get("/FCC/export?filing=1")) == exported

    carrier.retire("first"), carrier.problems()
    assert "The data now differs" in words(person.get(link(person.get("/problems"), "Filing")))
    assert "that is now accepted" in words(submit(person, page(), "Accept the difference"))
    assert carrier.problems() == []
    assert "Withdrawn" in words(submit(person, page(), "Withdraw it", {"reason": "The wrong row"}))
    assert carrier.stands() == ("pass", "exported")


def test_a_filing_whose_campaign_has_left_its_obligation_is_shown_and_withdrawn(person, program, carrier):
    carrier.quarter("typo", download_mbps=250)
    carrier.on("2025-04-02")
    exported = program.post("/FCC/export", json={"campaigns": ["typo"]})
    assert unzipped(program.get(exported.headers["content-location"])) == unzipped(exported)
    program.post("/FCC/certified", json={"campaigns": ["typo"], "quarter": "2025Q1"})
    carrier.retire("typo"), carrier.problems()
    problems = program.get("/FCC/problems").json()["items"]
    [problem] = [each for each in problems if each["kind"] == "filing_changed"]
    command = "`fcc certified --study-area 411001 --tier 250/3 --profile fcc --quarter 2025Q1 --filing 1`"
    assert command in problem["text"]

    for page in (link(person.get("/problems"), "Filing"), link(person.get("/standing"), "Certified")):
        page = person.get(page)
        assert "2025Q1 of 411001, 250/3 fcc It is certified" in words(page)
    assert unzipped(person.get(link(page, "Download its files"))) == unzipped(exported)
    assert "now accepted" in words(submit(person, page, "Let it stand", {"reason": "USAC has it"}))
    assert ("filing_changed", "2025Q1") not in carrier.problems()
    assert "It is not certified" in words(submit(person, page, "Withdraw it", {"reason": "The wrong tier"}))
    assert "Certified" not in words(person.get("/standing"))


def test_an_obligations_page_states_declares_and_attests(world, person, carrier):
    carrier.quarter("east", profile="bead")
    carrier.on("2025-08-01")
    page = person.get(link(person.get("/standing"), "25/3 Mbit/s, bead"))
    typed = {"sample_size": "7", "from": "2025Q2", "last_quarter": "next year"}
    refused = submit(person, page, "Save", typed)
    assert "is not a quarter" in words(refused) and values(refused, "Save")["sample_size"] == "7"
    saved = words(submit(person, refused, "Save", {"last_quarter": "2030Q4"}))
    assert "Sample size: 1, then 7 from 2025Q2 Last quarter: 2030Q4" in saved and "DA 25-1" in saved
    assert "misses that with a declared 50" in words(
        submit(person, page, "Declare", {"year": "2025", "outage_hours": "50"})
    )
    standing = words(person.get("/standing"))
    assert "FAIL" in standing and "Level" not in standing  # BEAD has no levels.
    submit(person, page, "Mark as attested", {"quarter": "2025Q2", "why": "No subscribers"})
    assert "2025Q2 No campaign, and attested" in words(person.get("/verdict?study_area=411001&year=2025"))


def test_a_viewer_reads_the_filing_and_the_readiness_and_is_offered_no_change(world, stranger, evening):
    token = world.call(accounts.add_token, NewToken(name="reader", role="viewer"))["token"]
    stranger.headers["Authorization"] = f"Bearer {token}"
    for path in ("/filing", "/campaign/readiness"):
        page = stranger.get(f"{path}?name=week")
        assert page.status_code == 200 and "<button" not in page.text.partition("<main")[2]
    report = stranger.get("/filing/report?name=week")
    assert report.headers["content-disposition"] == 'attachment; filename="411001-25-3-fcc-2025Q1.html"'
    assert "<svg" in report.text


def test_a_past_quarter_is_imported_and_a_refusal_keeps_what_was_typed(world, person, evening, tmp_path):
    weeks.export(tmp_path)
    files = {kind: (f"{kind}.csv", (tmp_path / f"{kind}.csv").read_bytes()) for kind in ("speed", "latency")}
    typed = {"study_area": "9", "download_mbps": "25", "upload_mbps": "3", "timezone": "America/Chicago"}

    def finished(page):
        assert "Waiting for a worker" in words(page)
        job_runner.run(int(page.url.params["job"]))
        return person.get(page.url)

    page = submit(person, person.get("/import"), "Import", typed | files | {"name": "week"})
    assert page.status_code == 409 and "Another campaign is named week" in words(page)
    files["speed"] = "speed.csv", files["speed"][1].replace(b"-06:00", b"")
    page = finished(submit(person, page, "Import", files | {"name": "past"}))
    assert "speed.csv, row 2" in words(page) and "tick “Times without a UTC offset”" in words(page)
    assert values(page, "Import").items() >= (typed | {"name": "past"}).items()
    page = finished(submit(person, page, "Import", files | {"local_times": "on"}))
    assert "Imported 372 results of 1 location." in words(page)
    assert world.sql("SELECT state, study_area FROM campaigns WHERE name = 'past'") == [("ARCHIVED", "9")]


def test_a_form_does_not_claim_that_an_outage_stored_nothing(program, configure):
    configure(database_url=f"postgresql://127.0.0.1:{free_port()}/down")
    typed = {"name": "past", "download_mbps": "25", "upload_mbps": "3", "timezone": "America/Chicago"}
    page = program.post("/import", data=typed, files={"speed": ("s.csv", b"a"), "latency": ("l.csv", b"a")})
    assert page.status_code == 503 and values(page, "Import")["name"] == "past"
    assert "Check whether it took effect" in words(page) and "Nothing was stored" not in words(page)
