"""deploy/Caddyfile, run by Caddy with a certificate of its own making, which only this test trusts."""

import shutil
import ssl
from pathlib import Path

import httpx
import pytest

from fcc_workers.local.ports import free_port
from fcc_workers.local.process import Process, start_all
from fcc_workers.web.app import create_app
from tests.support.wait import wait_for
from tests.support.web import TOKEN, Person, every_route

pytestmark = pytest.mark.slow

CADDYFILE = Path(__file__).parents[2] / "deploy/Caddyfile"
ON_THIS_MACHINE_ALONE = """
    admin off
    local_certs
    skip_install_trust
    auto_https disable_redirects
    default_bind 127.0.0.1
"""


@pytest.fixture
def client_at(url, needs, tmp_path):
    """`client_at(address)` gives a client of the proxy that calls from this loopback address."""
    site = f"localhost:{free_port()}"
    config = CADDYFILE.read_text().replace("\n{\n", f"\n{{{ON_THIS_MACHINE_ALONE}", 1)
    config = config.replace("fcc.example.net", site).replace("127.0.0.1:8000", url.removeprefix("http://"))
    assert ON_THIS_MACHINE_ALONE in config and site in config
    (tmp_path / "Caddyfile").write_text(config)
    command = [needs(shutil.which("caddy"), "caddy"), "run", "--config", tmp_path / "Caddyfile"]
    env = {"XDG_DATA_HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    caddy = Process("caddy", command, tmp_path / "caddy.log", env, ready_line="certificate obtained")

    def client_at(address, **options):
        trusted = ssl.create_default_context(cafile=tmp_path / "caddy/pki/authorities/local/root.crt")
        transport = httpx.HTTPTransport(verify=trusted, local_address=address)
        return Person(base_url=f"https://{site}", transport=transport, timeout=60, **options)

    def has_its_certificate():
        with client_at("127.0.0.1") as client:
            try:
                return client.get("/sign-in").is_success
            except httpx.ConnectError:
                return False

    try:
        start_all([caddy])
        wait_for(has_its_certificate)
        yield client_at
    finally:
        caddy.kill()


def test_the_internet_reaches_only_the_routes_of_the_boxes(program, client_at):
    box_token = program.post("/FCC/add-box", json={"name": "box-17"}).json()["token"]
    headers = {"Authorization": f"Bearer {TOKEN}", "X-Forwarded-For": "127.0.0.1"}
    with client_at("127.0.0.2", headers=headers) as outsider:
        asked = [
            *every_route(create_app(lambda: None)),
            ("GET", "/static/style.css"),
            ("GET", "/box/%2e%2e/"),
        ]
        answers = {path: outsider.request(method, path) for method, path in asked}
        reached = {path for path, answer in answers.items() if (answer.status_code, answer.text) != (404, "")}
        assert reached == {"/box/call", "/box/fcc-box.pyz", "/box/fcc-box.service"}
        assert answers["/box/fcc-box.pyz"].is_success
        said = {"run": "1", "version": "1", "running": 1}
        called = outsider.post("/box/call", json=said, headers={"Authorization": f"Bearer {box_token}"})
        assert called.status_code == 200, called.text


def test_staff_sign_in_steer_and_upload_over_https(world, client_at):
    world.running()
    with client_at("127.0.0.1", headers={"Accept": "text/html"}, follow_redirects=True) as staff:
        home = staff.post("/sign-in", data={"token": TOKEN})
        assert (home.status_code, home.url.path) == (200, "/")
        assert "; Secure" in home.history[0].headers["set-cookie"]
        staff.press(staff.get("/campaign?name=kansas"), "Pause")
        assert world.states()[0] == "PAUSED"
        assert staff.get("/failures/").url == staff.base_url.join("/failures")  # The app knows its address.

        sample = b"location_id,subscriber_id,device\n" + b"1,S1,SN1" + b" " * 100_000 + b"\n"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        upload = staff.post("/FCC/inspect-sample", files={"sample": ("a.csv", sample)}, headers=headers)
        assert upload.status_code == 200, upload.text
