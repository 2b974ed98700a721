"""Find the router models whose speed tests all stop at one speed, well under what their lines are sold as.

A router's own processor can limit its test, and that limit would be filed as the line's speed. A practice run
is the time to notice. Only the prober knows a device's model, so a webhook ACS's results give no such remark.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, text

from fcc_models.notices import Notice, notice
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.standards import MEASURE

FEWEST_LOCATIONS = 3  # Two slow lines can be alike by chance.
SAME_SPEED = 0.95  # A result sits at the ceiling from this share of it.
# Headers alone take a healthy line's result some way under the speed that it is sold as.
WELL_UNDER = 0.9

_RESULTS = text(f"""
    SELECT d.model, kind, r.location_id, {MEASURE} AS mbps,
           CASE kind WHEN 'download' THEN coalesce(advertised_download_mbps, :download_mbps)
                     ELSE coalesce(advertised_upload_mbps, :upload_mbps) END AS sold_mbps
    FROM results r JOIN locations l USING (campaign_id, location_id, revision)
    JOIN (SELECT unnest(ARRAY[id, serial]) AS name, acs, model FROM probed_devices WHERE model IS NOT NULL) d
        ON d.name = l.device AND (d.acs = l.acs OR (d.acs, l.acs) = ('box', 'default'))
    WHERE campaign_id = :campaign AND kind <> 'latency' AND status = 'ok'
""")


def ceiling_warnings(tx: Connection, campaign: CampaignQuarter) -> Iterator[Notice]:
    """Warn of each model and direction that seems to be at its own limit in a practice run."""
    if not campaign.practice:
        return
    tier = campaign.config.model_dump(include={"download_mbps", "upload_mbps"})
    by_model = defaultdict(list)
    for result in tx.execute(_RESULTS, {"campaign": campaign.id, **tier}):
        by_model[result.model, result.kind].append(result)
    for (model, kind), results in sorted(by_model.items()):
        ceiling = max(result.mbps for result in results)
        if count := _locations_held_at(ceiling, results):
            yield notice("router_ceiling", kind=kind, model=model, mbps=ceiling, count=count)


def _locations_held_at(ceiling: float, results: Sequence[Row[Any]]) -> int:
    """Count the locations with lines sold as faster, if they are enough and all their results are at it."""
    on_faster_lines = [result for result in results if ceiling < result.sold_mbps * WELL_UNDER]
    count = len({result.location_id for result in on_faster_lines})
    all_at_it = all(result.mbps >= ceiling * SAME_SPEED for result in on_faster_lines)
    return count if all_at_it and count >= FEWEST_LOCATIONS else 0
