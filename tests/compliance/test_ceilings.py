"""After a practice run, the verdict points out a model whose results all sit at one ceiling."""

import pytest
from sqlalchemy import update

from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.compliance.verdict import verdict
from fcc_workers.prober.gateway import Transfer
from fcc_workers.reporting import wording

# Each model's download speeds, one for each device, on a tier of 25 Mbit/s.
SPEEDS = {
    "Capped": [18, 17.5, 17.8],
    "At the tier": [24, 24, 24],
    "Slow lines": [18, 12, 17.9],
    "Too few": [10, 10],
    "One is faster": [18, 18, 18, 25],
}


@pytest.mark.slow
def test_only_a_model_that_is_held_under_its_lines_is_named_and_only_after_a_practice(lab):
    devices = {f"{model}/{n}": mbps for model, speeds in SPEEDS.items() for n, mbps in enumerate(speeds)}
    lab.routers.ids = {"serial": "Capped/0"}
    healthy = lab.routers.outcome

    def outcome(run):
        device, kind = run.diagnostic.device, run.diagnostic.kind
        count = round((devices[device] if kind == "download" else 3) * 1e6 / 8)
        model = device.partition("/")[0]
        return healthy(run) if kind == "latency" else Transfer(run.began_at, run.ends_at, count, model=model)

    def warnings():
        with db.transaction() as tx:
            return [line for line in wording.findings(verdict(tx, ["c"], now=lab.now)) if "model" in line]

    lab.routers.outcome, lab.response_seconds = outcome, lambda call: 2
    lab.activate(devices=["serial", *list(devices)[1:]], window=90, latency_every=90, test=1)
    lab.run()
    assert lab.statuses() == ["ok"] * 45
    assert warnings() == []
    with db.transaction() as tx:
        tx.execute(update(campaigns).values(practice=True))
    assert warnings() == [
        "Every download by the model Capped reached about 18.0 Mbit/s, at 3 locations whose lines are sold "
        "as faster. That is probably the router's own limit."
    ]
