"""Preflight under each kind of ACS. tests/acs/genieacs has it on GenieACS."""

import pytest

from fcc_models.api.base import Named
from fcc_models.api.definitions import Definitions
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.services import definitions, devices
from fcc_workers.settings import SettingError
from tests.support.actor import TESTER
from tests.support.lab import definition

CAMPAIGN = Named(campaign="c")


@pytest.fixture(autouse=True)
def _campaign(database):
    definitions.create(TESTER, Definitions(definitions=[definition(devices=("fast-1", "offline-2"))]))


def test_preflight_asks_simulated_devices_and_reports_progress_outside_any_transaction(configure):
    configure(acs="simulated")
    steps = []
    answer = devices.preflight(
        TESTER, CAMPAIGN, lambda *step: steps.append((*step, db.engine().pool.checkedout()))
    )
    assert steps == [(0, 2, 0), (1, 2, 0), (2, 2, 0)]
    assert [(check.online, check.download, check.problems) for check in answer.locations] == [
        (True, "by time", []),
        (False, None, ["offline: the simulated device does not answer"]),
    ]
    assert (answer.ok, answer.ready) == (False, 1)


def test_preflight_says_that_a_webhook_acs_has_none(configure):
    configure(acs="webhook")
    with pytest.raises(Refusal, match="a webhook ACS has no preflight"):
        devices.preflight(TESTER, CAMPAIGN)


def test_preflight_asks_for_the_kind_of_acs_when_nothing_names_one(configure):
    configure(acs="")
    with pytest.raises(SettingError, match="FCC_ACS is not set"):
        devices.preflight(TESTER, CAMPAIGN)
