import pytest

from fcc_workers.engine import failures
from fcc_workers.health import destinations, posting
from fcc_workers.local.children import WORKER, Child
from fcc_workers.settings import SettingError
from fcc_workers.tick_table import tick_plans
from tests.support.campaigns import definition, sql
from tests.support.chat import Chat
from tests.support.views import alert, beat, wrong
from tests.support.wait import wait_for
from tests.support.world import WEEK, at


@pytest.fixture
def chat(configure):
    with Chat() as chat:
        configure(alert_url=chat.url)
        yield chat


@pytest.fixture
def more_settings(chat):
    return {}  # The workers take FCC_ALERT_URL from `chat`, which must come first.


def tick(world):
    beat(world)
    alert(world)


def kinds(chat):
    return [body["kind"] for _, body in chat.posts]


def fail(world, detail="no licence"):
    world.ingest({"type": "failed", "activation_id": world.running(), "detail": detail})


def test_each_window_of_a_paused_campaign_is_one_alert(world, chat):
    world.running(schedule=WEEK)
    world.ask("pause")
    world.deliver()
    for world.now in (at(11, "18:05"), at(11, "23:00"), at(12, "12:00"), at(12, "18:05"), at(12, "19:00")):
        tick(world)
    assert [body for _, body in chat.posts if body["kind"] == "idle_window"] == [
        {
            "text": f"kansas is not measuring in its window of {day} 18:00:00 CST: it is paused.",
            "kind": "idle_window",
            "campaign": "kansas",
            "locations": [],
        }
        for day in ("Mon 2027-01-11", "Tue 2027-01-12")
    ]
    world.now = at(13, "12:00")
    tick(world)
    assert kinds(chat) == ["idle_window", "upcoming_window", "idle_window"]


def test_low_coverage_is_one_alert_though_its_figures_change(world, chat):
    world.running(schedule=WEEK)
    for world.now in (at(11, "18:20:05"), at(11, "18:40")):
        tick(world)
    [(_, body)] = chat.posts
    assert "19 of 19 latency slots are lost" in body["text"]  # The twentieth's result may be on its way.


def test_the_words_of_the_acs_mention_nobody(world, chat):
    fail(world, "<!channel> @all [here](there)")
    tick(world)
    [(_, body)] = chat.posts
    assert "channel" in body["text"] and not set("<>@[]") & set(body["text"])


def test_a_failed_post_is_retried_after_a_back_off_and_shows_as_a_problem(world, chat, caplog):
    fail(world)
    chat.status = 503
    tick(world)
    tick(world)
    assert len(chat.posts) == 1
    world.wait(61)
    assert wrong(world)["alerts_waiting"] == "Alerts are not reaching FCC_ALERT_URL: it answered 503."
    chat.status = 204
    tick(world)
    world.wait(600)
    tick(world)
    assert chat.posts == [chat.posts[0]] * 2
    assert "alerts_waiting" not in wrong(world)
    assert "503" in caplog.text and "secret" not in caplog.text


def test_a_post_that_gets_no_answer_is_given_up_on(world, chat, monkeypatch):
    monkeypatch.setattr(posting, "POST_SECONDS", 0.1)
    fail(world)
    chat.answering.clear()
    tick(world)
    assert world.sql("SELECT detail, due_at IS NOT NULL FROM alerts") == [("no answer in 0.1 s", True)]


@pytest.mark.slow
def test_an_alert_whose_poster_died_is_posted_again(spawn, celery_client, acs, chat):
    [worker, *_] = spawn("background", Child(f"{WORKER} -X fcc.background -c 1", " ready."), "beat")
    chat.answering.clear()
    celery_client.ok("create", definitions=[definition("failing")])
    celery_client.ok("activate", campaign="failing")
    celery_client.report("failed", acs.wait_for("failing", 1))
    wait_for(lambda: chat.posts)
    worker.start()  # Which kills it first.
    wait_for(lambda: chat.posts == [chat.posts[0]] * 2)


def test_a_series_of_rejoins_is_one_alert(world, chat):
    world.running(schedule=WEEK)
    for _ in range(4):
        world.report("failed")
        tick(world)
        world.now = world.scheduled_at()
        world.tick("reactivation")
        world.deliver()
    assert kinds(chat) == ["activation_failed"]


def test_a_failure_is_alerted_once_it_lasts_and_again_when_it_comes_back(world, chat):
    world.create()
    for ticks, alerts_so_far in ((2, 0), (8, 1), (4, 2)):
        world.do(failures.store, world.now, [1], "transition", ValueError("bad row"))
        for _ in range(ticks):
            tick(world)
            world.wait(10)
        assert kinds(chat) == ["failures"] * alerts_so_far
        world.sql("DELETE FROM failures")
        tick(world)


