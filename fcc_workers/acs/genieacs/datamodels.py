"""Where TR-098 and TR-181 keep the diagnostics and the WAN counters."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class DataModel:
    name: str
    root: str
    objects: Mapping[str, str]
    # The first interface. Which one is the WAN differs by model: FCC_WAN_COUNTERS overrides it.
    received: str


DATA_MODELS = (
    DataModel(
        "TR-098",
        "InternetGatewayDevice",
        {
            "download": "InternetGatewayDevice.DownloadDiagnostics",
            "upload": "InternetGatewayDevice.UploadDiagnostics",
            "latency": "InternetGatewayDevice.IPPingDiagnostics",
        },
        "InternetGatewayDevice.WANDevice.1.WANCommonInterfaceConfig.TotalBytesReceived",
    ),
    DataModel(
        "TR-181",
        "Device",
        {
            "download": "Device.IP.Diagnostics.DownloadDiagnostics",
            "upload": "Device.IP.Diagnostics.UploadDiagnostics",
            "latency": "Device.IP.Diagnostics.IPPing",
        },
        "Device.IP.Interface.1.Stats.BytesReceived",
    ),
)

OBJECTS = [path for model in DATA_MODELS for path in model.objects.values()]
