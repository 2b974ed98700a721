"""What a campaign is doing and has done. Nothing here locks or writes."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, select, true

from fcc_models.fields import local
from fcc_models.machines.activation import LIVE
from fcc_models.machines.campaign import State
from fcc_models.refusal import Answer, Refusal
from fcc_models.schedule import Timetable
from fcc_models.tables import activations, campaigns, failures, history, results
from fcc_workers import db

MAX_ACTIVATIONS = 100
_SHOWN = (
    "id",
    "state",
    "stop_reason",
    "command_seq",
    "starts_at",
    "ends_at",
    "started_at",
    "stopped_at",
    "finished_at",
)

_latest = (
    select(*activations.c["ordinal", *_SHOWN])
    .add_columns(select(func.count()).where(results.c.activation_id == activations.c.id).label("results"))
    .where(activations.c.campaign_id == campaigns.c.id)
    .order_by(activations.c.ordinal.desc())
    .limit(MAX_ACTIVATIONS)
    .lateral()
)
_failure = (
    select(
        func.json_build_object(
            "message", failures.c.message, "traceback", failures.c.traceback, "count", failures.c["count"]
        )
    )
    .where(failures.c.campaign_id == campaigns.c.id)
    .order_by(failures.c.failed_at.desc())
    .limit(1)
)
# One statement, so that the campaign and its activations are seen at the same instant.
_STATUS = (
    select(campaigns.c.state.label("campaign_state"), *campaigns.c["revision", "scheduled_at"])
    .add_columns(_failure.label("failure"), _latest)
    .outerjoin_from(campaigns, _latest, true())
    .order_by(_latest.c.ordinal)
)


def _unknown(name: str) -> Refusal:
    return Refusal("not_found", f"no campaign is named {name!r}")


def find(tx: Connection, name: str) -> Row[*tuple[Any, ...]]:
    """The campaign's row."""
    if found := name.isprintable() and tx.execute(select(campaigns).where(campaigns.c.name == name)).first():
        return found
    raise _unknown(name)


def status(tx: Connection, name: str) -> Answer:
    if not (rows := tx.execute(_STATUS.where(campaigns.c.name == name)).all()):
        raise _unknown(name)
    return {
        "ok": True,
        "campaign": name,
        "state": rows[0].campaign_state,
        "revision": rows[0].revision,
        "scheduled_at": _as_json(rows[0].scheduled_at),
        "failure": rows[0].failure,
        "activations": [
            {key: _as_json(getattr(row, key)) for key in (*_SHOWN, "results")} for row in rows if row.id
        ],
    }


def transitions(tx: Connection, campaign_id: int, limit: int | None = None) -> list[dict[str, Any]]:
    """The campaign's history, or its latest rows, oldest first."""
    shown = history.c["at", "activation_id", "event", "from_state", "to_state", "cause", "detail"]
    query = (
        select(*shown).where(history.c.campaign_id == campaign_id).order_by(history.c.id.desc()).limit(limit)
    )
    return [dict(row) for row in reversed(tx.execute(query).mappings().all())]


def outlook(tx: Connection, name: str) -> str:
    """In words: when the campaign runs next, or that nothing will run."""
    campaign = find(tx, name)
    timetable = Timetable.load(campaign.timetable)
    zone = timetable.timezone
    live = (activations.c.campaign_id == campaign.id) & activations.c.state.in_(LIVE)
    if campaign.state == State.ARCHIVED:
        return "It holds past results, and never runs."
    if campaign.state == State.RUNNING and (ends_at := tx.scalar(select(activations.c.ends_at).where(live))):
        following = timetable.window_after(ends_at)
        then = f"again from {local(max(following.starts_at, ends_at), zone)}" if following else "nothing more"
        return f"It runs now, until {local(ends_at, zone)}, then {then}."
    if campaign.scheduled_at and campaign.state != State.PAUSED:
        return f"It runs next at {local(campaign.scheduled_at, zone)}."
    idle = "Nothing will run until it is activated."
    if window := timetable.window_after(now := db.now(tx)):
        if window.starts_at <= now:
            return f"{idle} A window is open, until {local(window.ends_at, zone)}."
        return f"{idle} Its next window opens {local(window.starts_at, zone)}."
    return "Nothing will run: its schedule has no window left." if timetable.schedule else idle


def _as_json(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value
