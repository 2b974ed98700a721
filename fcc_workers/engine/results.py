"""Store results, each once and never changed. No campaign is locked for this."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, select

from fcc_models.reports import CLOCKS_MAY_DIFFER_BY, Result
from fcc_models.tables import locations, results
from fcc_workers import db
from fcc_workers.bulk import batch, insert_all, rows_of

Row = dict[str, Any]
Key = tuple[int, str, str, datetime]
KEY = results.primary_key.columns.keys()
MEASURED = ("status", "target", "ended_at", "bytes", "latency_ms", "packets_sent", "packets_received")
_key_of = itemgetter(*KEY)


class Origin(NamedTuple):
    """The campaign and revision of the activation that a result was reported for."""

    campaign_id: int
    revision: int


def _matching(table: Table, names: Sequence[str]) -> Select[*tuple[Any, ...]]:
    wanted = rows_of(table, names)
    return select(table).where(*(table.c[name] == wanted.c[name] for name in names))


_ADD = insert_all(results).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
_STORED = _matching(results, KEY)
_REVISIONS = _matching(locations, ["campaign_id", "location_id"]).with_only_columns(
    *locations.primary_key.columns
)


def store(
    tx: Connection, reported: Mapping[int, Result], origins: Mapping[str, Origin], simulated: bool
) -> tuple[int, dict[int, str]]:
    """Store the results, which are keyed by their index in the list of reports.

    Return how many were new, and the reason for each index that was rejected. The rest were repeats.
    """
    rejected: dict[int, str] = {}
    rows: dict[int, Row] = {}
    revisions = _revisions(
        tx, {(origins[r.activation_id].campaign_id, r.location_id) for r in reported.values()}
    )
    latest = db.now(tx) + CLOCKS_MAY_DIFFER_BY
    for index, result in reported.items():
        campaign_id, revision = origins[result.activation_id]
        if result.started_at > latest:
            rejected[index] = "started_at: is in the future, so a clock is wrong"
        elif known := revisions.get((campaign_id, result.location_id)):
            revision = revision if revision in known else max(known)
            rows[index] = {
                **vars(result),
                "campaign_id": campaign_id,
                "revision": revision,
                "simulated": simulated,
            }
        else:
            rejected[index] = f"location_id: {result.location_id!r} is not in this activation's campaign"

    # The row that each key ends up with: the list's first, unless the table already has one.
    kept: dict[Key, Mapping[Any, Any]] = {_key_of(row): row for row in reversed(rows.values())}
    # In key order, so that two lists that overlap cannot deadlock.
    in_order = batch([kept[key] for key in sorted(kept)])
    if (added := tx.execute(_ADD, in_order).rowcount) < len(kept):
        kept |= {_key_of(row): row for row in tx.execute(_STORED, in_order).mappings()}

    for index, row in rows.items():
        stored = kept[_key_of(row)]
        if stored is not row and (name := next((n for n in MEASURED if row[n] != stored[n]), None)):
            rejected[index] = f"{name}: contradicts the stored result, which has {stored[name]}"
    return added, rejected


def _revisions(tx: Connection, wanted: set[tuple[int, str]]) -> dict[tuple[int, str], set[int]]:
    """Return the revisions whose sample holds each of these (campaign id, location id) pairs."""
    rows = [{"campaign_id": campaign_id, "location_id": location_id} for campaign_id, location_id in wanted]
    found: dict[tuple[int, str], set[int]] = {}
    for campaign_id, location_id, revision in tx.execute(_REVISIONS, batch(rows)).all():
        found.setdefault((campaign_id, location_id), set()).add(revision)
    return found
