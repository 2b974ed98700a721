"""The box's program, against a stand-in for `fcc serve`. All that it is aimed at runs here, on loopback."""

import asyncio
import select
import shutil
import socket
import ssl
import subprocess
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from threading import Event

import httpx
import psutil
import pytest

from fcc_box import box as box_module
from fcc_box import line, machine, safety, transfer
from fcc_box.line import Line
from fcc_box.ping import ping
from fcc_box.safety import Budget, Declined
from fcc_workers import programs
from tests.support.box import box_in_thread, box_process
from tests.support.speed_server import serving
from tests.support.wait import wait_for

TAG = "a-tag-that-nobody-can-guess"


@pytest.fixture
def box(scripted, monkeypatch):
    monkeypatch.setattr(box_module, "ASK_SECONDS", 0.05)
    with box_in_thread(scripted.url, "token") as box:
        yield box


@pytest.fixture
def listener():
    """A port to which nothing may connect."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert select.select([listener], [], [], 0)[0] == []


def answering(respond):
    """A test server whose every request is answered by this function of the handler."""
    methods = {"do_GET": respond, "do_PUT": respond, "log_message": lambda *_: None}
    server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (BaseHTTPRequestHandler,), methods))
    server.request_queue_size, server.handle_error = 32, lambda *_: None
    server.server_activate()
    return serving(server)


def measure(kind, url, seconds=0.3):
    order = safety.read_order({"kind": kind, "target": url, "seconds": 1})
    order = safety.Order(kind, order.host, order.port, order.path, seconds)
    return transfer.TimedTransfer(order, "127.0.0.1", Event()).measure()


@pytest.mark.parametrize(("kind", "path"), [("download", "download/{bytes}"), ("upload", "upload")])
def test_a_test_goes_on_through_many_files_and_counts_what_the_server_saw(speed, monkeypatch, kind, path):
    monkeypatch.setattr(transfer, "FILE_BYTES", 100_000)
    monkeypatch.setattr(transfer, "LEAST_FILE_BYTES", 100_000)
    count, seconds = measure(kind, f"{speed.url}/{path}?tag={TAG}", seconds=1)
    seen = httpx.get(f"{speed.url}/seen/{TAG}", trust_env=False).json()
    assert seconds >= 1 and count > 1.1 * transfer.CONNECTIONS * 100_000
    assert count == pytest.approx(seen["bytes"], rel=0.01, abs=2 * transfer.CONNECTIONS * 100_000)


def test_an_upload_counts_nothing_that_only_waits_in_its_socket():
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.bind(("127.0.0.1", 0))
        deaf.listen(transfer.CONNECTIONS)
        count, _ = measure("upload", f"http://127.0.0.1:{deaf.getsockname()[1]}/upload")
    assert 0 < count <= transfer.CONNECTIONS * 8192


def test_an_upload_to_a_frozen_server_is_no_measurement():
    """The server's kernel still accepts connections, and acknowledges bytes until its buffers are full."""
    with socket.create_server(("127.0.0.1", 0)) as frozen, pytest.raises(HTTPException, match="stopped read"):
        measure("upload", f"http://127.0.0.1:{frozen.getsockname()[1]}/upload", seconds=3.5)


def test_a_download_that_falls_silent_is_no_measurement(monkeypatch):
    """Its speed would only say how long before the end the line was cut."""
    monkeypatch.setattr(transfer, "CUT_MILLISECONDS", 100)

    def freeze(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + bytes(50_000))
        handler.rfile.read()

    with answering(freeze) as server, pytest.raises(HTTPException, match="the line was cut"):
        measure("download", server.url, seconds=2)


