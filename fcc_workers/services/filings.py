"""Put a quarter's certification, attestation or withdrawal on record, and read that record."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from fcc_models.actor import OPERATE, READ, Actor
from fcc_models.api.base import Listing
from fcc_models.api.filings import (
    Certified,
    CertifyRequest,
    FilingEvent,
    FilingRecord,
    FilingRequest,
    ReasonedFilingRequest,
)
from fcc_models.fields import zone
from fcc_models.notices import Notice, notice
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, filing_events, members
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance import filings
from fcc_workers.compliance.filings import Filing
from fcc_workers.compliance.ledger import Ledger, mark
from fcc_workers.files.filing import drafted, present_digest, store
from fcc_workers.services import selection
from fcc_workers.services.service import service


@service(OPERATE, db.snapshot)
def certified(tx: Connection, actor: Actor, request: CertifyRequest) -> Certified:
    """Record that a filing was certified in USAC's portal. By default it is the quarter's latest."""
    now, quarter = db.now(tx), Quarter.parse(request.quarter)

    def has_something_to_certify(each: Ledger) -> bool:
        stored = filings.of_quarter(tx, each.obligation.id, quarter)
        if request.filing:
            return request.filing in [filing.id for filing in stored]
        return bool(stored or each.whole(Period(quarter)).quarters)

    ledger = selection.one_ledger(tx, request, quarter.year, now, has_something_to_certify)
    today = now.astimezone(zone(ledger.obligation.timezone)).date()
    if request.on and not quarter.first_day <= request.on <= today:
        raise Refusal("certified_on_wrong_day", field="on", day=request.on, quarter=quarter, today=today)
    filing = _filing_to_certify(ledger, request, quarter)
    present = present_digest(ledger, filing)
    differs, again = present != filing.digest, filing == ledger.filed(quarter)
    warnings = list(doubts(filing))
    if differs:
        warnings.append(notice("difference_accepted" if again else "data_differs_from_filing", id=filing.id))
    done = _record(
        ledger,
        "certified",
        quarter,
        filing,
        actor,
        reason=request.reason,
        certified_on=request.on or (None if again else today),
        confirmation=request.confirmation,
        accepted=present if differs and again else None,
    )
    return done.model_copy(update={"warning_details": warnings})


def _filing_to_certify(ledger: Ledger, request: CertifyRequest, quarter: Quarter) -> Filing:
    """Find the filing that is meant, or store the quarter as one if it has none. Refuse a part."""
    stored = filings.of_quarter(ledger.tx, ledger.obligation.id, quarter)
    filing = next((each for each in stored if request.filing in (None, each.id)), None)
    if request.filing and not filing:
        raise Refusal(
            "filing_of_another",
            field="filing",
            id=request.filing,
            quarter=quarter,
            obligation=str(ledger.obligation),
        )
    if filing and (request.study_area or set(filing.summary.campaigns) <= set(request.campaigns)):
        return filing
    whole = ledger.whole(Period(quarter))
    if others := [
        each.name for each in whole.quarters if request.campaigns and each.name not in request.campaigns
    ]:
        raise Refusal("part_is_no_filing", others=others)
    if filing:
        return filing
    if not any(each.measured for each in whole.quarters):
        raise Refusal("nothing_to_certify", obligation=str(ledger.obligation), quarter=quarter)
    with drafted(ledger, whole.judge(ledger.tx, ledger.now)) as draft:
        return store(ledger, draft, "certification")


def doubts(filing: Filing) -> Iterator[Notice]:
    """Give the reasons to doubt that USAC has all of a quarter, if it has this filing."""
    if filing.origin == "certification":
        yield notice("no_export_on_record", quarter=filing.quarter)
    if not filing.summary.over:
        yield notice("filed_before_the_end", quarter=filing.quarter)


@service(OPERATE, db.snapshot)
def uncertify(tx: Connection, actor: Actor, request: ReasonedFilingRequest) -> Certified:
    """Withdraw a quarter's certification or attestation. The record keeps both it and the withdrawal."""
    quarter = Quarter.parse(request.quarter)
    ledger = selection.one_ledger(
        tx, request, quarter.year, db.now(tx), lambda each: str(quarter) in each.certifications
    )
    if str(quarter) not in ledger.certifications:
        raise Refusal("not_certified", obligation=str(ledger.obligation), quarter=quarter)
    return _record(ledger, "uncertified", quarter, ledger.filed(quarter), actor, reason=request.reason)


@service(OPERATE, db.snapshot)
def attested(tx: Connection, actor: Actor, request: ReasonedFilingRequest) -> Certified:
    """Record that USAC was told of a quarter without subscribers, or without testing."""
    quarter = Quarter.parse(request.quarter)
    ledger = selection.one_ledger(tx, request, quarter.year, db.now(tx))
    if ledger.filed(quarter):
        raise Refusal("certified_already", obligation=str(ledger.obligation), quarter=quarter)
    if quarter > Quarter.at(ledger.now, ledger.obligation.timezone):
        raise Refusal("quarter_not_begun", field="quarter", quarter=quarter)
    return _record(ledger, "attested", quarter, None, actor, reason=request.reason)


def _record(
    ledger: Ledger,
    event: FilingEvent,
    quarter: Quarter,
    filing: Filing | None,
    actor: Actor,
    **columns: object,
) -> Certified:
    """Record an event under its filing's campaigns, or else under the obligation's newest."""
    tx, obligation = ledger.tx, ledger.obligation
    theirs = select(campaigns.c.id, campaigns.c.name).join(members).filter_by(obligation_id=obligation.id)
    every = {row.id: row.name for row in tx.execute(theirs.order_by(campaigns.c.id))}
    named = {id: name for id, name in every.items() if filing and name in filing.summary.campaigns}
    named = named or dict([every.popitem()])
    links = {"obligation_id": obligation.id, "filing_id": filing.id if filing else None}
    filings.record(tx, event, dict.fromkeys(named), quarter, actor.name, ledger.now, **links, **columns)
    mark(tx, obligation, quarter)
    certification = filings.certifications(tx, [obligation.id]).get((obligation.id, str(quarter)))
    return Certified(
        obligation=str(obligation),
        campaigns=sorted(named.values()),
        quarter=str(quarter),
        filing=filings.state(certification, filings.of_quarter(tx, obligation.id, quarter)),
        filing_id=links["filing_id"],
    )


@service(READ, db.snapshot)
def list_filings(tx: Connection, actor: Actor, request: FilingRequest) -> Listing[FilingRecord]:
    """List a quarter's exports, each with its files' hashes, and its certifications."""
    ids = [each.id for each in selection.fitting(tx, request)]
    events = filing_events.c
    of_obligation = any_of(events.obligation_id, ids)
    if request.study_area:
        theirs = select(members.c.campaign_id).where(any_of(members.c.obligation_id, ids))
        which = of_obligation | (events.obligation_id.is_(None) & events.campaign_id.in_(theirs))
    else:
        named = any_of(events.campaign_id, (each.id for each in choose.named(tx, request.campaigns)))
        attestation = events.filing_id.is_(None) & events.event.in_(["attested", "uncertified"])
        which = named | (of_obligation & attestation)
    return Listing(items=filings.records(tx, Quarter.parse(request.quarter), which))
