"""The prober's tables."""

from alembic import op

revision = "0002"
down_revision = "0001"

SCHEMA = """
CREATE TABLE probed_devices (
    id TEXT COLLATE "C" NOT NULL,
    number BIGINT DEFAULT '0' NOT NULL,
    due_at TIMESTAMPTZ,
    job JSONB,
    server TEXT,
    leased_until TIMESTAMPTZ,
    CONSTRAINT probed_devices_pkey PRIMARY KEY (id)
);
CREATE INDEX probed_devices_busy ON probed_devices (id) WHERE job IS NOT NULL;
CREATE INDEX probed_devices_due ON probed_devices (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE probed_activations (
    id TEXT COLLATE "C" NOT NULL,
    seq BIGINT NOT NULL,
    plan TEXT,
    stopped_at TIMESTAMPTZ,
    due_at TIMESTAMPTZ,
    CONSTRAINT probed_activations_pkey PRIMARY KEY (id),
    CONSTRAINT probed_activations_activations_fkey FOREIGN KEY(id) REFERENCES activations (id)
);
CREATE INDEX probed_activations_due ON probed_activations (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE probes (
    activation_id TEXT COLLATE "C" NOT NULL,
    location_id TEXT COLLATE "C" NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    device TEXT COLLATE "C" NOT NULL,
    slot_at TIMESTAMPTZ NOT NULL,
    tries JSONB,
    CONSTRAINT probes_pkey PRIMARY KEY (activation_id, location_id, kind),
    CONSTRAINT probes_probed_activations_fkey FOREIGN KEY(activation_id) REFERENCES probed_activations (id),
    CONSTRAINT probes_probed_devices_fkey FOREIGN KEY(device) REFERENCES probed_devices (id)
);
CREATE INDEX probes_of_device ON probes (device);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
