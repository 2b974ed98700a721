"""Writes the two files to upload to PMM, and a manifest of how they came about."""

import csv
import hashlib
import heapq
import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from importlib.metadata import version
from io import BytesIO, TextIOWrapper
from itertools import groupby
from operator import attrgetter, itemgetter
from tempfile import TemporaryFile
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, text

from fcc_models.api.files import Manifest, NamedFile
from fcc_models.api.filings import ExportedFile
from fcc_models.fields import zone
from fcc_workers import db
from fcc_workers.compliance.campaigns import IN_SPAN
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.standards import WHOLE_MS
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.files import pmm
from fcc_workers.reporting.response import response

SPEED, LATENCY, MANIFEST = FILES = "speed.csv", "latency.csv", "manifest.json"
MAX_TEXT = 1000  # Characters of a target or a comment.
_RANKS = {"ok": 0, "crosstalk": 1, "failed": 2}  # Where pooled campaigns hold one test, the lowest is filed.

# No join, so that the only sensible plan is a single pass over the period's ranges of the primary key.
# `width_bucket` finds an instant among the sorted edges of the spans that are filed: an odd answer is in one.
_RESULTS = f"""
    SELECT location_id, kind, started_at, revision, status, target, detail, simulated,
           ended_at, bytes, {WHOLE_MS}::bigint, packets_sent, packets_received
    FROM results
    WHERE {IN_SPAN} AND kind = ANY(:kinds)
      AND width_bucket(started_at, CAST(:filed AS timestamptz[])) % 2 = 1
    ORDER BY location_id, kind, started_at
"""
_SUBSCRIBERS = text("""
    SELECT location_id, revision, subscriber_id FROM locations
    WHERE campaign_id = :campaign AND revision = ANY(:revisions)
""")


def write_export(tx: Connection, verdict: Verdict) -> tuple[Manifest, list[NamedFile]]:
    """Return the manifest and the three temporary files. `tx` must see what the verdict counted."""
    written = {name: _write_csv(tx, verdict.campaigns, name) for name in (SPEED, LATENCY)}
    manifest = Manifest(
        quarter=str(verdict.quarter),
        revisions={
            campaign.name: [each.number for each in campaign.measured] for campaign in verdict.campaigns
        },
        version=version("fcc-workers"),
        file_by=verdict.quarter.file_by.isoformat(),
        files={name: entry for name, (_, entry) in written.items()},
        verdict=response(verdict).as_json(),
    )
    as_json = json.dumps(manifest.model_dump(mode="json"), indent=2) + "\n"
    return manifest, [*(file for file, _ in written.values()), NamedFile(MANIFEST, BytesIO(as_json.encode()))]


def _write_csv(
    tx: Connection, campaigns: Sequence[CampaignQuarter], name: str
) -> tuple[NamedFile, ExportedFile]:
    latency, rows = name == LATENCY, 0
    stream = TemporaryFile()  # noqa: SIM115 (the caller closes it)
    decoded = TextIOWrapper(stream, "utf-8", newline="")
    writer = csv.writer(decoded, lineterminator="\r\n")
    writer.writerow(column.title for column in (pmm.LATENCY_COLUMNS if latency else pmm.SPEED_COLUMNS))
    each = (_rows(tx, campaign, latency) for campaign in sorted(campaigns, key=attrgetter("precedence")))
    for _, same in groupby(heapq.merge(*each, key=itemgetter(0)), itemgetter(0)):
        writer.writerow(min(same, key=itemgetter(1))[2])  # Of several campaigns' copies, the one that counts.
        rows += 1
    decoded.detach().seek(0)
    sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    stream.seek(0)
    return NamedFile(name, stream), ExportedFile(rows=rows, sha256=sha256)


def _rows(
    tx: Connection, campaign: CampaignQuarter, latency: bool
) -> Iterator[tuple[object, int, tuple[object, ...]]]:
    """Yield one campaign's tests in order, each as (location, kind and start; status's rank; CSV row)."""
    zones = {revision.number: zone(revision.config.timezone) for revision in campaign.measured}
    subscribers = _subscribers(tx, campaign)
    asked = {
        "campaign": campaign.id,
        "since": campaign.span.starts_at,
        "until": campaign.span.ends_at,
        "kinds": ["latency"] if latency else list(pmm.TYPES),
        "filed": campaign.exported,
    }
    for row in db.stream(tx, _RESULTS, asked, batch=5000):
        location, kind, started_at, revision, status, target, detail, simulated = row[:8]
        ended_at, size, milliseconds, sent, received = row[8:] if status == "ok" else [None] * 5
        target, start = _safe_text(target), _timestamp(started_at, zones[revision])
        if latency:
            test = [target, start, milliseconds, sent, received]
        else:
            end = ended_at and _timestamp(ended_at, zones[revision])
            test = [pmm.TYPES[kind], target, start, end, size]
        comment = _comment(detail, simulated, campaign.practice)
        yield (
            row[:3],
            _RANKS[status],
            (location, subscribers[location, revision], *test, pmm.STATUSES[status], comment),
        )


def _subscribers(tx: Connection, quarter: CampaignQuarter) -> dict[tuple[str, int], str]:
    """Give the subscriber to file for each location and revision: its own, unless a correction changed it."""
    campaign = quarter.campaign
    corrections = [] if campaign.archived else campaign.corrections(quarter.period.quarter)
    wanted = [each.number for each in (*quarter.measured, *corrections)]
    wanted += [each.number - 1 for each in corrections]
    listed = tx.execute(_SUBSCRIBERS, {"campaign": campaign.id, "revisions": wanted})
    stored = {(location, revision): subscriber for location, revision, subscriber in listed}
    filed = dict(stored)
    for number in (each.number for each in corrections):
        for (location, revision), subscriber in filed.items():
            if revision < number and subscriber == stored.get((location, number - 1)):
                filed[location, revision] = stored.get((location, number), subscriber)
    return filed


def _timestamp(instant: datetime, local: ZoneInfo) -> str:
    return instant.astimezone(local).isoformat(" ", "milliseconds").replace(".", ":")


@lru_cache(maxsize=1024)
def _comment(detail: str | None, simulated: bool, practice: bool) -> str:
    return " ".join(filter(None, [pmm.SIMULATED * simulated, pmm.PRACTICE * practice, _safe_text(detail)]))


@lru_cache(maxsize=1024)
def _safe_text(outside: str | None) -> str:
    """Put a device's text on one line, behind an apostrophe if a spreadsheet would run it as a formula."""
    line = " ".join("".join(c if c.isprintable() else " " for c in outside or "").split())
    return ("'" * line.startswith(("=", "+", "-", "@")) + line)[:MAX_TEXT].rstrip()
