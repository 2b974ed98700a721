"""Record how far the automatic backups have got."""

from alembic import op

revision = "0020"
down_revision = "0019"

SCHEMA = """
CREATE TABLE backup_state (
    only_row BOOLEAN DEFAULT true NOT NULL,
    as_of TIMESTAMPTZ NOT NULL,
    occasions BIGINT DEFAULT '0' NOT NULL,
    failure TEXT,
    retry_at TIMESTAMPTZ,
    CONSTRAINT backup_state_pkey PRIMARY KEY (only_row),
    CONSTRAINT backup_state_one_row CHECK (only_row)
);
CREATE INDEX activations_finished ON activations (finished_at) WHERE finished_at IS NOT NULL
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
