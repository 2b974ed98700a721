"""Let a viewer be limited to study areas."""

from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.execute("ALTER TABLE accounts ADD COLUMN study_areas text[]")
