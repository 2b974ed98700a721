"""A failed result's cause, which was read from the start of its detail, becomes a column."""

from alembic import op

revision = "0014"
down_revision = "0013"

# A column without a default rewrites no row, and the index `results_not_ok` finds the few that failed.
# The trigger is off meanwhile, because no result is added or removed.
SCHEMA = """
ALTER TABLE results ADD COLUMN cause TEXT, DISABLE TRIGGER count_changed;

UPDATE results SET cause = CASE
    WHEN split_part(detail, ': ', 1) IN (
        'offline', 'unknown device', 'unsupported', 'device error', 'ACS unreachable', 'timed out',
        'nonsense', 'not tried', 'line busy', 'internal error'
    ) THEN split_part(detail, ': ', 1)
    ELSE nullif(left(trim(detail), 100), '') END
WHERE status = 'failed' AND detail IS NOT NULL;

ALTER TABLE results ENABLE TRIGGER count_changed;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
