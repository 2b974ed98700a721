"""Retiring puts a campaign out of lists, warnings and pools. It is a flag, and deletes nothing."""

from sqlalchemy import Connection, insert, update

from fcc_models.actor import Actor
from fcc_models.api.definitions import Retirement
from fcc_models.machines.campaign import State
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, history
from fcc_workers import db
from fcc_workers.engine import locking

# Only an activate leads out of these states, and it is denied while the campaign is retired.
RETIRABLE = frozenset({State.NOT_ACTIVE, State.STOPPED, State.COMPLETED, State.FAILED, State.ARCHIVED})


def set_retired(tx: Connection, name: str, actor: Actor, *, retired: bool) -> Retirement:
    """Retire or unretire a campaign, and record that in its history. A repeat changes nothing."""
    campaign = locking.lock_named(tx, name)
    state = campaign.state
    if retired == bool(campaign.retired_at):
        return Retirement(campaign=name, state=state, retired_at=campaign.retired_at, changed=False)
    if retired and state not in RETIRABLE:
        raise Refusal("cannot_retire", state=state, campaign=name, current=state)
    now = db.now(tx)
    retired_at, event = (now, "RETIRED") if retired else (None, "UNRETIRED")
    tx.execute(update(campaigns).filter_by(id=campaign.id).values(retired_at=retired_at))
    entry = {
        "event": event,
        "from_state": state,
        "to_state": state,
        "cause": actor.cause,
        "actor": actor.name,
    }
    tx.execute(insert(history).values(campaign_id=campaign.id, at=now, **entry))
    return Retirement(campaign=name, state=state, retired_at=retired_at, changed=True)
