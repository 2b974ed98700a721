"""A simulated router's parameters, written from TR-098 and TR-181 and not from the gateway's own tables."""

from dataclasses import dataclass, replace

UNKNOWN_TIME = "0001-01-01T00:00:00Z"
# The values that the standards allow for each numeric input.
RANGES = {
    "NumberOfRepetitions": range(1, 2**32),
    "Timeout": range(1, 2**32),
    "DataBlockSize": range(1, 65536),
    "DSCP": range(64),
    "EthernetPriority": range(8),
    "TestFileLength": range(2**32),
    "TimeBasedTestDuration": range(1000),
    "TimeBasedTestMeasurementInterval": range(1000),
    "TimeBasedTestMeasurementOffset": range(256),
}
MAX_TEXT_LENGTH = 256


@dataclass
class Parameter:
    value: object
    type: str
    writable: bool = False


@dataclass(frozen=True)
class Layout:
    """Where a simulated router of one data model keeps things. A counter ends in Received or Sent."""

    root: str
    objects: dict
    wan_interface: str
    wan_counters: dict  # By layer.
    lan_counters: tuple
    counter_bits: int
    success: str


IGD = "InternetGatewayDevice"
LAYOUTS = {
    "TR-098": Layout(
        root=IGD,
        objects={
            "download": f"{IGD}.DownloadDiagnostics",
            "upload": f"{IGD}.UploadDiagnostics",
            "latency": f"{IGD}.IPPingDiagnostics",
        },
        wan_interface=f"{IGD}.WANDevice.2.WANConnectionDevice.2.WANPPPConnection.1",
        wan_counters={
            "common": f"{IGD}.WANDevice.2.WANCommonInterfaceConfig.TotalBytes",
            "ip": f"{IGD}.WANDevice.2.WANConnectionDevice.2.WANPPPConnection.1.Stats.EthernetBytes",
            "ethernet": f"{IGD}.WANDevice.2.WANEthernetInterfaceConfig.Stats.Bytes",
        },
        lan_counters=(f"{IGD}.LANDevice.1.LANEthernetInterfaceConfig.1.Stats.Bytes",),
        counter_bits=32,
        success="Completed",
    ),
    "TR-181": Layout(
        root="Device",
        objects={
            "download": "Device.IP.Diagnostics.DownloadDiagnostics",
            "upload": "Device.IP.Diagnostics.UploadDiagnostics",
            "latency": "Device.IP.Diagnostics.IPPing",
        },
        wan_interface="Device.IP.Interface.3",
        wan_counters={
            "ip": "Device.IP.Interface.3.Stats.Bytes",
            "ethernet": "Device.Ethernet.Interface.2.Stats.Bytes",
        },
        lan_counters=("Device.IP.Interface.1.Stats.Bytes", "Device.Ethernet.Interface.1.Stats.Bytes"),
        counter_bits=64,
        success="Complete",
    ),
}


class Parameters(dict):
    """A router's parameters by path."""

    def add(self, parent, writable=False, **values):
        """Add parameters whose types follow from their values."""
        types = {bool: "xsd:boolean", int: "xsd:unsignedInt", str: "xsd:string"}
        for name, value in values.items():
            type_ = "xsd:dateTime" if value == UNKNOWN_TIME else types[type(value)]
            self[f"{parent}.{name}"] = Parameter(value, type_, writable)

    def add_counter(self, prefix, bits):
        for direction in ("Received", "Sent"):
            self[prefix + direction] = Parameter(0, "xsd:unsignedLong" if bits == 64 else "xsd:unsignedInt")


def layout_of(profile):
    layout = LAYOUTS[profile.data_model]
    if layout.root == IGD:
        return layout
    return replace(
        layout, wan_counters=layout.wan_counters | {"ethernet": f"Device.{profile.wan_port}.Stats.Bytes"}
    )


def parameters(profile, wake_url):
    """Build all parameters of a new router."""
    table, layout = Parameters(), layout_of(profile)
    table.add(f"{layout.root}.ManagementServer", ConnectionRequestURL=wake_url)
    versions = {"HardwareVersion": profile.hardware, "SoftwareVersion": "1.0"}
    table.add(f"{layout.root}.DeviceInfo", ModelName=profile.model_name or profile.model, **versions)
    _add_diagnostics(table, profile, layout)
    (_add_tr098_interfaces if layout.root == IGD else _add_tr181_interfaces)(table, profile, layout)
    for prefix in (*layout.wan_counters.values(), *layout.lan_counters):
        table.add_counter(prefix, layout.counter_bits)
    return table


