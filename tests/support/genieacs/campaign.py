"""A campaign on simulated routers."""


def definition(routers, mbps=2, cadence=None):
    """Define a campaign named "rig", with a location for each router that is named by its serial number."""
    url = routers[0].network.url
    return {
        "name": "rig",
        "timezone": "UTC",
        "download_mbps": mbps,
        "upload_mbps": mbps,
        "targets": {
            "download_url": f"{url}/download/{{bytes}}",
            "upload_url": f"{url}/upload",
            "ping_host": "127.0.0.1",
        },
        "cadence": cadence or {},
        "locations": [{"location_id": r.serial, "subscriber_id": "S", "device": r.serial} for r in routers],
    }
