import asyncio

import pytest

from fcc_models.api.access import AccountName, NewPassword, NewToken, NewUser
from fcc_workers.services import accounts
from fcc_workers.services.authentication import SESSION_LIFETIME
from fcc_workers.web import throttle
from tests.support.web import TOKEN

PASSWORD = "correct horse"
AS_ANA = {"name": "ana", "password": PASSWORD}


@pytest.fixture
def sign_in(world, stranger):
    """`sign_in(form)` gives a function that says whether the cookie from that sign-in still opens a page."""
    world.call(accounts.add_user, NewUser(name="ana", role="operator", password=PASSWORD))

    def sign_in(form):
        cookie = stranger.post("/sign-in", data=form).cookies.get("fcc_session")
        stranger.cookies.clear()
        return lambda: (
            stranger.get("/failures", headers={"Cookie": f"fcc_session={cookie}"}).status_code == 200
        )

    return sign_in


def test_a_copy_of_the_cookie_is_worthless_after_signing_out(world, person, stranger):
    copy = {"Cookie": f"fcc_session={person.cookies['fcc_session']}"}
    assert stranger.get("/failures", headers=copy).status_code == 200
    person.press(person.get("/failures"), "Sign out")
    assert stranger.get("/failures", headers=copy).status_code == 401
    assert world.sql("SELECT action FROM audit ORDER BY id") == [("sign_in",), ("sign_out",)]


def test_a_new_password_or_a_removal_ends_a_users_sessions(world, sign_in):
    signed_in = sign_in(AS_ANA)
    assert signed_in()
    world.call(accounts.set_password, NewPassword(name="ana", password="battery staple"))
    assert not signed_in() and not sign_in(AS_ANA)()
    signed_in = sign_in({"name": "ana", "password": "battery staple"})
    assert signed_in()
    world.call(accounts.remove_user, AccountName(name="ana"))
    assert not signed_in()


def test_revoking_a_token_ends_its_requests_and_its_sessions_while_another_carries_on(
    world, sign_in, stranger
):
    old, new = (
        world.call(accounts.add_token, NewToken(name=n, role="viewer"))["token"] for n in ("old", "new")
    )

    def statuses():
        return [
            stranger.get("/metrics", headers={"Authorization": f"Bearer {t}"}).status_code for t in (old, new)
        ]

    signed_in = sign_in({"token": old})
    assert (statuses(), signed_in()) == ([200, 200], True)
    world.call(accounts.revoke_token, AccountName(name="old"))
    assert (statuses(), signed_in()) == ([401, 200], False)


def test_a_new_api_token_ends_only_the_sessions_opened_with_the_old(sign_in, configure):
    by_token, by_password = sign_in({"token": TOKEN}), sign_in(AS_ANA)
    assert by_token()
    configure(api_token="another")
    assert (by_token(), by_password()) == (False, True)


def test_a_session_ends_with_its_lifetime(world, sign_in):
    signed_in = sign_in(AS_ANA)
    world.wait(SESSION_LIFETIME.total_seconds() - 1)
    assert signed_in()
    world.wait(1)
    assert not signed_in()


def test_no_secret_is_stored_as_it_is(world, sign_in, stranger):
    token = world.call(accounts.add_token, NewToken(name="acs", role="reporter"))["token"]
    cookie = stranger.post("/sign-in", data=AS_ANA).cookies["fcc_session"]
    stored = str([world.sql(f"SELECT * FROM {table}") for table in ("accounts", "sessions", "audit")])
    assert "$argon2id$" in stored
    assert not [secret for secret in (token, cookie, PASSWORD) if secret in stored]


def test_wrong_passwords_slow_their_address_but_lock_nobody_out(monkeypatch):
    waits, wait_seconds = [], throttle.wait_seconds

    def record_and_skip(failures):
        waits.append(wait_seconds(failures))
        return 0

    async def attempts():
        gate = throttle.Throttle()
        await asyncio.gather(*(gate.attempt("stranger", "ana", lambda: None) for _ in range(8)))
        return [await gate.attempt(address, "ana", lambda: "cookie") for address in ("operator", "stranger")]

    monkeypatch.setattr(throttle, "wait_seconds", record_and_skip)
    assert asyncio.run(attempts()) == ["cookie", "cookie"]
    assert waits == [0, 0, 0, 0.5, 1, 2, 4, 4, 0, 4]


def test_guesses_that_are_queued_for_one_name_hold_up_no_other_at_that_address():
    async def attempts():
        gate = throttle.Throttle()
        guesses = [asyncio.create_task(gate.attempt("proxy", "admin", lambda: None)) for _ in range(100)]
        cookie = await asyncio.create_task(gate.attempt("proxy", "ana", lambda: "cookie"))
        return cookie, guesses[-1].done()

    assert asyncio.run(attempts()) == ("cookie", False)
