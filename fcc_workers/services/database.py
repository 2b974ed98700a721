"""Check the database, and bring its schema up to date."""

from sqlalchemy import Connection

from fcc_models.actor import ADMIN, READ, Actor
from fcc_models.api.base import NoArguments, Ok
from fcc_models.api.health import BrokenInvariant, Checked
from fcc_workers import db
from fcc_workers.engine import invariants
from fcc_workers.health import statuses
from fcc_workers.services.rebuilding import rebuild_filings
from fcc_workers.services.service import service, service_without_transaction

MAX_NAMED = 20  # Campaigns that are listed for each broken invariant.


@service(READ, db.snapshot)
def check(tx: Connection, actor: Actor, request: NoArguments) -> Checked:
    """Test the invariants on the live database, and compare the quarters' statuses with their results."""
    outdated = sorted(set(statuses.wrong(tx, db.now(tx))))
    found = invariants.broken(tx) | {"a quarter's status says what its results say": outdated}
    broken = [
        BrokenInvariant(invariant=rule, campaigns=names[:MAX_NAMED]) for rule, names in found.items() if names
    ]
    return Checked(ok=not broken, checked=len(invariants.INVARIANTS) + 1, broken=broken)


@service_without_transaction(ADMIN, audited=False)  # The audit trail may have no table yet.
def migrate(actor: Actor, request: NoArguments) -> Ok:
    """Bring the schema up to date. It is safe to run twice at once."""
    upgrade()
    return Ok()


def upgrade() -> None:
    """Migrate the schema, and then rebuild the filings that an earlier release did not store."""
    db.migrate()
    rebuild_filings()
