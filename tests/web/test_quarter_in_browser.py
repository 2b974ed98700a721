"""One quarter, from workbook to certified filing, in Chromium and by keyboard."""

from zipfile import ZipFile

from playwright.sync_api import expect

from fcc_workers.services import job_runner
from tests.support import weeks
from tests.support.files import xlsx

NAME = "411001-25-3-central-2025q1"
HEADER = ["HUBB Location ID", "Subscriber ID", "Serial Number", "SAC", "Speed Tier", "Time Zone"]


def test_a_quarter_goes_from_workbook_to_certified_filing(world, tab, url, configure, tmp_path):
    configure(acs="simulated")
    world.now = weeks.at(day=-5)
    asked = []
    tab.on("request", lambda request: asked.append(request.url))

    def press(label, role="button"):
        tab.get_by_role(role, name=label).press("Enter")

    def upload(subscriber):
        workbook = tmp_path / "sample.xlsx"
        workbook.write_bytes(xlsx([HEADER, ["01", subscriber, "offline-1", "411001", "25/3", "Central"]]))
        tab.get_by_label("Workbook").set_input_files(workbook)
        press("Read the sample")

    tab.goto(url)
    press("Upload the sample", "link")
    upload(subscriber="")
    expect(tab.locator(".problems")).to_contain_text("1 row to mend")
    upload(subscriber="S01")
    tab.get_by_label("Download address").fill("http://speed.example.net/1G.bin")
    tab.get_by_label("Upload address").fill("http://speed.example.net/upload")
    tab.get_by_label("Host to ping").fill("speed example net")
    tab.keyboard.press("Enter")
    expect(tab.locator("[aria-invalid]")).to_be_focused()
    tab.get_by_label("Host to ping").fill("speed.example.net")
    press("Review the evenings")
    expect(tab.locator(".evenings li")).to_have_count(7)
    press("Create and activate")

    press("Check its routers", "link")
    press("Run preflight")
    expect(tab.locator("#preflight progress")).to_be_visible()
    job_runner.run(1)
    press("Swap or correct its router", "link")  # It appears with no reload.
    tab.get_by_label("New router").fill("fast-1")
    press("Review the change")
    expect(tab.locator("#applies")).to_contain_text("Mon 2025-01-13 18:00")
    press("Confirm the change")
    expect(tab.locator("main")).to_contain_text("Stored as revision 2.")

    world.spoilt = True  # These results have no activation.
    weeks.store(weeks.evenings(), NAME)
    world.now = weeks.at(day=8)
    press("Filing", "link")
    expect(tab.locator(".note.good")).to_contain_text("PASS")
    tab.wait_for_load_state()  # Playwright, unlike a person, can press a button that is not yet shown.
    with tab.expect_download() as download:
        press("Download the PMM files")
    with ZipFile(download.value.path()) as packed:
        assert packed.read("latency.csv").count(b"\n01,S01,") == 7 * 360
    expect(tab.locator("#progress .state")).to_have_text("Exported")
    tab.get_by_label("I have uploaded 2025Q1").press("Space")
    press("Mark as certified")
    expect(tab.locator("#progress .state")).to_have_text("Certified")
    assert all(each.startswith(url) for each in asked)
