"""Study areas, retired campaigns, corrections, and locations that replace others."""

from alembic import op

revision = "0004"
down_revision = "0003"

SCHEMA = """
ALTER TABLE campaigns ADD COLUMN study_area TEXT, ADD COLUMN retired_at TIMESTAMPTZ;
CREATE INDEX campaigns_of_study_area ON campaigns (study_area) WHERE study_area IS NOT NULL;

ALTER TABLE revisions ADD COLUMN corrects TEXT;
ALTER TABLE locations ADD COLUMN replaces TEXT COLLATE "C";
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
