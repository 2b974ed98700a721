import threading

import pytest

from fcc_workers.health import destinations, posting
from fcc_workers.local.ports import LOOPBACK, free_port
from fcc_workers.settings import SettingError
from tests.support.mail import MailServer
from tests.support.views import alert, beat, wrong


@pytest.fixture
def server():
    with MailServer() as server:
        yield server


def send_for_a_while(world):
    for _ in range(3):
        beat(world)
        alert(world)
        world.wait(31)


@pytest.mark.parametrize("second", [",b@example.net", "&cc=b@example.net"])
def test_a_refused_recipient_neither_repeats_nor_delays_anothers_mail(world, server, configure, second):
    configure(notify_urls=f"{server.url}&to=a@example.net{second}")
    server.refused.add("b@example.net")
    world.ingest("nonsense")
    send_for_a_while(world)
    assert server.received == ["a@example.net"]
    assert wrong(world)["alerts_waiting"].endswith("sending failed with SMTPRecipientsRefused.")

    world.ingest({"type": "failed", "activation_id": world.running(), "detail": "no licence"})
    beat(world)
    alert(world)
    assert server.received == ["a@example.net"] * 2

    server.refused.clear()
    send_for_a_while(world)
    assert server.received == ["a@example.net"] * 2 + ["b@example.net"] * 2
    assert "alerts_waiting" not in wrong(world)


def test_a_server_that_is_slow_to_greet_gets_the_mail_once(world, server, configure, monkeypatch):
    configure(notify_urls=f"{server.url}&to=a@example.net")
    monkeypatch.setattr(posting, "POST_SECONDS", 0.05)
    server.greeting.clear()
    threading.Timer(1, server.greeting.set).start()
    world.ingest("nonsense")
    send_for_a_while(world)
    assert server.received == ["a@example.net"]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("ThreadPool")]


def test_a_server_that_is_down_is_named_as_such(world, configure):
    configure(notify_urls=f"mailto://{LOOPBACK}:{free_port()}?from=fcc@example.net&to=a@example.net")
    world.ingest("nonsense")
    send_for_a_while(world)
    assert wrong(world)["alerts_waiting"].endswith("sending failed with ConnectionRefusedError.")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mailtos://fcc:se@cret@example.net?from=fcc@example.net&to=a@example.net", "has an @ in its user"),
        ("json://fcc:se@cret@example.net/hook", "has an @ in its user"),
        ("mailtos://fcc:secret@example.net?to=nobody", "has no recipient"),
    ],
)
def test_a_url_that_cannot_work_is_refused_at_start_up(configure, url, cause):
    configure(notify_urls=url)
    with pytest.raises(SettingError, match=f"^URL 1 of FCC_NOTIFY_URLS {cause}") as refused:
        destinations.check_settings()
    assert "cret" not in str(refused.value)
    configure(notify_urls="mailtos://fcc:se%40cret@example.net?to=a@example.net")
    destinations.check_settings()
