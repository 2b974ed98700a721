"""The pages of users and tokens, and what each role is offered."""

import re

import pytest

from fcc_workers.broker import flower
from tests.support.web import words
from tests.support.world import WEEK


@pytest.mark.slow
def test_an_admin_manages_users_and_a_viewer_is_offered_no_change(world, broker, person, stranger):
    world.running(schedule=WEEK)
    refused = person.press(person.get("/users"), "Add the user", name="ana", role="viewer", password="short")
    assert "password: must be 8 to 256" in words(refused, 422) and 'value="ana"' in refused.text
    listed = person.press(refused, "Add the user", name=" ana ", role="viewer", password="first password")
    assert "ana Viewer 2027-01-12" in words(listed)
    person.press(listed, "Set the password", password="second password")

    assert stranger.post("/sign-in", data={"name": "ana", "password": "second password"}).status_code == 303
    for path in ("/", "/standing", "/campaign?name=kansas", "/verdict?name=kansas", "/search?q=S0001"):
        page = stranger.get(path, follow_redirects=True)
        assert re.findall(r'method="post" action="([^"]*)', page.text) == ["/sign-out"]
        assert not re.search(r'href="/(new|import|users|campaign/(change|stop))', page.text)

    assert "Removed the user ana." in words(person.press(listed, "Remove ana"))
    assert stranger.get("/").status_code == 401
    trail = words(person.get("/audit"))
    assert re.search("Remove user .* Set password .* Add user", trail) and "second password" not in trail


def test_flower_is_shown_the_request_but_no_password_or_token(person, monkeypatch):
    shown = []

    def show(_, service, arguments, outcome, seconds):
        shown.append((service.name, flower.arguments(arguments), flower.answer(outcome)))

    monkeypatch.setattr("fcc_workers.web.calls.show_in_flower", show)
    person.press(person.get("/users"), "Add the user", name="ana", role="viewer", password="first password")
    person.press(person.get("/tokens"), "Add the token", name="grafana", role="viewer")
    assert shown == [
        ("add_user", "{'not shown': 3}", "{'ok': True}"),
        ("add_token", "{'not shown': 2}", "{'ok': True}"),
    ]


def test_a_token_is_shown_once_and_works_until_it_is_revoked(person, stranger):
    made = person.press(person.get("/tokens"), "Add the token", name="grafana", role="viewer")
    [token] = re.findall(r'id="token">([^<]+)', made.text)
    stranger.headers["Authorization"] = f"Bearer {token}"
    assert stranger.get("/FCC/list").status_code == 200
    assert token not in (listed := person.get("/tokens")).text
    assert "No tokens yet." in words(person.press(listed, "Revoke grafana"))
    assert stranger.get("/FCC/list").status_code == 401
