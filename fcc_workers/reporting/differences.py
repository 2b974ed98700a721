"""Where a quarter's rules differ from its profile's, and where they changed during the quarter."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from fcc_models.api.verdicts import Override, RuleChange
from fcc_models.definition import CampaignConfig
from fcc_models.profiles import CADENCE, Rules, profile_rules
from fcc_models.slots import Revision
from fcc_workers.compliance.quarter import CampaignQuarter


def overrides(quarter: CampaignQuarter) -> Iterator[Override]:
    config = quarter.config
    rules = Rules.model_validate(profile_rules(config.profile, config.download_mbps, config.upload_mbps))
    usual = _settings(config.model_copy(update={"rules": rules, "cadence": CADENCE}))
    for key, value in _settings(config).items():
        if value != usual[key]:
            yield Override(campaign=quarter.name, key=key, value=value, profile_value=usual[key])


def changes(quarter: CampaignQuarter) -> Iterator[RuleChange]:
    """How the revisions that measured differ, one from the next, up to the one that judges them all."""
    earlier = [revision for revision in quarter.measured if revision.number < quarter.judged_by.number]
    for before, after in pairwise([*earlier, quarter.judged_by]):
        yield from _between(quarter.name, before, after)


def not_applied(quarter: CampaignQuarter) -> list[RuleChange]:
    """What a later revision would change, if it was stored before the quarter's filing was due."""
    later = quarter.campaign.revisions[quarter.judged_by.number :]
    in_time = [each for each in later if each.created_at.date() <= quarter.period.quarter.file_by]
    return list(_between(quarter.name, quarter.judged_by, in_time[-1])) if in_time else []


def _between(campaign: str, before: Revision, after: Revision) -> Iterator[RuleChange]:
    was = _settings(before.config)
    for key, value in _settings(after.config).items():
        if value != was[key] and not key.startswith("cadence."):  # Each window keeps its own cadence.
            when = {"revision": after.number, "at": after.created_at}
            yield RuleChange(campaign=campaign, key=key, value=value, was=was[key], **when)


def _settings(config: CampaignConfig) -> dict[str, Any]:
    """What bears on a verdict, by the key that a definition gives it, such as `rules.latency_ms`."""
    found = config.model_dump(include={"profile", "timezone", "download_mbps", "upload_mbps"})
    for table, values in (("rules", config.rules), ("cadence", config.cadence)):
        found |= {f"{table}.{key}": value for key, value in values.model_dump().items()}
    return found
