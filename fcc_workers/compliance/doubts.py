"""Warn of results that count by the rules, but that should not be trusted with a filing unread."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from fcc_models.fields import local
from fcc_models.verdict import KINDS
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.tally import Tally

MOST_NAMED = 5
CLOCKS_MAY_DIFFER_BY = timedelta(minutes=5)


def doubts(quarters: Sequence[CampaignQuarter], tally: Tally, now: datetime) -> Iterator[str]:
    for each in quarters:
        if each.last_result and each.last_result > now + CLOCKS_MAY_DIFFER_BY:
            last = local(each.last_result, each.config.timezone)
            yield f"{each.name} has results that are dated in the future, up to {last}. A clock is wrong."

    by_location = sorted(tally.summed(lambda cell: cell.location_id).items())
    if excused := [
        location
        for location, counts in by_location
        if any(2 * counts[kind].excused > counts[kind].expected for kind in KINDS)
    ]:
        more = f" and {len(excused) - MOST_NAMED:,} more" if excused[MOST_NAMED:] else ""
        yield (
            f"Cross-talk excused most tests of a kind at {', '.join(excused[:MOST_NAMED])}{more}, so these"
            " figures say little of them. Whether USAC accepts so many is unknown."
        )
