"""Where TR-098 and TR-181 keep the diagnostics and the WAN counters."""

from collections.abc import Mapping
from dataclasses import dataclass

from fcc_models.reports import Kind


@dataclass(frozen=True)
class DataModel:
    name: str
    # Where GenieACS wakes the device. Every device sends it, so it also tells the two models apart.
    address: str
    objects: Mapping[Kind, str]
    # The first interface. Which one is the WAN differs by model: FCC_WAN_COUNTERS overrides it.
    received: str


DATA_MODELS = (
    DataModel(
        "TR-098",
        "InternetGatewayDevice.ManagementServer.ConnectionRequestURL",
        {
            "download": "InternetGatewayDevice.DownloadDiagnostics",
            "upload": "InternetGatewayDevice.UploadDiagnostics",
            "latency": "InternetGatewayDevice.IPPingDiagnostics",
        },
        "InternetGatewayDevice.WANDevice.1.WANCommonInterfaceConfig.TotalBytesReceived",
    ),
    DataModel(
        "TR-181",
        "Device.ManagementServer.ConnectionRequestURL",
        {
            "download": "Device.IP.Diagnostics.DownloadDiagnostics",
            "upload": "Device.IP.Diagnostics.UploadDiagnostics",
            "latency": "Device.IP.Diagnostics.IPPing",
        },
        "Device.IP.Interface.1.Stats.BytesReceived",
    ),
)

OBJECTS = [path for model in DATA_MODELS for path in model.objects.values()]
