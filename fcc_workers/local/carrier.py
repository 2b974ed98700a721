"""A made-up carrier for `fcc demo --pages`: four quarters behind it, and a week whose window is open now.

Its evenings pass through the real state machines, at their own past instants. Their results are written in
bulk, for the same types of line as the simulated ACS has, which then measures the rest of tonight.
"""

from datetime import date, datetime, timedelta
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection, text, true

from fcc_models.actor import Actor, Role
from fcc_models.api.campaigns import Activate
from fcc_models.definition import Definition
from fcc_models.fields import zone
from fcc_models.machines.activation import Event as Report
from fcc_models.machines.campaign import Event
from fcc_models.quarter import Period, Quarter, at_hour
from fcc_models.schedule import DAYS_IN_WEEK, EPOCH, Span
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.acs import simulated
from fcc_workers.bulk import batch
from fcc_workers.compliance import filings, obligations
from fcc_workers.compliance.ledger import ledger
from fcc_workers.engine import definitions, locking, requests
from fcc_workers.engine.transitions import Transitions
from fcc_workers.files.filing import drafted, store

ACTOR = Actor("demo", Role.ADMIN, "cli")
PAST_QUARTERS = 4
PAUSE = timedelta(minutes=2)  # Each of tonight's campaigns was paused this long ago, and is resumed now.
TARGETS = {
    "download_url": "http://speed.example.net/download/{bytes}",
    "upload_url": "http://speed.example.net/upload",
    "ping_host": "speed.example.net",
}
# These zones are at most three hours apart, so it is always 19:00 to 23:00 in one of them.
ZONES = [
    *("America/Chicago", "America/New_York", "America/Los_Angeles", "Pacific/Honolulu", "Pacific/Auckland"),
    *("Pacific/Noumea", "Pacific/Guam", "Asia/Bangkok", "Asia/Dubai", "Europe/Berlin", "Atlantic/Reykjavik"),
    "America/Sao_Paulo",
]


class DemoSample(NamedTuple):
    name: str
    study_area: str
    tier: tuple[int, int]
    size: int
    # For some locations, by number: a type of simulated line, and how many quarters ago it became so.
    troubles: dict[int, tuple[str, int]]


SAMPLES = [
    DemoSample("prairie-east", "999001", (25, 3), 5, {4: ("offline", 0)}),
    DemoSample("prairie-west", "999001", (25, 3), 5, {2: ("busy", 0)}),
    DemoSample("hills", "999002", (100, 20), 8, {3: ("slow", 2), 6: ("slow", 0)}),
    DemoSample("lakes", "999003", (100, 20), 5, {}),
]

_BACKDATE = [
    text("UPDATE revisions SET created_at = :at WHERE campaign_id = :campaign"),
    text("UPDATE history SET at = :at WHERE campaign_id = :campaign"),
]
_ACCEPT = text("UPDATE commands SET outcome = 'accepted', done_at = created_at WHERE done_at IS NULL")
_RESULTS = text("""
    INSERT INTO results (campaign_id, location_id, kind, started_at, activation_id, revision, status, target,
                         ended_at, bytes, latency_ms, packets_sent, packets_received, detail, cause,
                         simulated)
    SELECT a.campaign_id, location_id, kind, at, a.id, 1, status, 'speed.example.net',
           CASE WHEN timed THEN at + interval '15 s' END,
           CASE WHEN timed THEN mbps * 15e6 / 8 * (CASE WHEN slow THEN 0.6 ELSE 1 END + 0.15 * random()) END,
           CASE WHEN pinged THEN CASE WHEN slow THEN 67 + 40 * random() ELSE 15 + 10 * random() END END,
           CASE WHEN pinged THEN 1 END, CASE WHEN pinged THEN 1 END,
           CASE WHEN status = 'failed' THEN :offline END, CASE WHEN status = 'failed' THEN 'offline' END, true
    FROM activations a,
         json_to_recordset(CAST(:batch AS json)) AS l (location_id text, line text),
         (VALUES ('download', 60, :down, 70), ('upload', 60, :up, 100), ('latency', 1, NULL, 5))
             AS k (kind, minutes, mbps, delay),
         generate_series(a.starts_at + delay * interval '1 s', coalesce(a.stopped_at, a.ends_at),
                         minutes * interval '1 minute') AS at,
         LATERAL (SELECT line = 'slow' AS slow, CASE
             WHEN line = 'offline' AND at > :offline_since THEN 'failed'
             WHEN line = 'busy' AND kind <> 'latency' THEN 'crosstalk' ELSE 'ok' END AS status) AS s,
         LATERAL (SELECT status = 'ok' AND kind <> 'latency' AS timed,
                         status = 'ok' AND kind = 'latency' AS pinged) AS m
    WHERE a.campaign_id = :campaign
""")


