"""A carrier that changes a past quarter's data, exports it and certifies it, again and again during a run."""

import io
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from zipfile import ZipFile

import httpx
import psycopg

from tests.faults import web
from tests.faults.neighbours import PREFIX

CAMPAIGN = f"{PREFIX}-filed"
QUARTER = {"campaigns": [CAMPAIGN], "quarter": "2026Q1"}
EXPORTED_WEEK = Path(__file__).parents[1] / "release/bc4ca2d/export.zip"
DEFINITION = f'name = "{CAMPAIGN}"\ntimezone = "America/Chicago"\ndownload_mbps = 25\nupload_mbps = 3\n'
PAUSE_SECONDS = 8

_CHANGE_A_RESULT = f"""
    UPDATE results SET latency_ms = latency_ms + 1
    WHERE campaign_id = (SELECT id FROM campaigns WHERE name = '{CAMPAIGN}') AND kind = 'latency'
        AND started_at < '2026-01-05 18:01-06'"""


@dataclass(frozen=True)
class Filings:
    certified: list  # Each filing's id, or None from an older release, and its files' hashes when exported.
    stored: dict  # For the id of each filing that is on record as certified, its files' hashes after the run.


class Filer(threading.Thread):
    """`file` files once. As a thread, it changes the data and files again until `over` is set."""

    def __init__(self, system, over):
        super().__init__(daemon=True)
        self._system, self._over, self._http = system, over, web.client(system.http_port)
        self._http.timeout = 60
        self._certified = []

    def import_results(self):
        files = {kind: (f"{kind}.csv", _first_rows(f"{kind}.csv")) for kind in ("speed", "latency")}
        job = self._http.post("archive", files=files | {"file": ("week.toml", DEFINITION)})
        assert job.status_code == 202, job.text

    def file(self):
        """Return what kept it from being certified, if anything did."""
        try:
            exported = self._http.post("export", json=QUARTER | {"incomplete": True}).raise_for_status()
            answer = self._http.post("certified", json=QUARTER).raise_for_status().json()
        except httpx.HTTPStatusError as error:
            return [f"nothing is filed: {error.response.text}"]
        except httpx.TransportError as error:
            return [f"nothing is filed: {error}"]
        hashes = _hashes(exported)
        if not (id := answer.get("filing_id")):
            del hashes["manifest.json"]  # An older release kept no files. Only the CSV files are made again.
        self._certified.append((id, hashes))
        return []

    def run(self):
        is_last = False
        while not is_last:
            is_last = self._over.wait(PAUSE_SECONDS)
            with suppress(psycopg.Error), self._system.connect() as connection:
                connection.execute(_CHANGE_A_RESULT)
            self.file()

    def collect(self):
        stored = {}
        with closing(self._http), suppress(httpx.HTTPError):  # The check then misses the filings.
            record = self._http.get("filings", params={"campaign": CAMPAIGN, "quarter": QUARTER["quarter"]})
            ids = {
                each["filing_id"]
                for each in record.raise_for_status().json()["items"]
                if each["event"] == "certified"
            }
            for id in ids:
                stored[id] = _hashes(self._http.get("export", params={"filing": id}).raise_for_status())
        return Filings(self._certified, stored)


def _first_rows(name):
    """A whole week would only make each filing slower."""
    with ZipFile(EXPORTED_WEEK) as files:
        return b"".join(files.read(name).splitlines(keepends=True)[:20])


def _hashes(response):
    files = ZipFile(io.BytesIO(response.content))
    return {name: sha256(files.read(name)).hexdigest() for name in files.namelist()}
