import re

import pytest

from fcc_workers.web import api, monitoring
from fcc_workers.web.body import MAX_FORM_BYTES
from fcc_workers.web.pages import campaign, failures, overview, verdict
from tests.support.web import TOKEN, with_cookie

ROUTES = [
    (method, route.path.format(verb="pause"))
    for module in (api, monitoring, overview, campaign, verdict, failures)
    for route in module.router.routes
    for method in route.methods
]
BUTTONS = [path for method, path in ROUTES if method == "POST" and not path.startswith("/FCC/")]


@pytest.mark.parametrize("header", ["", "Bearer wrong", f"Basic {TOKEN}", b"Bearer \xe9"])
def test_only_health_the_sign_in_and_static_files_are_open(stranger, broker, header):
    stranger.headers.update({"Authorization": header})
    asked = [*ROUTES, ("GET", "/openapi.json"), ("GET", "/sign-in"), ("GET", "/static/style.css")]
    opened = {path for method, path in asked if stranger.request(method, path).status_code != 401}
    assert opened == {"/healthz", "/sign-in", "/static/style.css"}


def test_a_person_signs_in_comes_to_the_page_they_wanted_and_signs_out(world, person):
    world.create()
    person.cookies.clear()
    form = person.get("/campaign?name=kansas")
    assert form.url.path == "/sign-in"
    wrong = person.post(form.url, data={"token": "not-it"})
    assert (wrong.status_code, dict(person.cookies)) == (401, {})
    assert "That is not the token" in wrong.text and "not-it" not in wrong.text

    page = person.post(form.url, data={"token": TOKEN})
    assert (page.status_code, page.url.raw_path) == (200, b"/campaign?name=kansas")
    cookie = page.history[0].headers["set-cookie"]
    assert {"httponly", "samesite=lax"} <= set(cookie.lower().split("; "))
    assert TOKEN not in cookie + page.text
    person.press(page, "Sign out")
    assert person.get("/").url.path == "/sign-in"


def test_the_cookie_is_secure_behind_a_proxy_that_speaks_https(stranger):
    for scheme in ("http", "https"):
        response = stranger.post("/sign-in", data={"token": TOKEN}, headers={"X-Forwarded-Proto": scheme})
        assert ("secure" in response.headers["set-cookie"].lower().split("; ")) == (scheme == "https")


def test_a_sign_in_leads_to_no_other_site(stranger):
    for elsewhere in [
        "https://example.net",
        "//example.net",
        "/\\example.net",
        "/\t/example.net",
        "/\r\na: b",
    ]:
        response = stranger.post("/sign-in", params={"next": elsewhere}, data={"token": TOKEN})
        assert re.fullmatch(r"/([^/\\\s][^\\\s]*)?", response.headers["location"])


def test_a_post_that_only_has_the_cookie_changes_nothing(world, person):
    world.running()
    for path in [*BUTTONS, "/sign-out"]:
        for form in ({}, {"csrf": "guessed"}, {"csrf": "é"}):
            assert person.post(f"{path}?name=kansas", data=form).status_code == 403
    assert person.post("/FCC/stop", json={"campaign": "kansas"}).status_code == 401
    assert world.states() == ["RUNNING", "RUNNING"]


def test_a_cookie_that_we_did_not_issue_is_no_sign_in(person):
    [cookie] = person.cookies.values()
    assert person.get("/failures").url.path == "/failures"
    person.cookies.clear()
    for forged in (cookie[1:], f'"{cookie} {TOKEN}"', TOKEN):
        assert person.get("/failures", headers=with_cookie(person, forged)).url.path == "/sign-in"


def test_a_large_form_is_refused_and_no_other_site_may_frame_a_page(stranger):
    assert stranger.post("/sign-in", data={"token": "x" * MAX_FORM_BYTES}).status_code == 413
    assert "frame-ancestors 'none'" in stranger.get("/sign-in").headers["content-security-policy"]
