"""Test boxes, and what the test server saw of a practice run."""

from alembic import op

revision = "0019"
down_revision = "0018"

SCHEMA = """
CREATE TABLE boxes (
    name TEXT COLLATE "C" NOT NULL,
    token_digest TEXT COLLATE "C" NOT NULL,
    last_seen TIMESTAMPTZ,
    status JSONB,
    summoned BOOLEAN DEFAULT 'false' NOT NULL,
    number BIGINT DEFAULT '0' NOT NULL,
    test JSONB,
    start_by TIMESTAMPTZ,
    taken_by TEXT,
    taken_at TIMESTAMPTZ,
    stopped BOOLEAN DEFAULT 'false' NOT NULL,
    outcome JSONB,
    CONSTRAINT boxes_pkey PRIMARY KEY (name),
    CONSTRAINT boxes_token_digest_key UNIQUE (token_digest)
);

CREATE TABLE witnessed_speeds (
    activation_id TEXT COLLATE "C" NOT NULL,
    location_id TEXT COLLATE "C" NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    started_at TIMESTAMPTZ NOT NULL,
    device_mbps DOUBLE PRECISION NOT NULL,
    server_mbps DOUBLE PRECISION NOT NULL,
    CONSTRAINT witnessed_speeds_pkey PRIMARY KEY (activation_id, location_id, kind, started_at),
    CONSTRAINT witnessed_speeds_activations_fkey FOREIGN KEY (activation_id) REFERENCES activations (id)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