@pytest.mark.parametrize(
    ("kind", "answer", "cause"),
    [
        ("download", "302 Found\r\nLocation: {elsewhere}\r\n\r\n", "answered HTTP 302"),
        ("upload", "307 Moved\r\nLocation: {elsewhere}\r\n\r\n", "answered HTTP 307"),
        ("download", "200 OK\r\n\r\n<html>", "has only 6 bytes"),
        ("download", "200 OK\r\nContent-Length: 9000000\r\n\r\nshort", "broke off"),
        ("upload", "200 OK\r\nContent-Length: 0\r\n\r\n", "before the upload had ended"),
    ],
)
def test_what_is_no_transfer_is_no_measurement(scripted, box, listener, kind, answer, cause):
    sent = f"HTTP/1.0 {answer}".format(elsewhere=listener).encode()
    with answering(lambda handler: handler.wfile.write(sent)) as server:
        outcome = scripted.run(kind, server.url, seconds=10)
    assert outcome["failure"] == "failed" and cause in outcome["detail"]


def test_a_file_too_small_to_fill_the_line_gives_no_speed_and_is_not_fetched_without_end(speed, monkeypatch):
    """Most of the time would go on opening connections, and the line would read far too slow."""
    requests, begin = [], speed.witness.begin
    monkeypatch.setattr(speed.witness, "begin", lambda tag: (requests.append(tag), begin(tag)))
    with pytest.raises(HTTPException, match="too small to fill this line"):
        measure("download", f"{speed.url}/download/1000000", seconds=3)
    assert len(requests) <= 4 * transfer.CONNECTIONS


