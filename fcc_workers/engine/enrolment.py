"""Put each revision of a campaign in its obligation, which appears with its first campaign."""

from collections.abc import Sequence

from sqlalchemy import Connection, text

# A revision without a study area takes the next one that the campaign names. An archive's revisions all take
# its latest, because an update of an archive can only be meant for the past.
_PLACED = """
    WITH stated AS MATERIALIZED (
        SELECT campaign_id, r.revision, name, state, definition - 'locations' AS config
        FROM revisions r JOIN campaigns ON id = campaign_id WHERE id = ANY(:campaigns) AND NOT practice
    ), named AS (
        SELECT *, CASE WHEN state = 'ARCHIVED' THEN last_value(config ->> 'study_area') OVER onwards
            ELSE (array_remove(array_agg(config ->> 'study_area') OVER onwards, NULL))[1] END AS study_area
        FROM stated WINDOW onwards AS (
            PARTITION BY campaign_id ORDER BY revision ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
    ), placed AS (
        SELECT campaign_id, revision, coalesce('area ' || study_area, 'campaign ' || name) AS owner,
               study_area, download_mbps, upload_mbps, profile, timezone
        FROM named, jsonb_to_record(config)
            AS keys (download_mbps float8, upload_mbps float8, profile text, timezone text)
    )
"""
_KEY = "owner, download_mbps, upload_mbps, profile"
# In the order of their key, so that two lists of campaigns cannot deadlock.
_ADD_OBLIGATIONS = text(f"""
    {_PLACED} INSERT INTO obligations ({_KEY}, study_area, timezone)
    SELECT {_KEY}, study_area, timezone FROM placed ORDER BY {_KEY}, campaign_id, revision
    ON CONFLICT DO NOTHING
""")
_LEAVE = text("UPDATE members SET revisions = '{}' WHERE campaign_id = ANY(:campaigns)")
_JOIN = text(f"""
    {_PLACED} INSERT INTO members (campaign_id, obligation_id, revisions)
    SELECT campaign_id, id, array_agg(revision ORDER BY revision)
    FROM placed JOIN obligations USING ({_KEY}) GROUP BY 1, 2
    ON CONFLICT (campaign_id, obligation_id) DO UPDATE SET revisions = excluded.revisions
""")


def enrol(tx: Connection, campaign_ids: Sequence[int]) -> None:
    """Call this whenever these campaigns have gained a revision. A practice run is in no obligation."""
    for statement in (_ADD_OBLIGATIONS, _LEAVE, _JOIN):
        tx.execute(statement, {"campaigns": list(campaign_ids)})
