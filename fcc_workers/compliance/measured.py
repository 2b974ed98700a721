"""What a campaign measured in a span. Whole days come from the kept counts, so few results are read."""

from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.schedule import Span
from fcc_workers.compliance.campaigns import IN_SPAN, JudgedCampaign, first_and_last

_DAYS = text("""
    SELECT day, revision, simulated, sum(added - removed)::bigint FROM result_counts
    WHERE campaign_id = :campaign AND day BETWEEN CAST(:since AS date) AND CAST(:until AS date)
    GROUP BY 1, 2, 3 HAVING sum(added - removed) > 0
""")
_PART_OF_DAY = text(f"SELECT revision, simulated, count(*) FROM results WHERE {IN_SPAN} GROUP BY 1, 2")


class Measured(NamedTuple):
    revisions: list[int]  # Those with results, in order.
    results: int
    simulated: bool  # Whether any result is.
    first_and_last: Span | None  # When they started, if there are any.


def measured_in(tx: Connection, campaign: JudgedCampaign, span: Span) -> Measured:
    counts, parts = [], set()
    for day, *count in tx.execute(_DAYS, campaign.within(span)):
        midnight = datetime.combine(day, time(), UTC)
        whole = Span(midnight, midnight + timedelta(days=1))
        part = Span(max(whole.starts_at, span.starts_at), min(whole.ends_at, span.ends_at))
        if part == whole:
            counts.append(tuple(count))
        else:
            parts.add(part)
    counts += [tuple(row) for part in parts for row in tx.execute(_PART_OF_DAY, campaign.within(part))]
    return Measured(
        revisions=sorted({revision for revision, _, _ in counts}),
        results=sum(results for _, _, results in counts),
        simulated=any(simulated for _, simulated, _ in counts),
        first_and_last=first_and_last(tx, campaign, span) if counts else None,
    )
