"""Check the ACSs that a definition names, before it is stored."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from fcc_models.definition import AnyDefinition, Definition, acs_name
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, results, revisions
from fcc_workers.acs import named
from fcc_workers.bulk import any_of


def check_acs_choice(given: Sequence[AnyDefinition]) -> None:
    """Refuse a name that is unknown, and ACSs that cannot share a campaign.

    A terminal without FCC_ACS does not know the kind of `default`, and cannot check it. The prober does.
    """
    for definition in (one for one in given if isinstance(one, Definition)):
        fields = {acs_name(definition.acs): "acs"}  # Where each name is first given.
        for index, location in enumerate(definition.locations):
            if location.acs:
                fields.setdefault(location.acs, f"locations[{index}].acs")
        names = list(definition.locations_by_acs())
        for name, field in fields.items():
            if name in (*names, definition.acs):  # `default` is not needed if every location names another.
                named.refuse_unknown(name, field)
        if len(names) > 1:
            _check_sharing(definition.name, names)


def _check_sharing(campaign: str, names: list[str]) -> None:
    configured = named.configured()
    used = {name: configured[name] for name in names if name in configured}
    real = any(acs.kind != "simulated" for acs in used.values())
    for name, acs in used.items():
        if not acs.probed:
            raise Refusal("webhook_shares_campaign", campaign=campaign, names=names, acs=name)
        if real and acs.kind == "simulated":
            raise Refusal("simulated_beside_real", campaign=campaign, names=names, acs=name)


def check_acs_change(tx: Connection, given: Sequence[AnyDefinition]) -> None:
    """Refuse an update that moves a campaign with real results to simulated devices, or the other way."""
    wanted = {one.name: sorted(one.locations_by_acs()) for one in given if isinstance(one, Definition)}
    latest = select(campaigns.c.id, campaigns.c.name, revisions.c.acs_names).join_from(campaigns, revisions)
    latest = latest.where(any_of(campaigns.c.name, wanted), revisions.c.revision == campaigns.c.revision)
    for id, campaign, names in tx.execute(latest).all():
        if names == wanted[campaign]:
            continue
        first = select(results.c.simulated).filter_by(campaign_id=id).order_by(*results.primary_key).limit(1)
        was = tx.scalar(first)
        will_be = {
            acs.kind == "simulated" for name, acs in named.configured().items() if name in wanted[campaign]
        }
        if was is not None and will_be - {was}:
            raise Refusal("simulated_changes", campaign=campaign, had="simulated" if was else "real")
