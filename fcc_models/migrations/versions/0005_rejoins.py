"""Number the activations that rejoin a window after a failure, and record what stopped a campaign."""

from alembic import op

revision = "0005"
down_revision = "0004"

SCHEMA = """
ALTER TABLE activations ADD COLUMN rejoin INTEGER DEFAULT '0' NOT NULL;

ALTER TABLE history ADD COLUMN stopped_by TEXT;
-- Until this revision, only the STOP that an update made had a detail.
UPDATE history SET stopped_by = CASE WHEN detail IS NULL THEN 'request' ELSE 'update' END
    WHERE event = 'STOP';
ALTER TABLE history ADD CONSTRAINT history_known_stopped_by CHECK (stopped_by IN ('request', 'update'));
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