@pytest.mark.parametrize("name", ["dntimebasedmode_1.txt", "file?a=b&time=1"])
def test_a_slow_line_is_measured_though_a_timed_file_ends_before_the_test(name):
    def slowly(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + bytes(50_000))
        Event().wait(1)

    with answering(slowly) as server:
        count, _ = measure("download", f"{server.url}/{name}", seconds=1.5)
    assert count >= transfer.CONNECTIONS * 50_000
    with (
        answering(lambda handler: handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n<html>")) as server,
        pytest.raises(HTTPException, match="has only 6 bytes"),
    ):
        measure("download", f"{server.url}/{name}", seconds=10)


def test_a_box_with_a_public_ipv4_address_does_not_test_against_itself(monkeypatch):
    monkeypatch.setattr(safety, "is_private", lambda address: False)  # Loopback stands in for that address.
    monkeypatch.setattr(safety, "is_global", lambda address: True)
    with pytest.raises(Declined, match="not given --allow-private"):
        safety.target_address("127.0.0.1", allow_private=False)


def test_a_private_target_is_refused_unless_allowed(scripted, listener):
    with box_in_thread(scripted.url, "token", allow_private=False):
        for kind, target in (("download", listener), ("upload", listener), ("latency", "localhost")):
            assert "not given --allow-private" in scripted.run(kind, target)["detail"]


def test_a_name_in_the_home_is_refused_like_one_that_is_not_found_and_costs_no_test(scripted, monkeypatch):
    answers, real = ["127.0.0.1", None], socket.getaddrinfo

    def look_up(host, *more, **options):
        if host == "nas.test" and not (host := answers.pop()):
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return real(host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with box_in_thread(scripted.url, "token", allow_private=False) as box:
        absent, present = (scripted.run("download", "http://nas.test/") for _ in range(2))
    assert (absent["failure"], absent["detail"]) == ("refused", present["detail"]) and not answers
    assert not box.transfer_seconds.spent


@pytest.mark.parametrize(
    ("address", "private"),
    [
        *((one, True) for one in ("10.1.2.3", "192.168.1.1", "100.64.0.1", "127.0.0.1", "::1", "fd00::1")),
        *((one, False) for one in ("0.0.0.0", "169.254.7.7", "224.0.1.1", "255.255.255.255", "fe80::1")),
        *((one, False) for one in ("fec0::1", "ff0e::1", "64:ff9b::10.0.0.1", "2002:a00:1::1", "::10.0.0.1")),
    ],
)
def test_which_addresses_are_never_global(address, private):
    assert (safety.is_global(ip_address(address)), safety.is_private(ip_address(address))) == (False, private)


def test_a_target_is_resolved_once(scripted, box, speed, monkeypatch):
    asked, real = [], socket.getaddrinfo

    def look_up(host, *more, **options):
        asked.append(host)
        return real("127.0.0.1", *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert scripted.run("download", f"http://speed.test:{speed.port}/download/{{bytes}}")["bytes"]
    assert asked.count("speed.test") == 1


def test_an_order_for_anything_else_is_refused_and_the_box_goes_on(scripted, box, listener):
    for kind, target, seconds in (
        ("update", listener, 1),
        ("download", listener.replace("http", "ftp"), 1),
        ("download", f"{listener}/a HTTP/1.1\r\nB: c", 1),
        ("download", listener, float("nan")),
        ("download", ["a list"], 1),
        ("latency", "localhost -f", 1),
    ):
        assert scripted.run(kind, target, seconds)["failure"] == "refused"
    scripted.answers.put({"order": "nonsense"})
    assert scripted.run("latency", "127.0.0.1")["milliseconds"] >= 0.1


def test_no_order_lasts_over_a_minute():
    assert safety.read_order({"kind": "upload", "target": "http://a.test", "seconds": 1e9}).seconds == 60


def test_tests_beyond_the_hours_budget_are_refused(scripted, box, listener):
    box.transfer_seconds.spend(safety.TRANSFER_SECONDS_AN_HOUR - 5)
    box.pings.spend(safety.PINGS_AN_HOUR - 1)
    assert "300 seconds of speed tests" in scripted.run("download", listener, seconds=6)["detail"]
    assert "milliseconds" in scripted.run("latency", "127.0.0.1")
    assert "600 pings" in scripted.run("latency", "127.0.0.1")["detail"]
    box.look_ups.spend(safety.LOOK_UPS_AN_HOUR - 3)
    assert "900 look-ups" in scripted.run("download", listener)["detail"]


def test_a_budget_comes_back_after_an_hour(monkeypatch):
    budget, began = Budget(10, "things"), safety.clock()
    budget.spend(10)
    monkeypatch.setattr(safety, "clock", lambda: began + 3590)
    with pytest.raises(Declined):
        budget.spend(1)
    monkeypatch.setattr(safety, "clock", lambda: began + 3610)
    budget.spend(10)


def test_an_order_that_comes_late_is_not_run(scripted, box, listener):
    assert scripted.run("download", listener, within=0)["failure"] == "late"
    assert not box.transfer_seconds.spent


def test_an_order_that_comes_twice_is_run_once(scripted, box, listener):
    first = scripted.run("latency", "127.0.0.1")
    scripted.order("download", listener, number=first["number"])
    assert "milliseconds" in scripted.run("latency", "127.0.0.1")
    assert not box.transfer_seconds.spent


@pytest.mark.parametrize("how", ["a stop", "its removal"])
def test_a_running_test_admits_no_other_and_is_ended_by(scripted, box, listener, how):
    def trickle(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        handler.rfile.read()

    with answering(trickle) as server:
        number = scripted.order("download", server.url, seconds=60)
        scripted.order("upload", listener)
        wait_for(scripted.answers.empty)
        if how == "a stop":
            scripted.answers.put({"stop": True})
        else:
            scripted.status = 401
        assert scripted.outcome(number)["detail"] == "the test was stopped"


def test_an_outcome_is_sent_until_a_call_is_answered(scripted, box):
    number = scripted.order("latency", "127.0.0.1")
    scripted.answers.put([None])  # No answer that the box could read.
    scripted.answers.put([None])
    scripted.outcome(number)
    wait_for(lambda: scripted.calls[-1]["outcome"] is None and scripted.answers.empty())
    assert sum(call["outcome"] is not None for call in scripted.calls) >= 2


def test_the_token_goes_in_plain_text_only_to_a_private_address(listener, monkeypatch):
    with pytest.raises(Declined, match="https://"):
        Line(listener, "token", allow_private=False)
    monkeypatch.setattr(line, "is_private", lambda address: False)
    with pytest.raises(Declined, match="not a private address"):
        Line(listener, "token", allow_private=True).call({}, 1)


def test_a_server_whose_certificate_is_not_trusted_gets_no_call(scripted, tmp_path, monkeypatch, needs):
    pem = tmp_path / "server.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    openssl = needs(shutil.which("openssl"), "openssl")
    subprocess.run([openssl, *request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    secure = type(scripted)()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    with serving(secure):
        url = f"https://localhost:{secure.port}"
        with pytest.raises(ssl.SSLCertVerificationError):
            Line(url, "token", allow_private=False).call({}, 5)
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert Line(url, "token", allow_private=False).call({"first": 1}, 5) == {}
    assert secure.calls == [{"first": 1}]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo '64 bytes from 127.0.0.1: icmp_seq=1 ttl=64 time=21.5 ms'", 21.5),  # iputils
        ("echo '64 bytes from 127.0.0.1: seq=0 ttl=64 time=0.043 ms'", 0.1),  # BusyBox
        ("echo '64 bytes from 127.0.0.1: seq=0 ttl=64 time=2400.000 ms'", None),
        ("echo '1 packets transmitted, 0 received, +1 errors, 100% packet loss'; exit 1", None),
        ("echo '1 packets transmitted, 0 packets received, 100% packet loss'; exit 1", None),
        ("echo 'ping: permission denied (are you root?)' >&2; exit 1", "permission denied"),
    ],
)
def test_a_lost_ping_is_told_from_one_that_was_never_sent(tmp_path, monkeypatch, script, expected):
    (tmp_path / "ping").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "ping").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    if isinstance(expected, str):
        with pytest.raises(OSError, match=expected):
            ping("127.0.0.1", 2)
    else:
        assert ping("127.0.0.1", 2) == expected


@pytest.mark.parametrize(("metric", "wifi", "link"), [(100, False, 100), (700, True, None)])
def test_the_port_is_the_default_routes_or_the_slower_one_to_the_modem(
    tmp_path, monkeypatch, metric, wifi, link
):
    (tmp_path / "route").write_text(
        "Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT\n"
        "wlan0 00000000 0101A8C0 0003 0 0 600 00000000 0 0 0\n"
        f"eth0 00000000 0101A8C0 0003 0 0 {metric} 00000000 0 0 0\n"
        "eth0 0001A8C0 00000000 0001 0 0 0 00FFFFFF 0 0 0\n"
    )
    (tmp_path / "wlan0" / "phy80211").mkdir(parents=True)
    (tmp_path / "eth0").mkdir()
    (tmp_path / "eth0" / "speed").write_text("100\n")
    monkeypatch.setattr(machine, "NETWORK", tmp_path)
    monkeypatch.setattr(machine, "PROC", tmp_path)
    assert machine.describe(None).items() >= {"wifi": wifi, "link_mbps": link}.items()
    (tmp_path / "modem").mkdir()
    (tmp_path / "modem" / "speed").write_text("10\n")
    assert machine.describe("modem").items() >= {"wifi": wifi, "link_mbps": 10}.items()


@pytest.mark.slow
def test_the_one_file_runs_on_python_39_unprivileged_and_listens_on_nothing(scripted, speed, tmp_path):
    cache = programs.bin_dir().parents[1]
    asyncio.run(programs._install(["python 3.9.*"], tmp_path / "python", cache))
    python = [tmp_path / "python" / "bin" / "python3.9"]
    box = box_process(tmp_path, "box", scripted.url, "token", "--allow-private", python=python)
    box.start()
    try:
        assert scripted.run("latency", "localhost")["milliseconds"] >= 0.1
        assert scripted.run("download", f"{speed.url}/dntimebasedmode_5.txt")["bytes"] > 10**6
        assert scripted.run("upload", f"{speed.url}/upload")["bytes"] > 10**6
        process = psutil.Process(box.pid)
        assert 0 not in process.uids() and process.memory_info().rss < 40e6
        assert [each for each in process.net_connections() if not each.raddr] == []
    finally:
        box.kill()
