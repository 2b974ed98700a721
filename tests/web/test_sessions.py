import asyncio
from functools import partial
from threading import Event

import pytest

from fcc_models.api.access import AccountName, NewPassword, NewToken, NewUser
from fcc_workers.local.ports import free_port
from fcc_workers.services import accounts
from fcc_workers.services.authentication import SESSION_LIFETIME
from fcc_workers.settings import settings
from fcc_workers.web import throttle
from fcc_workers.web.session import cookie_name
from tests.support.web import TOKEN, with_cookie, words

PASSWORD = "correct horse"
AS_ANA = {"name": "ana", "password": PASSWORD}


@pytest.fixture
def sign_in(world, stranger):
    """`sign_in(form)` gives a function that says whether the cookie from that sign-in still opens a page."""
    world.call(accounts.add_user, NewUser(name="ana", role="operator", password=PASSWORD))

    def sign_in(form):
        cookie = stranger.post("/sign-in", data=form).cookies.get(cookie_name(stranger.base_url.port))
        stranger.cookies.clear()
        return lambda: stranger.get("/failures", headers=with_cookie(stranger, cookie)).status_code == 200

    return sign_in


def test_a_copy_of_the_cookie_is_worthless_after_signing_out(world, person, stranger):
    copy = with_cookie(stranger, *person.cookies.values())
    assert stranger.get("/failures", headers=copy).status_code == 200
    person.press(person.get("/failures"), "Sign out")
    assert stranger.get("/failures", headers=copy).status_code == 401
    assert world.sql("SELECT action FROM audit ORDER BY id") == [("sign_in",), ("sign_out",)]


def test_signing_out_while_the_database_is_down_takes_the_cookie_and_says_what_is_left(person, configure):
    page, database_url = person.get("/failures"), settings().database_url
    configure(database_url=f"postgresql://fcc@127.0.0.1:{free_port()}/fcc")
    assert "This browser is signed out. The database was unavailable" in words(person.press(page, "Sign out"))
    configure(database_url=database_url)
    assert person.get("/failures").url.path == "/sign-in"


@pytest.mark.parametrize("header", ["Bearer of-the-proxy", "Basic YTpi", f"Bearer {TOKEN}"])
def test_a_proxys_own_authorization_neither_hides_the_cookie_nor_excuses_a_form(
    world, sign_in, person, header
):
    world.running()
    person.headers["Authorization"] = header
    assert person.post("/sign-in", data=AS_ANA).url.path == "/"
    assert person.post("/campaign/pause?name=kansas").status_code == 403
    person.press(person.get("/campaign?name=kansas"), "Pause")
    assert world.sql("SELECT actor FROM audit WHERE action = 'pause'") == [("ana",)]


def test_signing_in_or_out_at_another_port_of_the_host_leaves_a_session_alone(person):
    person.headers["Host"] = "127.0.0.1:1"
    assert person.get("/failures").url.path == "/sign-in"
    person.press(person.post("/sign-in", data={"token": TOKEN}), "Sign out")
    assert person.get("/failures").url.path == "/sign-in"
    del person.headers["Host"]
    assert person.get("/failures").url.path == "/failures"


@pytest.mark.parametrize("host", ["here:99999", "here:port", "[::1", ""])
def test_a_host_header_without_a_usable_port_is_only_a_strangers(stranger, host):
    assert stranger.get("/failures", headers={"Host": host}).status_code == 401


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
    [cookie] = stranger.post("/sign-in", data=AS_ANA).cookies.values()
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


@pytest.mark.parametrize("address", ["guesser", "another"])
def test_a_sign_in_skips_a_hundred_guesses_under_different_names(address):
    checked, arrived = [], Event()

    def check(name):
        arrived.wait()
        checked.append(name)

    async def attempts():
        gate, names = throttle.Throttle(), [("guesser", str(n)) for n in range(100)] + [(address, "ana")]
        all_ = asyncio.gather(*(gate.attempt(at, name, partial(check, name)) for at, name in names))
        for _ in range(3):  # Lets each of them join the queue.
            await asyncio.sleep(0)
        arrived.set()
        await all_

    asyncio.run(attempts())
    assert len(checked) == 101 and checked.index("ana") < 20


def test_a_sign_in_that_gets_no_turn_is_told_so(sign_in, stranger, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(throttle, "CHECKS_AT_ONCE", 0)
        patch.setattr(throttle, "GIVE_UP_SECONDS", 0.05)
        assert "Too many sign-ins are waiting" in words(stranger.post("/sign-in", data=AS_ANA), 429)
    assert sign_in(AS_ANA)()
