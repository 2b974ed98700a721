"""Only FCC_PROXY_URL chooses a proxy, and a call ends at its deadline."""

import socket
from threading import Event

import pytest

from fcc_workers import outbound
from fcc_workers.health.posting import post_json
from fcc_workers.local.ports import LOOPBACK
from tests.support.chat import Chat
from tests.support.wait import wait_for


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_the_usual_proxy_variables_are_ignored(configure, monkeypatch, scheme):
    with Chat() as receiver, Chat() as proxy:
        for name in ("ALL_PROXY", "HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"{scheme}://{LOOPBACK}:{proxy.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "10.0.0.0/8,fd00::/8")
        assert post_json(receiver.url, {}, {}) is None
        assert (len(receiver.posts), proxy.posts) == (1, [])


@pytest.mark.slow
@pytest.mark.parametrize("ours", [False, True])
def test_a_workers_alerts_pass_only_the_proxy_that_our_setting_names(
    spawn, program, configure, monkeypatch, ours
):
    with Chat() as receiver, Chat() as our_proxy, Chat() as other_proxy:
        configure(alert_url=receiver.url, notify_urls=receiver.url.replace("http", "json"))
        configure(proxy_url=f"http://{LOOPBACK}:{our_proxy.server_port}" if ours else None)
        program.post("/FCC/report", json={"reports": ["nonsense"]})
        monkeypatch.setenv("http_proxy", f"http://{LOOPBACK}:{other_proxy.server_port}")
        monkeypatch.setenv("no_proxy", LOOPBACK if ours else "")
        spawn("background", "beat")
        wanted, unwanted = (our_proxy, receiver) if ours else (receiver, our_proxy)
        wait_for(lambda: {"kind" in body for _, body in wanted.posts} == {True, False})
        assert unwanted.posts == other_proxy.posts == []


def test_a_call_ends_while_the_look_up_of_its_name_still_hangs(configure, monkeypatch):
    release, ended = Event(), Event()

    def look_up(*_, **__):
        release.wait(30)
        ended.set()
        return []

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with pytest.raises(TimeoutError):
        outbound.call(0.1, lambda http: http.get("http://localhost"))
    assert not ended.is_set()
    release.set()
