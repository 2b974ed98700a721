import pytest
from sqlalchemy.exc import DBAPIError

from fcc_workers import db
from fcc_workers.leases import lease
from tests.support.campaigns import sql
from tests.support.wait import wait_for


def is_free(name):
    with lease(name, 60) as held:
        return held is not None


def test_a_lease_has_one_holder_and_does_not_hold_back_vacuum(database):
    with lease("imports", 60):
        assert (is_free("imports"), is_free("alerts")) == (False, True)
        holder = "SELECT backend_xid, backend_xmin FROM pg_stat_activity WHERE datname = current_database()"
        assert sql(database, f"{holder} AND state = 'idle in transaction'") == [(None, None)]
    assert is_free("imports")


def test_installations_in_two_schemas_of_one_database_share_no_lease(database, configure):
    sql(database, "CREATE SCHEMA other")
    with lease("imports", 60):
        configure(database_url=f"{database}?options=-csearch_path%3Dother")
        db.migrate()
        assert is_free("imports")


def test_a_frozen_holder_loses_its_lease_and_can_tell(database):
    with pytest.raises(DBAPIError), lease("imports", 1) as held:
        wait_for(lambda: is_free("imports"))
        held.confirm()
