"""Tonight's coverage: how many of an open window's slots are due, and how many of those were measured."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, text

from fcc_models.definition import CampaignConfig
from fcc_models.profiles import Profile, excuses_crosstalk
from fcc_models.reports import Kind
from fcc_models.schedule import EPOCH, Span, Timetable
from fcc_models.slots import Revision, Run, Window, window_at
from fcc_models.verdict import KINDS
from fcc_workers.compliance import counting
from fcc_workers.compliance.counting import DueSlots, Question
from fcc_workers.compliance.history import FELL_DUE

# An update longer ago than this is taken to have come before the open window, unless a run says otherwise.
SETTLED_AFTER = timedelta(days=1)

# A paused or failed campaign loses slots, so it shows. One never activated, or stopped by us, owes none.
_OWES_SLOTS = """c.state NOT IN ('ARCHIVED', 'NOT_ACTIVE') AND c.retired_at IS NULL
    AND (CAST(:name AS text) IS NULL OR c.name = :name)"""
_TIMETABLES = text(f'SELECT DISTINCT timetable COLLATE "C" FROM campaigns c WHERE {_OWES_SLOTS}')

# What a definition says of its slots, which many campaigns have in common. `shared_config` reads it.
SHARED_CONFIG = "definition - ARRAY['name', 'study_area', 'locations', 'targets', 'rules']"

# The campaigns that may have a window open, grouped by the revisions and runs that decide it, so that
# thousands on one schedule are worked out once. `settled` is the latest revision older than SETTLED_AFTER.
# If that is the campaign's present one, only the last run can matter, unless that resumed a window which
# an earlier run opened, as without a schedule.
_CANDIDATES = text(f"""
    SELECT json_agg(c.id) AS ids, json_agg(c.name) AS names, runs.listed::text COLLATE "C" AS runs, (
        SELECT json_agg(json_build_array(
            revision, CASE WHEN revision > least(settled.revision, runs.revision) THEN created_at END,
            {SHARED_CONFIG}) ORDER BY revision)
        FROM revisions WHERE campaign_id = c.id AND revision >= least(settled.revision, runs.revision)
    )::text COLLATE "C" AS revisions
    FROM campaigns c,
    LATERAL (
        SELECT CASE WHEN c.revision = 1 THEN 1 ELSE (
            SELECT coalesce(max(revision), 1) FROM revisions
            WHERE campaign_id = c.id AND created_at <= :recent
        ) END AS revision OFFSET 0
    ) AS settled,
    LATERAL (
        SELECT min(revision) AS revision, max(ends_at) AS ends_at,
               json_agg(json_build_array(revision, starts_at, ends_at, state = 'MISSED')
                         ORDER BY starts_at, ordinal) AS listed
        FROM (
            SELECT * FROM activations WHERE campaign_id = c.id AND {FELL_DUE}
            ORDER BY ordinal DESC
            LIMIT CASE WHEN settled.revision = c.revision AND c.timetable <> ALL(:unscheduled) THEN 1 END
        ) AS latest
        WHERE ends_at > CASE WHEN settled.revision = c.revision THEN :now ELSE :recent END
    ) AS runs
    WHERE {_OWES_SLOTS} AND (c.timetable = ANY(:open) OR runs.ends_at > :now OR settled.revision < c.revision)
    GROUP BY 3, 4
""")
_RUNS = TypeAdapter(list[Run])
_REVISIONS = TypeAdapter(list[tuple[int, datetime | None, dict[str, Any]]])


class Coverage(NamedTuple):
    window: Span
    slots: dict[Kind, DueSlots]


def coverage(tx: Connection, now: datetime, name: str | None = None) -> dict[str, Coverage]:
    """The coverage of each campaign, or of the named one, that has a window open or a run under way."""
    timetables = {stored: Timetable.load(stored) for stored in tx.scalars(_TIMETABLES, {"name": name})}
    asked = {
        "open": [stored for stored, each in timetables.items() if each.open_window(now)],
        "unscheduled": [stored for stored, each in timetables.items() if not each.schedule],
    }
    names_in: dict[tuple[Window, Profile], dict[int, str]] = defaultdict(dict)
    for group in tx.execute(_CANDIDATES, asked | {"name": name, "now": now, "recent": now - SETTLED_AFTER}):
        revisions = _revisions(group.revisions)
        if window := window_at(revisions, _RUNS.validate_json(group.runs or "[]"), now):
            names_in[window, revisions[-1].config.profile].update(zip(group.ids, group.names, strict=True))
    questions = [
        Question.about(list(names), kind, slots, now)._replace(
            sample=sample, excusable=excuses_crosstalk(profile, kind)
        )
        for (window, profile), names in names_in.items()
        for kind in KINDS
        for slots, sample in window.stretches(kind)
    ]
    due, found = counting.by_campaign(tx, questions), dict[str, Coverage]()
    for (window, _), names in names_in.items():
        span = window.span
        found |= {name: Coverage(span, due[campaign]) for campaign, name in names.items()}
    return found


def totals(coverages: Iterable[Coverage]) -> dict[Kind, DueSlots]:
    every = [each.slots for each in coverages]
    return {kind: DueSlots(*map(sum, zip(*(slots[kind] for slots in every), strict=True))) for kind in KINDS}


def shared_config(stored: dict[str, Any]) -> CampaignConfig:
    return CampaignConfig.model_validate(stored | {"name": "any"})


def _revisions(listed: str) -> list[Revision]:
    """Read a group's revisions, as _CANDIDATES gives them."""
    return [
        Revision(number, created_at or EPOCH, shared_config(config))
        for number, created_at, config in _REVISIONS.validate_json(listed)
    ]
