"""The shapes of firmware that a simulated router can have. docs/reference/routers.md gives the models."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Profile:
    """How one model departs from a TR-181 device that follows the standard."""

    data_model: str = "TR-181"
    manufacturer: str = "Simulated"
    model: str = "Sim"  # Its ProductClass.
    model_name: str | None = None  # Its ModelName, where that is not the ProductClass.
    hardware: str = "1.0"

    timed: bool = True  # It has TimeBasedTestDuration and the results that came with it.
    lacks: tuple = ()  # Names that none of its diagnostics has.
    leftovers: dict = field(default_factory=dict)  # Inputs as someone else's test left them.
    max_connections: int | None = None  # None: it has no NumberOfConnections.
    maximum_name: str | None = "DiagnosticMaxConnections"  # After "Download" or "Upload".
    connection_share: float = 1  # The most of the line that one connection can fill.
    limit_mbps: float = float("inf")  # The most that its processor can test.
    needs_interface: bool = False
    refuses: tuple = ()  # Inputs that it lists as writable, and will not have set.
    unreadable: tuple = ()  # Further names in its diagnostics, which give a fault when they are read.
    counts_uploads: bool = True  # Otherwise their counts stay at 0, and only TotalBytesSent moves.
    has_total: bool = False  # It fills in an upload's TotalBytesSent.
    counts_in_64_bits: bool = False

    quotes_text: bool = False
    clock_in_1970: bool = False
    ping_in_microseconds: bool = False
    period_in_seconds: bool = False

    # What names its WAN: "route", "gateway" (a route with no interface), "nat", "dhcp", "ports" (the flags).
    wan_named_by: tuple = ("route", "nat", "ports")
    wan_port: str = "Ethernet.Interface.2"  # In TR-181.
    counts_on: tuple | None = None  # The layers of its WAN whose counters count. None: all of them.


TR181 = Profile()
TR098 = Profile("TR-098", timed=False)
TIMED_TR098 = replace(TR098, timed=True)
TP_LINK = replace(TR181, manufacturer="TP-Link", model="Device2")

# In all of them IP.Interface.1 is the LAN, a test's bytes include HTTP headers, and a URL must be HTTP and
# at most 256 characters long.
PROFILES = {
    "TR-098": TR098,
    "TR-181": TR181,
    "no TestBytesSent": replace(
        TIMED_TR098,
        manufacturer="Huawei Technologies Co., Ltd",
        model="EG8145V5",
        lacks=("TestBytesSent",),
        max_connections=4,
        limit_mbps=850,
    ),
    "no count of an upload": replace(TR181, lacks=("TestBytesSent", "TestBytesSentUnderFullLoading")),
    "quoted values": replace(TR181, quotes_text=True),
    "leftover inputs": replace(
        TIMED_TR098,
        max_connections=4,
        leftovers={
            "DataBlockSize": 0,
            "Interface": "InternetGatewayDevice.LANDevice.1",
            "DSCP": 8,
            "EthernetPriority": 1,
            "NumberOfConnections": 2,
            "TimeBasedTestDuration": 90,
        },
    ),
    "WAN named by NAT only": replace(TR181, wan_named_by=("nat",)),
    "only Ethernet counts": replace(TP_LINK, model_name="Port Counter", counts_on=("ethernet",)),
    "only IP counts": replace(TP_LINK, model_name="IP Counter", counts_on=("ip",)),
    "only the connection counts": replace(TR098, counts_on=("ip",)),
    "only WAN Ethernet counts": replace(TR098, counts_on=("ethernet",), wan_named_by=("nat",)),
    "clock in 1970": replace(TR181, clock_in_1970=True),
    "connections by size": replace(TR181, timed=False, max_connections=3, connection_share=0.4),
    "many connections": replace(
        TR181, max_connections=32, maximum_name="DiagnosticsMaxConnections", connection_share=0.2
    ),
    "no stated maximum": replace(TR181, max_connections=3, maximum_name=None, connection_share=0.4),
    "ping in microseconds": replace(
        TR098, manufacturer="Tenda", model="AC10", ping_in_microseconds=True, limit_mbps=180
    ),
    "period in seconds": replace(
        TP_LINK,
        model_name="EC220-G5",
        hardware="EC220-G5 3.0",
        lacks=("TestBytesSent", "TestBytesReceived"),
        period_in_seconds=True,
        limit_mbps=70,
    ),
    "needs an interface": replace(TR098, manufacturer="ALCL", model="G-1426-MA", needs_interface=True),
    "uploads count 0": replace(
        TR098, manufacturer="SmartRG", model="SR516ac", counts_uploads=False, has_total=True
    ),
    "64-bit counts": replace(TR181, manufacturer="Nokia", model="Beacon G6", counts_in_64_bits=True),
    "refuses an input": replace(TR181, refuses=("ProtocolVersion",), leftovers={"ProtocolVersion": "IPv4"}),
    "unreadable table size": replace(TR181, unreadable=("IncrementalResultNumberOfEntries",)),
    "no Upstream flags": replace(
        TR181, manufacturer="MikroTik", wan_named_by=("gateway",), counts_on=("ethernet",)
    ),
}
