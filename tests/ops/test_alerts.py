import pytest

from fcc_workers.health import alerts
from fcc_workers.local.children import WORKER, Child
from tests.engine.world import WEEK, at
from tests.harness.campaigns import definition, sql
from tests.harness.wait import wait_for
from tests.ops.chat import Chat
from tests.ops.views import wrong


@pytest.fixture
def chat(configure):
    with Chat() as chat:
        configure(alert_url=chat.url)
        yield chat


@pytest.fixture
def more_settings(chat):
    return {"tick_seconds": 0.1}


def tick(world):
    world.do(alerts.note, world.now)
    alerts.post_due()


def fail(world, detail="no licence"):
    world.ingest({"type": "failed", "activation_id": world.running(), "detail": detail})


def test_each_window_of_a_paused_campaign_is_one_alert(world, chat):
    world.running(schedule=WEEK)
    world.ask("pause")
    world.ingest("a dead letter, which is no alert")
    for world.now in (at(11, "18:05"), at(11, "23:00"), at(12, "12:00"), at(12, "18:05"), at(12, "19:00")):
        tick(world)
    assert [body for _, body in chat.posts] == [
        {"text": f"kansas is not measuring in its window of {day} 18:00:00 CST: it is paused."}
        for day in ("Mon 2027-01-11", "Tue 2027-01-12")
    ]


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
    monkeypatch.setattr(alerts, "POST_SECONDS", 0.1)
    fail(world)
    chat.answering.clear()
    tick(world)
    assert world.sql("SELECT detail, due_at IS NOT NULL FROM alerts") == [("no answer in 0.1 s", True)]


def test_an_alert_whose_poster_died_is_posted_when_its_lease_runs_out(world, chat):
    fail(world)
    world.do(alerts.note, world.now)
    assert world.do(alerts._lease)
    tick(world)
    assert chat.posts == []
    world.now += alerts.LEASE
    tick(world)
    assert len(chat.posts) == 1


def test_a_silent_url_holds_up_not_even_a_single_worker_process(spawn, celery_client, acs, chat, database):
    [worker, _] = spawn(Child(f"{WORKER} -c 1", " ready."), "beat")
    chat.answering.clear()
    celery_client.ok("create", definitions=[definition("failing"), definition("healthy")])
    celery_client.ok("activate", campaign="failing")
    celery_client.report("failed", acs.wait_for("failing", 1))
    wait_for(lambda: chat.posts)

    celery_client.ok("activate", campaign="healthy")
    acs.wait_for("healthy", 1)
    # A worker that had waited for the URL would have recorded its timeout by now.
    assert sql(database, "SELECT attempts, detail FROM alerts") == [(1, None)]
    chat.answering.set()
    wait_for(lambda: sql(database, "SELECT due_at FROM alerts") == [(None,)])
    assert "secret" not in worker.output()

    # Beat emits the retention tick too.
    sql(database, "UPDATE requests SET created_at = now() - interval '101 days'")
    wait_for(lambda: not sql(database, "SELECT 1 FROM requests"))