def test_a_queue_that_is_not_taken_is_alerted_but_not_the_late_ticks_of_a_restart(world, chat):
    beat(world)
    world.wait(3600)
    for _ in range(3):
        alert(world)
        beat(world, *tick_plans().keys() - {"control"})
        world.wait(10)
    [(_, body)] = chat.posts
    assert body["kind"] == "tick_overdue" and body["text"].endswith("fcc.control.")


def test_a_waiting_command_and_dead_letters_are_each_one_alert(world, chat):
    world.create()
    world.ask("activate")
    for number in range(3):
        world.ingest(f"nonsense {number}")
        tick(world)
        world.wait(61)
    assert kinds(chat) == ["dead_letters", "command_waiting"]


def test_an_alert_under_a_clock_that_was_ahead_silences_no_true_one(world, chat):
    world.create(schedule=WEEK)
    for world.now in (at(17, "19:00"), at(11, "12:00"), at(17, "19:00")):
        tick(world)
    assert kinds(chat) == ["idle_window"] * 2


def test_a_destination_that_is_down_neither_blocks_nor_repeats_the_others(world, chat, configure, caplog):
    with Chat() as down, Chat() as up:
        configure(notify_urls=", ".join(each.url.replace("http", "json") for each in (down, up)))
        down.status = 500
        fail(world, r"<b>no</b> licence\n :smile:")
        tick(world)
        world.wait(61)
        tick(world)
        problem = wrong(world)["alerts_waiting"]
        assert problem.startswith("Alerts are not reaching URL 1 of FCC_NOTIFY_URLS")
        assert kinds(chat) == ["activation_failed", "alerts_waiting"]
        down.status = 200
        world.wait(30)
        tick(world)
    assert "alerts_waiting" not in wrong(world)
    assert [body["message"] for _, body in up.posts] == [body["text"] for _, body in chat.posts]
    assert [body["title"] for _, body in down.posts] == ["fcc-workers: activation failed"] * 3
    assert r"licence\n :smile:" in up.posts[0][1]["message"]
    assert "secret" not in caplog.text + problem + str(world.sql("SELECT * FROM alerts"))


def test_a_url_that_apprise_cannot_use_is_named_by_its_place(configure, caplog):
    configure(notify_urls="mailto://fcc:secret@example.net?to=a@example.net,b@example.net nosuch://secret")
    with pytest.raises(SettingError, match=r"^URL 2 of FCC_NOTIFY_URLS is not one that Apprise can use$"):
        destinations.check_settings()
    assert "secret" not in caplog.text


def test_alerts_for_a_destination_that_was_removed_are_no_problem(world, chat, configure):
    fail(world)
    chat.status = 404
    tick(world)
    world.wait(61)
    configure(alert_url=None)
    assert "alerts_waiting" in wrong(world)  # Also for a command that lacks the workers' settings.
    world.wait(300)
    assert "alerts_waiting" not in wrong(world)


@pytest.mark.parametrize("status", [200, 404])
def test_a_worker_without_the_url_neither_drops_an_alert_nor_has_it_repeated(world, chat, configure, status):
    world.running()
    world.ingest({"type": "nonsense"})
    chat.status = status
    tick(world)
    before = [world.sql(f"TABLE {name}") for name in ("alerts", "ongoing_problems")]
    configure(alert_url=None)
    tick(world)
    assert all(before) and [world.sql(f"TABLE {name}") for name in ("alerts", "ongoing_problems")] == before


@pytest.mark.slow
def test_a_silent_url_holds_up_not_even_a_worker_that_was_given_one_process(
    spawn, celery_client, acs, chat, database
):
    [worker, _] = spawn(Child(f"{WORKER} -c 1", " ready."), "beat")
    chat.answering.clear()
    celery_client.ok("create", definitions=[definition("failing"), definition("healthy")])
    celery_client.ok("activate", campaign="failing")
    celery_client.report("failed", acs.wait_for("failing", 1))
    wait_for(lambda: chat.posts)

    celery_client.ok("activate", campaign="healthy")
    acs.wait_for("healthy", 1)
    # A worker that had waited for the URL would have recorded its timeout by now.
    assert sql(database, "SELECT attempts, detail FROM alerts") == [(0, None)]
    chat.answering.set()
    wait_for(lambda: sql(database, "SELECT due_at FROM alerts") == [(None,)])
    assert "secret" not in worker.output()

    # Beat emits the retention tick too.
    sql(database, "UPDATE requests SET created_at = now() - interval '101 days'")
    wait_for(lambda: not sql(database, "SELECT 1 FROM requests"))
