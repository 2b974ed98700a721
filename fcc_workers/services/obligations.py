"""Read and state what an obligation owes, and declare the standards that are measured elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection, insert, select, update

from fcc_models.actor import OPERATE, READ, Actor
from fcc_models.api.obligations import (
    Declaration,
    Declared,
    ObligationChange,
    ObligationChanged,
    ObligationResponse,
)
from fcc_models.api.selection import Selection
from fcc_models.notices import Notice, notice
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.slots import is_rehearsal
from fcc_models.tables import declarations
from fcc_models.tables import obligations as stored
from fcc_models.terms import judging_rules
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance import obligations
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.ledger import Ledger, mark
from fcc_workers.compliance.obligations import Obligation
from fcc_workers.compliance.quarter import campaign_quarter
from fcc_workers.compliance.year import declared_standard
from fcc_workers.services import selection
from fcc_workers.services.service import service


@service(READ)
def obligation(tx: Connection, actor: Actor, request: Selection) -> ObligationResponse:
    """Show an obligation: its campaigns, its sample's size, its last quarter, pre-testing and any waiver."""
    return describe(_selected(tx, request))


@service(OPERATE)
def change_obligation(tx: Connection, actor: Actor, request: ObligationChange) -> ObligationChanged:
    """State an obligation's sample size, its last quarter, its pre-testing or its waiver."""
    found = _selected(tx, request)
    its_row = stored.c.id == found.obligation.id
    sizes = tx.execute(
        select(stored.c.sample_sizes).where(its_row).with_for_update(key_share=True)
    ).scalar_one()
    if request.sample_size:
        first = str(Quarter.parse(request.from_quarter, "from")) if request.from_quarter else ""
        sizes = {since: size for since, size in sizes.items() if since < first} | {first: request.sample_size}
    changes = {"sample_sizes": sizes}
    for key in ("last_quarter", "pre_testing_until"):
        if (quarter := getattr(request, key)) is not None:
            changes[key] = str(Quarter.parse(quarter, key)) if quarter else None
    if request.waiver is not None:
        changes["waiver"] = request.waiver.strip() or None
    changed = Obligation(
        *tx.execute(update(stored).where(its_row).values(changes).returning(*stored.c)).one()
    )
    mark(tx, changed)
    return ObligationChanged(**dict(describe(replace(found, obligation=changed))))


@service(OPERATE)
def declare(tx: Connection, actor: Actor, request: Declaration) -> Declared:
    """Record a year's hours of outage, for BEAD, or its voice score, for high latency. The latest counts."""
    found = _selected(tx, request)
    name, value = ("mos", request.mos) if request.mos else ("outage_hours", request.outage_hours)
    standard = declared_standard(found.obligation.profile, value)
    if not standard or standard.standard != name:
        raise Refusal("standard_not_in_profile", field=name, profile=found.obligation.profile)
    if request.year > Quarter.at(found.now, found.obligation.timezone).year:
        raise Refusal("year_not_begun", field="year", year=request.year)
    row = {"year": request.year, "value": value, "at": found.now, "actor": actor.name}
    tx.execute(insert(declarations).values(obligation_id=found.obligation.id, **row))
    return Declared(**dict(standard), year=request.year, campaigns=describe(found).campaigns)


def describe(ledger: Ledger) -> ObligationResponse:
    of = ledger.obligation
    names = [each.campaign.name for each in ledger.campaigns if not each.campaign.retired]
    size = of.sample_sizes[max(of.sample_sizes)] if of.sample_sizes else None
    live = {
        each.campaign.id: each.campaign.name
        for each in ledger.campaigns
        if each.is_current and not each.campaign.archived
    }
    more = {"campaigns": names, "newest_campaign": live[max(live)] if live else None, "sample_size": size}
    return ObligationResponse.model_validate(of._asdict() | more)


def _selected(tx: Connection, request: Selection) -> Ledger:
    now = db.now(tx)
    return selection.one_ledger(tx, request, now.year, now)


def refuse_disagreement(tx: Connection, names: Sequence[str]) -> None:
    for disagreement in disagreements(tx, names):
        raise Refusal(disagreement)


def disagreements(tx: Connection, names: Sequence[str]) -> Iterator[Notice]:
    """Find where these campaigns' judging rules differ from those of their obligation's others in a quarter.

    This locks their obligations, so that of two requests that disagree, the later sees the earlier.
    """
    given = {campaign.id for campaign in choose.named(tx, names)}
    shared = [each for each in obligations.of_campaigns(tx, given) if each.study_area]
    locked = (
        select(stored.c.id).where(any_of(stored.c.id, (each.id for each in shared))).order_by(stored.c.id)
    )
    tx.execute(locked.with_for_update(key_share=True))
    for each in shared:
        current = [one.campaign for one in obligations.enrolled(tx, each) if one.is_current]
        current = [one for one in current if not is_rehearsal(one.revisions[-1].config)]
        # Campaigns that have only ever had the same rules agree, so most requests read no quarter at all.
        if len({str(judging_rules(r.config)) for campaign in current for r in campaign.revisions}) > 1:
            yield from _disagreeing(tx, current, given)


def _disagreeing(tx: Connection, campaigns: Sequence[JudgedCampaign], given: set[int]) -> Iterator[Notice]:
    now = db.now(tx)
    for campaign in (each for each in campaigns if each.id in given):
        planned = {*choose.quarters_with_windows(campaign, now), *choose.quarters_with_results(tx, campaign)}
        for period in map(Period, sorted(planned or [campaign.quarter_at(now)])):
            own = judging_rules(campaign_quarter(tx, campaign, period, now).config)
            for rival in choose.possibly_in(tx, campaigns, period):
                other = campaign_quarter(tx, rival, period, now)
                keys = [key for key, value in judging_rules(other.config).items() if value != own[key]]
                if keys and other.windows and not other.simulated:
                    names = {"name": campaign.name, "other": other.name}
                    yield notice("rules_disagree", **names, quarter=period.quarter, keys=keys)
