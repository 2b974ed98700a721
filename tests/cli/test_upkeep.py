import json

from fcc_models.api.base import Paged
from fcc_models.api.reports import DeadLettersRequest, Dismiss
from fcc_models.refusal import parse
from fcc_workers import db
from fcc_workers.engine import failures
from fcc_workers.engine.ingest import ingest
from fcc_workers.services import health, reports
from tests.support.views import wrong


def test_dead_letters_are_listed_in_part_or_streamed_and_dismissing_them_ends_the_problem(
    database, fcc_in_process
):
    with db.transaction() as tx:
        ingest(tx, [f"nonsense {number}" for number in range(1001)], "test")
    redis, letters = json.loads(fcc_in_process("problems", "--json").stdout)
    assert (redis["kind"], letters["kind"], letters["campaign"], letters["locations"]) == (
        "redis_down",
        "dead_letters",
        None,
        [],
    )
    assert fcc_in_process("dismiss", "1").stdout.startswith("Dismissed 1.")
    table = fcc_in_process("dead-letters").stdout
    assert table.count("nonsense") == 100 and "the first 100 of 1,000" in table
    streamed = json.loads(fcc_in_process("dead-letters", "--all", "--json").stdout)
    assert [one["dismissed"] for one in streamed] == [True] + [False] * 1000


def test_a_dismissed_dead_letter_is_kept_and_stays_dismissed(world):
    world.ingest("one", "two")
    assert world.call(reports.dismiss, parse(Dismiss, {"ids": ["1", 7]}))["error"] == "not_found"
    assert world.call(reports.dismiss, Dismiss(all=True)) == {"ok": True, "dismissed": 2}
    world.ingest("one")
    assert wrong(world) == {}
    assert world.call(reports.list_dead_letters, DeadLettersRequest())["total"] == 0
    assert world.call(reports.list_dead_letters, DeadLettersRequest(all=True))["total"] == 2
    world.ingest("three")
    assert "dead letters: 1." in wrong(world)["dead_letters"]


def test_failures_are_paged(world):
    world.create("b", "a")
    for stage in ("command", "transition"):
        world.do(failures.store, world.now, [1, 2], stage, ValueError("bad row"))
    first = world.call(health.list_failures, Paged(limit=3))
    rest = world.call(health.list_failures, Paged(cursor=first["next"]))
    assert [each["campaign"] for each in first["items"] + rest["items"]] == ["a", "a", "b", "b"]
