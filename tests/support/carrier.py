"""A carrier's quarters. Each campaign has a week of one evening, under a waiver, which is quick to judge."""

from datetime import datetime

import pytest

from fcc_models.api.standing import StandingRequest
from fcc_models.refusal import Refusal, parse
from fcc_workers.services import files, filings, obligations, standing, verdicts
from tests.support import weeks
from tests.support.actor import TESTER
from tests.support.views import listed, review
from tests.support.weeks import MBIT, at

MONDAYS = {1: "2025-01-13", 2: "2025-04-07", 3: "2025-07-07", 4: "2025-11-10"}
AREA = "411001"


def opening(day):
    return datetime.fromisoformat(f"{day}T18:00{'-05:00' if '03-09' < day[5:] < '11-02' else '-06:00'}")


def evening(day, location="01", slow=0):
    """One evening's results, in which the first `slow` of six downloads fail."""
    shift = opening(day) - at()
    results = [
        {key: value + shift if isinstance(value, datetime) else value for key, value in each.items()}
        for each in weeks.evenings([0], location)
    ]
    return [each | {"bytes": MBIT} for each in results[:slow]] + results[slow:]


def keys(day=MONDAYS[1], *locations, **changes):
    """The keys of a campaign of one evening."""
    schedule = {"cron": "0 18 * * *", "from": day, "until": day}
    sample = weeks.sample(*locations or ["01"])
    return {"study_area": AREA, "schedule": schedule, "rules": {"evenings": 1}, "locations": sample} | changes


class Carrier:
    def __init__(self, world):
        self.world = world
        world.spoilt = True  # The results are stored without activations.
        self.on("2024-12-01")

    def on(self, day, time="12:00Z"):
        self.world.now = datetime.fromisoformat(f"{day}T{time}")

    def quarter(self, name, number=1, *, slow=0, location="01", day=None, stored=True, size=1, **changes):
        """Store a campaign of one evening. Its obligation needs `size` locations, unless that is None."""
        day, simulated = day or MONDAYS[number], changes.pop("simulated", False)
        weeks.create(name, **keys(day, *location.split(), **changes))
        if not changes.get("practice"):
            assert self.state(campaigns=[name], waiver="DA 25-1", sample_size=size)["ok"]
        if stored:
            results = [each for one in location.split() for each in evening(day, one, slow)]
            weeks.store(results, name, simulated=simulated)

    def ask(self, service, *names, **request):
        """Call a service about these campaigns, or else about the study area."""
        chosen = (
            {"campaigns": list(names)} if names else {} if "campaigns" in request else {"study_area": AREA}
        )
        try:
            return self.world.call(service, parse(service.request_type, chosen | request))
        except Refusal as refusal:
            return refusal.as_json()

    def state(self, *names, **request):
        return self.ask(obligations.change_obligation, *names, **request)

    def verdict(self, *names, **request):
        return self.ask(verdicts.verdict, *names, **request)

    def year(self, *names):
        return self.verdict(*names, year=2025)

    def export(self, *names, **request):
        return self.ask(files.export, *names, **request)

    def certify(self, *names, quarter="2025Q1", **request):
        return self.ask(filings.certified, *names, quarter=quarter, **request)

    def file(self, quarter="2025Q1", **request):
        """Export and certify, and return the filing's id."""
        exported = self.export(quarter=quarter, **request)
        assert self.certify(quarter=quarter)["filing_id"] == exported["filing_id"]
        return exported["filing_id"]

    def record(self, *names, quarter="2025Q1"):
        return self.ask(filings.list_filings, *names, quarter=quarter)["items"]

    def files(self, filing, actor=TESTER):
        found = files.filed_files(actor, parse(files.filed_files.request_type, {"filing": filing}))
        return {file.name: file.stream.read() for file in found.contents}

    def retire(self, name, retired=True):
        self.world.sql(
            f"UPDATE campaigns SET retired_at = {'now()' if retired else 'NULL'} WHERE name = '{name}'"
        )

    def rows(self, **request):
        return self.world.call(standing.standing, StandingRequest(**{"year": 2025} | request))["items"]

    def stands(self, number=1, *fields):
        """Pick from one quarter of the only row, by default its outcome and how far its filing has got."""
        [row] = self.rows()
        return weeks.pick(row["quarters"][number - 1], *fields or ("outcome", "filing"))

    def problems(self):
        """The kind and quarter of each problem with an obligation, once the statuses are renewed."""
        review()
        return [(each.kind, each.quarter) for each in listed(self.world) if each.quarter]


@pytest.fixture
def carrier(world):
    return Carrier(world)
