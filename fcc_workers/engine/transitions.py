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
from fcc_models.machines.campaign import StoppedBy
from fcc_models.rejoin import rejoin_span
from fcc_models.schedule import Span
from fcc_workers.engine.changes import Changes
from fcc_workers.engine.locking import Activation, Campaign
from fcc_workers.settings import settings

_CALLERS_REASON = {campaigns.Event.STOP: Reason.USER_STOP, campaigns.Event.PAUSE: Reason.USER_PAUSE}


class Transitions:
    def __init__(self, tx: Connection, now: datetime, cause: str, actor: str | None = None) -> None:
        if not tx.in_transaction():
            raise RuntimeError("transitions need the caller's open transaction")
        self._tx, self._now, self._cause, self._actor = tx, now, cause, actor
        self._changes = Changes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self._changes.write(self._tx)

    def counts(self) -> dict[str, int]:
        """Count the changed activations by their new state, and the commands added to the outbox."""
        states = Counter(moved.state.lower() for moved in self._changes.activations.values())
        return {**states, "commands": len(self._changes.commands)}

    def campaign(
        self,
        campaign: Campaign,
        event: campaigns.Event,
        span: Span | None = None,
        detail: str | None = None,
        *,
        rejoin: int = 0,
        stopped_by: StoppedBy = StoppedBy.REQUEST,
    ) -> None:
        """Apply an event to a campaign, and run its effects.

        `span` and `rejoin` describe the new activation, for the events that start or plan one. `stopped_by`
        is recorded with a STOP.
        """
        row = campaigns.decide(campaign.state, event)
        is_stop = event == campaigns.Event.STOP
        self._record(campaign, None, event, campaign.state, row.to, detail, stopped_by if is_stop else None)
        campaign.state = row.to
        for effect in row.effects:
            match effect:
                case campaigns.Effect.SET_SCHEDULED_AT:
                    assert span
                    campaign.scheduled_at = span.starts_at
                case campaigns.Effect.CLEAR_SCHEDULED_AT:
                    campaign.scheduled_at = None
                case campaigns.Effect.PLAN_REACTIVATION:
                    self._plan(campaign, span, rejoin)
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
        *,
        retry: bool = True,
    ) -> None:
        """Apply an event to an activation, run its effects, and tell its campaign if it has ended.

        `reason` is the stop reason, for the events that cancel or stop. Without `retry`, a failure leads to
        the next window, not to a rejoin of this one.
        """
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
            may_rejoin = retry and row.campaign_hears == campaigns.Event.ACTIVATION_FAILED
            self._notify_campaign(campaign, activation, row.campaign_hears, may_rejoin)

    def _plan(self, campaign: Campaign, span: Span | None, rejoin: int = 0) -> None:
        assert span
        planned = Activation(token_hex(12), campaign.id, campaign.revision, activations.State.PLANNED, *span)
        planned.rejoin = rejoin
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
        """End the campaign's live activation, if any: cancel a planned one, or ask the ACS to stop it."""
        if live := campaign.live:
            only_planned = live.state == activations.State.PLANNED
            event = activations.Event.CANCEL if only_planned else activations.Event.STOP_REQUESTED
            self.activation(campaign, live, event, reason)

    def _notify_campaign(
        self, campaign: Campaign, ended: Activation, event: campaigns.Event, may_rejoin: bool
    ) -> None:
        """Tell a campaign that its activation has ended, and give it the span to run next, if there is one.

        That is the rest of the window if it can be rejoined, or else the first window after the activation's
        end. After a missed window the search starts from now, so that past windows are not caught up on.
        """
        timetable, after, detail = campaign.timetable, ended.ends_at, None
        may_rejoin = may_rejoin and ended.rejoin < settings().max_rejoins
        if may_rejoin and (span := rejoin_span(timetable, ended.ends_at, self._now, ended.rejoin)):
            event, number = campaigns.hear(event, further_window=True), ended.rejoin + 1
            self.campaign(campaign, event, span, f"rejoin {number} of this window", rejoin=number)
            return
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
        self,
        campaign: Campaign,
        activation_id: str | None,
        event: str,
        was: str,
        to: str,
        detail: str | None,
        stopped_by: StoppedBy | None = None,
    ) -> None:
        self._changes.campaigns[campaign.id] = campaign
        self._changes.history.append(
            {
                "campaign_id": campaign.id,
                "at": self._now,
                "activation_id": activation_id,
                "event": event,
                "from_state": was,
                "to_state": to,
                "cause": self._cause,
                "actor": self._actor,
                "detail": detail,
                "stopped_by": stopped_by,
            }
        )
