"""Odd names, and an NBI in trouble."""

import pytest

from fcc_workers.acs.genieacs.gateway import GenieAcs
from fcc_workers.acs.genieacs.install import NOT_INSTALLED, uninstall
from fcc_workers.acs.genieacs.nbi import Nbi
from fcc_workers.prober.gateway import Cause
from tests.support.genieacs.diagnosing import WITHIN, collected, diagnostic, measure, started
from tests.support.genieacs.network import Handler, serving

ODD_SERIALS = ["50% *", "a*", 'it\'s "x" \\', "/(/", "a|.+", "%2D-é", "0123"]


def test_odd_serials_and_their_ids_stay_text(gateway, connect):
    routers = [connect(serial=serial) for serial in ODD_SERIALS]
    connect(serial="ab")
    names = {name: router.id for router in routers for name in (router.serial, router.id)}
    assert gateway.identify([*names, "*", "a.", "123", "00AA00-Sim-*"]) == names
    for router in routers[:3]:
        assert measure(gateway, diagnostic(router, device=router.serial)).answered == len(router.runs) == 1


def test_a_url_with_quotes_reaches_the_device_as_it_is(gateway, router):
    router.hangs, url = True, f"{router.network.url}/x?a=\"');throw(1)//${{b}}<&"
    run = started(gateway, router, diagnostic(router, "download", target=url))
    assert run.inputs["DownloadURL"] == f"{url}&fcc=10"


def test_an_ambiguous_or_unknown_serial_is_refused_by_name(gateway, connect):
    twins = [connect(serial="TWIN", model=model) for model in "AB"]
    ambiguous, unknown = (
        gateway.start(diagnostic(twins[0], device=name), WITHIN) for name in ("TWIN", "NONE")
    )
    assert ambiguous.cause == unknown.cause == Cause.UNKNOWN_DEVICE
    assert f"'TWIN' is ambiguous: use one of {twins[0].id}, {twins[1].id}" in ambiguous.detail
    assert "'NONE'" in unknown.detail


def test_a_large_sample_is_looked_up_in_requests_that_a_proxy_takes(proxy, router):
    names = [
        *(f"00AA00-Sim-{n:040}" for n in range(300)),
        *(f"{n}{'é*' * 98}" for n in range(9)),
        router.serial,
    ]
    assert GenieAcs(Nbi.at(proxy.url, timeout=20)).identify(names) == {router.serial: router.id}
    assert max(len(request.requestline) for request in proxy.requests) < 8000


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ("down", "answered 502"),
        ("slow", "no answer in"),
        ("trickle", "no answer in"),
        ("401", "check the ACS's token"),
        ("garbage", "not GenieACS's"),
    ],
)
def test_an_nbi_in_trouble_is_named_as_the_cause_and_loses_no_result(gateway, proxy, router, trouble, said):
    running, next_ = diagnostic(router), diagnostic(router, number=11)
    started(gateway, router, running)
    proxy.trouble, troubled = trouble, GenieAcs(Nbi.at(proxy.url, timeout=0.1 if "no answer" in said else 20))
    failures = [troubled.start(next_, WITHIN), troubled.counters(router.id), *troubled.collect([running])]
    for failure in (*failures, troubled.refresh(running), troubled.stop(running)):
        assert failure.cause == Cause.ACS_UNREACHABLE
        assert said in failure.detail
    assert troubled.identify([router.id]) == {}
    assert collected(gateway, running).answered == len(router.runs) == 1


def test_an_nbi_that_is_not_listening_is_named_without_its_password():
    with serving(Handler) as server:
        url = server.url.replace("//", "//fcc:secret@")
    failure = GenieAcs(Nbi.at(url)).counters("SN1")
    assert failure.cause == Cause.ACS_UNREACHABLE
    assert "the ACS's URL" in failure.detail
    assert "secret" not in failure.detail


def test_the_token_or_the_urls_password_is_sent(proxy):
    Nbi.at(proxy.url, "s3cret", 20).send("GET", "presets")
    Nbi.at(proxy.url.replace("//", "//fcc:pw@"), timeout=20).send("GET", "presets")
    assert [request.headers["Authorization"] for request in proxy.requests] == [
        "Bearer s3cret",
        "Basic ZmNjOnB3",
    ]


def test_missing_scripts_are_named_as_the_cause(genieacs, gateway, router):
    uninstall(genieacs.nbi)
    genieacs.settle()
    assert gateway.start(diagnostic(router), WITHIN) == gateway.counters(router.id) == NOT_INSTALLED
