"""A simulated router's diagnostics. Speed tests move real bytes, at the speed of the router's line."""

import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from tests.support.genieacs.network import MAX_CHUNK, paced_chunks

FULL_LOADING_SHARE = 0.98  # Of a test's length, in which all its connections were open.
PACKET_OVERHEAD = 1.036  # Bytes at the IP layer for each byte of the file.
HEADER_BYTES = 180  # What a router counts for the HTTP headers of each connection.


def run_diagnostic(router, run):
    """Run a test, and return its results by parameter name."""
    inputs, interface = run.inputs, run.inputs["Interface"]
    wrong_interface = interface != router.layout.wan_interface and (
        interface or router.profile.needs_interface
    )
    if wrong_interface or inputs.get("DataBlockSize") == "0":
        return {"DiagnosticsState": "Error_Other"}
    try:
        return _ping(router, run) if run.kind == "latency" else _speed_test(router, run)
    except HTTPException:
        return {"DiagnosticsState": "Error_TransferFailed"}
    except OSError:
        return {"DiagnosticsState": "Error_InitConnectionFailed"}


def _ping(router, run):
    """Time a TCP handshake with the test server, whatever the host: ICMP would need privileges."""
    began = time.monotonic()
    socket.create_connection(router.network.server_address).close()
    microseconds = round((time.monotonic() - began) * 1e6) + router.distance_ms * 1000
    run.milliseconds = microseconds / 1000
    run.aborted.wait(microseconds / 1e6)
    return {
        "SuccessCount": run.inputs["NumberOfRepetitions"],
        "FailureCount": 0,
        "AverageResponseTime": microseconds // (1 if router.profile.ping_in_microseconds else 1000),
        "AverageResponseTimeDetailed": microseconds,
    }


def _speed_test(router, run):
    profile, inputs = router.profile, run.inputs
    url = urlsplit(inputs[f"{run.kind.title()}URL"])
    if url.scheme != "http":
        return {"DiagnosticsState": "Error_Other"}
    connections = int(inputs.get("NumberOfConnections", 1))
    mbps = min(router.mbps * min(1, connections * profile.connection_share), profile.limit_mbps)
    if (inputs["DSCP"], inputs["EthernetPriority"]) != ("0", "0"):
        mbps /= 2  # The carrier's network holds back traffic that is marked as unimportant.
    # The test server learns from these whose test it is, and how fast the line lets it send.
    headers = {"X-Router": router.key, "X-Test": f"{run.began}", "X-Mbps": f"{mbps / connections}"}
    transfer, direction = (_download, "Received") if run.kind == "download" else (_upload, "Sent")
    began, seconds = time.time(), int(inputs.get("TimeBasedTestDuration", 0))

    def over():
        return run.aborted.is_set() or 0 < seconds <= time.time() - began

    def use_connection(_):
        with closing(HTTPConnection(url.netloc, timeout=30)) as connection:
            return transfer(connection, f"{url.path}?{url.query}", headers, inputs, over)

    with ThreadPoolExecutor(connections) as pool:
        moved = sum(pool.map(use_connection, range(connections)))
    length = time.time() - began
    router.traffic[direction] += moved
    run.mbps = moved * 8 / length / 1e6
    period = length * FULL_LOADING_SHARE
    subscriber = round(length * router.subscriber_kbps * 125)
    wraps_at = 2**64 if profile.counts_in_64_bits else 2**32
    counts = {
        f"TestBytes{direction}": (moved + connections * HEADER_BYTES) % wraps_at,
        f"TestBytes{direction}UnderFullLoading": round(moved * FULL_LOADING_SHARE) % wraps_at,
    }
    return {
        **(counts if profile.counts_uploads or run.kind == "download" else dict.fromkeys(counts, 0)),
        "TotalBytesSent": round(moved * PACKET_OVERHEAD) + subscriber if profile.has_total else 0,
        "BOMTime": _clock(router, began),
        "EOMTime": _clock(router, began + length),
        "PeriodOfFullLoading": round(period if profile.period_in_seconds else period * 1e6),
    }


def _download(connection, path, headers, inputs, over):
    connection.request("GET", path, headers=headers)
    response, moved = connection.getresponse(), 0
    if response.status != 200:
        raise HTTPException(response.status)
    while not over() and (chunk := response.read1(MAX_CHUNK)):
        moved += len(chunk)
    return moved


def _upload(connection, path, headers, inputs, over):
    size, moved = int(inputs["TestFileLength"]), 0
    connection.request("PUT", path, headers={"Content-Length": size, **headers})
    for chunk in paced_chunks(size, float(headers["X-Mbps"])):
        connection.send(chunk)
        moved += len(chunk)
        if over():
            return moved
        if select.select([connection.sock], [], [], 0)[0]:
            break  # The server has answered.
    if (status := connection.getresponse().status) >= 300:
        raise HTTPException(status)
    return moved


def _clock(router, timestamp):
    """Write a time as the router's clock shows it. One without a time server counts from its boot."""
    shown = timestamp - router.booted if router.profile.clock_in_1970 else timestamp
    return datetime.fromtimestamp(shown, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
