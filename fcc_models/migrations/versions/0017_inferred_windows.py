"""Store the windows of archives without a schedule, which were inferred from their results on every read."""

from datetime import date, datetime, time, timedelta
from typing import Any

from alembic import op
from sqlalchemy import Connection, text

from fcc_models.fields import zone

revision = "0017"
down_revision = "0016"

SCHEMA = """
CREATE TABLE inferred_windows (
    campaign_id BIGINT NOT NULL,
    starts_at TIMESTAMPTZ NOT NULL,
    ends_at TIMESTAMPTZ NOT NULL,
    CONSTRAINT inferred_windows_pkey PRIMARY KEY (campaign_id, starts_at),
    CONSTRAINT inferred_windows_campaigns_fkey FOREIGN KEY (campaign_id) REFERENCES campaigns (id)
)
"""

# Each quarter in which an archive may have results, with its latest correction or else the first revision.
QUARTERS = text("""
    SELECT c.id, first_day, imported.definition ->> 'timezone', (
        SELECT definition - 'locations' FROM revisions
        WHERE campaign_id = c.id AND (revision = 1 OR corrects = to_char(first_day, 'YYYY"Q"Q'))
        ORDER BY revision DESC LIMIT 1)
    FROM campaigns c JOIN revisions imported ON (imported.campaign_id, imported.revision) = (c.id, 1),
    LATERAL (
        SELECT DISTINCT date_trunc('quarter', (day + shift)::timestamp)::date AS first_day
        FROM result_counts, generate_series(-1, 1) AS shift WHERE campaign_id = c.id
    ) AS quarters
    WHERE c.state = 'ARCHIVED'
""")
# Naming the locations and kinds has PostgreSQL read only this span of the primary key.
RESULTS = """
    SELECT started_at FROM results WHERE campaign_id = :campaign
      AND location_id = ANY(ARRAY(SELECT location_id FROM locations WHERE campaign_id = :campaign))
      AND kind IN ('download', 'upload', 'latency') AND started_at >= :since AND started_at < :until
"""
ANY_RESULT = text(f"SELECT EXISTS ({RESULTS})")
ADD_EVENING = text("INSERT INTO inferred_windows VALUES (:campaign, :since, :until)")
ADD_REHEARSED = text(f"""
    WITH starts AS ({RESULTS}) INSERT INTO inferred_windows
    SELECT DISTINCT :campaign, opening, opening + :length
    FROM starts, date_bin(:length, started_at, (SELECT min(started_at) FROM starts)) AS opening
""")


def upgrade() -> None:
    tx = op.get_bind()
    tx.exec_driver_sql(SCHEMA)
    for campaign, first_day, timezone, config in tx.execute(QUARTERS).all():
        day_after = (first_day + timedelta(days=92)).replace(day=1)
        if is_rehearsal(config):
            span = {"since": at(first_day, 0, timezone), "until": at(day_after, 0, timezone)}
            length = timedelta(seconds=config["cadence"]["window_seconds"])
            tx.execute(ADD_REHEARSED, {"campaign": campaign, "length": length, **span})
        else:
            days = [first_day + timedelta(days=n) for n in range((day_after - first_day).days)]
            add_weeks(tx, campaign, config, days)


def add_weeks(tx: Connection, campaign: int, config: dict[str, Any], days: list[date]) -> None:
    rules, timezone = config["rules"], config["timezone"]
    evenings = [
        {
            "campaign": campaign,
            "since": at(day, rules["evening_from_hour"], timezone),
            "until": at(day, rules["evening_until_hour"], timezone),
        }
        for day in days
    ]
    with_results = [index for index, evening in enumerate(evenings) if tx.scalar(ANY_RESULT, evening)]
    if config.get("schedule") and len(with_results) == 1:
        return
    after_week = 0
    for index in with_results:
        if index >= after_week:
            after_week = index + rules["evenings"]
            tx.execute(ADD_EVENING, evenings[index:after_week])


def is_rehearsal(config: dict[str, Any]) -> bool:
    cadence, rules = config["cadence"], config["rules"]
    hours = min(6, rules["evening_until_hour"] - rules["evening_from_hour"])
    sparser = cadence["latency_every_seconds"] > 60 or cadence["speed_every_seconds"] > 3600
    return bool(sparser or cadence["window_seconds"] < hours * 3600)


def at(day: date, hour: int, timezone: str) -> datetime:
    return datetime.combine(day, time(), zone(timezone)) + timedelta(hours=hour)