def create() -> None:
    """Store the carrier, in the time zone where it is evening now, and resume tonight's campaigns."""
    with db.transaction(long=True) as tx:
        now = db.now(tx)
        timezone = next(name for name in ZONES if 19 <= now.astimezone(zone(name)).hour < 23)
        weeks = _weeks(now.astimezone(zone(timezone)).date())
        names = [_campaign(tx, sample, timezone, week, ago, now) for ago, week in weeks for sample in SAMPLES]
        tx.execute(_ACCEPT)
        tx.exec_driver_sql("ANALYZE")
        for obligation in obligations.load(tx, true()):
            for _, week in weeks[:-1]:
                _file(tx, obligation, week, timezone)
        for name in names[-len(SAMPLES) :]:
            requests.activate(tx, Activate(campaign=name), ACTOR)


def _weeks(today: date) -> list[tuple[int, date]]:
    """List each test week's age in quarters, and its first day. The last week holds today."""
    quarter, length = Quarter.of(today), timedelta(days=DAYS_IN_WEEK)
    weeks = [max(quarter.first_day, min(today - timedelta(days=4), quarter.following.first_day - length))]
    for _ in range(PAST_QUARTERS):
        quarter = Quarter.of(quarter.first_day - length)
        weeks.append(quarter.first_day + 5 * length)
    return list(enumerate(weeks))[::-1]


def _campaign(tx: Connection, sample: DemoSample, timezone: str, week: date, ago: int, now: datetime) -> str:
    """Store one sample's week, with its evenings up to now. Return the campaign's name."""
    quarter, locations, lines = Quarter.of(week), [], []
    for number in range(1, sample.size + 1):
        line, since = sample.troubles.get(number, ("fast", 0))
        code = f"{SAMPLES.index(sample) + 1}{number:03}"
        serials = (f"SIM{code}{suffix:03}" for suffix in count())
        device = next(serial for serial in serials if simulated.character(serial) == line)
        locations.append({"location_id": f"100{code}", "subscriber_id": f"S{code}", "device": device})
        lines.append({"location_id": f"100{code}", "line": line if ago <= since else "fast"})
    name, (down, up) = f"{sample.name}-{str(quarter).lower()}", sample.tier
    definition = Definition.model_validate(
        {"name": name, "study_area": sample.study_area, "timezone": timezone, "targets": TARGETS}
        | {"download_mbps": down, "upload_mbps": up, "schedule": {"week_of": week}, "locations": locations}
    )
    definitions.create(tx, [definition], ACTOR)
    windows = [window for window in definition.timetable.windows(EPOCH) if window.starts_at < now]
    campaign = _run(tx, name, windows, now)
    asked = {"campaign": campaign, "down": down, "up": up, "offline": str(simulated.OFFLINE)}
    tx.execute(_RESULTS, asked | {"offline_since": now - timedelta(days=1)} | batch(lines))
    return name


def _file(tx: Connection, obligation: obligations.Obligation, week: date, timezone: str) -> None:
    """Store a past quarter's filing, as if it had been exported and certified a week after its tests."""
    quarter, day = Quarter.of(week), week + timedelta(days=2 * DAYS_IN_WEEK)
    then = ledger(tx, obligation, quarter.year, at_hour(day, 10, timezone))
    subject = then.whole(Period(quarter))
    with drafted(then, subject.judge(tx, then.now)) as draft:
        links = {"obligation_id": obligation.id, "filing_id": store(then, draft, "export").id}
    results, files = {each.id: each.results for each in subject.quarters}, draft.manifest.as_json()["files"]
    filings.record(tx, "exported", results, quarter, ACTOR.name, then.now, files=files, **links)
    filings.record(tx, "certified", dict.fromkeys(results), quarter, ACTOR.name, then.now, **links)


def _run(tx: Connection, name: str, windows: list[Span], now: datetime) -> int:
    """Take a new campaign through these windows, and pause it in one that is still open. Return its id."""
    [campaign] = locking.lock(tx, campaigns.c.name == name).values()
    created_at = windows[0].starts_at - timedelta(days=DAYS_IN_WEEK)
    for statement in _BACKDATE:
        tx.execute(statement, {"campaign": campaign.id, "at": created_at})
    with Transitions(tx, created_at, ACTOR.cause, ACTOR.name) as move:
        move.campaign(campaign, Event.ACTIVATE_SCHEDULED, windows[0])
    for window in windows:
        with Transitions(tx, window.starts_at, "demo") as move:
            due = Event.SCHEDULE_DUE if window == windows[0] else Event.REACTIVATION_DUE
            move.campaign(campaign, due, window)
            activation = campaign.live
            assert activation
            move.activation(campaign, activation, Report.ACS_STARTED)
        if window.ends_at <= now:
            with Transitions(tx, window.ends_at, "demo") as move:
                move.activation(campaign, activation, Report.ACS_COMPLETED)
        else:
            with Transitions(tx, now - PAUSE, ACTOR.cause, ACTOR.name) as move:
                move.campaign(campaign, Event.PAUSE)
                move.activation(campaign, activation, Report.ACS_STOPPED)
    return campaign.id
