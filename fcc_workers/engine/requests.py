"""Activate, pause and stop: each request takes effect once, and never after a newer one.

A campaign remembers its answer to each request id, also where that was a refusal, and gives it to a repeat.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, and_, bindparam, insert, select, update

from fcc_models.actor import Actor
from fcc_models.api.campaigns import Activate, Moved, Request, Verb
from fcc_models.machines.activation import Reason
from fcc_models.machines.campaign import Event, State, allows
from fcc_models.refusal import Refusal, RememberedRefusal
from fcc_models.schedule import Span
from fcc_models.tables import activations, campaigns, requests, revisions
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
# A campaign's last activation, and whether that ran with the cadence and the schedule of `revision`.
_then, _latest = revisions.c.definition, revisions.alias("latest")
_same = (_then[key].is_not_distinct_from(_latest.c.definition[key]) for key in ("cadence", "schedule"))
_LAST_RUN = (
    select(activations, and_(*_same).label("same_slots"))
    .join_from(activations, revisions)
    .join(_latest, _latest.c.campaign_id == activations.c.campaign_id)
    .where(_latest.c.campaign_id == bindparam("campaign_id"), _latest.c.revision == bindparam("revision"))
    .order_by(activations.c.ordinal.desc())
    .limit(1)
)


def activate(tx: Connection, request: Activate, actor: Actor) -> Moved:
    return _apply_once(
        tx, "activate", request, actor, lambda campaign, now: _how_to_start(tx, campaign, request, now)
    )


def pause(tx: Connection, request: Request, actor: Actor) -> Moved:
    return _apply_once(tx, "pause", request, actor, lambda *_: (Event.PAUSE, None))


def stop(tx: Connection, request: Request, actor: Actor) -> Moved:
    return _apply_once(tx, "stop", request, actor, lambda *_: (Event.STOP, None))


def follow_schedule(campaign: Campaign, now: datetime) -> Choice | None:
    """Join the open window or wait for the next, if there is one."""
    if window := campaign.timetable.open_window(now):
        return Event.ACTIVATE_IMMEDIATELY, Span(now, window.ends_at)
    window = campaign.timetable.window_after(now)
    return (Event.ACTIVATE_SCHEDULED, window) if window else None


def _how_to_start(tx: Connection, campaign: Campaign, request: Activate, now: datetime) -> Choice:
    timetable, pending = campaign.timetable, campaign.scheduled_at
    if request.at:
        span = timetable.span_at(request.at)
        if span.ends_at <= now:
            raise Refusal("run_already_over", field="at", ends_at=span.ends_at.isoformat())
        return Event.ACTIVATE_SCHEDULED, span
    if not request.now and campaign.state == State.PAUSED and pending and pending > now:
        return Event.ACTIVATE_SCHEDULED, timetable.span_at(pending)
    if not (request.now or timetable.schedule) and campaign.state == State.PAUSED:
        last = tx.execute(_LAST_RUN, {"campaign_id": campaign.id, "revision": campaign.revision}).first()
        resumable = last and last.stop_reason == Reason.USER_PAUSE and last.same_slots
        if last and resumable and last.starts_at <= now < last.ends_at:
            return Event.ACTIVATE_IMMEDIATELY, Span(now, last.ends_at)  # The rest of the paused window.
    if request.now or not timetable.schedule:
        return Event.ACTIVATE_IMMEDIATELY, timetable.span_at(now)
    if choice := follow_schedule(campaign, now):
        return choice
    raise Refusal("no_window_left", campaign=campaign.name)


# Both ways to activate are allowed in the same states.
_EVENTS: dict[Verb, Event] = {
    "activate": Event.ACTIVATE_IMMEDIATELY,
    "pause": Event.PAUSE,
    "stop": Event.STOP,
}


def allowed(state: State) -> list[Verb]:
    """List the requests that a campaign in this state would not deny."""
    return [verb for verb, event in _EVENTS.items() if allows(state, event)]


def _apply_once(
    tx: Connection, verb: Verb, request: Request, actor: Actor, choose: Callable[[Campaign, datetime], Choice]
) -> Moved:
    """Send the campaign the event that `choose` picks, unless this request has been answered before."""
    campaign = locking.lock_named(tx, request.campaign)
    now, request_id = db.now(tx), request.request_id or actor.task_id
    asked = {
        "task": verb,
        **request.model_dump(mode="json", exclude={"request_id", "reason"}, exclude_defaults=True),
    }

    key = {"campaign_id": campaign.id, "request_id": request_id}
    if request_id and (first := tx.execute(_RECALL, key).first()):
        if first.asked == asked:
            return _return_or_raise(first.answer)
        raise Refusal("request_id_reused", state=campaign.state, request_id=request_id, asked=first.asked)

    try:
        # A task may have waited in its queue, so only the other fronts' requests are known to be new.
        _keep_order(tx, campaign, request.requested_at, now, is_new=actor.task_id is None)
        if verb not in allowed(campaign.state):
            raise Refusal("wrong_state", verb=verb, campaign=campaign.name, current=campaign.state)
        if campaign.retired_at:
            raise Refusal("campaign_retired", verb=verb, campaign=campaign.name)
        event, span = choose(campaign, now)
    except Refusal as refusal:
        answer = {**refusal.as_json(), "state": campaign.state}
    else:
        cause = f"{actor.cause}, request {request_id}" if request_id else actor.cause
        with Transitions(tx, now, cause, actor.name) as move:
            move.campaign(campaign, event, span, request.reason)
        answer = Moved(
            campaign=campaign.name,
            state=campaign.state,
            scheduled_at=campaign.scheduled_at,
            command_published=move.counts()["commands"] > 0,
        ).as_json()
    if request_id:
        tx.execute(_REMEMBER, {**key, "asked": asked, "answer": answer, "created_at": now})
    return _return_or_raise(answer)


def _return_or_raise(answer: dict[str, Any]) -> Moved:
    """Give an answer from the JSON in which it is remembered."""
    if not answer["ok"]:
        raise RememberedRefusal.from_json(answer)
    return Moved.model_validate(answer)


def _keep_order(
    tx: Connection, campaign: Campaign, made: datetime | None, now: datetime, *, is_new: bool
) -> None:
    """Refuse a request that was made before the newest one seen. Otherwise record it as the newest."""
    newest = campaign.requested_at
    if newest and newest > now + MAX_AHEAD:  # It was recorded while the database's clock was ahead.
        newest = None
    if made and made > now + MAX_AHEAD:
        raise Refusal("requested_in_the_future", field="requested_at", now=now.isoformat())
    if made and newest and made < newest:
        raise Refusal("newer_request_seen", campaign=campaign.name, newest=newest.isoformat())
    seen = made or (now if is_new else None)
    if seen and (not newest or seen > newest):
        tx.execute(update(campaigns).where(campaigns.c.id == campaign.id).values(requested_at=seen))
