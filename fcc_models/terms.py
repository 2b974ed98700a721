"""What an obligation tells the verdict of one quarter, and which rules need its waiver."""

from typing import NamedTuple

from fcc_models.definition import CampaignConfig
from fcc_models.profiles import profile_rules
from fcc_models.slots import is_rehearsal

# The rules that decide a verdict, each with whether a lower value is the easier one to pass.
_LOWER_IS_LOOSER = {
    "speed_percent_of_tier": True,
    "speed_pass_percent": True,
    "latency_pass_percent": True,
    "latency_ms": False,
    "evenings": True,
}
_HOURS = ("evening_from_hour", "evening_until_hour")


class Terms(NamedTuple):
    sample_size: int = 0  # How many locations the quarter needs. A part of an obligation is not held to it.
    waiver: str | None = None  # What allows rules that are looser than the profile's.
    pre_testing: bool = False  # If so, missing a standard withholds nothing.
    left_out: tuple[str, ...] = ()  # The obligation's other campaigns. With any, only a part is judged.

    def is_rehearsal(self, config: CampaignConfig) -> bool:
        """Whether a campaign tests too sparsely to be filed, or has looser rules that no waiver allows."""
        return is_rehearsal(config) or bool(looser_rules(config) and not self.waiver)


NO_TERMS = Terms()


def judging_rules(config: CampaignConfig) -> dict[str, float]:
    """The rules on which campaigns must agree to be judged together. The others only say how to test."""
    return {key: getattr(config.rules, key) for key in (*_LOWER_IS_LOOSER, *_HOURS)}


def looser_rules(config: CampaignConfig) -> list[str]:
    """Name the judging rules that are easier to pass than the profile's.

    Any other hours are looser: they leave out some of the busiest, or dilute them with quieter ones.
    """
    ours = judging_rules(config)
    usual = profile_rules(config.profile, config.download_mbps, config.upload_mbps)
    changed = [key for key in ours if ours[key] != usual[key]]
    return [key for key in changed if key in _HOURS or (ours[key] < usual[key]) == _LOWER_IS_LOOSER[key]]
