"""Each programme's cadence and thresholds. A definition may override them, and its revision stores them."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import ConfigDict, Field

from fcc_models.fields import Id, Percent, Seconds, Strict
from fcc_models.reports import Kind

Profile = Literal["fcc", "fcc-high-latency", "bead"]


# In a definition, each of these keys may be left to the profile, and its JSON schema says so.
_FILLED_BY_PROFILE = ConfigDict(json_schema_extra={"required": []})


class Cadence(Strict):
    model_config = _FILLED_BY_PROFILE

    window_seconds: Seconds
    latency_every_seconds: Seconds
    speed_every_seconds: Seconds
    speed_test_seconds: Seconds


class Level(Strict):
    """What is withheld when compliance is under 100 and at least `from_compliance`."""

    level: Id
    from_compliance: Annotated[float, Field(ge=0, lt=100)]
    withheld_percent: Annotated[float, Field(ge=0, le=100)]


class Rules(Strict):
    model_config = _FILLED_BY_PROFILE

    speed_percent_of_tier: Percent  # A speed test passes at this share of the tier.
    speed_pass_percent: Percent  # This share of speed tests must pass, in each direction.
    latency_ms: Annotated[float, Field(gt=0, le=1_000_000)]
    latency_pass_percent: Percent
    levels: Annotated[list[Level], Field(max_length=20)]  # Empty: pass or fail.
    evenings: Annotated[int, Field(ge=1, le=92)]  # In a complete week.
    evening_from_hour: Annotated[int, Field(ge=0, le=23)]
    evening_until_hour: Annotated[int, Field(ge=1, le=24)]
    advertised_limit_percent: Annotated[float, Field(gt=0)]  # Faster results are flagged.
    crosstalk_download_kbps: Annotated[float, Field(ge=0)]  # A subscriber's load above this defers a test.
    crosstalk_upload_kbps: Annotated[float, Field(ge=0)]
    retry_seconds: Seconds  # Between tries of a deferred speed test.
    first_try_percent: Percent  # A speed test is first tried within this share of its slot.

    @property
    def evening_seconds(self) -> int:
        return (self.evening_until_hour - self.evening_from_hour) * 3600


EVENING_FROM_HOUR = 18
CADENCE = Cadence(
    window_seconds=6 * 3600, latency_every_seconds=60, speed_every_seconds=3600, speed_test_seconds=15
)

# A shorter speed test is flagged, and the worst case fails one of under half this length.
SHORTEST_SPEED_TEST_SECONDS: dict[Profile, int] = {"fcc": 10, "fcc-high-latency": 10, "bead": 15}


def excuses_crosstalk(profile: Profile, kind: Kind) -> bool:
    """Whether a test that the subscriber's own traffic put off is excused. BEAD excuses no ping."""
    return (profile, kind) != ("bead", "latency")


def files_every_result(profile: Profile) -> bool:
    """Whether no result may be left out of a filing, so that one week of several cannot be filed alone."""
    return profile == "bead"


SMALLEST_SAMPLE = 5  # Locations, unless an obligation states its size.


class MeasuredElsewhere(NamedTuple):
    """A standard of a whole year, whose figure the carrier declares."""

    name: str
    limit: float
    lower_is_better: bool

    def met_by(self, value: float) -> bool:
        return value <= self.limit if self.lower_is_better else value >= self.limit


DECLARED_STANDARDS: dict[Profile, MeasuredElsewhere] = {
    "bead": MeasuredElsewhere("outage_hours", 48, lower_is_better=True),
    "fcc-high-latency": MeasuredElsewhere("mos", 4, lower_is_better=False),
}

_FCC = {
    "speed_percent_of_tier": 80,
    "speed_pass_percent": 80,
    "latency_ms": 100,
    "latency_pass_percent": 95,
    "levels": [
        {"level": "1", "from_compliance": 85, "withheld_percent": 5},
        {"level": "2", "from_compliance": 70, "withheld_percent": 10},
        {"level": "3", "from_compliance": 55, "withheld_percent": 15},
        {"level": "4", "from_compliance": 0, "withheld_percent": 25},
    ],
    "evenings": 7,
    "evening_from_hour": EVENING_FROM_HOUR,
    "evening_until_hour": 24,
    "advertised_limit_percent": 150,
    "crosstalk_download_kbps": 64,
    "crosstalk_upload_kbps": 32,
    "retry_seconds": 60,
    "first_try_percent": 25,
}


def profile_rules(profile: Profile, download_mbps: float, upload_mbps: float) -> dict[str, Any]:
    """Return the rules that a profile sets for a tier, as the keys of `Rules`."""
    tenth_of_tier = {
        "crosstalk_download_kbps": download_mbps * 1000 / 10,
        "crosstalk_upload_kbps": upload_mbps * 1000 / 10,
    }
    profiles: dict[Profile, dict[str, Any]] = {
        "fcc": _FCC,
        "fcc-high-latency": {**_FCC, "latency_ms": 750},
        "bead": {**_FCC, "levels": [], **tenth_of_tier},
    }
    return profiles[profile]
