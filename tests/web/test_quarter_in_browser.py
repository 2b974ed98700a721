"""One quarter, from workbook to certified filing, in Chromium and by keyboard alone."""

from zipfile import ZipFile

import pytest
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
    # The browser reports file choosers only some time after the first listener is added.
    tab.on("filechooser", lambda chooser: None)

    def reach(target):
        """Press Tab until it has the focus, which fails for anything that only a mouse can reach."""
        expect(target).to_be_visible()
        tab.wait_for_load_state()
        target.evaluate("each => window.wanted = each")
        for _ in range(80):
            if tab.evaluate("document.activeElement.isEqualNode(wanted)"):
                return
            tab.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {target}")

    def press(label, role="button", key="Enter"):
        reach(tab.get_by_role(role, name=label))
        tab.keyboard.press(key)

    def fill(label, text):
        reach(tab.get_by_label(label))
        tab.keyboard.press("Control+A")
        tab.keyboard.insert_text(text)

    def upload(subscriber):
        workbook = tmp_path / "sample.xlsx"
        workbook.write_bytes(xlsx([HEADER, ["01", subscriber, "offline-1", "411001", "25/3", "Central"]]))
        reach(tab.get_by_label("Workbook"))
        with tab.expect_file_chooser() as chooser:
            tab.keyboard.press("Space")
        chooser.value.set_files(workbook)
        press("Read the sample")

    tab.goto(url)
    press("Upload the sample", "link")
    upload(subscriber="")
    expect(tab.locator(".problems")).to_contain_text("1 row to mend")
    upload(subscriber="S01")
    fill("Download address", "http://speed.example.net/1G.bin")
    fill("Upload address", "http://speed.example.net/upload")
    fill("Host to ping", "speed example net")
    tab.keyboard.press("Enter")
    expect(tab.locator("[aria-invalid]")).to_be_focused()
    fill("Host to ping", "speed.example.net")
    press("Review the evenings")
    expect(tab.locator(".evenings li")).to_have_count(7)
    press("Create and activate")

    press("Check its routers", "link")
    press("Run preflight")
    expect(tab.locator("#preflight progress")).to_be_visible()
    job_runner.run(1)
    press("Swap or correct its router", "link")  # It appears with no reload.
    fill("New router", "fast-1")
    press("Review the change")
    expect(tab.locator("#applies")).to_contain_text("Mon 2025-01-13 18:00")
    press("Confirm the change")
    expect(tab.locator("main")).to_contain_text("Stored as revision 2.")

    world.spoilt = True  # These results have no activation.
    weeks.store(weeks.evenings(), NAME)
    weeks.owes(1)
    world.now = weeks.at(day=8)
    press("Filing", "link")
    expect(tab.locator(".note.good")).to_contain_text("PASS")
    with tab.expect_download() as download:
        press("Download the PMM files")
    assert download.value.suggested_filename == "411001-25-3-fcc-2025Q1.zip"
    with ZipFile(download.value.path()) as packed:
        assert packed.read("latency.csv").count(b"\n01,S01,") == 7 * 360
    expect(tab.locator("#progress .state")).to_have_text("Exported")
    press("I have uploaded 2025Q1", "checkbox", "Space")
    press("Mark as certified")
    expect(tab.locator("#progress .state")).to_have_text("Certified")
    assert all(each.startswith(url) for each in asked)
