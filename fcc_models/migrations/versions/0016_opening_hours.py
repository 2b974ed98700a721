"""Write down 18:00 where a missing `opening_hour` stood for it. A missing one now follows the rules."""

from alembic import op

revision = "0016"
down_revision = "0015"

DATA = """
UPDATE revisions SET definition = jsonb_set(definition, '{schedule,opening_hour}', '18')
    WHERE definition #>> '{schedule,week_of}' IS NOT NULL AND definition #>> '{schedule,opening_hour}' IS NULL
    AND definition #>> '{rules,evening_from_hour}' <> '18';

-- A timetable has no rules to follow, so it always states the hour.
UPDATE campaigns SET timetable = jsonb_set(timetable::jsonb, '{schedule,opening_hour}', '18')::text
    WHERE timetable::jsonb #>> '{schedule,week_of}' IS NOT NULL
    AND timetable::jsonb #>> '{schedule,opening_hour}' IS NULL;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(DATA)
