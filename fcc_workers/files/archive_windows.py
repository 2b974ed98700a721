"""Decides which windows an archive was meant to fill, for the quarters in which it has no schedule.

This runs at the import, and again after a correction, which may change the time zone or the evening's hours.
"""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from sqlalchemy import Connection, delete, text

from fcc_models.definition import CampaignConfig
from fcc_models.evenings import evening
from fcc_models.quarter import Period
from fcc_models.schedule import Span
from fcc_models.slots import is_rehearsal
from fcc_models.tables import campaigns
from fcc_models.tables.lifecycle import inferred_windows
from fcc_workers.bulk import any_of, batch, insert_all
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance.campaigns import IN_SPAN, JudgedCampaign

_OPENINGS = text(f"""
    WITH starts AS (SELECT started_at FROM results WHERE {IN_SPAN})
    SELECT DISTINCT date_bin(:length, started_at, (SELECT min(started_at) FROM starts)) FROM starts
""")


def infer_windows(tx: Connection, names: Iterable[str]) -> None:
    """Store the inferred windows of each named campaign that is an archive."""
    for archive in choose.load(tx, any_of(campaigns.c.name, names) & (campaigns.c.state == "ARCHIVED")):
        rows = []
        for quarter in choose.quarters_with_results(tx, archive):
            [revision] = archive.planning(quarter, has_results=True)
            infer = _rehearsed if is_rehearsal(revision.config) else _weeks
            spans = infer(tx, archive, revision.config, Period(quarter))
            rows += [{"campaign_id": archive.id, **span._asdict()} for span in spans]
        tx.execute(delete(inferred_windows).filter_by(campaign_id=archive.id))
        tx.execute(insert_all(inferred_windows), batch(rows))


def _weeks(tx: Connection, archive: JudgedCampaign, config: CampaignConfig, period: Period) -> list[Span]:
    """A week starts on the first evening with results. Results after its end start another week."""
    days, chosen = period.days(), list[date]()
    with_results = choose.spans_with_results(tx, archive, [evening(day, config) for day in days])
    if config.schedule and len(with_results) == 1:  # One evening off the schedule is a stray, and no week.
        return []
    for index in with_results:
        if days[index] not in chosen:
            chosen += days[index : index + config.rules.evenings]
    return [evening(day, config) for day in chosen]


def _rehearsed(
    tx: Connection, archive: JudgedCampaign, config: CampaignConfig, period: Period
) -> Iterator[Span]:
    """Windows follow one another from the first result, and those that hold a result are kept."""
    length = timedelta(seconds=config.cadence.window_seconds)
    for opening in tx.scalars(_OPENINGS, archive.within(archive.span(period)) | {"length": length}):
        yield Span(opening, opening + length)
