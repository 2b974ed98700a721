from io import BytesIO

import pytest

from fcc_models.actor import Actor, Role
from fcc_models.api.access import AuditQuery, NewToken, NewUser
from fcc_models.api.base import Named
from fcc_models.api.campaigns import Activate, Request
from fcc_models.api.definitions import Definitions, Practice
from fcc_models.api.files import ArchiveRequest, NamedFile
from fcc_models.api.reports import Reports
from fcc_models.refusal import parse
from fcc_workers.services import accounts, archives, audit, campaigns, definitions, reports, status
from tests.support.world import definition

ANA, VIC = Actor("ana", Role.OPERATOR, "pages"), Actor("vic", Role.VIEWER, "http")


def trail(world, *keys, campaign=None):
    entries = world.call(accounts.audit_trail, AuditQuery(campaign=campaign))["items"]
    return [tuple(entry[key] for key in keys) for entry in entries]


def create(world, *given):
    return world.call(definitions.create, parse(Definitions, {"definitions": list(given)}), actor=ANA)


def test_changes_and_refusals_are_on_record_but_reads_and_reports_are_not(world):
    create(world, definition(), definition("nebraska"))
    world.call(campaigns.activate, Activate(campaign="kansas"), actor=ANA)
    world.call(status.status, Named(campaign="kansas"), actor=VIC)
    world.call(reports.report, Reports(reports=[]))
    assert world.call(campaigns.stop, Request(campaign="kansas"), actor=VIC)["error"] == "forbidden"
    world.call(campaigns.stop, Request(campaign="kansas", reason="fibre cut\0"), actor=ANA)
    world.call(campaigns.pause, Request(campaign="kansas"), actor=ANA)
    assert trail(world, "actor", "front", "action", "reason", "outcome", campaign="kansas") == [
        ("ana", "pages", "create", None, "ok"),
        ("ana", "pages", "activate", None, "ok"),
        ("vic", "http", "stop", None, "forbidden"),
        ("ana", "pages", "stop", r"fibre cut\x00", "ok"),
        ("ana", "pages", "pause", None, "denied"),
    ]
    assert len(trail(world)) == 6
    assert (world.history()[-1]["cause"], world.history()[-1]["actor"]) == ("pages", "ana")


def test_a_refusals_record_survives_its_rollback(world):
    world.create()
    create(world, definition("new"), definition(upload_mbps=5))
    [(outcome, detail)] = trail(world, "outcome", "detail")
    assert (outcome, detail["campaigns"]) == ("conflict", ["new", "kansas"])
    assert world.status("new")["error"] == "not_found"


@pytest.mark.parametrize(("actor", "error"), [(ANA, "not_found"), (VIC, "forbidden")])
def test_one_refused_request_adds_one_small_entry(world, actor, error):
    names = [f"n{number}" for number in range(1000)]
    assert (
        world.call(
            definitions.update,
            parse(definitions.update.request_type, {"definitions": list(map(definition, names))}),
            actor=actor,
        )["error"]
        == error
    )
    [(campaign, detail)] = trail(world, "campaign", "detail")
    assert (campaign, detail["campaigns"], detail["campaign_count"]) == (None, names[:10], 1000)


def test_no_change_is_made_without_its_record(world, monkeypatch):
    world.running()
    monkeypatch.setattr(audit, "record", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        world.call(campaigns.stop, Request(campaign="kansas"))
    assert world.states() == ["RUNNING", "RUNNING"]


def test_a_practice_is_on_record_under_its_own_name(world):
    moved = world.call(definitions.practice, parse(Practice, {"definition": definition(), "minutes": 5}))
    assert trail(world, "campaign", "detail") == [(moved["campaign"], {"minutes": 5})]


def test_changes_of_access_are_on_record_and_one_name_means_one_account(world):
    world.call(accounts.add_user, NewUser(name="ana", role="viewer", password="correct horse"))
    assert world.call(accounts.add_token, NewToken(name="ana", role="admin"))["error"] == "conflict"
    assert (
        world.call(accounts.add_token, NewToken(name="mine", role="admin"), actor=ANA)["error"] == "forbidden"
    )
    assert trail(world, "action", "outcome") == [
        ("add_user", "ok"),
        ("add_token", "conflict"),
        ("add_token", "forbidden"),
    ]
    assert trail(world, "detail")[0] == ({"name": "ana", "role": "viewer"},)


def test_a_refused_archive_is_on_record_with_the_names_of_its_files(world):
    given = {field: NamedFile(f"{field}\0.txt", BytesIO()) for field in ("file", "speed", "latency")}
    world.call(archives.archive, ArchiveRequest(**given))
    [(outcome, detail)] = trail(world, "outcome", "detail")
    assert (outcome, detail["speed"]) == ("invalid", r"speed\x00.txt")
