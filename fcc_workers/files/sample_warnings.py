"""What looks mistaken in a sample that can be used all the same. Each warning is a whole sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from fcc_models.definition import AnyDefinition
from fcc_models.fields import zone
from fcc_workers.files.sample import SampleFile, comparable

_LISTED = 5  # Values, rows or locations that one warning names.
# How a sample may spell each US time zone, by the zone's abbreviation in winter.
_ZONE_SPELLINGS = {
    "EST": r"eastern|^e[sd]?t$|new_york",
    "CST": r"central|^c[sd]?t$|chicago",
    "MST": r"mountain|^m[sd]?t$|denver|boise|phoenix",
    "PST": r"pacific(?!/)|^p[sd]?t$|los_angeles",
    "AKST": r"alaska|^ak[sd]?t$|anchorage",
    "HST": r"hawaii|^h[sd]?t$|honolulu",
}
_WINTER = datetime(2027, 1, 15, tzinfo=UTC)


def definition_warnings(definition: AnyDefinition, sample: SampleFile | None) -> list[str]:
    """Warn of the sample that a definition names, if any, and of where the two disagree."""
    warnings = [*sample_warnings(sample), *_disagreements(definition, sample)] if sample else []
    return [f"{definition.name}: {warning}" for warning in warnings]


def _disagreements(definition: AnyDefinition, sample: SampleFile) -> Iterator[str]:
    """Name the study area, tier or time zone that no row has, as in a file copied from another campaign's.

    A cell that is empty or not understood, such as a tier called "Baseline", is evidence of nothing.
    """
    groups = sample.groups
    areas = {group.study_area for group in groups if group.study_area}
    # A cell may hold the area's name beside its code.
    if (
        (area := definition.study_area)
        and areas
        and all(comparable(area) not in comparable(a) for a in areas)
    ):
        yield f"study_area is {area}, but its rows in {sample.name} say {_list(sorted(areas))}."

    tier = f"{definition.download_mbps:g}/{definition.upload_mbps:g}"
    tiers = {f"{group.download_mbps:g}/{group.upload_mbps:g}" for group in groups if group.download_mbps}
    if tiers and tier not in tiers:
        yield f"the tier is {tier}, but its rows in {sample.name} say {_list(sorted(tiers))}."

    zones = {
        group.timezone: abbreviation
        for group in groups
        for abbreviation, spellings in _ZONE_SPELLINGS.items()
        if group.timezone and re.search(spellings, comparable(group.timezone))
    }
    if zones and _WINTER.astimezone(zone(definition.timezone)).tzname() not in zones.values():
        yield f"timezone is {definition.timezone}, but its rows in {sample.name} say {_list(sorted(zones))}."


def sample_warnings(sample: SampleFile) -> list[str]:
    """Warn of mixed groups, of rows that no campaign may take, and of speeds that were not read."""
    warnings = []
    for key, plural in (("study_area", "study areas"), ("tier", "tiers"), ("timezone", "time zones")):
        counts, spellings = Counter[str](), dict[str, str]()
        for group in sample.groups:
            if value := getattr(group, key):
                counts[spellings.setdefault(comparable(value), value)] += len(group.locations)
        if len(counts) > 1:
            values = _list(f"{value[:50]} ({count:,})" for value, count in counts.most_common())
            advice = "A campaign has only one, so choose its rows with sample_where."
            warnings.append(f"{sample.name} mixes locations of several {plural}: {values}. {advice}")
    if sample.unassigned_rows:
        cause = "rows that were left out because a cell that sample_where asks about is empty"
        warnings.append(f"{sample.name} has {cause}: {_list(map(str, sample.unassigned_rows))}.")
    for column in sample.columns:
        if not column.read_as and "advertised" in column.header.lower():
            advice = "Speeds are read from Advertised Download Mbps and Advertised Upload Mbps."
            warnings.append(f"{sample.name} has a column {column.header[:100]!r} that is ignored. {advice}")
    return warnings


def tier_above_advertised(definition: AnyDefinition) -> list[str]:
    """Warn of locations that are sold less than the tier, because their speed tests can hardly pass."""
    warnings = []
    for direction, tier in (("download", definition.download_mbps), ("upload", definition.upload_mbps)):
        slower = [
            f"{location.location_id} ({advertised:g})"
            for location in definition.locations
            if (advertised := getattr(location, f"advertised_{direction}_mbps")) and advertised < tier
        ]
        if slower:
            warnings.append(
                f"{definition.name}: the tier's {tier:g} Mbit/s {direction} is above the advertised speed"
                f" at {len(slower):,} of {len(definition.locations):,} locations: {_list(slower)}."
            )
    return warnings


def shared_between_locations(definition: AnyDefinition) -> Iterator[str]:
    """Warn of a router or subscriber that several locations name, as after a row was copied."""
    for key in ("device", "subscriber_id"):
        counts = Counter(getattr(location, key) for location in definition.locations)
        # Only the locations are named, because a warning may reach a log and subscribers' ids must not.
        if sharing := [
            location.location_id
            for location in definition.locations
            if (value := getattr(location, key)) and counts[value] > 1
        ]:
            yield f"{definition.name}: these locations have the same {key} as another: {_list(sharing)}."


def _list(items: Iterable[str]) -> str:
    texts = [item[:100] for item in items]
    more = f" and {len(texts) - _LISTED:,} more" if len(texts) > _LISTED else ""
    return ", ".join(texts[:_LISTED]) + more
