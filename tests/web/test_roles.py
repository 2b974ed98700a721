"""Every route and page, with every role. A new one fails here until it is closed to the wrong roles."""

import pytest

from fcc_models.api.access import NewToken
from fcc_workers.services import accounts
from fcc_workers.web.app import create_app
from tests.support.web import every_route

OPEN = {("GET", "/healthz"), ("GET", "/sign-in"), ("POST", "/sign-in")}
OPEN |= {("GET", "/box/fcc-box.pyz"), ("GET", "/box/fcc-box.service")}
FOR_BOXES = {("POST", "/box/call")}  # No role's token opens it.
ANY_ROLE = {("GET", "/openapi.json"), ("POST", "/sign-out")}
REPORTING = {("POST", "/FCC/report")}
POSTED_READS = {("POST", "/FCC/status"), ("POST", "/FCC/windows")}
ADMINS_PAGES = ("/users", "/tokens")
# Pages that only lead to a change, and so are of no use to a viewer.
OPERATORS_PAGES = ("/new", "/campaign/change", "/campaign/stop", "/import")


def allowed_roles(method, path):
    if (method, path) in ANY_ROLE:
        return {"viewer", "reporter", "operator", "admin"}
    if (method, path) in REPORTING:
        return {"reporter", "admin"}
    if path.startswith(ADMINS_PAGES):
        return {"admin"}
    reads = (method == "GET" and path not in OPERATORS_PAGES) or (method, path) in POSTED_READS
    return {"operator", "admin", *["viewer"] * reads}


@pytest.mark.parametrize("role", ["viewer", "reporter", "operator", "admin"])
def test_each_route_is_forbidden_to_exactly_the_roles_that_may_not_use_it(world, broker, stranger, role):
    world.create()
    token = world.call(accounts.add_token, NewToken(name=role, role=role))["token"]
    stranger.headers["Authorization"] = f"Bearer {token}"
    routes = set(every_route(create_app(lambda: None))) - OPEN - FOR_BOXES

    def status(method, path):
        return stranger.request(
            method, path, params={} if path.startswith("/FCC/") else {"name": "kansas"}
        ).status_code

    statuses = {route: status(*route) for route in sorted(routes)}
    assert {route for route in routes if statuses[route] == 403} == {
        r for r in routes if role not in allowed_roles(*r)
    }
    assert not [route for route in routes if statuses[route] >= 500 or statuses[route] == 401]
