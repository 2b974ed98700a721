import socket
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from fcc_workers.services import box_program
from fcc_workers.web import stalls
from tests.support.wait import wait_for
from tests.support.web import TOKEN

UPLOAD = (
    f"POST /FCC/archive HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {TOKEN}\r\n"
    "Content-Length: 9000000\r\nContent-Type: multipart/form-data; boundary=b\r\n\r\n"
    '--b\r\nContent-Disposition: form-data; name="speed"; filename="speed.csv"\r\n\r\n'
)
STALLED = {
    "nothing": "",
    "headers": "GET /sign-in HTTP/1.1\r\nHost: here\r\nX-Slow: ",
    "a form": "POST /sign-in HTTP/1.1\r\nHost: here\r\nContent-Length: 9000\r\n"
    "Content-Type: application/x-www-form-urlencoded\r\n\r\nname=",
    "a refused body": "POST /FCC/stop HTTP/1.1\r\nHost: here\r\nContent-Length: 9000\r\n\r\n",
    "an upload": UPLOAD + "x" * 2_000_000,
}


@pytest.fixture
def client(stranger, monkeypatch):
    monkeypatch.setattr(stalls, "STALL_SECONDS", 0.5)
    with socket.create_connection((stranger.base_url.host, stranger.base_url.port)) as client:
        yield client


def is_held(client):
    """Whether the server, which runs in this process, still has its end of the connection."""
    return any(each.raddr == client.getsockname() for each in psutil.Process().net_connections())


@pytest.mark.parametrize("what", STALLED)
def test_a_request_that_only_trickles_loses_its_socket_and_its_files(client, what, tmp_path, monkeypatch):
    def files():
        return [fd for fd in Path("/proc/self/fd").iterdir() if str(tmp_path) in str(fd.resolve())]

    def is_dropped():
        with suppress(OSError):
            client.send(b"x" if STALLED[what] else b"")
        return not is_held(client)

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    client.sendall(STALLED[what].encode())
    if what == "an upload":
        wait_for(files, interval=0.01)
    wait_for(lambda: is_held(client), interval=0.01)
    wait_for(is_dropped)
    wait_for(lambda: not files())


def test_a_client_that_does_not_read_its_answer_loses_its_socket(client, monkeypatch):
    monkeypatch.setattr(box_program, "program", lambda: bytes(30_000_000))
    client.sendall(b"GET /box/fcc-box.pyz HTTP/1.1\r\nHost: here\r\n\r\n")
    assert client.recv(12) == b"HTTP/1.1 200"
    wait_for(lambda: not is_held(client))


def test_a_slow_upload_and_a_slow_answer_are_no_stalls(client, program, monkeypatch):
    def slowly():
        for _ in range(12):
            time.sleep(0.1)
            yield b" " * stalls.PROGRESS_BYTES
        yield b'{"campaign": "unknown"}'

    json = {"Content-Type": "application/json"}
    assert program.post("/FCC/status", content=slowly(), headers=json).json()["error"] == "not_found"
    monkeypatch.setattr(box_program, "program", lambda: time.sleep(1.2) or b"late")
    assert program.get("/box/fcc-box.pyz").content == b"late"
