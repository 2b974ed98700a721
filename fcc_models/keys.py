"""What the pages call the keys of a definition or a request. The terminal shows the keys themselves."""

_NAMES = {
    "acs": "ACS",
    "device": "router",
    "subscriber_id": "subscriber",
    "location_id": "location",
    "timezone": "time zone",
    "week_of": "first evening",
    "download_mbps": "tier download",
    "upload_mbps": "tier upload",
    "advertised_download_mbps": "advertised download",
    "advertised_upload_mbps": "advertised upload",
    "download_url": "download address",
    "upload_url": "upload address",
    "ping_host": "host to ping",
    "latency_ms": "latency limit in ms",
    "speed_percent_of_tier": "percent of the tier to reach",
    "speed_pass_percent": "percent of speed tests that must pass",
    "latency_pass_percent": "percent of pings that must pass",
    "window_seconds": "seconds in a window",
    "latency_every_seconds": "seconds between pings",
    "speed_every_seconds": "seconds between speed tests",
    "crosstalk_download_kbps": "cross-talk limit down in kbit/s",
    "crosstalk_upload_kbps": "cross-talk limit up in kbit/s",
}


def key_in_words(key: str) -> str:
    """Write a key such as `targets.ping_host` as "host to ping"."""
    last = key.rpartition(".")[2]
    return _NAMES.get(last, last.replace("_", " "))
