"""Alerts for several destinations, events, stored problems, and dismissed dead letters."""

from alembic import op

revision = "0009"
down_revision = "0008"

SCHEMA = """
ALTER TABLE dead_letters ADD COLUMN dismissed_at TIMESTAMPTZ;

ALTER TABLE alerts
    ADD COLUMN destination TEXT COLLATE "C" DEFAULT 'FCC_ALERT_URL' NOT NULL,
    ADD COLUMN kind TEXT,
    ADD COLUMN campaign TEXT,
    ADD COLUMN locations TEXT[] DEFAULT '{}' NOT NULL,
    DROP CONSTRAINT alerts_pkey,
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id, destination);

CREATE TABLE ongoing_problems (
    key TEXT COLLATE "C" NOT NULL,
    since TIMESTAMPTZ NOT NULL,
    CONSTRAINT ongoing_problems_pkey PRIMARY KEY (key)
);

CREATE TABLE reviews (
    campaign_id BIGINT NOT NULL,
    subject TEXT NOT NULL,
    reviewed_at TIMESTAMPTZ NOT NULL,
    state TEXT NOT NULL,
    revision INTEGER NOT NULL,
    CONSTRAINT reviews_pkey PRIMARY KEY (campaign_id, subject)
);

CREATE TABLE findings (
    campaign_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    occasion TEXT NOT NULL,
    locations TEXT[] NOT NULL,
    quarter TEXT,
    expires_at TIMESTAMPTZ NOT NULL,
    CONSTRAINT findings_pkey PRIMARY KEY (campaign_id, kind)
);

CREATE TABLE events (
    activation_id TEXT COLLATE "C" NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    due_at TIMESTAMPTZ NOT NULL,
    attempts INTEGER DEFAULT '0' NOT NULL,
    detail TEXT,
    CONSTRAINT events_pkey PRIMARY KEY (activation_id),
    CONSTRAINT events_activations_fkey FOREIGN KEY (activation_id) REFERENCES activations (id)
);
CREATE INDEX events_due ON events (due_at);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
