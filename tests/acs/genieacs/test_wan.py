"""Which counters are read for cross-talk."""

import pytest

from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.acs.genieacs.wan import find_wan
from fcc_workers.prober.gateway import Cause
from tests.support.genieacs import datamodel
from tests.support.genieacs.diagnosing import session
from tests.support.genieacs.profiles import PROFILES
from tests.support.genieacs.standin import nested

WAN_STACK = ["IP.Interface.3", "PPP.Interface.1", "Ethernet.VLANTermination.1", "Ethernet.Interface.2"]
BOTH_PORTS = "Device.Ethernet.Interface.1, Device.Ethernet.Interface.2"
UPSTREAM = {"Status": "Up", "Upstream": True}
ROUTES, NAT = "Routing.Router.1.IPv4Forwarding", "NAT.InterfaceSetting"


@pytest.mark.parametrize(
    ("changes", "layers"),
    [
        ({}, WAN_STACK),
        (
            {f"{ROUTES}.1.DestIPAddress": "", f"{ROUTES}.1.DestSubnetMask": "", f"{NAT}.3.Enable": False},
            WAN_STACK,
        ),
        ({f"{NAT}.1.Interface": "Device.IP.Interface.1", f"{ROUTES}.3.Enable": False}, WAN_STACK),
        (
            {"IP.Interface.3.LowerLayers": "Device.X_VENDOR.Link.1"},
            ["IP.Interface.3", "Ethernet.Interface.2"],
        ),
        ({"PPP.Interface.1.LowerLayers": "Device.IP.Interface.3"}, [*WAN_STACK[:2], "Ethernet.Interface.2"]),
        ({"IP.Interface.3.Status": "Down"}, ["Ethernet.Interface.2"]),
        ({"IP.Interface.3.Status": "Down", "Ethernet.Interface.2.Status": "Down"}, []),
        (
            {
                "IP.Interface.3.LowerLayers": "Device.Bridging.Bridge.2.Port.1",
                "Bridging.Bridge.2.Port.1.LowerLayers": BOTH_PORTS,
            },
            ["IP.Interface.3", "Ethernet.Interface.2"],
        ),
        (
            {
                "IP.Interface.3.LowerLayers": "Device.DSL.BondingGroup.1",
                "DSL.BondingGroup.1.LowerLayers": "Device.DSL.Line.1, Device.DSL.Line.2",
                **{f"DSL.Line.{n}.{name}": value for n in (1, 2) for name, value in UPSTREAM.items()},
            },
            ["IP.Interface.3", "DSL.BondingGroup.1", "DSL.Line.1", "DSL.Line.2"],
        ),
        (
            {
                "IP.Interface.3.LowerLayers": "Device.Bridging.Bridge.2.Port.1",
                "Bridging.Bridge.2.Port.1.LowerLayers": "Device.WiFi.SSID.1, Device.WiFi.SSID.2",
                **{f"WiFi.SSID.{n}.LowerLayers": "Device.WiFi.Radio.1" for n in (1, 2)},
                **{f"WiFi.{row}.Status": "Up" for row in ("SSID.1", "SSID.2", "Radio.1")},
                "WiFi.AccessPoint.1.SSIDReference": "Device.WiFi.SSID.1",
                "WiFi.EndPoint.1.SSIDReference": "Device.WiFi.SSID.2",
            },
            ["IP.Interface.3", "WiFi.SSID.2"],
        ),
    ],
    ids=[
        "plain",
        "LAN route",
        "LAN NAT",
        "unknown layer",
        "loop",
        "no IP",
        "all down",
        "bridged",
        "bonded",
        "shared radio",
    ],
)
def test_no_lan_counter_is_ever_taken_for_the_wans(changes, layers):
    values = {path: found.value for path, found in datamodel.parameters(PROFILES["TR-181"], "url").items()}
    values |= {f"Device.{path}": value for path, value in changes.items()}
    row = {f"{path}._value": value for path, value in values.items()} | {
        "_id": "D",
        "_deviceId._SerialNumber": "S",
    }
    router = Router.model_validate(nested(row, ""))
    assert find_wan(router).counters == [f"Device.{layer}.Stats.BytesReceived" for layer in layers]


def test_a_busy_wan_shows_and_a_busy_lan_does_not(gateway, either):
    first = gateway.counters(either.id)
    either.traffic["LAN"] += 10**8
    second = gateway.counters(either.id)
    either.traffic["Received"] += 10**8
    third = gateway.counters(either.id)
    assert 0 < second.received - first.received < 20_000 < 10**8 < third.received - second.received


@pytest.mark.parametrize(
    ("port", "named_by"),
    [
        ("Ethernet.Interface.2", "gateway"),
        ("Ethernet.Interface.2", "dhcp"),
        ("XPON.ONU.1.EthernetUNI.1", "route"),
        *(
            (port, "ports")
            for port in ("XPON.ONU.1.ANI.1", "MoCA.Interface.1", "Ghn.Interface.1", "WiFi.SSID.2")
        ),
    ],
)
def test_the_uplinks_counter_is_found_where_only_its_port_counts(gateway, connect, port, named_by):
    router = connect(wan_port=port, wan_named_by=(named_by,), counts_on=("ethernet",))
    first = gateway.counters(router.id)
    router.traffic.update(Received=10**6, LAN=10**8)
    second = gateway.counters(router.id)
    assert first.path == second.path == f"Device.{port}.Stats.BytesReceived"
    assert 10**6 < second.received - first.received < 1_020_000


def test_the_wan_is_remembered_until_its_counters_stop_or_the_firmware_changes(gateway, router):
    def read():
        router.asked.clear()
        return gateway.counters(router.id).path, "GetParameterNames" in router.asked

    ip, ethernet = (f"{prefix}Received" for prefix in router.wan_counters)
    assert [read(), read()] == [(ip, True), (ip, False)]
    router.wan_counters.pop(0)
    assert read() == (ethernet, False)

    router.parameters["Device.DeviceInfo.SoftwareVersion"].value = "2.0"
    session(router)
    assert read()[1]

    router.parameters["Device.IP.Interface.3.Status"].value = "Down"
    router.parameters["Device.IP.Interface.2.Status"].value = "Up"
    router.parameters["Device.Ethernet.Interface.3.Status"].value = "Up"
    router.wan_counters = ["Device.IP.Interface.2.Stats.Bytes"]
    router.parameters.add_counter(router.wan_counters[0], 64)
    assert read() == ("Device.IP.Interface.2.Stats.BytesReceived", True)


def test_a_device_that_does_not_name_its_wan_has_no_counters(gateway, connect):
    assert gateway.counters(connect(wan_named_by=()).id).cause == Cause.UNSUPPORTED
