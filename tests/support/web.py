"""Fixtures that serve the web app, and clients for it: a stranger, a program and a signed-in person."""

import html
import re
import shutil
import socket
from functools import cache
from threading import Thread

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from fcc_workers.settings import settings
from fcc_workers.web.app import create_app
from fcc_workers.web.server import server_of
from fcc_workers.web.session import cookie_name
from tests.support.wait import wait_for

TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def _served():
    with pytest.MonkeyPatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as listener:
        patch.setenv("FCC_API_TOKEN", TOKEN)
        settings.cache_clear()
        server = server_of(create_app(lambda: None), log_config=None)
        patch.undo()
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        wait_for(lambda: server.started, interval=0.01)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def url(_served, database, configure):
    """The app on a real socket, but in this process, so that it follows the test's database and clock."""
    configure(api_token=TOKEN)
    return _served


@pytest.fixture
def stranger(url):
    with httpx.Client(base_url=url, timeout=60, verify=False) as client:  # Loading the CAs is slow.
        yield client


@pytest.fixture
def program(url):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=url, timeout=60, verify=False, headers=headers) as client:
        yield client


class Person(httpx.Client):
    def press(self, page, label, **typed):
        """Post the form of the button with this label, with its hidden fields and those that are typed."""
        forms = re.findall(r'(?s)<form[^>]* action="([^"]+)"(.*?)</form>', page.text)
        [(action, form)] = [each for each in forms if re.search(f"<button[^>]*>{label}<", each[1])]
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)
        data = {name: html.unescape(value) for name, value in hidden} | typed
        return self.post(html.unescape(action), data=data, headers={"Referer": str(page.url)})


def with_cookie(client, value):
    """The header with which a browser would send this client's server a session's cookie."""
    return {"Cookie": f"{cookie_name(client.base_url.port)}={value}"}


def words(page, status=200):
    """The text of a page's main part."""
    assert page.status_code == status, page.text
    return " ".join(
        html.unescape(re.sub(r"<[^>]*>", " ", page.text.partition('<main id="main">')[2])).split()
    )


def link(page, label):
    """The address of the first link whose text starts with this label."""
    return html.unescape(re.search(rf'<a [^>]*?href="([^"]+)"[^>]*>(?:\s|<[^>]+>)*{label}', page.text)[1])


@pytest.fixture
def person(url, world):
    """Signed in, as a browser would be. Its session outlasts the moves of the world's clock."""
    headers = {"Accept": "text/html"}
    with Person(base_url=url, timeout=60, verify=False, headers=headers, follow_redirects=True) as client:
        client.post("/sign-in", data={"token": TOKEN}, follow_redirects=False)
        world.sql("UPDATE sessions SET expires_at = '9000-01-01'")
        yield client


def every_route(app):
    """List the method and path of everything that the app serves, but its static files."""
    return [
        (method, route.path.format(verb="pause"))
        for route in iter_route_contexts(app.routes)
        for method in (route.methods or set()) - {"HEAD"}
    ]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every test that starts a browser is slow."""
    for item in items:
        if "page" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module")
def _browsers():
    """Start a browser when it is first asked for, and keep it for the module's other tests."""
    from playwright.sync_api import expect, sync_playwright  # Slow to import, and few tests need it.

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield cache(lambda path: playwright.chromium.launch(executable_path=path))


@pytest.fixture
def page(needs, _browsers):
    """A tab of headless Chromium. A script that raises an error in it fails the test."""
    chromium = needs(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with _browsers(chromium).new_context() as context:
        tab, errors = context.new_page(), []
        tab.set_default_timeout(60_000)
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
        assert errors == []


@pytest.fixture
def tab(page, person, url):
    """That tab, signed in to the app of `url` with the session of `person`."""
    name = cookie_name(person.base_url.port)
    page.context.add_cookies([{"name": name, "value": person.cookies[name], "url": url}])
    return page
