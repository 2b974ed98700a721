"""Where TR-098 and TR-181 keep the diagnostics, and what their parameters are called."""

from collections.abc import Mapping
from dataclasses import dataclass

from fcc_models.reports import Kind

# The input that says where each kind of test goes.
TARGET: Mapping[Kind, str] = {"download": "DownloadURL", "upload": "UploadURL", "latency": "Host"}
# The results that count a speed test's bytes over all its connections: during the whole test, and during the
# period in which every connection was open.
BYTE_COUNTS: Mapping[Kind, tuple[str, str]] = {
    "download": ("TestBytesReceived", "TestBytesReceivedUnderFullLoading"),
    "upload": ("TestBytesSent", "TestBytesSentUnderFullLoading"),
}


def ways_to_count(kind: Kind) -> list[list[str]]:
    """List the sets of results from which a speed test's bytes can be told, the best first."""
    whole_test, full_loading = BYTE_COUNTS[kind]
    return [[whole_test], [full_loading, "PeriodOfFullLoading"]]


@dataclass(frozen=True)
class DataModel:
    """The paths that differ between the two standards."""

    name: str
    root: str
    objects: Mapping[Kind, str]

    @property
    def address(self) -> str:
        """The URL at which GenieACS wakes the device. Every device sends it, so it shows the data model."""
        return f"{self.root}.ManagementServer.ConnectionRequestURL"

    @property
    def identity(self) -> list[str]:
        """The paths of the model's name, hardware version and firmware version."""
        return [
            f"{self.root}.DeviceInfo.{name}" for name in ("ModelName", "HardwareVersion", "SoftwareVersion")
        ]

    def capability(self, kind: Kind, *suffixes: str) -> list[str]:
        """List the paths at which a device may state a capability, such as DownloadTransports."""
        parents = self.objects[kind], f"{self.root}.Capabilities.PerformanceDiagnostic"
        return [f"{parent}.{kind.title()}{suffix}" for parent in parents for suffix in suffixes]


TR098 = DataModel(
    "TR-098",
    "InternetGatewayDevice",
    {
        "download": "InternetGatewayDevice.DownloadDiagnostics",
        "upload": "InternetGatewayDevice.UploadDiagnostics",
        "latency": "InternetGatewayDevice.IPPingDiagnostics",
    },
)
TR181 = DataModel(
    "TR-181",
    "Device",
    {
        "download": "Device.IP.Diagnostics.DownloadDiagnostics",
        "upload": "Device.IP.Diagnostics.UploadDiagnostics",
        "latency": "Device.IP.Diagnostics.IPPing",
    },
)
DATA_MODELS = TR098, TR181
OBJECTS = [path for model in DATA_MODELS for path in model.objects.values()]
