"""A simulated router's diagnostics: real transfers, held to the line's speed."""

import socket
import time
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.genieacs.network import CHUNK


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def paced(size, seconds, mbps, aborted):
    """The sizes of the chunks to move, each when the line has had the time to carry it."""
    began, moved = time.monotonic(), 0
    while moved < size and not (seconds and time.monotonic() - began >= seconds):
        chunk = min(CHUNK, size - moved)
        moved += chunk
        if aborted.wait(began + moved * 8 / (mbps * 1e6) - time.monotonic()):
            return
        yield chunk


def download(router, inputs, aborted):
    url = urlsplit(inputs["DownloadURL"])
    with closing(HTTPConnection(url.netloc, timeout=30)) as connection:
        connection.request("GET", f"{url.path}?{url.query}")
        response = connection.getresponse()
        if response.status != 200:
            return {"DiagnosticsState": "Error_TransferFailed"}
        began, seconds = now(), int(inputs.get("TimeBasedTestDuration", 0))
        moved = sum(
            len(response.read(chunk)) for chunk in paced(response.length, seconds, router.mbps, aborted)
        )
    router.traffic["Received"] += moved
    return {"BOMTime": began, "EOMTime": now(), "TestBytesReceived": moved}


def upload(router, inputs, aborted):
    url, size = urlsplit(inputs["UploadURL"]), int(inputs["TestFileLength"])
    with closing(HTTPConnection(url.netloc, timeout=30)) as connection:
        connection.request("PUT", f"{url.path}?{url.query}", headers={"Content-Length": size})
        began, moved = now(), 0
        for chunk in paced(size, int(inputs.get("TimeBasedTestDuration", 0)), router.mbps, aborted):
            connection.send(bytes(chunk))
            moved += chunk
        if moved == size and connection.getresponse().status >= 300:
            return {"DiagnosticsState": "Error_TransferFailed"}
    router.traffic["Sent"] += moved
    return {"BOMTime": began, "EOMTime": now(), "TestBytesSent": moved}


def latency(router, inputs, aborted):
    """Times a TCP handshake with the test server, whatever the host: ICMP would need privileges."""
    began = time.monotonic()
    socket.create_connection(router.network.server_address).close()
    microseconds = round((time.monotonic() - began) * 1e6) + router.distance_ms * 1000
    aborted.wait(0.2)
    return {
        "SuccessCount": inputs["NumberOfRepetitions"],
        "FailureCount": 0,
        "AverageResponseTime": microseconds // 1000,
        "AverageResponseTimeDetailed": microseconds,
    }


RUN = {"download": download, "upload": upload, "latency": latency}
