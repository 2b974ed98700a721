"""Campaigns with a week of results. The week lies in the past, so no test depends on today's date."""

import json
from datetime import datetime, timedelta

from sqlalchemy import select, text

from fcc_models import tables
from fcc_models.api.files import ArchiveRequest, ExportRequest
from fcc_models.definition import Definition
from fcc_models.quarter import Period, Quarter
from fcc_models.terms import NO_TERMS
from fcc_workers import db
from fcc_workers.bulk import batch, insert_all
from fcc_workers.cli.local_files import open_definition, open_file, save_all
from fcc_workers.compliance import verdict as verdicts
from fcc_workers.compliance.campaigns import named
from fcc_workers.compliance.quarter import campaign_quarter
from fcc_workers.engine import definitions
from fcc_workers.reporting.report import explain
from fcc_workers.reporting.response import response
from fcc_workers.services import archives, files
from tests.support import campaigns
from tests.support.actor import TESTER

MONDAY = datetime.fromisoformat("2025-01-13T18:00:00-06:00")
APRIL = MONDAY + timedelta(days=88)  # The week's quarter is over.
MBIT = 1_250_000  # The bytes that make 1 Mbit/s in a test of ten seconds.
SPEED_HEADER = (
    "HUBB Location ID,Subscriber ID,Speed Type,IP Target,Start Test,End Test,Bytes,Test Status,Comment"
)
LATENCY_HEADER = (
    "HUBB Location ID,Subscriber ID,IP Target,Start Test,"
    "Latency,Packets Sent,Packets Received,Test Status,Comment"
)


def at(day=0, minute=0, **more):
    """From the first evening's opening."""
    return MONDAY + timedelta(days=day, minutes=minute, **more)


def sample(*ids, **more):
    return [{"location_id": id, "subscriber_id": f"S{id}", "device": f"SN{id}", **more} for id in ids]


def definition(name="week", **changes):
    week = {"schedule": {"week_of": "2025-01-13"}, "cadence": {}, "locations": sample("01")}
    return Definition.model_validate(campaigns.definition(name, **week | changes))


def create(name="week", practice=False, **changes):
    with db.transaction() as tx:
        definitions.create(tx, [definition(name, **changes)], TESTER, practice)


def update(when, name="week", correct=None, **changes):
    with db.transaction() as tx:
        definitions.update(tx, [definition(name, **changes)], TESTER, correct=correct)
        latest = "(campaign_id, revision) = (SELECT id, revision FROM campaigns WHERE name = :name)"
        tx.execute(text(f"UPDATE revisions SET created_at = :at WHERE {latest}"), {"at": when, "name": name})


def run_by_hand(starts_at, ends_at, name="week"):
    """Store an activation that ran and completed in this span."""
    c = tables.campaigns.c
    with db.transaction() as tx:
        id, revision = tx.execute(select(c.id, c.revision).where(c.name == name)).one()
        times = {"starts_at": starts_at, "started_at": starts_at, "ends_at": ends_at, "finished_at": ends_at}
        keys = {"id": f"{name}-{starts_at:%j-%H%M}", "campaign_id": id, "revision": revision}
        tx.execute(tables.activations.insert(), keys | times | {"state": "COMPLETED", "command_seq": 1})


def result(kind, started_at, location="01", **changes):
    """One that passes, unless changed."""
    measured = {"ended_at": started_at + timedelta(seconds=10), "bytes": 25 * MBIT}
    if kind == "latency":
        measured = {"latency_ms": 20, "packets_sent": 1, "packets_received": 1}
    key = {"location_id": location, "kind": kind, "started_at": started_at}
    return key | {"status": "ok", "target": "speed.example.net"} | measured | changes


def evenings(days=range(7), location="01"):
    """A passing result for every slot."""
    return [
        result(kind, at(day, minute, seconds=5), location)
        for day in days
        for kind, every in (("download", 60), ("upload", 60), ("latency", 1))
        for minute in range(0, 360, every)
    ]


def store(results, name="week", **changes):
    """Under the campaign's latest revision."""
    c = tables.campaigns.c
    with db.transaction() as tx:
        id, revision = tx.execute(select(c.id, c.revision).where(c.name == name)).one()
        shared = {"campaign_id": id, "revision": revision, "simulated": False} | changes
        tx.execute(insert_all(tables.results), batch([shared | each for each in results]))


def downloads_at(mbps, results):
    return [each | {"bytes": mbps * MBIT} if each["kind"] == "download" else each for each in results]


class Answered(verdicts.Verdict):
    def answer(self):
        """The JSON that `fcc verdict --json` prints."""
        return response(self).as_json()


def verdict(*names, **options):
    with db.snapshot() as tx:
        return Answered(**vars(verdicts.verdict(tx, names or ["week"], **options)))


def judged(*names, week=None, terms=NO_TERMS):
    """The verdict of the first quarter, or of one of its weeks, once that quarter is over."""
    period = Period(Quarter(2025, 1), week)
    with db.snapshot() as tx:
        quarters = [campaign_quarter(tx, each, period, APRIL) for each in named(tx, names or ["week"])]
        return Answered(**vars(verdicts.judge_quarters(tx, quarters, APRIL, terms=terms)))


def pick(answer, *keys):
    return tuple(answer[key] for key in keys)


def told(*names, whole=False, **options):
    """Return the verdict in words."""
    with db.snapshot() as tx:
        return explain(tx, verdicts.verdict(tx, names or ["week"], **options), whole=whole)


def said(*names, **options):
    explained = told(*names, **options)
    return " ".join([*explained.marks, explained.headline, *explained.findings, *explained.remarks])


def owes(locations):
    """State every obligation's sample size, which a sample of under five needs in order to pass."""
    with db.transaction() as tx:
        tx.execute(tables.obligations.update().values(sample_sizes={"": locations}))


def export(folder, *names, incomplete=True, **flags):
    """Export into the folder, and return the manifest."""
    request = ExportRequest(campaigns=list(names or ["week"]), incomplete=incomplete, **flags)
    exported = files.export(TESTER, request)
    save_all(exported.contents, folder)
    return exported.model_dump(mode="json", exclude={"ok"})


def archive(folder, name="past", more="", **flags):
    """Archive the speed.csv and latency.csv in that folder. `more` is added to the definition's TOML."""
    config = f'name = {json.dumps(name)}\ntimezone = "America/Chicago"\ndownload_mbps = 25\nupload_mbps = 3\n'
    (folder / "past.toml").write_text(config + more)
    with (
        open_definition(folder / "past.toml") as (file, sample),
        open_file(folder / "speed.csv") as speed,
        open_file(folder / "latency.csv") as latency,
    ):
        request = ArchiveRequest(file=file, sample=sample, speed=speed, latency=latency, **flags)
        return archives.archive(TESTER, request)


def write_pmm(folder, speed=(), latency=()):
    (folder / "speed.csv").write_text("\n".join([SPEED_HEADER, *speed]) + "\n")
    (folder / "latency.csv").write_text("\n".join([LATENCY_HEADER, *latency]) + "\n")
