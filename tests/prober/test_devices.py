"""Busy lines, devices that fail, and devices that talk nonsense."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from fcc_workers.prober import measurements
from fcc_workers.prober.gateway import Cause, Counters, Diagnostic, Failure, Ping, Transfer, Undelivered
from fcc_workers.prober.job_table import Step
from fcc_workers.prober.plan import seconds

T = datetime(2027, 1, 11, 18, tzinfo=UTC)
TEST = Diagnostic("a", 1, "download", "http://speed.test/", 15, 25, T)
OFFLINE = Failure(Cause.OFFLINE, "no answer\0")


def load(lab, kbps, until=float("inf")):
    """The subscriber uses this much in both directions, for this many seconds."""

    def counters(device):
        count = int(kbps * 125 * min(lab.elapsed, until) + 10 * lab.elapsed)
        return Counters(count, count, lab.now)

    lab.routers.counters = counters


@pytest.mark.parametrize(
    ("rules", "download", "upload"),
    [
        ({}, "ok", "crosstalk"),
        ({"crosstalk_download_kbps": 40, "crosstalk_upload_kbps": 60}, "crosstalk", "ok"),
    ],
)
def test_each_direction_is_deferred_by_the_revisions_own_threshold(lab, rules, download, upload):
    load(lab, 50)
    lab.activate(window=240, rules=rules)
    lab.run()
    assert (lab.statuses(kind="download"), lab.statuses(kind="upload")) == ([download], [upload])
    assert lab.statuses(kind="latency") == ["ok"] * 4
    assert len(lab.runs("download", "upload")) == 1


def test_a_deferred_test_runs_once_the_line_is_free(lab):
    load(lab, 5000, until=130)
    lab.activate(window=300)
    lab.run()
    assert lab.statuses() == ["ok"] * 7
    assert all(130 < (run.began_at - lab.began_at).seconds < 240 for run in lab.runs("download", "upload"))


@pytest.mark.parametrize(("before", "outage"), [(0, 100), (100, 200)])
def test_a_busy_line_is_no_excuse_for_a_slot_that_we_left_untried(lab, before, outage):
    load(lab, 5000)
    lab.activate(window=300)
    if before:
        lab.run(before)
    lab.now += seconds(outage)
    lab.run()
    [result] = lab.results(kind="download")
    assert result.status == "failed"
    assert result.detail.startswith("line busy: ")
    assert result.detail.endswith("but not tried throughout the slot")


@pytest.mark.parametrize(
    ("first", "second", "kbps"),
    [
        (0, 80_000, 64),
        (2**32 - 10, 500, None),  # Wrapped.
        (9_000_000, 500, None),  # Reset.
        (7, 7, None),
        (2**32 - 10, 2**32 - 1, None),
        (0, 2**63, None),
    ],
)
def test_counters_that_wrap_reset_or_stick_give_no_load(first, second, kbps):
    before, after = Counters(first, 0, T), Counters(second, 1, T + seconds(10))
    assert measurements.load_kbps(before, after, "download") == kbps


def test_a_reset_that_only_the_other_counter_shows_gives_no_load():
    assert (
        measurements.load_kbps(Counters(100, 9_000, T), Counters(200, 50, T + seconds(10)), "download")
        is None
    )


def test_a_busy_line_is_seen_although_its_counters_wrap_at_every_check(lab):
    def counters(device):
        count = int(lab.elapsed * 2**32 / 30) % 2**32
        return Counters(count, count, lab.now)

    lab.routers.counters = counters
    lab.activate(window=300)
    lab.run()
    assert not lab.runs("download", "upload")
    assert "crosstalk" in lab.statuses()


@pytest.mark.parametrize(
    "counters", [lambda now: Counters(5, 5, now), lambda now: Failure(Cause.UNSUPPORTED, "no counters")]
)
def test_a_test_runs_without_usable_counters_and_says_so(lab, counters):
    lab.routers.counters = lambda device: counters(lab.now)
    lab.activate()
    lab.run()
    assert lab.statuses() == ["ok"] * 5
    assert lab.results(kind="upload")[0].detail.startswith("cross-talk not checked: ")


def test_an_offline_device_is_tried_every_minute_and_each_slot_says_so(lab):
    tries = []
    lab.routers.counters = lambda device: tries.append(lab.elapsed) or OFFLINE
    lab.routers.start = lambda diagnostic, within: OFFLINE
    lab.activate(window=300)
    lab.run()
    assert [result.detail for result in lab.results()] == [r"offline: no answer\x00"] * 7
    assert [round(later - earlier) for earlier, later in zip(tries, tries[2:], strict=False)] == [60] * (
        len(tries) - 2
    )
    assert len(tries) >= 8


def test_a_speed_test_that_could_not_start_runs_when_the_device_is_back(lab):
    start = lab.routers.start
    lab.routers.start = lambda diagnostic, within: start(diagnostic, within) if lab.elapsed > 120 else OFFLINE
    lab.activate(window=300)
    lab.run()
    assert lab.statuses(kind="latency") == ["failed", "failed", "ok", "ok", "ok"]
    assert lab.statuses(kind="download") == lab.statuses(kind="upload") == ["ok"]


@pytest.mark.parametrize(
    ("outcome", "detail"),
    [
        (Failure(Cause.DEVICE_ERROR, "Error_NoResponse"), "device error: Error_NoResponse"),
        (Transfer(T, T, 5), "nonsense: the test did not end after it began"),
        (None, "timed out: no result in time"),
    ],
)
def test_a_speed_test_that_ran_badly_is_not_run_again(lab, outcome, detail):
    healthy = lab.routers.outcome
    lab.routers.outcome = lambda run: outcome if run.diagnostic.kind == "download" else healthy(run)
    lab.activate(window=240)
    lab.run()
    assert [(result.detail, result.bytes) for result in lab.results(kind="download")] == [(detail, None)]
    assert len(lab.runs("download")) == 1


def fall_silent_in_first_download(lab, length):
    """From its first download on, the device `a` delivers nothing for these seconds."""
    healthy = lab.routers.outcome

    def outcome(run):
        first = next((each for each in lab.runs("download") if each.diagnostic.device == "a"), None)
        return Undelivered() if run is first and lab.now < run.began_at + seconds(length) else healthy(run)

    lab.routers.outcome = outcome
    lab.run(lambda: any(run.diagnostic.device == "a" for run in lab.runs("download")))


def test_a_result_that_comes_late_in_its_slot_counts_and_holds_up_no_other_home(lab, configure):
    configure(speed_tests_per_target=1)
    lab.activate(window=900)
    fall_silent_in_first_download(lab, 400)
    lab.activate("other", devices=["b"], window=300)
    lab.run(350)
    assert (
        lab.statuses(location_id="b", kind="download")
        == lab.statuses(location_id="b", kind="upload")
        == ["ok"]
    )
    lost = [result.cause for result in lab.results(location_id="a") if result.status != "ok"]
    assert lost == ["offline"] * 5  # Its pings are not held back with the result.
    lab.run()
    [download], run = lab.results(location_id="a", kind="download"), lab.runs("download")[0]
    assert download.status == "ok" and abs(download.started_at - run.began_at) < seconds(0.01)
    assert len(lab.runs("download")) == 2 and lab.statuses(location_id="a", kind="latency")[-1] == "ok"


def test_a_result_is_not_waited_for_beyond_its_slot(lab):
    lab.activate(window=600, speed_every=300)
    fall_silent_in_first_download(lab, 1000)
    lab.run()
    assert [result.cause for result in lab.results(kind="download")] == ["timed out", None]
    assert {result.cause for result in lab.results() if result.kind != "download"} == {"offline", None}
    assert len(lab.results()) == 14 and lab.statuses(kind="latency")[5:] == ["ok"] * 5


@pytest.mark.parametrize("paused", [0, 1])
def test_a_pause_does_not_wait_for_a_silent_device(lab, paused):
    activates = [lab.activate(window=900)]
    fall_silent_in_first_download(lab, 1000)
    activates.append(lab.activate("sharing", window=900))
    lab.run(60)
    lab.accept(lab.pause(activates[paused]))
    lab.run(5)
    assert lab.state(activates[paused]) == "STOPPED"


def test_a_result_whose_event_was_lost_is_found_by_the_last_refresh(lab):
    refreshed, outcome = set(), lab.routers.outcome
    lab.routers.refresh = refreshed.add
    lab.routers.outcome = lambda run: outcome(run) if run.diagnostic in refreshed else None
    lab.activate(window=240)
    lab.run()
    assert lab.statuses() == ["ok"] * 6


@pytest.mark.parametrize(
    "transfer",
    [
        Transfer(None, T, 5),
        Transfer(T, None, 5),
        Transfer(datetime(1, 1, 1, 3, 6, tzinfo=UTC), datetime(1, 1, 1, 3, 6, tzinfo=UTC), 5),
        Transfer(datetime(1970, 1, 2, tzinfo=UTC), T, 5),  # It found its time server in mid-test.
        Transfer(T, T + seconds(15), 1_900, requested_bytes=2**32 - 1),  # The count wrapped.
        Transfer(T, T + seconds(15), 46_875, requested_bytes=46_875_000),  # In kilobytes.
        Transfer(T, T + seconds(15), 8 * 46_875_000, requested_bytes=46_875_000),  # In bits.
        Transfer(T, T + seconds(15), 4 * 10**9, requested_bytes=2 * 10**9, timed=True),
        Transfer(T, T + seconds(0.015), 46_875_000, requested_bytes=2 * 10**9, timed=True),
        Transfer(T, T + seconds(0.2), 900),  # A web page came in place of the file.
        Transfer(T, T + seconds(0.2), 900, requested_bytes=2 * 10**9, timed=True),
        Transfer(datetime(1970, 1, 1, tzinfo=UTC), T, 5),
        Transfer(T + seconds(15), T, 5),
        Transfer(T - seconds(3600), T + seconds(15), 5),
        *(Transfer(T, T + seconds(15), count) for count in (None, 0, -1, 2**32 - 1, 2**64)),
    ],
)
def test_a_nonsensical_transfer_is_no_measurement(transfer):
    assert measurements.speed(transfer, TEST, T + seconds(20), T + seconds(3600)).cause is Cause.NONSENSE


@pytest.mark.parametrize(
    "transfer",
    [
        Transfer(T, T + seconds(15), 46_875_300, requested_bytes=46_875_000),  # With HTTP's headers.
        Transfer(T, T + seconds(15), 2_000, requested_bytes=2 * 10**9, timed=True),  # A very slow line.
        Transfer(T, T + seconds(0.1), 10**8, requested_bytes=10**8, timed=True),  # The file ran out.
        Transfer(T, T + seconds(0.2), 20_000, requested_bytes=20_000),  # A slow line has recovered.
    ],
)
def test_a_transfer_that_fits_its_request_is_a_measurement(transfer):
    assert measurements.speed(transfer, TEST, T + seconds(20), T + seconds(3600))["bytes"] == transfer.bytes


def test_an_upload_by_time_may_send_more_than_its_length_as_the_standard_allows():
    transfer = Transfer(T, T + seconds(15), 4 * 10**9, requested_bytes=2 * 10**9, timed=True)
    measured = measurements.speed(transfer, replace(TEST, kind="upload"), T + seconds(20), T + seconds(3600))
    assert measured["bytes"] == 4 * 10**9


def test_readings_of_different_counters_give_no_load():
    before, after = Counters(0, 0, T, "IP"), Counters(80_000, 1, T + seconds(10), "Ethernet")
    assert measurements.load_kbps(before, after, "download") is None


IN_1970, IN_YEAR_1 = ((datetime(year, 1, 1, 3, tzinfo=UTC) - T).total_seconds() for year in (1970, 1))


@pytest.mark.parametrize(("skew", "started"), [(2, 2), (-3600, 0), (3600, 0), (IN_1970, 0), (IN_YEAR_1, 0)])
def test_a_devices_clock_cannot_move_a_result_out_of_its_slot(skew, started):
    transfer = Transfer(T + seconds(skew), T + seconds(skew + 15), 5)
    assert measurements.speed(transfer, TEST, T + seconds(20), T + seconds(3600)) == {
        "started_at": T + seconds(started),
        "ended_at": T + seconds(started + 15),
        "bytes": 5,
    }


@pytest.mark.parametrize(
    "ping",
    [Ping(0, 0, 0), Ping(None, None, 5), Ping(3, 0, 5), *(Ping(1, 0, ms) for ms in (None, 65535, 0.023))],
)
def test_a_nonsensical_ping_is_no_measurement(ping):
    assert measurements.latency(ping, TEST).cause is Cause.NONSENSE


def test_a_reply_is_a_measurement_up_to_its_timeout_and_no_further():
    ping = replace(TEST, kind="latency", seconds=2)
    assert [measurements.latency(Ping(1, 0, ms), ping)["latency_ms"] for ms in (0, 2000)] == [0, 2000]
    assert measurements.latency(Ping(1, 0, 11_000), ping).cause is Cause.NONSENSE


def test_a_lost_ping_counts_and_has_no_latency():
    assert measurements.latency(Ping(0, 1, 0), TEST) == {
        "started_at": T,
        "packets_sent": 1,
        "packets_received": 0,
    }


@pytest.mark.parametrize("cause", [Cause.UNSUPPORTED, Cause.DEVICE_ERROR])
def test_a_refused_upload_says_so_although_its_slot_ends_just_after_the_next_check(lab, cause):
    refusal, start, refused, readings = Failure(cause, "no upload"), lab.routers.start, [], []

    def refuse_uploads(diagnostic, within):
        if diagnostic.kind != "upload":
            return start(diagnostic, within)
        refused.append(diagnostic)
        return refusal

    def response_seconds(call):
        """After two refusals, the reading that finds the line free comes when it is too late to start."""
        if len(refused) == 2 and call.diagnostic.kind == "upload" and call.step is Step.READ_COUNTERS:
            readings.append(call)
            return 290 - lab.elapsed if len(readings) == 2 else 0.5
        return 0.5

    lab.routers.start, lab.response_seconds, lab.routers.call_seconds = refuse_uploads, response_seconds, 300
    lab.activate(window=300)
    lab.run()
    assert (len(refused), [result.detail for result in lab.results(kind="upload")]) == (2, [str(refusal)])


def test_a_line_that_becomes_busy_is_no_excuse_for_an_unsupported_test(lab):
    refusal, start = Failure(Cause.UNSUPPORTED, "no upload"), lab.routers.start

    def refuse_uploads(diagnostic, within):
        if diagnostic.kind != "upload":
            return start(diagnostic, within)
        load(lab, 5000)
        return refusal

    lab.routers.start = refuse_uploads
    lab.activate(window=240)
    lab.run()
    assert [(result.status, result.detail) for result in lab.results(kind="upload")] == [
        ("failed", str(refusal))
    ]
