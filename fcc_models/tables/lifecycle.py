"""Campaigns, what defines them, and what happened to them."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Computed,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    false,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from fcc_models.machines import activation, campaign
from fcc_models.tables.base import Key, Timestamp, among, metadata, one_of

_WAITING = among("state", [campaign.State.SCHEDULED, campaign.State.SCHEDULED_FOR_REACTIVATION])

campaigns = Table(
    "campaigns",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("name", Key, nullable=False, unique=True),
    Column("state", Text, nullable=False),
    Column("revision", Integer, nullable=False),  # The latest.
    Column("timetable", Text, nullable=False),  # Of that revision, so that no tick reads a whole definition.
    Column("scheduled_at", Timestamp),
    Column("command_seq", BigInteger, nullable=False, server_default="0"),
    Column("requested_at", Timestamp),  # Of the newest request seen. An older one is stale.
    Column("practice", Boolean, nullable=False, server_default=false()),
    Column("study_area", Text),  # Of the latest revision, so that pooling reads no definition.
    Column("retired_at", Timestamp),  # Null unless it is retired.
    one_of("state", campaign.State),
    CheckConstraint(
        f"state = 'PAUSED' OR ({_WAITING}) = (scheduled_at IS NOT NULL)", name="waits_for_instant"
    ),
    # Keeps the schedule and reactivation ticks from reading campaigns that are not due.
    Index("campaigns_due", "state", "scheduled_at", postgresql_where=text("scheduled_at IS NOT NULL")),
    # Keeps pooling one study area from reading the campaigns of the others.
    Index("campaigns_of_study_area", "study_area", postgresql_where=text("study_area IS NOT NULL")),
)

revisions = Table(
    "revisions",
    metadata,
    Column("campaign_id", ForeignKey(campaigns.c.id), primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("definition", JSONB, nullable=False),
    Column("size", Integer, Computed("octet_length(definition::text)", persisted=True), nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("corrects", Text),  # The quarter, such as 2027Q1, that this revision applies to after the fact.
    # The ACSs that measure its locations, by name and in order. An archive has none.
    Column("acs_names", ARRAY(Text), nullable=False, server_default="{}"),
)

locations = Table(
    "locations",
    metadata,
    Column("campaign_id", BigInteger, primary_key=True),
    Column("location_id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("subscriber_id", Text, nullable=False),
    Column("device", Text),  # An archive has none, nor has a location that cannot be measured yet.
    Column("acs", Key),  # The ACS that has the device, and so measures the location.
    Column("advertised_download_mbps", Double),
    Column("advertised_upload_mbps", Double),
    Column("replaces", Key),  # The location_id whose place in the sample this location took.
    ForeignKeyConstraint(["campaign_id", "revision"], [revisions.c.campaign_id, revisions.c.revision]),
)

# The windows that an archive was meant to fill, going by its results. A schedule's windows take their place.
inferred_windows = Table(
    "inferred_windows",
    metadata,
    Column("campaign_id", ForeignKey(campaigns.c.id), primary_key=True),
    Column("starts_at", Timestamp, primary_key=True),
    Column("ends_at", Timestamp, nullable=False),
)

activations = Table(
    "activations",
    metadata,
    Column("id", Key, primary_key=True),  # Random, so that none is used twice after a restore.
    Column("ordinal", BigInteger, Identity(), nullable=False),  # The order in which they were made.
    Column("campaign_id", BigInteger, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("stop_reason", Text),
    Column("command_seq", BigInteger, nullable=False),  # Of its latest command; 0 before the first.
    Column("accepted_at", Timestamp),  # When the ACS answered that command. The watchdog counts from here.
    Column("starts_at", Timestamp, nullable=False),
    Column("ends_at", Timestamp, nullable=False),
    Column("started_at", Timestamp),
    Column("stopped_at", Timestamp),
    Column("finished_at", Timestamp),
    # 0, or n for the nth activation in a row that takes up its window after a failure.
    Column("rejoin", Integer, nullable=False, server_default="0"),
    ForeignKeyConstraint(["campaign_id", "revision"], [revisions.c.campaign_id, revisions.c.revision]),
    one_of("state", activation.State),
    one_of("stop_reason", activation.Reason),
    CheckConstraint("starts_at < ends_at", name="has_a_span"),
    CheckConstraint("state <> 'RUNNING' OR started_at IS NOT NULL", name="started"),
    CheckConstraint("(state IN ('STOPPING', 'STOPPED')) = (stopped_at IS NOT NULL)", name="stopped"),
    CheckConstraint(
        "(state IN ('STOPPING', 'STOPPED', 'FAILED')) = (stop_reason IS NOT NULL)", name="reason"
    ),
    CheckConstraint(
        "(state IN ('STOPPED', 'COMPLETED', 'FAILED', 'MISSED')) = (finished_at IS NOT NULL)", name="finished"
    ),
    # Prevents two live activations of one campaign, whatever the code does.
    Index(
        "activations_live", "campaign_id", unique=True, postgresql_where=text(among("state", activation.LIVE))
    ),
    # Keeps a campaign's status from reading other campaigns' past.
    Index("activations_of_campaign", "campaign_id", "ordinal"),
    # These two keep the watchdog from reading activations that are within their deadlines, or over.
    Index("activations_ending", "ends_at", postgresql_where=text(among("state", activation.WATCHED))),
    Index(
        "activations_accepted",
        "accepted_at",
        postgresql_where=text("state IN ('DISPATCHING', 'STOPPING') AND accepted_at IS NOT NULL"),
    ),
)

history = Table(
    "history",
    metadata,
    Column("campaign_id", ForeignKey(campaigns.c.id), primary_key=True),
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("at", Timestamp, nullable=False),
    Column("activation_id", Key),  # Null for the campaign's own transitions.
    Column("event", Text, nullable=False),
    Column("from_state", Text),
    Column("to_state", Text, nullable=False),
    Column("cause", Text, nullable=False),  # Who or what: a front and its request, a tick, a report.
    Column("actor", Text),  # The user or token that asked, if one did.
    Column("detail", Text),
    Column("stopped_by", Text),  # Set on a campaign's STOP, and on no other row.
    one_of("stopped_by", campaign.StoppedBy),
)
