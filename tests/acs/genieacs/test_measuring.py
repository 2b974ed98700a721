"""What the gateway asks of a router, and what it makes of the answers."""

import pytest

from fcc_workers.prober.gateway import Cause, Failure, Ping
from tests.support.genieacs.diagnosing import collected, diagnostic, measure, started
from tests.support.genieacs.diagnostics import HEADER_BYTES


def test_a_ping_is_one_packet_and_as_exact_as_the_device_can_tell(gateway, either):
    either.lies = {"AverageResponseTime": 23, "AverageResponseTimeDetailed": 23_456}
    exact = either.layout.root == "Device"
    assert measure(gateway, diagnostic(either, seconds=2)) == Ping(1, 0, 23.456 if exact else 23)
    [run] = either.runs
    assert [run.inputs[n] for n in ("Host", "NumberOfRepetitions", "Timeout")] == ["127.0.0.1", "1", "2000"]


@pytest.mark.parametrize("kind", ["download", "upload"])
@pytest.mark.parametrize("data_model", ["TR-098", "TR-181"])
def test_a_device_that_cannot_test_by_time_moves_what_lasts_as_long_at_the_expected_speed(
    gateway, connect, data_model, kind
):
    router = connect(data_model, timed=False)
    transfer = measure(gateway, diagnostic(router, kind, seconds=0.25, mbps=1.6))
    assert transfer.requested_bytes == router.network.seen(router)[0].bytes == 50_000
    assert transfer.bytes in (50_000, 50_000 + HEADER_BYTES)
    assert router.traffic["Received" if kind == "download" else "Sent"] > 50_000
    assert (transfer.ended_at - transfer.began_at).total_seconds() >= 0.19


@pytest.mark.parametrize(("data_model", "kind"), [("TR-098", "download"), ("TR-181", "upload")])
def test_a_test_by_time_lasts_its_length_on_a_line_faster_than_the_tier(gateway, connect, data_model, kind):
    router = connect(data_model, timed=True, mbps=8)
    transfer = measure(gateway, diagnostic(router, kind, seconds=1, mbps=0.01))
    assert (transfer.ended_at - transfer.began_at).total_seconds() >= 0.99
    assert (
        transfer.bytes
        == router.parameter(kind, "TestBytesReceived" if kind == "download" else "TestBytesSent").value
        > 1250
    )


def test_the_devices_own_error_is_passed_on(gateway, router):
    asked = diagnostic(router, "download", target=f"{router.network.url}/missing/file")
    assert measure(gateway, asked) == Failure(Cause.DEVICE_ERROR, "Error_TransferFailed")


def test_unreadable_values_are_none_and_spoil_no_other_devices_result(gateway, connect):
    bad, good = connect(timed=False), connect()
    bad.lies = {"BOMTime": "0001-01-01T00:00:00Z", "EOMTime": "", "TestBytesReceived": "lots"}
    asked = [diagnostic(bad, "download"), diagnostic(good)]
    for each in asked:
        measure(gateway, each)
    transfer, ping = gateway.collect(asked)
    assert (transfer.began_at, transfer.ended_at, transfer.bytes) == (None, None, None)
    assert ping.answered == 1


def test_a_missing_test_or_a_read_only_input_is_unsupported(gateway, either):
    either.remove("upload")
    either.parameter("latency", "Host").writable = False
    upload, ping = (
        measure(gateway, diagnostic(either, "upload")),
        measure(gateway, diagnostic(either, number=11)),
    )
    assert (upload.cause, ping.cause, either.runs) == (Cause.UNSUPPORTED, Cause.UNSUPPORTED, [])
    assert "UploadDiagnostics" in upload.detail
    assert "Host cannot be set" in ping.detail


def test_a_result_whose_event_was_lost_is_fetched_by_a_refresh(gateway, either):
    either.loses_event, asked = True, diagnostic(either)
    started(gateway, either, asked).finished.wait()
    assert gateway.collect([asked]) == [None]
    assert gateway.refresh(asked) is None
    assert collected(gateway, asked).answered == 1


@pytest.mark.parametrize("kind", ["latency", "download"])
def test_a_device_stuck_in_requested_runs_the_next_test(gateway, connect, kind):
    router = connect(timed=False)
    router.hangs = True
    started(gateway, router, diagnostic(router, kind))
    router.hangs = False
    assert not isinstance(measure(gateway, diagnostic(router, kind, 11)), Failure)
    assert len(router.runs) == 2


def test_inputs_that_a_reboot_wiped_are_set_again(gateway, router):
    measure(gateway, diagnostic(router))
    router.reboot()
    measure(gateway, diagnostic(router, number=11))
    assert [run.inputs["Host"] for run in router.runs] == ["127.0.0.1"] * 2


def test_counters_are_fresh_each_time_and_keep_their_64_bits(gateway, either):
    either.traffic["Received"] = base = 2**33 + 5
    first = gateway.counters(either.id)
    either.traffic["Sent"] += 1_000_000
    second = gateway.counters(either.id)
    assert base % 2**either.layout.counter_bits < first.received < second.received
    assert 1_000_000 < second.sent - first.sent < 1_010_000
    assert second.at > first.at


def test_the_wan_counter_can_be_set_per_model(gateway, connect, configure, tmp_path):
    router = connect(model="Odd 2", wan_named_by=())
    assert gateway.counters(router.id).cause == Cause.UNSUPPORTED
    (table := tmp_path / "models.toml").write_text(
        '[[models]]\nmodel = "Odd 2"\nwan_counter = "Device.IP.Interface.3.Stats.BytesReceived"'
    )
    configure(router_models=table)
    assert gateway.counters(router.id).sent > 0


def test_the_old_counters_of_a_device_that_went_away_are_not_given(gateway, router):
    assert gateway.counters(router.id).received
    router.offline = True
    assert gateway.counters(router.id).cause == Cause.OFFLINE
