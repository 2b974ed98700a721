"""Works out from a device's own parameters which interface is its WAN, and where its bytes are counted."""

from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface

from fcc_workers.acs.genieacs.datamodels import TR098, TR181
from fcc_workers.acs.genieacs.parameters import Router

DEFAULT_CONNECTION = "InternetGatewayDevice.Layer3Forwarding.DefaultConnectionService"
WAN_DEVICES = "InternetGatewayDevice.WANDevice"
CONNECTIONS = [f"{WAN_DEVICES}.*.WANConnectionDevice.*.WAN{kind}Connection" for kind in ("IP", "PPP")]

IPV4_ROUTES, IPV6_ROUTES = (f"Device.Routing.Router.*.IPv{version}Forwarding" for version in (4, 6))
NAT_SETTINGS, DHCP_CLIENTS = "Device.NAT.InterfaceSetting", "Device.DHCPv4.Client"
ADDRESSES = "Device.IP.Interface.*.IPv4Address"
# An SSID is upstream if the device joins it as an end point, and on the LAN if it serves it as an access
# point. A radio may carry both, so its counters are never used.
END_POINTS, ACCESS_POINTS = "Device.WiFi.EndPoint", "Device.WiFi.AccessPoint"
PON_PORTS = "Device.XPON.ONU.*.ANI"  # These always face the carrier, so they have no flag.
# TR-181's interface stack. Each row names those below it in LowerLayers, and a port says whether it is
# Upstream, which means that it faces the carrier.
PORTS = [
    *(f"Device.{name}.Interface" for name in ("Ethernet", "Optical", "Cellular", "USB")),
    *(f"Device.{name}.Interface" for name in ("MoCA", "Ghn", "HPNA", "HomePlug", "UPA")),
    *(f"Device.{name}.Line" for name in ("DSL", "FAST")),
    "Device.WiFi.SSID",
    PON_PORTS,
]
LAYERS = [
    *(f"Device.{name}.Interface" for name in ("IP", "PPP", "Logical", "DOCSIS")),
    *(f"Device.{name}.Link" for name in ("Ethernet", "PTM", "ATM")),
    *(f"Device.Ethernet.{name}" for name in ("VLANTermination", "LAG")),
    "Device.XPON.ONU.*.EthernetUNI",
    "Device.X_MIKROTIK_Interface.Generic",
    "Device.Bridging.Bridge.*.Port",
    *(f"Device.DSL.{name}" for name in ("BondingGroup", "Channel")),
]


def _columns(tables: list[str], *names: str) -> list[str]:
    return [f"{table}.*.{name}" for table in tables for name in names]


# What must have been read from a device before `find_wan` can answer, by the data model's name.
NEEDED_PATHS = {
    TR098.name: [DEFAULT_CONNECTION, *_columns(CONNECTIONS, "ConnectionStatus", "NATEnabled")],
    TR181.name: [
        *_columns(
            [IPV4_ROUTES], "Enable", "Interface", "DestIPAddress", "DestSubnetMask", "GatewayIPAddress"
        ),
        *_columns([IPV6_ROUTES], "Enable", "Interface", "DestIPPrefix"),
        *_columns([NAT_SETTINGS, DHCP_CLIENTS], "Enable", "Interface"),
        *_columns([ADDRESSES], "IPAddress", "SubnetMask"),
        *_columns([END_POINTS, ACCESS_POINTS], "SSIDReference"),
        *_columns(LAYERS, "Status", "LowerLayers"),
        *_columns(PORTS, "Status", "Upstream"),
    ],
}


@dataclass(frozen=True)
class Wan:
    interface: str | None  # The IP interface or connection that leads to the internet, if one is up.
    counters: list[str]  # The paths at which its received bytes may be counted, in order of preference.


def find_wan(router: Router) -> Wan:
    """Find the device's WAN. No counter of its LAN is ever among the answer's."""
    return _tr098_wan(router) if router.data_model is TR098 else _tr181_wan(router)


def is_on_lan(router: Router, path: str) -> bool:
    """Say whether the path is, or lies under, an interface that the device puts on its LAN."""
    if router.data_model is TR098:
        return ".LANDevice." in path
    if not (wan := find_wan(router)).interface:
        return False  # With no WAN found, the device's Upstream flags cannot be trusted either.
    known = {row for table in (*PORTS, *LAYERS) for row in router.rows(table)}
    stack = _stack(router, path.partition(".Stats.")[0], known)
    upstream = {_is_upstream(router, row) for row in stack}
    return stack[0] != wan.interface and False in upstream and True not in upstream


def is_connected(router: Router, interface: str) -> bool:
    """Say whether the path names a connection of TR-098, or an interface of TR-181, that is up."""
    return router.parameter(f"{interface}.ConnectionStatus").text == "Connected" or _is_up(router, interface)


