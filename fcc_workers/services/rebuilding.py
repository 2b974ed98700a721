"""Rebuild the filings of a release that kept only their hashes, and not their files or their week."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, func, select, update

from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, filing_events
from fcc_models.tables import obligations as stored
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance import obligations
from fcc_workers.compliance.filings import Filing
from fcc_workers.compliance.ledger import Ledger, Subject, ledger, mark
from fcc_workers.compliance.quarter import campaign_quarter
from fcc_workers.files.filing import drafted, store

Event = Row[*tuple[Any, ...]]
_WAITING = select(filing_events).where(filing_events.c.to_rebuild).order_by(filing_events.c.id)


def rebuild_filings() -> None:
    """Rebuild each quarter in a transaction of its own, so that an interrupted upgrade carries on."""
    with db.long_transaction() as turn:
        turn.exec_driver_sql("SET LOCAL lock_timeout = 0")
        turn.execute(select(func.pg_advisory_xact_lock(func.hashtext("fcc rebuild"))))
        waiting = _by_obligation(turn)
        oldest_first = sorted(waiting.items(), key=lambda each: each[0][1])  # Later ones need their sizes.
        for number, ((obligation_id, quarter), events) in enumerate(oldest_first, 1):
            with db.snapshot() as tx:
                for obligation in obligations.load(tx, stored.c.id == obligation_id):
                    progress = f"Rebuilding filing {number} of {len(waiting)}: {quarter} of {obligation}."
                    print(progress, file=sys.stderr)
                    _rebuild(ledger(tx, obligation, quarter.year, db.now(tx)), quarter, events)
                _set(tx, events, to_rebuild=False)


def _by_obligation(tx: Connection) -> dict[tuple[int | None, Quarter], list[Event]]:
    found = defaultdict(list)
    for event in tx.execute(_WAITING).all():
        [campaign] = choose.load(tx, campaigns.c.id == event.campaign_id)
        quarter, obligation = Quarter.parse(event.quarter), None
        with suppress(Refusal):  # A campaign that cannot be judged has no filing to rebuild.
            its_quarter = campaign_quarter(tx, campaign, Period(quarter), db.now(tx))
            obligation = obligations.of_quarter(tx, its_quarter)
        found[obligation.id if obligation else None, quarter].append(event)
    return found


def _rebuild(of: Ledger, quarter: Quarter, events: Sequence[Event]) -> None:
    """Store the filing that these events were about, and link them to it. A part gets no filing."""
    certifications = [each for each in events if each.event == "certified"]
    certified = {each.campaign_id for each in certifications}
    last = (certifications or events)[-1]
    exports = defaultdict(list)
    for each in events:
        if each.event == "exported":
            exports[each.at, str(each.files)].append(each)

    filing = None
    for export in reversed(exports.values()):
        ids = {each.campaign_id for each in export}
        was_uploaded = export[0].id < last.id and (ids & certified) if certified else True
        if export[0].files and was_uploaded and (filing := _matching(of, quarter, ids, export[0], last)):
            _set(of.tx, export, obligation_id=of.obligation.id, filing_id=filing.id)
            break
    if not filing and certified:
        with suppress(Refusal):
            if subject := _if_whole(of, Period(quarter), certified, last):
                with drafted(of, subject.judge(of.tx, of.now)) as draft:
                    filing = store(of, draft, "rebuilt")
    if filing:
        _set(of.tx, certifications, obligation_id=of.obligation.id, filing_id=filing.id)
        mark(of.tx, of.obligation, quarter)
    elif certified:
        print("Only a part of it was certified, or it cannot be judged: certify it again.", file=sys.stderr)


def _matching(of: Ledger, quarter: Quarter, ids: set[int], export: Event, last: Event) -> Filing | None:
    """Try the quarter and then each week, and store the first whose files have the export's hashes."""
    rows = sum(file["rows"] for file in export.files.values())
    for period in _periods(of, quarter, ids):
        with suppress(Refusal):
            subject = _if_whole(of, period, ids, last)
            if subject and sum(each.results for each in subject.quarters) >= rows:
                with drafted(of, subject.judge(of.tx, of.now)) as draft:
                    if draft.manifest.as_json()["files"] == export.files:
                        return store(of, draft, "export")
    return None


def _periods(of: Ledger, quarter: Quarter, ids: set[int]) -> Iterator[Period]:
    """The quarter, the weeks that begin on a day with results, and then those that begin just before."""
    yield Period(quarter)
    days, measured = Period(quarter).days(), set[int]()
    for campaign in (each.campaign for each in of.campaigns if each.campaign.id in ids):
        measured.update(choose.spans_with_results(of.tx, campaign, [campaign.day(day) for day in days]))
    before = {index - early for index in measured for early in range(1, 7) if index >= early} - measured
    yield from (Period(quarter, days[index]) for index in [*sorted(measured), *sorted(before)])


def _if_whole(of: Ledger, period: Period, ids: set[int], last: Event) -> Subject | None:
    """Select these campaigns, even if retired since, unless the obligation then had another with results."""
    others = [each for each in of.whole(period).quarters if each.id not in ids and each.measured]
    if any(each.campaign.revisions[0].created_at <= last.at for each in others):
        return None
    chosen = [each.campaign for each in of.campaigns if each.campaign.id in ids]
    quarters = [campaign_quarter(of.tx, campaign, period, of.now) for campaign in chosen]
    quarters = [each for each in quarters if each.has_windows_or_results]
    return Subject(quarters, [], of.terms(period.quarter), of) if quarters else None


def _set(tx: Connection, events: Sequence[Event], **values: object) -> None:
    tx.execute(
        update(filing_events).where(any_of(filing_events.c.id, (each.id for each in events))).values(values)
    )
