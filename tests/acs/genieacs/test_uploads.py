"""Uploads that a router does not count, and test servers that answer before the file has arrived."""

import socket

import pytest

from fcc_models.definition import Definition
from fcc_workers.acs.genieacs import preflight, upload_check
from tests.support.genieacs.campaign import definition
from tests.support.genieacs.diagnosing import diagnostic, judged, measure

EARLY = "nonsense: the test server 127.0.0.1 answered the upload before the whole file was known to be sent"


@pytest.mark.parametrize("profile", ["TR-098", "uploads count 0", "TR-181", "no TestBytesSent"])
def test_an_upload_that_is_answered_at_once_is_nonsense_and_names_the_server(gateway, connect, profile):
    router = connect(profile, mbps=3)
    asked = diagnostic(router, "upload", seconds=15, mbps=16, target=f"{router.network.url}/early")
    assert str(judged(measure(gateway, asked), asked)) == EARLY


def test_a_total_far_below_the_file_shows_an_early_answer_that_took_its_time(gateway, connect):
    router = connect("uploads count 0")
    router.lies, asked = {"TotalBytesSent": 8200}, diagnostic(router, "upload")
    assert str(judged(measure(gateway, asked), asked)) == EARLY


def test_a_line_far_faster_than_expected_is_believed_if_the_total_shows_the_file(gateway, connect):
    router = connect("uploads count 0", mbps=4)
    asked = diagnostic(router, "upload", seconds=15, mbps=0.1)
    assert judged(measure(gateway, asked), asked) == pytest.approx(router.runs[0].mbps, rel=0.01)


def test_an_upload_counted_only_in_the_total_leaves_out_the_subscribers_traffic(gateway, connect):
    router = connect("uploads count 0")
    router.subscriber_kbps, asked = 2000, diagnostic(router, "upload", seconds=0.5)
    transfer = measure(gateway, asked)
    assert transfer.bytes == router.network.seen(router)[0].bytes == 125_000
    assert router.parameter("upload", "TotalBytesSent").value > 200_000
    assert judged(transfer, asked) == pytest.approx(router.runs[0].mbps, rel=0.01)


def test_a_router_whose_upload_by_time_counted_nothing_uploads_by_size_from_then_on(gateway, connect):
    router = connect("uploads count 0", timed=True, max_connections=4)
    first, second, failing, last = (
        diagnostic(router, "upload", number, seconds=1, target="https://127.0.0.1/" if number == 3 else None)
        for number in (1, 2, 3, 4)
    )
    assert judged(measure(gateway, first), first).cause == "nonsense"
    assert measure(gateway, second).bytes == 250_000
    assert measure(gateway, failing).cause == "device error"
    assert measure(gateway, last).bytes == 250_000
    assert [seen.connections for seen in router.network.seen(router)] == [4, 1, 1]


def test_preflight_names_a_server_that_answers_at_once(gateway, router, monkeypatch):
    monkeypatch.setattr(preflight, "LEAST_READING_SECONDS", 0)
    given = definition([router])
    given["targets"]["upload_url"] = f"{router.network.url}/early?size={{bytes}}"
    [check] = gateway.preflight(Definition(**given))
    assert check.problems == [
        "the test server 127.0.0.1 answers an upload at once: it must wait for the last byte"
    ]


def test_a_server_that_waits_or_cannot_be_reached_is_not_blamed(network, monkeypatch):
    monkeypatch.setattr(upload_check, "WAIT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        urls = (
            f"{network.url}/upload",
            f"http://127.0.0.1:{closed.getsockname()[1]}/",
            "http://127.0.0.1:port/",
        )
        assert [upload_check.answers_early(url) for url in urls] == [False] * 3