def _tr098_wan(router: Router) -> Wan:
    """Take the default connection if it is up, else one that does NAT, else any that is up."""
    connected = [row for table in CONNECTIONS for row in router.rows(table) if is_connected(router, row)]
    default = _references(router, DEFAULT_CONNECTION)
    connected.sort(key=lambda row: (row not in default, not router.parameter(f"{row}.NATEnabled").flag))
    if not connected:
        totals = [f"{row}.WANCommonInterfaceConfig.TotalBytesReceived" for row in router.rows(WAN_DEVICES)]
        return Wan(None, totals)
    connection = connected[0]
    link, wan_device = connection.rsplit(".", 2)[0], connection.rsplit(".", 4)[0]
    counters = [
        f"{wan_device}.WANCommonInterfaceConfig.TotalBytesReceived",
        f"{connection}.Stats.EthernetBytesReceived",
        f"{link}.WANPTMLinkConfig.Stats.BytesReceived",
        f"{wan_device}.WANEthernetInterfaceConfig.Stats.BytesReceived",
    ]
    return Wan(connection, counters)


def _tr181_wan(router: Router) -> Wan:
    """Take an interface that is up and has the default route or NAT, preferably both, and its layers."""
    routed = _interfaces(router, _default_routes(router))
    translated = _interfaces(router, router.rows(NAT_SETTINGS))
    ports = [row for table in PORTS for row in router.rows(table)]
    upstream = [row for row in ports if _is_upstream(router, row) and _is_up(router, row)]
    lan = {row for row in ports if _is_upstream(router, row) is False}
    known = {*ports, *(row for table in LAYERS for row in router.rows(table))}
    # A DHCP client may serve only telephony or management, so it counts only if it is the sole clue.
    leased = _interfaces(router, router.rows(DHCP_CLIENTS))
    last_resort = leased if len(leased) == 1 and not upstream else []
    for interface in [*(row for row in routed if row in translated), *routed, *translated, *last_resort]:
        if interface not in known or not _is_up(router, interface):
            continue
        stack = _stack(router, interface, known)
        if set(upstream).isdisjoint(stack):
            if not lan.isdisjoint(stack):
                continue
            stack += upstream  # The device does not say which port the interface is on.
        # A bridge may join the WAN to a LAN port, as for television.
        layers = [row for row in stack if row not in lan and not row.startswith("Device.Bridging.")]
        return Wan(interface, [f"{row}.Stats.BytesReceived" for row in layers])
    return Wan(None, [f"{row}.Stats.BytesReceived" for row in upstream])


def _is_upstream(router: Router, port: str) -> bool | None:
    """Say whether a port faces the carrier or the home. None if the device does not say."""
    if port in router.rows(PON_PORTS):
        return True
    for table, upstream in ((END_POINTS, True), (ACCESS_POINTS, False)):
        if any(port in _references(router, f"{row}.SSIDReference") for row in router.rows(table)):
            return upstream
    return router.parameter(f"{port}.Upstream").flag


def _default_routes(router: Router) -> list[str]:
    def goes_anywhere(row: str, *names: str) -> bool:
        return all(router.parameter(f"{row}.{name}").text in (None, "", "0.0.0.0", "::/0") for name in names)

    return [
        *(row for row in router.rows(IPV4_ROUTES) if goes_anywhere(row, "DestIPAddress", "DestSubnetMask")),
        *(row for row in router.rows(IPV6_ROUTES) if goes_anywhere(row, "DestIPPrefix")),
    ]


def _interfaces(router: Router, entries: list[str]) -> list[str]:
    """List the interfaces of these routes, NAT settings or DHCP clients, leaving out the disabled entries."""
    enabled = (entry for entry in entries if router.parameter(f"{entry}.Enable").flag is not False)
    named = (
        router.parameter(f"{row}.Interface").text or _interface_to_gateway(router, row) for row in enabled
    )
    return [interface.removesuffix(".") for interface in named if interface]


def _interface_to_gateway(router: Router, route: str) -> str | None:
    """Find the interface whose subnet holds a route's gateway. Many routes name only their gateway."""
    for row in router.rows(ADDRESSES):
        address, mask = (router.parameter(f"{row}.{name}").text for name in ("IPAddress", "SubnetMask"))
        with suppress(ValueError):
            gateway = IPv4Address(router.parameter(f"{route}.GatewayIPAddress").text)
            subnet = IPv4Interface(f"{address}/{mask}").network
            if subnet.prefixlen and gateway in subnet:  # An interface with no address may show 0.0.0.0/0.
                return row.rsplit(".", 2)[0]
    return None


def _stack(router: Router, interface: str, known: set[str]) -> list[str]:
    """List the interface and every known one below it, from the top down."""
    stack = [interface]
    for layer in stack:  # The list grows while it is walked.
        stack += [row for row in _references(router, f"{layer}.LowerLayers") if row in known - set(stack)]
    return stack


def _references(router: Router, path: str) -> list[str]:
    """Read a parameter that lists the paths of rows. Some devices end each with a dot."""
    return [part.strip().removesuffix(".") for part in (router.parameter(path).text or "").split(",")]


def _is_up(router: Router, interface: str) -> bool:
    return router.parameter(f"{interface}.Status").text == "Up"
