"""The files to upload to PMM, and a manifest of how they came about: all three or none."""

import csv
import hashlib
import heapq
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import lru_cache
from importlib.metadata import version
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, text

from fcc_models.fields import zone
from fcc_models.refusal import Refusal
from fcc_models.verdict import total
from fcc_workers.filing import pmm
from fcc_workers.filing.scope import Scope
from fcc_workers.filing.tally import WHOLE_MS
from fcc_workers.filing.verdict import Verdict
from fcc_workers.filing.wording import label

SPEED, LATENCY, MANIFEST = FILES = "speed.csv", "latency.csv", "manifest.json"
MAX_TEXT = 1000  # Characters of a target or a comment.

_RESULTS = f"""
    SELECT location_id, kind, started_at, revision, subscriber_id, status, target, detail, simulated,
           ended_at, bytes, {WHOLE_MS}::bigint, packets_sent, packets_received
    FROM results JOIN locations USING (campaign_id, location_id, revision)
    WHERE campaign_id = :campaign AND (kind = 'latency') = :latency
      AND width_bucket(started_at, CAST(:filed AS timestamptz[])) % 2 = 1
    ORDER BY location_id, kind, started_at
"""


def refuse_unfit(verdict: Verdict, *, incomplete: bool, not_for_filing: bool) -> None:
    """Names every reason at once, each with the flag that overrides it."""
    if not any(scope.measured for scope in verdict.scopes):
        raise Refusal("invalid", f"{verdict.name} has no results in {verdict.quarter}")
    reasons = []
    if (verdict.simulated or verdict.practice) and not not_for_filing:
        what = "simulated" if verdict.simulated else "practice"
        reasons.append(f"these are {what} results (--not-for-filing exports them anyway)")
    if not incomplete and (lack := _lack(verdict)):
        reasons.append(f"the week is incomplete: {lack} (--incomplete exports it anyway)")
    if reasons:
        raise Refusal("denied", f"{verdict.name}: {'; and '.join(reasons)}")


def _lack(verdict: Verdict) -> str | None:
    slots = {key: total(counts.values()) for key, counts in verdict.gaps.items()}
    if whole := [key for key, counts in slots.items() if counts.missing == counts.expected]:
        campaign, location, evening = whole[0]
        more = f", and {len(whole) - 1:,} more such gaps" if whole[1:] else ""
        return f"location {label(verdict, campaign, location)} lacks the whole evening of {evening}{more}"
    if not verdict.enough_evenings:
        return f"its windows cover {verdict.evenings or 0} of {verdict.terms.rules.evenings} whole evenings"
    return None


def export(tx: Connection, verdict: Verdict, folder: Path) -> dict[str, Any]:
    """Gives the manifest. `tx` must still see the results that the verdict counted."""
    for name in FILES:
        if (folder / name).exists():
            raise Refusal("conflict", f"{folder / name} exists already: export to another folder")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=folder) as temporary, ExitStack() as undo:
        draft = Path(temporary)
        manifest = {
            "quarter": str(verdict.quarter),
            "revisions": {scope.name: [each.number for each in scope.measured] for scope in verdict.scopes},
            "version": version("fcc-workers"),
            "file_by": verdict.quarter.file_by.isoformat(),
            "files": {name: _write(tx, verdict.scopes, draft / name) for name in (SPEED, LATENCY)},
            "verdict": verdict.answer(),
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
        for name in FILES:
            (folder / name).touch(exist_ok=False)  # Loses to an export that ran meanwhile.
            undo.callback((folder / name).unlink)
            (draft / name).replace(folder / name)
        undo.pop_all()
    return manifest


def _write(tx: Connection, scopes: Sequence[Scope], path: Path) -> dict[str, Any]:
    latency, count = path.name == LATENCY, 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\r\n")
        writer.writerow(column.title for column in (pmm.LATENCY_COLUMNS if latency else pmm.SPEED_COLUMNS))
        for _, row in heapq.merge(*(_rows(tx, scope, latency) for scope in scopes), key=itemgetter(0)):
            writer.writerow(row)
            count += 1
    with path.open("rb") as written:
        return {"rows": count, "sha256": hashlib.file_digest(written, "sha256").hexdigest()}


def _rows(tx: Connection, scope: Scope, latency: bool) -> Iterator[tuple[object, tuple[object, ...]]]:
    """Each with its place in the file."""
    zones = {revision.number: zone(revision.terms.timezone) for revision in scope.measured}
    asked = {"campaign": scope.id, "latency": latency, "filed": scope.filed}
    with tx.execute(text(_RESULTS), asked, execution_options={"yield_per": 5000}) as results:
        for row in results:
            location, kind, started_at, revision, subscriber, status, target, detail, simulated = row[:9]
            ended_at, size, milliseconds, sent, received = row[9:] if status == "ok" else [None] * 5
            target, start = _text(target), _stamp(started_at, zones[revision])
            if latency:
                middle = [target, start, milliseconds, sent, received]
            else:
                end = ended_at and _stamp(ended_at, zones[revision])
                middle = [pmm.TYPES[kind], target, start, end, size]
            comment = _comment(detail, simulated, scope.practice)
            yield row[:3], (location, subscriber, *middle, pmm.STATUSES[status], comment)


def _stamp(instant: datetime, local: ZoneInfo) -> str:
    return instant.astimezone(local).isoformat(" ", "milliseconds").replace(".", ":")


@lru_cache(maxsize=1024)
def _comment(detail: str | None, simulated: bool, practice: bool) -> str:
    return " ".join(filter(None, [pmm.SIMULATED * simulated, pmm.PRACTICE * practice, _text(detail)]))


@lru_cache(maxsize=1024)
def _text(outside: str | None) -> str:
    """On one line, and never a formula: an apostrophe keeps a spreadsheet from running it."""
    line = " ".join("".join(c if c.isprintable() else " " for c in outside or "").split())
    return ("'" * line.startswith(("=", "+", "-", "@")) + line)[:MAX_TEXT].rstrip()
