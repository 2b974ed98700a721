"""Named ACSs. All that is stored so far belongs to the one named `default`."""

from alembic import op

revision = "0015"
down_revision = "0014"

SCHEMA = """
ALTER TABLE revisions ADD COLUMN acs_names TEXT[] DEFAULT '{default}' NOT NULL;
ALTER TABLE revisions ALTER COLUMN acs_names SET DEFAULT '{}';
UPDATE revisions SET acs_names = '{}'
WHERE campaign_id IN (SELECT id FROM campaigns WHERE state = 'ARCHIVED');

ALTER TABLE locations ADD COLUMN acs TEXT COLLATE "C" DEFAULT 'default';
ALTER TABLE locations ALTER COLUMN acs DROP DEFAULT;
UPDATE locations SET acs = NULL WHERE campaign_id IN (SELECT id FROM campaigns WHERE state = 'ARCHIVED');

ALTER TABLE accounts ADD COLUMN acs TEXT;

ALTER TABLE probes
    DROP CONSTRAINT probes_probed_devices_fkey,
    ADD COLUMN acs TEXT COLLATE "C" DEFAULT 'default' NOT NULL;
ALTER TABLE probed_devices
    DROP CONSTRAINT probed_devices_pkey,
    ADD COLUMN acs TEXT COLLATE "C" DEFAULT 'default' NOT NULL,
    ADD CONSTRAINT probed_devices_pkey PRIMARY KEY (acs, id);
ALTER TABLE probed_devices ALTER COLUMN acs DROP DEFAULT;
ALTER TABLE probes
    ALTER COLUMN acs DROP DEFAULT,
    ADD CONSTRAINT probes_probed_devices_fkey FOREIGN KEY (acs, device) REFERENCES probed_devices (acs, id);
DROP INDEX probed_devices_due, probes_of_device;
CREATE INDEX probed_devices_due ON probed_devices (acs, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX probes_of_device ON probes (device, acs);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