def _add_diagnostics(table, profile, layout):
    download, upload, ping = layout.objects.values()
    for path in (download, upload, ping):
        table.add(path, writable=True, DiagnosticsState="None", Interface="", DSCP=0)
    table.add(ping, writable=True, Host="", NumberOfRepetitions=3, Timeout=3, DataBlockSize=64)
    table.add(ping, SuccessCount=0, FailureCount=0, AverageResponseTime=0)
    table.add(download, writable=True, DownloadURL="")
    table.add(download, TestBytesReceived=0)
    table.add(upload, writable=True, UploadURL="", TestFileLength=0)
    if layout.root == "Device":
        table.add(ping, AverageResponseTimeDetailed=0)
        table.add(ping, writable=True, ProtocolVersion="Any")
        table.add(download, DownloadTransports="HTTP")
    table.add(upload, TotalBytesSent=0)
    if profile.timed or profile.max_connections or not profile.counts_uploads:
        table.add(upload, TestBytesSent=0)
    for path, kind, direction in ((download, "Download", "Received"), (upload, "Upload", "Sent")):
        table.add(path, writable=True, EthernetPriority=0)
        table.add(path, BOMTime=UNKNOWN_TIME, EOMTime=UNKNOWN_TIME)
        if profile.timed:
            table.add(path, writable=True, TimeBasedTestDuration=0, TimeBasedTestMeasurementInterval=0)
            table.add(path, PeriodOfFullLoading=0, **{f"TestBytes{direction}UnderFullLoading": 0})
        if profile.max_connections:
            table.add(path, writable=True, NumberOfConnections=1, EnablePerConnectionResults=False)
        if profile.max_connections and profile.maximum_name:
            table.add(path, **{kind + profile.maximum_name: profile.max_connections})
    for path in (download, upload, ping):
        table.add(path, **dict.fromkeys(profile.unreadable, 0))
        for name in profile.lacks:
            table.pop(f"{path}.{name}", None)
        for name, value in profile.leftovers.items():
            if parameter := table.get(f"{path}.{name}"):
                parameter.value = value
    for name, parameter in table.items():
        if profile.counts_in_64_bits and (".TestBytes" in name or name.endswith(".TestFileLength")):
            parameter.type = "xsd:unsignedLong"


def _add_tr098_interfaces(table, profile, layout):
    """Add an unused DSL port, and an Ethernet WAN with a connection for telephony beside the real one."""
    unused = f"{IGD}.WANDevice.1"
    table.add(
        f"{unused}.WANConnectionDevice.1.WANIPConnection.1", ConnectionStatus="Disconnected", NATEnabled=True
    )
    table.add_counter(f"{unused}.WANCommonInterfaceConfig.TotalBytes", 32)
    telephony = f"{IGD}.WANDevice.2.WANConnectionDevice.1.WANIPConnection.1"
    table.add(telephony, ConnectionStatus="Connected", NATEnabled=False)
    table.add_counter(f"{telephony}.Stats.EthernetBytes", 32)
    table.add(layout.wan_interface, ConnectionStatus="Connected", NATEnabled="nat" in profile.wan_named_by)
    if "route" in profile.wan_named_by:
        table.add(f"{IGD}.Layer3Forwarding", DefaultConnectionService=layout.wan_interface)


def _add_tr181_interfaces(table, profile, layout):
    """Add a LAN bridge, a WAN that is down but still has its entries, and PPP on a VLAN as the real WAN."""
    stacks = {
        "lan": ["IP.Interface.1", "Bridging.Bridge.1.Port.1", "Ethernet.Interface.1"],
        "down": ["IP.Interface.2", "Ethernet.Interface.3"],
        "wan": ["IP.Interface.3", "PPP.Interface.1", "Ethernet.VLANTermination.1", profile.wan_port],
    }
    for role, stack in stacks.items():
        for layer, below in zip(stack, [*(f"Device.{layer}." for layer in stack[1:]), ""], strict=True):
            table.add(f"Device.{layer}", Status="Down" if role == "down" else "Up", LowerLayers=below)
        if "ports" in profile.wan_named_by and not stack[-1].startswith(("XPON.", "WiFi.")):
            table.add(f"Device.{stack[-1]}", Upstream=role != "lan")
    if profile.wan_port.startswith("WiFi."):
        table.add("Device.WiFi.EndPoint.1", SSIDReference=f"Device.{profile.wan_port}.")
    for number, address in ((1, "192.168.1.1"), (3, "192.0.2.7")):
        table.add(
            f"Device.IP.Interface.{number}.IPv4Address.1", IPAddress=address, SubnetMask="255.255.255.0"
        )
    if "dhcp" in profile.wan_named_by:
        table.add("Device.DHCPv4.Client.1", Enable=True, Interface=layout.wan_interface)
    routes = "Device.Routing.Router.1.IPv4Forwarding"
    if "gateway" in profile.wan_named_by:
        table.add(f"{routes}.4", DestIPAddress="0.0.0.0", GatewayIPAddress="192.0.2.1", Interface="")
    for number in (1, 2, 3):
        entry = {"Enable": True, "Interface": f"Device.IP.Interface.{number}"}
        if number == 1:
            table.add(f"{routes}.1", DestIPAddress="192.168.1.0", DestSubnetMask="255.255.255.0", **entry)
            continue
        if "route" in profile.wan_named_by:
            table.add(f"{routes}.{number}", DestIPAddress="0.0.0.0", DestSubnetMask="", **entry)
        if "nat" in profile.wan_named_by:
            table.add(f"Device.NAT.InterfaceSetting.{number}", **entry)
