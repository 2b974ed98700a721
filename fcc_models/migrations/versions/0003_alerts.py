"""Alerts."""

from alembic import op

revision = "0003"
down_revision = "0002"

SCHEMA = """
CREATE TABLE alerts (
    id TEXT COLLATE "C" NOT NULL,
    text TEXT NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    due_at TIMESTAMPTZ,
    attempts INTEGER DEFAULT '0' NOT NULL,
    detail TEXT,
    CONSTRAINT alerts_pkey PRIMARY KEY (id)
);
CREATE INDEX alerts_aged ON alerts (created_at);
CREATE INDEX alerts_due ON alerts (due_at) WHERE due_at IS NOT NULL;

CREATE INDEX activations_ended_badly ON activations (coalesce(stopped_at, finished_at))
    WHERE state = 'MISSED' OR stop_reason IN ('ACS_ERROR', 'START_TIMEOUT', 'OVERRUN');
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
