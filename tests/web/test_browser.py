"""An operator's evening, in Chromium, on `fcc up` with simulated devices."""

import os
from pathlib import Path

from playwright.sync_api import expect

from fcc_workers.settings import settings
from tests.support.campaigns import sql

EXAMPLE = Path(__file__).parents[2] / "examples/campaign.toml"
SPOIL = """
    CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE '<b>spoilt</b> row'; END $$;
    CREATE TRIGGER spoil BEFORE INSERT ON activations FOR EACH ROW EXECUTE FUNCTION spoil();
    UPDATE campaigns SET state = 'SCHEDULED', scheduled_at = now()
"""


def test_an_operator_watches_pauses_and_stops_a_campaign_and_reads_a_failure(page, up, fcc, tmp_path):
    up()
    settings.cache_clear()
    unscheduled = EXAMPLE.read_text().replace('[schedule]\ncron = "* * * * *"', "")
    (tmp_path / "c.toml").write_text(unscheduled.replace("window_seconds = 50", "window_seconds = 600"))
    assert fcc("create", tmp_path / "c.toml").returncode == 0
    home, asked, errors = f"http://127.0.0.1:{os.environ['FCC_HTTP_PORT']}/", [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))

    page.goto(home)
    page.get_by_label("API token").fill(settings().api_token)
    page.get_by_role("button", name="Sign in").click()
    page.locator("#campaigns").get_by_role("link", name="example").click()
    page.get_by_role("button", name="Activate").click()
    state = page.locator("h1 .state")
    expect(state).to_have_text("Running")
    # With no reload, the grid fills and the verdict comes with its plots.
    expect(page.locator('#tonight td[title*="slots filled"]:not([title^="0 of"])').first).to_be_visible()
    expect(page.locator("#verdict svg")).to_have_count(3)

    page.get_by_role("button", name="Pause").click()
    expect(state).to_have_text("Paused")
    page.get_by_role("link", name="Stop…").click()
    page.get_by_role("button", name="Stop the campaign").click()
    expect(state).to_have_text("Not active")
    expect(page.locator("#activations .state")).to_have_text("Stopped")

    sql(settings().database_url, SPOIL)
    page.get_by_role("link", name="Stack trace").click()
    page.get_by_text("Stack trace", exact=True).click()
    expect(page.locator("pre")).to_be_visible()
    expect(page.locator("pre")).to_contain_text("Traceback (most recent call last)")
    expect(page.locator(".reason")).to_contain_text("<b>spoilt</b> row")
    assert errors == [] and all(url.startswith(home) for url in asked)
