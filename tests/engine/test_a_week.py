from tests.support.world import WEEK, at


def test_one_activate_runs_seven_evenings(world):
    world.create(schedule=WEEK)
    assert world.ask("activate")["state"] == "SCHEDULED"
    for day in range(11, 18):
        world.now = at(day, "17:59:59")
        world.tick("schedule"), world.tick("reactivation")
        assert world.deliver() == []
        world.now = at(day, "18:00:01")
        world.tick("schedule"), world.tick("reactivation")
        assert world.deliver() == [("ACTIVATE", day - 10)]
        assert world.span() == (at(day), at(day + 1, "00:00"))
        world.report("started")
        world.now = at(day + 1, "00:00")
        world.report("completed")
    assert world.states() == ["COMPLETED", *["COMPLETED"] * 7]


def test_one_bad_evening_does_not_end_the_week(world):
    world.running(schedule=WEEK)
    world.ingest({"type": "failed", "activation_id": world.activation()["id"], "retry": False})
    assert world.states() == ["SCHEDULED_FOR_REACTIVATION", "FAILED ACS_ERROR", "PLANNED"]
    assert world.scheduled_at() == at(12)


def test_an_unasked_stop_by_the_acs_does(world):
    world.running(schedule=WEEK)
    world.report("stopped")
    assert world.states() == ["STOPPED", "STOPPED ACS_INITIATED"]


def test_an_outage_leaves_one_missed_activation_and_joins_the_open_window(world):
    world.between_windows()
    world.now = at(15, "20:00")
    world.tick("reactivation"), world.tick("reactivation")
    assert world.states() == ["RUNNING", "COMPLETED", "MISSED", "DISPATCHING"]
    assert world.span() == (at(15), at(16, "00:00"))
    assert [row["detail"] for row in world.history() if "passes" in (row["detail"] or "")] == [
        "passes over the windows of Wed 2027-01-13 18:00:00 CST, Thu 2027-01-14 18:00:00 CST"
    ]


def test_a_missed_last_window_fails_the_campaign(world):
    world.create(schedule=WEEK)
    world.ask("activate")
    world.now = at(20)
    world.tick("schedule")
    assert world.states() == ["FAILED", "MISSED"]
    assert world.commands() == []


def test_a_run_by_hand_into_a_window_is_followed_by_the_rest_of_that_window(world):
    world.create(schedule=WEEK)
    world.now = at(11, "15:00")
    world.ask("activate", now=True)
    world.report("completed")
    assert [world.span(0), world.span(1)] == [
        (at(11, "15:00"), at(11, "21:00")),
        (at(11, "21:00"), at(12, "00:00")),
    ]


def test_every_transition_leaves_a_history_row(world):
    world.running()
    world.ask("stop", request_id="r1")
    rows = world.history()
    assert [(row["event"], row["from_state"], row["to_state"]) for row in rows] == [
        ("CREATED", None, "NOT_ACTIVE"),
        ("ACTIVATE_IMMEDIATELY", "NOT_ACTIVE", "RUNNING"),
        ("DISPATCH", "PLANNED", "DISPATCHING"),
        ("ACS_STARTED", "DISPATCHING", "RUNNING"),
        ("STOP", "RUNNING", "NOT_ACTIVE"),
        ("STOP_REQUESTED", "RUNNING", "STOPPING"),
    ]
    assert rows[-1]["cause"] == "cli, user test, request r1"
