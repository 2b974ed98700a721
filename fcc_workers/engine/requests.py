"""Activate, pause and stop: each takes effect once, and never after a newer one.

A refusal by a campaign is returned, not raised, because it is remembered too and so needs the commit.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, insert, select, update

from fcc_models.machines.campaign import Event, State, allows
from fcc_models.refusal import Answer, Refusal
from fcc_models.requests import Activate, Request
from fcc_models.schedule import Span
from fcc_models.tables import campaigns, requests
from fcc_workers import db
from fcc_workers.engine import locking
from fcc_workers.engine.locking import Campaign
from fcc_workers.engine.transitions import Transitions

MAX_AHEAD = timedelta(minutes=1)
Choice = tuple[Event, Span | None]

_RECALL = select(*requests.c["asked", "answer"]).filter_by(
    campaign_id=bindparam("campaign_id"), request_id=bindparam("request_id")
)
_REMEMBER = insert(requests)


def activate(tx: Connection, request: Activate, cause: str, task_id: str | None = None) -> Answer:
    return _once(
        tx, "activate", request, cause, task_id, lambda campaign, now: _how_to_start(campaign, request, now)
    )


def pause(tx: Connection, request: Request, cause: str, task_id: str | None = None) -> Answer:
    return _once(tx, "pause", request, cause, task_id, lambda *_: (Event.PAUSE, None))


def stop(tx: Connection, request: Request, cause: str, task_id: str | None = None) -> Answer:
    return _once(tx, "stop", request, cause, task_id, lambda *_: (Event.STOP, None))


def follow_schedule(campaign: Campaign, now: datetime) -> Choice | None:
    """Join the open window or wait for the next, if there is one."""
    window = campaign.timetable.window_after(now)
    if window and window.starts_at <= now:
        return Event.ACTIVATE_IMMEDIATELY, Span(now, window.ends_at)
    return (Event.ACTIVATE_SCHEDULED, window) if window else None


def _how_to_start(campaign: Campaign, request: Activate, now: datetime) -> Choice:
    timetable, pending = campaign.timetable, campaign.scheduled_at
    if request.at:
        span = timetable.span_at(request.at)
        if span.ends_at <= now:
            raise Refusal("invalid", f"at: that run would have ended already, at {span.ends_at.isoformat()}")
        return Event.ACTIVATE_SCHEDULED, span
    if not request.now and campaign.state == State.PAUSED and pending and pending > now:
        return Event.ACTIVATE_SCHEDULED, timetable.span_at(pending)
    if request.now or not timetable.schedule:
        return Event.ACTIVATE_IMMEDIATELY, timetable.span_at(now)
    if choice := follow_schedule(campaign, now):
        return choice
    raise Refusal(
        "invalid", f"the schedule of {campaign.name} has no window left: update it, or activate it now"
    )


# Both ways to activate are allowed in the same states.
_EVENTS = {"activate": Event.ACTIVATE_IMMEDIATELY, "pause": Event.PAUSE, "stop": Event.STOP}


def offered(state: State) -> list[str]:
    """The requests that a campaign in this state would not deny."""
    return [verb for verb, event in _EVENTS.items() if allows(state, event)]


def _once(
    tx: Connection,
    verb: str,
    request: Request,
    cause: str,
    task_id: str | None,
    choose: Callable[[Campaign, datetime], Choice],
) -> Answer:
    campaign = next(iter(locking.lock(tx, campaigns.c.name == request.campaign).values()), None)
    if not campaign:
        raise Refusal("not_found", f"no campaign is named {request.campaign!r}")
    now, request_id = db.now(tx), request.request_id or task_id
    asked = {"task": verb, **request.model_dump(mode="json", exclude={"request_id"}, exclude_defaults=True)}

    key = {"campaign_id": campaign.id, "request_id": request_id}
    if request_id and (first := tx.execute(_RECALL, key).first()):
        if first.asked == asked:
            return dict(first.answer)
        reused = f"request_id {request_id!r} was used for another request: {first.asked}"
        return Refusal("conflict", reused, campaign.state).answer()

    try:
        # A task may have waited in its queue, so only the other fronts' requests are known to be new.
        _keep_order(tx, campaign, request.requested_at, now, is_new=task_id is None)
        if verb not in offered(campaign.state):
            raise Refusal("denied", f"cannot {verb} {campaign.name}: it is {campaign.state}")
        event, span = choose(campaign, now)
    except Refusal as refusal:
        answer = {**refusal.answer(), "state": campaign.state}
    else:
        with Transitions(tx, now, f"{cause}, request {request_id}" if request_id else cause) as move:
            move.campaign(campaign, event, span)
        answer = {
            "ok": True,
            "campaign": campaign.name,
            "state": campaign.state,
            "scheduled_at": campaign.scheduled_at and campaign.scheduled_at.isoformat(),
            "command_published": move.counts()["commands"] > 0,
        }
    if request_id:
        tx.execute(_REMEMBER, {**key, "asked": asked, "answer": answer, "created_at": now})
    return answer


def _keep_order(
    tx: Connection, campaign: Campaign, made: datetime | None, now: datetime, *, is_new: bool
) -> None:
    newest = campaign.requested_at
    if made and made > now + MAX_AHEAD:
        raise Refusal("invalid", f"requested_at: over a minute ahead of our clock, {now.isoformat()}")
    if made and newest and made < newest:
        raise Refusal("stale", f"{campaign.name} has seen a newer request, of {newest.isoformat()}")
    seen = made or (now if is_new else None)
    if seen and (not newest or seen > newest):
        tx.execute(update(campaigns).where(campaigns.c.id == campaign.id).values(requested_at=seen))
