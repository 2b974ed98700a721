"""Every shape of firmware is measured correctly, with no setting but the built-in table of models."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from fcc_models.definition import Definition
from fcc_workers.acs.genieacs import inputs, preflight, upload_check
from fcc_workers.prober.gateway import Cause, Failure
from tests.support.genieacs.campaign import definition
from tests.support.genieacs.diagnosing import collected, diagnostic, judged, measure, started
from tests.support.genieacs.profiles import PROFILES

LINE_MBPS = 4


@pytest.mark.slow
def test_every_profile_is_ready_and_gives_true_measurements(gateway, connect, monkeypatch):
    monkeypatch.setattr(preflight, "LEAST_READING_SECONDS", 0)
    monkeypatch.setattr(upload_check, "WAIT_SECONDS", 0.2)
    fleet = {name: connect(name, mbps=LINE_MBPS) for name in PROFILES}

    def check(name):
        router = fleet[name]
        ping = measure(gateway, diagnostic(router, seconds=2))
        assert not isinstance(ping, Failure), name
        assert ping.milliseconds == pytest.approx(router.runs[0].milliseconds, abs=1), name
        for number, kind in enumerate(("download", "upload"), 11):
            transfer = measure(gateway, diagnostic(router, kind, number, seconds=1, mbps=LINE_MBPS))
            assert not isinstance(transfer, Failure), name
            mbps = transfer.bytes * 8 / (transfer.ended_at - transfer.began_at).total_seconds() / 1e6
            assert mbps == pytest.approx(router.runs[-1].mbps, rel=0.03), (name, kind)
            seen = router.network.seen(router)[-1]
            assert seen.connections == min(router.profile.max_connections or 1, inputs.CONNECTIONS), name
            assert transfer.timed or seen.bytes == transfer.requested_bytes == pytest.approx(
                500_000, abs=8
            ), name
        assert all(path.startswith(tuple(router.layout.objects.values())) for path in router.written), name

    with ThreadPoolExecutor(9) as pool:
        list(pool.map(check, fleet))
    checks = gateway.preflight(Definition(**definition(list(fleet.values()))))
    assert {name: (c.problems, c.counters, c.wan_counter) for name, c in zip(fleet, checks, strict=True)} == {
        name: ([], "move", f"{router.wan_counters[0]}Received") for name, router in fleet.items()
    }


@pytest.mark.parametrize(
    "refused",
    [("ProtocolVersion",), ("DSCP", "Interface"), ("TimeBasedTestDuration", "NumberOfConnections")],
    ids=" and ".join,
)
def test_a_test_runs_without_the_optional_inputs_that_the_router_refuses(gateway, connect, refused):
    leftovers = {"ProtocolVersion": "IPv4", "DSCP": 8, "Interface": "Device.IP.Interface.3"}
    router = connect(refuses=refused, leftovers=leftovers | {"DataBlockSize": 0}, max_connections=4)
    assert measure(gateway, diagnostic(router)).answered == 1
    transfer = measure(gateway, diagnostic(router, "upload", 11, seconds=1))
    assert transfer.timed == ("TimeBasedTestDuration" not in refused)
    assert transfer.bytes == pytest.approx(router.network.seen(router)[0].bytes, rel=0.1)
    taken = {"DataBlockSize": "56", "DSCP": "0", "ProtocolVersion": "Any"}
    assert {
        name for name, value in taken.items() if router.runs[0].inputs[name] != value
    } == taken.keys() & refused
    router.hangs, router.asked = True, []
    started(gateway, router, diagnostic(router, number=12))
    assert (len(router.runs), router.asked.count("SetParameterValues")) == (3, 2)  # Not asked again.


def test_no_input_is_inherited_from_someone_elses_test(gateway, connect):
    leftovers = {
        "ProtocolVersion": "IPv6",
        "TimeBasedTestMeasurementInterval": 5,
        "EnablePerConnectionResults": True,
    }
    leftovers |= PROFILES["leftover inputs"].leftovers
    router = connect(leftovers=leftovers, max_connections=4, lacks=("TestBytesSent", "PeriodOfFullLoading"))
    router.hangs = True
    ping = started(gateway, router, diagnostic(router))
    upload = started(gateway, router, diagnostic(router, "upload", 11))
    assert {name: (ping.inputs | upload.inputs)[name] for name in leftovers} == {
        "ProtocolVersion": "Any",
        "TimeBasedTestMeasurementInterval": "0",
        "EnablePerConnectionResults": "false",
        "DataBlockSize": "56",
        "Interface": "",
        "DSCP": "0",
        "EthernetPriority": "0",
        "NumberOfConnections": "1",
        "TimeBasedTestDuration": "0",
    }


@pytest.mark.parametrize(
    ("profile", "mbps", "total", "seconds"),
    [
        ("TR-098", 10_000, 3 * 10**9, None),
        ("connections by size", 10_000, 3 * 10**9, None),
        ("many connections", 10_000, 3 * 10**9, "3"),
        ("many connections", 1, 2 * 10**9, "15"),
    ],
)
def test_all_connections_together_stay_well_under_32_bits(gateway, connect, profile, mbps, total, seconds):
    router = connect(profile)
    router.hangs = True
    asked = started(gateway, router, diagnostic(router, "upload", seconds=15, mbps=mbps)).inputs
    assert int(asked["TestFileLength"]) * int(asked.get("NumberOfConnections", 1)) == total
    assert asked.get("TimeBasedTestDuration") == seconds


@pytest.mark.parametrize(
    ("profile", "size", "seconds"), [("TR-181", 3e9, "8"), ("64-bit counts", 4.5e9, "12")]
)
def test_only_a_router_that_counts_in_32_bits_is_held_to_3_gb(gateway, connect, profile, size, seconds):
    router = connect(profile)
    router.hangs = True
    download, upload = (
        started(gateway, router, diagnostic(router, kind, number, seconds=12, mbps=3000)).inputs
        for number, kind in enumerate(("download", "upload"), 1)
    )
    assert f"/download/{size:.0f}?" in download["DownloadURL"]
    assert (int(upload["TestFileLength"]), upload["TimeBasedTestDuration"]) == (size, seconds)


@pytest.mark.parametrize(("kind", "direction"), [("download", "Received"), ("upload", "Sent")])
def test_4_5_gb_in_12_seconds_is_3000_mbps(gateway, connect, kind, direction):
    router = connect("64-bit counts")
    router.hangs = True
    asked = diagnostic(router, kind, seconds=12, mbps=3000 if kind == "download" else 100)
    started(gateway, router, asked)
    times = {"BOMTime": "2027-01-11T18:00:00Z", "EOMTime": "2027-01-11T18:00:12Z"}
    for name, value in (
        times | {f"TestBytes{direction}": 4_500_000_000, "DiagnosticsState": "Complete"}
    ).items():
        router.parameter(kind, name).value = value
    router.inform("8 DIAGNOSTICS COMPLETE")
    assert judged(collected(gateway, asked), asked) == 3000


def test_a_file_length_of_32_bits_is_kept_to_although_the_count_has_64(gateway, connect):
    router = connect("64-bit counts")
    router.hangs, router.parameter("upload", "TestFileLength").type = True, "xsd:unsignedInt"
    run = started(gateway, router, diagnostic(router, "upload", seconds=12, mbps=3000))
    assert int(run.inputs["TestFileLength"]) == 2**32 - 1


def test_a_slow_result_does_not_let_a_fast_lines_next_count_wrap(gateway, router):
    router.hangs, asked = True, replace(diagnostic(router, "upload", seconds=15, mbps=200), sold_mbps=5000)
    assert started(gateway, router, asked).inputs["TimeBasedTestDuration"] == "5"


def test_a_count_far_below_that_of_its_own_part_is_nonsense(gateway, router):
    router.lies = {"TestBytesReceived": 9}  # In kilobytes.
    asked = diagnostic(router, "download", target=f"{router.network.url}/download/9000")
    assert measure(gateway, asked).cause == Cause.NONSENSE


@pytest.mark.parametrize(("ended", "period", "length"), [("15.02", 14, 15), ("15.4", 15, 15.4)])
def test_a_period_in_whole_seconds_overstates_no_speed(gateway, connect, ended, period, length):
    router = connect("period in seconds")
    times = {"BOMTime": "2027-01-11T18:00:00Z", "EOMTime": f"2027-01-11T18:00:{ended}Z"}
    router.lies = times | {"PeriodOfFullLoading": period}
    transfer = measure(gateway, diagnostic(router, "download", target=f"{router.network.url}/download/9000"))
    assert (transfer.ended_at - transfer.began_at).total_seconds() == length


def test_a_file_of_fixed_size_is_fetched_once_and_its_size_is_not_claimed(gateway, connect):
    router = connect("connections by size")
    transfer = measure(gateway, diagnostic(router, "download", target=f"{router.network.url}/download/9000"))
    assert (router.network.seen(router)[0].bytes, transfer.requested_bytes) == (9000, None)
    assert transfer.model == "Simulated Sim"


def test_a_period_that_fits_the_test_in_no_unit_gives_no_length(gateway, connect):
    router = connect("period in seconds")
    download = diagnostic(router, "download", target=f"{router.network.url}/download/9000")
    router.lies = {"PeriodOfFullLoading": 4_000_000_000}
    assert measure(gateway, download).ended_at is None


@pytest.mark.parametrize("both", [23, 23_000])
def test_a_ping_whose_two_times_differ_by_a_thousand_is_nonsense(gateway, router, both):
    router.lies = {"AverageResponseTime": both, "AverageResponseTimeDetailed": both}
    assert measure(gateway, diagnostic(router)).cause == Cause.NONSENSE


def test_the_devices_own_timeout_counts_as_one(gateway, router):
    router.lies = {"DiagnosticsState": "Error_Timeout"}
    assert measure(gateway, diagnostic(router)) == Failure(Cause.TIMED_OUT, "Error_Timeout")


def test_a_stored_url_that_routers_refuse_is_still_tried_and_their_answer_is_kept(gateway, router):
    urls = router.network.url.replace("http:", "https:"), f"{router.network.url}/{'x' * 300}"
    details = [
        measure(gateway, diagnostic(router, "upload", n, target=url)).detail for n, url in enumerate(urls, 1)
    ]
    assert details == ["Error_Other", "Invalid parameter value (cwmp.9007)"]


def test_the_users_table_tells_apart_models_that_share_a_product_class(gateway, connect, configure, tmp_path):
    changed, other = (
        connect(model="Device2", model_name=name, max_connections=4) for name in ("AX 1", "AX 2")
    )
    ethernet, ip = (f"{changed.layout.wan_counters[layer]}Received" for layer in ("ethernet", "ip"))
    (table := tmp_path / "models.toml").write_text(
        f"""
        [[models]]
        model = "Device2"
        wan_counter = "{ip}"

        [[models]]
        model = "ax 1"
        firmware = "1.*"
        wan_counter = "{ethernet}"
        connections = 2
        interface = "wan"

        [[models]]
        model = "AX 2"
        firmware = "2.*"
        connections = 1
        """,
        encoding="utf-8-sig",
    )
    configure(router_models=table)
    assert [gateway.counters(router.id).path for router in (changed, other)] == [ethernet, ip]
    runs = [started(gateway, router, diagnostic(router, "download")) for router in (changed, other)]
    assert [(run.inputs["NumberOfConnections"], run.inputs["Interface"]) for run in runs] == [
        ("2", changed.layout.wan_interface),
        ("4", ""),
    ]
