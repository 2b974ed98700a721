from fcc_workers.engine import failures
from tests.support.world import WEEK, at


def fail(world):
    world.do(failures.store, world.now, [1], "transition", ValueError("bad\0row\nsecond line"))


def test_a_failed_row_backs_off_up_to_a_minute_while_the_others_carry_on(world):
    world.create("a", "b", schedule=WEEK)
    world.ask("activate", "a"), world.ask("activate", "b")
    world.now, waits = at(11), []
    for _ in range(8):
        fail(world)
        waits += world.sql("SELECT extract(epoch FROM retry_at - failed_at)::int FROM failures")[0]
    assert waits == [1, 2, 4, 8, 16, 32, 60, 60]
    world.tick("schedule")
    assert [world.status(name)["state"] for name in "ab"] == ["SCHEDULED", "RUNNING"]
    failure = world.status("a")["failure"]
    assert (failure["message"], failure["count"]) == (r"ValueError: bad\x00row", 8)

    assert world.do(failures.retry, world.now) == 1
    world.tick("schedule")
    assert (world.status("a")["state"], world.status("a")["failure"]) == ("RUNNING", None)


def test_a_request_ignores_the_back_off(world):
    world.running()
    fail(world)
    assert world.ask("stop")["ok"]
    assert world.do(failures.listed) == []
