"""A simulated router's parameters, written from TR-098 and TR-181 and not from the gateway's own tables."""

from dataclasses import dataclass

UNKNOWN_TIME = "0001-01-01T00:00:00Z"


@dataclass
class Parameter:
    value: object
    type: str
    writable: bool = False


@dataclass(frozen=True)
class Layout:
    root: str
    objects: dict
    counters: str
    counter_bits: int
    success: str


LAYOUTS = {
    "TR-098": Layout(
        "InternetGatewayDevice",
        {
            "download": "InternetGatewayDevice.DownloadDiagnostics",
            "upload": "InternetGatewayDevice.UploadDiagnostics",
            "latency": "InternetGatewayDevice.IPPingDiagnostics",
        },
        "InternetGatewayDevice.WANDevice.{}.WANCommonInterfaceConfig.TotalBytes",
        32,
        "Completed",
    ),
    "TR-181": Layout(
        "Device",
        {
            "download": "Device.IP.Diagnostics.DownloadDiagnostics",
            "upload": "Device.IP.Diagnostics.UploadDiagnostics",
            "latency": "Device.IP.Diagnostics.IPPing",
        },
        "Device.IP.Interface.{}.Stats.Bytes",
        64,
        "Complete",
    ),
}


def parameters(layout, timed, wan, wake_url):
    table = {}

    def add(parent, type_, value, names, writable=False):
        table.update({parent + name: Parameter(value, f"xsd:{type_}", writable) for name in names.split()})

    download, upload, ping = (f"{path}." for path in layout.objects.values())
    add(layout.root, "string", wake_url, ".ManagementServer.ConnectionRequestURL")
    add(layout.root, "unsignedInt", 0, ".DeviceInfo.UpTime")
    add(
        layout.counters.format(wan),
        "unsignedLong" if layout.counter_bits == 64 else "unsignedInt",
        0,
        "Received Sent",
    )
    for parent in (download, upload, ping):
        add(parent, "string", "None", "DiagnosticsState", writable=True)
    for parent in (download, upload):
        add(parent, "dateTime", UNKNOWN_TIME, "BOMTime EOMTime")
        if timed:
            add(parent, "unsignedInt", 0, "TimeBasedTestDuration", writable=True)
    add(download, "string", "", "DownloadURL", writable=True)
    add(download, "unsignedInt", 0, "TestBytesReceived")
    add(upload, "string", "", "UploadURL", writable=True)
    add(upload, "unsignedInt", 0, "TestFileLength", writable=True)
    add(ping, "string", "", "Host", writable=True)
    add(ping, "unsignedInt", 3, "NumberOfRepetitions Timeout", writable=True)
    add(ping, "unsignedInt", 0, "SuccessCount FailureCount AverageResponseTime")
    if timed:
        add(upload, "unsignedLong", 0, "TestBytesSent")
    if layout.root == "Device":
        add(ping, "unsignedInt", 0, "AverageResponseTimeDetailed")
    return table
