"""What the prober remembers of each line, and its stored failures."""

from alembic import op

revision = "0010"
down_revision = "0009"

SCHEMA = """
ALTER TABLE probed_devices
    ADD COLUMN serial TEXT COLLATE "C",
    ADD COLUMN model TEXT,
    ADD COLUMN download_mbps DOUBLE PRECISION,
    ADD COLUMN upload_mbps DOUBLE PRECISION;
ALTER TABLE probes ADD COLUMN advertised_mbps DOUBLE PRECISION;

ALTER TABLE failures
    DROP CONSTRAINT failures_known_stage,
    ADD CONSTRAINT failures_known_stage CHECK (stage IN ('transition', 'command', 'probe'));
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
