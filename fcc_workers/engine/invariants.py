"""What must always hold, beyond what the schema enforces. Each query finds the campaigns that break it.

Each is one statement, so it sees one instant, and holds on a live database too.
"""

from sqlalchemy import Connection

INVARIANTS = {
    "a campaign is RUNNING exactly when one of its activations is at the ACS": """
        SELECT c.id FROM campaigns c
        LEFT JOIN activations a ON a.campaign_id = c.id AND a.state IN ('DISPATCHING', 'RUNNING')
        GROUP BY c.id HAVING count(a.id) <> (c.state = 'RUNNING')::int""",
    "a campaign is between windows exactly when one activation is planned, for its instant": """
        SELECT c.id FROM campaigns c
        LEFT JOIN activations a ON a.campaign_id = c.id AND a.state = 'PLANNED'
        GROUP BY c.id
        HAVING count(a.id) <> (c.state = 'SCHEDULED_FOR_REACTIVATION')::int
            OR min(a.starts_at) <> c.scheduled_at""",
    "a command that the ACS has yet to answer is in the outbox, or expired": """
        SELECT a.campaign_id FROM activations a
        WHERE a.state IN ('DISPATCHING', 'STOPPING') AND a.accepted_at IS NULL AND NOT EXISTS (
            SELECT FROM commands m
            WHERE (m.campaign_id, m.seq, m.activation_id) = (a.campaign_id, a.command_seq, a.id)
              AND m.type = CASE a.state WHEN 'STOPPING' THEN 'STOP' ELSE 'ACTIVATE' END
              AND coalesce(m.outcome, 'expired') = 'expired')""",
    "no sequence number is ahead of its campaign's": """
        SELECT c.id FROM campaigns c JOIN commands m ON m.campaign_id = c.id WHERE m.seq > c.command_seq""",
    "no command is leased or done before the one ahead of it is done": """
        SELECT ahead.campaign_id FROM commands ahead
        JOIN commands m ON m.campaign_id = ahead.campaign_id AND m.seq > ahead.seq
        WHERE ahead.done_at IS NULL AND (m.done_at IS NOT NULL OR m.lease IS NOT NULL) AND 1 = (
            SELECT count(DISTINCT acs_names) FROM activations a JOIN revisions USING (campaign_id, revision)
            WHERE a.id IN (ahead.activation_id, m.activation_id))""",
    "no STOP is sent for an ACTIVATE that expired": """
        SELECT stop.campaign_id FROM commands stop JOIN commands activate USING (activation_id)
        WHERE activate.type = 'ACTIVATE' AND activate.outcome = 'expired' AND stop.outcome <> 'expired'""",
    "a campaign is in the state that its history ends in": """
        SELECT c.id FROM campaigns c WHERE c.state IS DISTINCT FROM (
            SELECT to_state FROM history
            WHERE campaign_id = c.id AND activation_id IS NULL ORDER BY id DESC LIMIT 1)""",
    "an activation is in the state that its history ends in": """
        SELECT a.campaign_id FROM activations a LEFT JOIN (
            SELECT DISTINCT ON (activation_id) activation_id, to_state FROM history
            ORDER BY activation_id, id DESC) h ON h.activation_id = a.id
        WHERE a.state <> coalesce(h.to_state, 'PLANNED')""",
    "a campaign uses its latest revision": """
        SELECT c.id FROM campaigns c
        WHERE c.revision IS DISTINCT FROM (SELECT max(revision) FROM revisions WHERE campaign_id = c.id)""",
    "a result belongs to an activation of its own campaign, or to an archive": """
        SELECT c.id FROM (SELECT DISTINCT campaign_id, activation_id FROM results) AS r
        JOIN campaigns c ON c.id = r.campaign_id
        LEFT JOIN activations a ON a.id = r.activation_id
        WHERE a.campaign_id IS DISTINCT FROM CASE WHEN c.state <> 'ARCHIVED' THEN c.id END""",
    "the kept count of each day's results is right": """
        SELECT campaign_id FROM (
            SELECT campaign_id, (started_at AT TIME ZONE 'UTC')::date AS day, revision, simulated,
                   count(*) AS results
            FROM results GROUP BY 1, 2, 3, 4
            UNION ALL SELECT campaign_id, day, revision, simulated, removed - added FROM result_counts
        ) AS both_ways GROUP BY campaign_id, day, revision, simulated HAVING sum(results) <> 0""",
}


def broken(tx: Connection) -> dict[str, list[str]]:
    """Return each invariant that does not hold, with the names of the campaigns that break it."""
    naming = "SELECT name FROM campaigns WHERE id IN ({}) ORDER BY name"
    # PostgreSQL cannot tell how few days the results fall on. It would sort them all on disk to count them.
    tx.exec_driver_sql("SET LOCAL enable_sort = off")
    found = {
        invariant: names
        for invariant, query in INVARIANTS.items()
        if (names := list(tx.exec_driver_sql(naming.format(query)).scalars()))
    }
    tx.exec_driver_sql("SET LOCAL enable_sort TO DEFAULT")
    return found
