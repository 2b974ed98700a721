"""Set each speed of a practice run beside what the test server saw of the same test."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from fcc_models.api.verdicts import WitnessedSpeed
from fcc_models.notices import Notice, few, notice
from fcc_models.tables import activations, witnessed_speeds
from fcc_workers.compliance.quarter import CampaignQuarter

TOLERANCE = 0.1  # Of the server's figure.


def witnessed(tx: Connection, campaign: CampaignQuarter) -> Iterator[WitnessedSpeed]:
    if not campaign.practice:
        return
    query = select(witnessed_speeds).join(activations).where(activations.c.campaign_id == campaign.id)
    for row in tx.execute(query.order_by(*witnessed_speeds.c["location_id", "kind", "started_at"])):
        agrees = abs(row.device_mbps - row.server_mbps) <= TOLERANCE * row.server_mbps
        yield WitnessedSpeed.model_validate({**row._mapping, "agrees": agrees})


def disagreements(speeds: Sequence[WitnessedSpeed]) -> Iterator[Notice]:
    if locations := sorted({speed.location_id for speed in speeds if not speed.agrees}):
        yield notice("server_disagrees", count=len(locations), locations=few(locations))
