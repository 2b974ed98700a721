import html
import re
import socket
from threading import Thread

import httpx
import pytest
import uvicorn

from fcc_workers.settings import settings
from fcc_workers.web.app import create_app
from fcc_workers.web.pages.verdict import judged
from tests.engine.conftest import world  # noqa: F401
from tests.harness.wait import wait_for

TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def _served():
    with pytest.MonkeyPatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as listener:
        patch.setenv("FCC_API_TOKEN", TOKEN)
        settings.cache_clear()
        server = uvicorn.Server(uvicorn.Config(create_app(lambda: None), log_config=None))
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
    judged.cache_clear()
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
    def press(self, page, label):
        """Post the form of the button with this label."""
        [(action, csrf)] = re.findall(
            rf'action="([^"]+)">\s*<input[^>]*value="([^"]+)">\s*<button[^>]*>{label}<', page.text
        )
        return self.post(html.unescape(action), data={"csrf": csrf})


@pytest.fixture
def person(url):
    """Signed in, as a browser would be."""
    headers = {"Accept": "text/html"}
    with Person(base_url=url, timeout=60, verify=False, headers=headers, follow_redirects=True) as client:
        client.post("/sign-in", data={"token": TOKEN}, follow_redirects=False)
        yield client
