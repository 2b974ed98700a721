"""A newcomer's first minute: `fcc demo --pages` in Chromium, from the standing to why a subscriber fails."""

import os
import re
import signal
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.support.wait import wait_for


def test_a_failing_subscriber_is_followed_from_the_standing_to_its_cause(page, launch, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    demo = launch(Path(sys.executable).with_name("fcc"), "demo", "--pages", ready_line="\nready\n")
    address, token = re.search(r"Pages +(\S+)\nAPI token +(\S+)", demo.output()).groups()
    page.goto(address)
    page.get_by_label("API token").fill(token)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text("These routers and their results are made up")).to_be_visible()

    obligation = page.locator("#obligations tbody", has_text="999002")
    obligation.locator("td[data-label*=Q] a").last.click()
    page.locator(".week td.failed a").first.click()
    expect(page.locator("#why")).to_contain_text("Download falls short")
    page.get_by_role("link", name="Only what failed").click()
    page.get_by_role("link", name="The whole quarter").click()
    page.get_by_role("link", name="Download", exact=True).click()
    expect(page.locator("#results tbody tr").first).to_contain_text(
        re.compile(r"[67]\d\.\d\d Mbit/s\s+Fell short")
    )

    page.get_by_label("Find a location").fill("S1004")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="1001004").first.click()
    expect(page.locator("#why")).to_contain_text("lost: offline. Check the router's power and line")
    expect(page.locator("#lost")).to_contain_text("offline")

    page.close()
    os.kill(demo.pid, signal.SIGINT)
    wait_for(lambda: not demo.running)
    assert "Traceback" not in demo.output() and not list(tmp_path.glob("fcc-demo-*"))
