import pytest

from fcc_models.api.base import NoArguments
from fcc_workers.engine import dead_letters
from fcc_workers.services.reports import replay
from tests.support.world import definition, result


def counts(answer):
    return answer["accepted"], answer["ignored"], answer["dead_lettered"]


def test_a_result_is_stored_once_however_it_is_spelt(world):
    id = world.running()
    assert counts(world.ingest(result(id), result(id))) == (1, 1, 0)
    assert counts(world.ingest(result(id, "2027-01-12T00:04:00.000999Z", detail=None, extra=1))) == (0, 1, 0)
    assert world.activation()["results"] == 1


def test_a_contradiction_is_a_dead_letter_in_its_own_list_or_a_later_one(world):
    id = world.running()
    for reports in ([result(id), result(id, latency_ms=99)], [result(id), result(id, latency_ms=99)]):
        assert world.ingest(*reports)["rejected"] == [
            {"index": 1, "reason": "latency_ms: contradicts the stored result, which has 23.4"}
        ]
    assert world.sql("SELECT latency_ms FROM results") == [(23.4,)]
    assert [letter.report for letter in world.do(dead_letters.read)] == [result(id, latency_ms=99)]


def test_a_result_implies_the_start_and_counts_after_the_end(world):
    world.create()
    world.ask("activate")
    id = world.activation()["id"]
    world.wait(6 * 3600)
    world.ingest(result(id))
    assert world.states() == ["RUNNING", "RUNNING"]
    world.report("completed")
    world.wait(5 * 366 * 86_400)
    assert counts(world.ingest(result(id, "2031-01-11T18:05:00-06:00"))) == (1, 0, 0)


def test_progress_applies_in_the_lists_order_and_what_the_table_denies_is_ignored(world):
    world.create()
    world.ask("activate")
    late = [
        {"type": type, "activation_id": world.activation()["id"]}
        for type in ("completed", "started", "failed")
    ]
    assert counts(world.ingest(*late)) == (1, 2, 0)
    assert world.states() == ["COMPLETED", "COMPLETED"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"activation_id": "gone"}, "activation_id: no activation is 'gone'"),
        ({"activation_id": "\0"}, "control or invisible character"),
        ({"location_id": "2"}, "location_id: '2' is not in"),
        ({"type": "res\0ult"}, "type"),
        ({"kind": "download"}, "ended_at: missing"),
        ({"started_at": "2027-01-11T18:04:00"}, "has no UTC offset"),
        ({"started_at": "0001-01-01T00:00:00Z"}, "year 1 is out of range"),
        ({"latency_ms": float("inf")}, "latency_ms"),
        ({"packets_sent": 2**40}, "packets_sent"),
        ({"packets_received": 2}, "at least packets_received"),
        ({"location_id": "\ud800"}, "location_id"),
    ],
)
def test_a_bad_report_is_kept_whole_and_the_rest_of_its_list_counts(world, change, reason):
    id = world.running()
    bad = {**result(id, "2027-01-11T18:05:00-06:00"), **change}
    answer = world.ingest(bad, result(id))
    assert counts(answer) == (1, 0, 1)
    [letter] = world.do(dead_letters.read)
    assert letter.report == bad
    assert reason in letter.reason == answer["rejected"][0]["reason"]


def test_what_is_no_object_is_a_dead_letter(world):
    assert counts(world.ingest(None, 7, "started", [], {})) == (0, 0, 5)


def test_a_detail_that_postgres_cannot_hold_is_escaped(world):
    world.ingest(result(world.running(), status="failed", detail="a\0b"))
    assert world.sql("SELECT detail FROM results") == [(r"a\x00b",)]


def test_a_replay_leaves_a_message_that_was_set_aside_with_its_reason(world):
    world.do(dead_letters.keep, [({"queue": "fcc.reports", "message": "?"}, "not a Celery message")], False)
    assert counts(world.call(replay, NoArguments())) == (0, 0, 1)
    assert [letter.reason for letter in world.do(dead_letters.read)] == ["not a Celery message"]


def test_a_replay_takes_in_what_has_become_good_and_keeps_the_rest(world):
    id = world.running()
    world.ingest(result(id, location_id="2"), "junk")
    world.update(
        locations=[*definition()["locations"], {"location_id": "2", "subscriber_id": "S", "device": "D"}]
    )
    assert counts(world.call(replay, NoArguments())) == (1, 0, 1)
    assert [letter.report for letter in world.do(dead_letters.read)] == ["junk"]
    assert world.sql("SELECT location_id, revision FROM results") == [("2", 2)]
