"""The one transition service: it applies both machines' decisions, and writes state, history and outbox.

    with Transitions(tx, now, cause) as move:
        move.campaign(locked, Event.PAUSE)

It decides per row, in memory, and writes the whole batch when the block ends. It never begins or commits:
the locks that the caller took must cover the write.
"""

from collections import Counter
from datetime import datetime
from secrets import token_hex
from typing import Self, assert_never

from sqlalchemy import Connection

from fcc_models.machines import activation as activations
from fcc_models.machines import campaign as campaigns
from fcc_models.machines.activation import Reason
from fcc_models.schedule import Span
from fcc_workers.engine.changes import Changes
from fcc_workers.engine.locking import Activation, Campaign

_CALLERS_REASON = {campaigns.Event.STOP: Reason.USER_STOP, campaigns.Event.PAUSE: Reason.USER_PAUSE}


class Transitions:
    def __init__(self, tx: Connection, now: datetime, cause: str) -> None:
        if not tx.in_transaction():
            raise RuntimeError("transitions need the caller's open transaction")
        self._tx, self._now, self._cause, self._changes = tx, now, cause, Changes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self._changes.write(self._tx)

    def counts(self) -> dict[str, int]:
        """Where the activations ended up, and how many commands went into the outbox."""
        states = Counter(moved.state.lower() for moved in self._changes.activations.values())
        return {**states, "commands": len(self._changes.commands)}

    def campaign(
        self, campaign: Campaign, event: campaigns.Event, span: Span | None = None, detail: str | None = None
    ) -> None:
        """`span` is the next activation's, for the events that start or plan one."""
        row = campaigns.decide(campaign.state, event)
        self._record(campaign, None, event, campaign.state, row.to, detail)
        campaign.state = row.to
        for effect in row.effects:
            match effect:
                case campaigns.Effect.SET_SCHEDULED_AT:
                    assert span
                    campaign.scheduled_at = span.starts_at
                case campaigns.Effect.CLEAR_SCHEDULED_AT:
                    campaign.scheduled_at = None
                case campaigns.Effect.PLAN_REACTIVATION:
                    self._plan(campaign, span)
                case campaigns.Effect.START_ACTIVATION:
                    self._plan(campaign, span)
                    self._start(campaign)
                case campaigns.Effect.START_PLANNED_ACTIVATION:
                    self._start(campaign)
                case campaigns.Effect.STOP_ACTIVE_ACTIVATION:
                    self._close_live(campaign, _CALLERS_REASON.get(event, Reason.SUPERSEDED))
                case _:
                    assert_never(effect)
        if event in _CALLERS_REASON:  # Whatever the effects say, so that a stray activation is closed too.
            self._close_live(campaign, _CALLERS_REASON[event])

    def activation(
        self,
        campaign: Campaign,
        activation: Activation,
        event: activations.Event,
        reason: Reason | None = None,
        detail: str | None = None,
    ) -> None:
        """`reason` is the caller's, for the events that cancel or stop."""
        row = activations.decide(activation.state, event)
        self._record(campaign, activation.id, event, activation.state, row.to, detail)
        self._changes.activations[activation.id] = activation
        activation.state = row.to
        if row.stop_reason:
            activation.stop_reason = reason if row.stop_reason == activations.CALLERS else row.stop_reason
        for effect in row.effects:
            match effect:
                case activations.Effect.PUBLISH_ACTIVATE_COMMAND:
                    activation.revision = campaign.revision
                    self._publish(campaign, activation, "ACTIVATE")
                case activations.Effect.PUBLISH_STOP_COMMAND:
                    self._publish(campaign, activation, "STOP")
                case activations.Effect.SET_STARTED_AT:
                    activation.started_at = self._now
                case activations.Effect.SET_STOPPED_AT:
                    activation.stopped_at = self._now
                case activations.Effect.SET_FINISHED_AT:
                    activation.finished_at = self._now
                case _:
                    assert_never(effect)
        if row.campaign_hears:
            self._tell(campaign, activation, row.campaign_hears)

    def _plan(self, campaign: Campaign, span: Span | None) -> None:
        assert span
        planned = Activation(token_hex(12), campaign.id, campaign.revision, activations.State.PLANNED, *span)
        campaign.activations.append(planned)
        self._changes.new_activations[planned.id] = planned

    def _start(self, campaign: Campaign) -> None:
        if not (planned := campaign.live):
            raise LookupError(f"campaign {campaign.name} is due, but has no planned activation")
        over = planned.ends_at <= self._now
        self.activation(
            campaign, planned, activations.Event.WINDOW_MISSED if over else activations.Event.DISPATCH
        )

    def _close_live(self, campaign: Campaign, reason: Reason) -> None:
        """The one place that splits cancel from stop, for stop, pause and supersede alike."""
        if live := campaign.live:
            unheard_of = live.state == activations.State.PLANNED
            event = activations.Event.CANCEL if unheard_of else activations.Event.STOP_REQUESTED
            self.activation(campaign, live, event, reason)

    def _tell(self, campaign: Campaign, ended: Activation, event: campaigns.Event) -> None:
        """The next window is looked for from this one's end. After a miss, from now: nothing catches up."""
        timetable, after, detail = campaign.timetable, ended.ends_at, None
        if ended.state == activations.State.MISSED:
            after, detail = self._now, timetable.passed_over(ended.ends_at, self._now)
        window = timetable.window_after(after)
        span = Span(max(window.starts_at, ended.ends_at), window.ends_at) if window else None
        self.campaign(campaign, campaigns.hear(event, further_window=bool(window)), span, detail)

    def _publish(self, campaign: Campaign, activation: Activation, command_type: str) -> None:
        campaign.command_seq += 1
        activation.command_seq, activation.accepted_at = campaign.command_seq, None
        self._changes.commands.append(
            {
                "campaign_id": campaign.id,
                "seq": campaign.command_seq,
                "activation_id": activation.id,
                "type": command_type,
                "created_at": self._now,
                "due_at": self._now,
            }
        )

    def _record(
        self, campaign: Campaign, activation_id: str | None, event: str, was: str, to: str, detail: str | None
    ) -> None:
        self._changes.campaigns[campaign.id] = campaign
        self._changes.history.append(
            {
                "campaign_id": campaign.id,
                "at": self._now,
                "activation_id": activation_id,
                "event": str(event),  # Plain text turns into JSON twenty times as fast as an enum.
                "from_state": str(was),
                "to_state": str(to),
                "cause": self._cause,
                "detail": detail,
            }
        )
