"""Jobs without a heartbeat, a code for each stored refusal, a kind for each alert, and events that wait."""

from alembic import op

revision = "0013"
down_revision = "0012"

SCHEMA = """
ALTER TABLE jobs RENAME COLUMN leased_until TO attempted_at;
UPDATE jobs SET attempted_at = NULL;
UPDATE jobs SET answer = json_build_object(
    'ok', false, 'error', answer -> 'error', 'message', answer -> 'message',
    'code', 'job_refused', 'field', NULL, 'values', json_build_object('message', answer -> 'message'))
WHERE answer -> 'error' IS NOT NULL;

UPDATE alerts SET kind = 'alert' WHERE kind IS NULL;
ALTER TABLE alerts ALTER COLUMN kind SET NOT NULL;
ALTER TABLE alerts ADD COLUMN reached TEXT[] DEFAULT '{}' NOT NULL;
CREATE INDEX events_aged ON events (created_at);

DELETE FROM ticks WHERE name = 'jobs';
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
