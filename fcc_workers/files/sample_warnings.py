"""What looks mistaken in a sample that can be used all the same."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from fcc_models.definition import AnyDefinition, Definition, acs_name
from fcc_models.fields import tier_text, zone
from fcc_models.notices import Notice, few, notice
from fcc_models.us_zones import guess_zone
from fcc_workers.files.sample import SampleFile, comparable

_WINTER = datetime(2027, 1, 15, tzinfo=UTC)


def sample_warnings(sample: SampleFile) -> list[Notice]:
    return [*mixed_groups(sample), *unread_cells(sample)]


def definition_warnings(definition: AnyDefinition, sample: SampleFile | None) -> list[Notice]:
    """Warn of the sample that a definition names, if any, and of where the two disagree."""
    return [*sample_warnings(sample), *_disagreements(definition, sample)] if sample else []


def _disagreements(definition: AnyDefinition, sample: SampleFile) -> Iterator[Notice]:
    """Name the study area, tier or time zone that no row has, as in a file copied from another campaign's.

    A cell that is empty or not understood, such as a tier called "Baseline", is evidence of nothing.
    """
    groups = sample.groups

    def differs(key: str, stated: str, in_rows: Iterable[str]) -> Notice:
        found = few(value[:100] for value in sorted(in_rows))
        return notice(
            "sample_disagrees",
            campaign=definition.name,
            key=key,
            stated=stated,
            file=sample.name,
            found=found,
        )

    areas = {group.study_area for group in groups if group.study_area}
    # A cell may hold the area's name beside its code.
    area = definition.study_area
    if area and areas and not any(comparable(area) in comparable(cell) for cell in areas):
        yield differs("study_area", area, areas)

    tier = tier_text(definition.download_mbps, definition.upload_mbps)
    if sample.tiers and tier not in sample.tiers:
        yield differs("the tier", tier, sample.tiers)
    cells = {group.timezone or "" for group in groups}
    zones = {cell: name for cell in cells if (name := guess_zone(cell))}
    if zones and _winter_offset(definition.timezone) not in map(_winter_offset, zones.values()):
        yield differs("timezone", definition.timezone, zones)


def _winter_offset(timezone: str) -> timedelta | None:
    return _WINTER.astimezone(zone(timezone)).utcoffset()


def mixed_groups(sample: SampleFile) -> Iterator[Notice]:
    """Warn of several study areas, tiers or time zones among the rows, because a campaign has one of each."""
    for key, plural in (("study_area", "study areas"), ("tier", "tiers"), ("timezone", "time zones")):
        counts, spellings = Counter[str](), dict[str, str]()
        for group in sample.groups:
            if value := getattr(group, key):
                counts[spellings.setdefault(comparable(value), value)] += len(group.locations)
        if len(counts) > 1:
            found = few(f"{value[:50]} ({count:,})" for value, count in counts.most_common())
            yield notice("sample_mixes_groups", file=sample.name, what=plural, found=found)


def unread_cells(sample: SampleFile) -> Iterator[Notice]:
    """Warn of rows that no campaign may take, and of advertised speeds under a header that we do not know."""
    if sample.unassigned_rows:
        yield notice("rows_left_out", file=sample.name, rows=few(sample.unassigned_rows))
    for column in sample.columns:
        if not column.read_as and "advertised" in column.header.lower():
            yield notice("speed_column_ignored", file=sample.name, column=column.header[:100])


def tier_above_advertised(definition: AnyDefinition) -> Iterator[Notice]:
    """Warn of locations that are sold less than the tier, because their speed tests can hardly pass."""
    for direction, tier in (("download", definition.download_mbps), ("upload", definition.upload_mbps)):
        slower = [
            f"{location.location_id} ({advertised:g})"
            for location in definition.locations
            if (advertised := getattr(location, f"advertised_{direction}_mbps")) and advertised < tier
        ]
        if slower:
            yield notice(
                "tier_above_advertised",
                campaign=definition.name,
                mbps=tier,
                direction=direction,
                count=len(slower),
                total=len(definition.locations),
                locations=few(slower),
            )


def shared_between_locations(definition: AnyDefinition) -> Iterator[Notice]:
    """Warn of a router or subscriber that several locations name, as after a row was copied."""
    locations = definition.locations
    devices = {
        each.location_id: (acs_name(definition.acs, each.acs), each.device)
        for each in locations
        if each.device
    }
    subscribers = {each.location_id: each.subscriber_id for each in locations}
    for key, by_location in (("device", devices), ("subscriber_id", subscribers)):
        counts = Counter[object](by_location.values())
        # Only the locations are named, because a warning may reach a log and subscribers' ids must not.
        if sharing := [location_id for location_id, value in by_location.items() if counts[value] > 1]:
            yield notice(
                "shared_between_locations", campaign=definition.name, key=key, locations=few(sharing)
            )


def without_device(definition: AnyDefinition) -> Iterator[Notice]:
    found = [location.location_id for location in definition.locations if not location.device]
    if found and isinstance(definition, Definition):
        yield notice("no_device", campaign=definition.name, count=len(found), locations=few(found))
