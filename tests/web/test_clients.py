"""A viewer that is limited to study areas reads those, and learns nothing of any other."""

import re
from datetime import timedelta
from functools import cache
from html import unescape

import pytest
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import iter_route_contexts
from sqlalchemy import ARRAY, JSON, insert, select, table, text
from sqlalchemy.exc import ProgrammingError

from fcc_models.actor import READ, Actor, Role
from fcc_models.api.access import NewToken
from fcc_models.api.base import Named, NoArguments
from fcc_models.tables import metadata
from fcc_workers import db
from fcc_workers.services import accounts, clients, definitions, jobs
from fcc_workers.services.service import service
from fcc_workers.web.app import create_app
from tests.support import weeks
from tests.support.carrier import AREA, MONDAYS, keys, opening
from tests.support.views import beat, review
from tests.support.web import words
from tests.support.world import result

OTHER = "999002"
TONIGHT = MONDAYS[2]
PLANTED = {"failures": {"stage": "command"}}  # Values that a table's constraints ask for.


def token(world, name, study_areas):
    made = world.call(accounts.add_token, NewToken(name=name, role="viewer", study_areas=study_areas))
    return {"Authorization": f"Bearer {made['token']}"}


def file_and_run(carrier, name, area, **changes):
    """Certify a first quarter, and start the second. Every carrier has the same subscriber and router."""
    world = carrier.world
    carrier.on("2024-12-01")
    carrier.quarter(f"{name}-q1", study_area=area, **changes)
    carrier.quarter(f"{name}-q2", 2, stored=False, study_area=area, **changes)
    world.now = opening(TONIGHT)
    carrier.export(f"{name}-q1", quarter="2025Q1")
    assert carrier.certify(f"{name}-q1")["ok"]
    assert world.ask("activate", f"{name}-q2")["ok"]
    world.deliver()
    world.report("started", campaign=f"{name}-q2")
    world.now += timedelta(hours=2)
    activation = world.activation(campaign=f"{name}-q2")["id"]
    assert world.ingest(result(activation, f"{TONIGHT}T18:04:00-05:00", location_id="01"))["accepted"] == 1
    review()


def counts(world):
    return {name: world.do(db.count, each) for name, each in metadata.tables.items()}


def plant_row(tx, into, now):
    """Add a row to any table. It refers to the newest rows of the others, which are the neighbour's."""
    plain = {str: "theirs", int: 77, float: 77, bool: False, bytes: b"theirs", type(now): now}
    row = {}
    for column in into.c:
        if not (column.nullable or column.server_default):
            is_container = isinstance(column.type, JSON | ARRAY)
            row[column.name] = [] if is_container else plain[column.type.python_type]
    for key in into.foreign_key_constraints:
        targets = [each.column for each in key.elements]
        newest = select(*targets).order_by(text("xmin::text::bigint DESC")).limit(1)
        row |= zip(key.column_keys, tx.execute(newest).one(), strict=True)
    tx.execute(insert(into), row | PLANTED.get(into.name, {}))


def plant_neighbour(carrier):
    world, before = carrier.world, counts(carrier.world)
    file_and_run(carrier, "theirs", OTHER)
    weeks.create("theirs-without-area", **keys(study_area=None))
    weeks.create("ours-q2-practice-1", practice=True, **keys())
    world.call(jobs.queue_preflight, Named(campaign="theirs-q2"))
    world.call(definitions.retire, Named(campaign="theirs-without-area"))
    world.ask("stop", "theirs-q2", request_id="theirs")
    world.ingest(result("theirs"))
    token(world, "theirs", [OTHER])
    for each in metadata.sorted_tables:
        if world.do(db.count, each) == before[each.name]:
            world.do(plant_row, each, world.now - timedelta(hours=1))
    assert all(count > before[name] for name, count in counts(world).items())


@cache
def routes():
    """Each route's method and path, with the keys that its query takes."""
    found = {}
    for route in iter_route_contexts(create_app(lambda: None).routes):
        keys = (
            [each.alias for each in get_flat_params(route.dependant)]
            if getattr(route, "dependant", None)
            else []
        )
        found |= {(method, route.path): keys for method in (route.methods or set()) - {"HEAD"}}
    del found["POST", "/sign-out"], found["GET", "/healthz"]  # The latter is open to all, and tells the time.
    return found


def walk(client, headers, *owners):
    """Ask every route about these owners' data, by campaign, study area, location and filing."""
    subjects = [{}, {"q": "0", "subscriber": weeks.sample("01")[0]["subscriber_id"]}]
    for name, area, filing in owners:
        subjects += [{"study_area": area, "quarter": "2025Q1"}, {"study_area": area, "year": 2025}]
        subjects += [{"filing": filing, "id": filing}]
        for campaign, quarter in ((f"{name}-q1", "2025Q1"), (f"{name}-q2", "2025Q2")):
            named = dict.fromkeys(["name", "campaign", "campaigns"], campaign)
            subjects += [named | {"id": "01", "quarter": quarter}]
    answers = {}
    for (method, path), known in routes().items():
        for subject in subjects:
            asked = {
                "params": {key: value for key, value in (subject | {"limit": 2}).items() if key in known}
            }
            if method == "POST" and path.startswith("/FCC/"):
                asked = {"json": {"campaign": subject.get("campaign")}}
            if (key := f"{method} {path} {asked}") in answers:
                continue
            answer = client.request(method, path, headers=headers, **asked)
            assert answer.status_code < 500, (key, answer.text)
            # A zip holds the time at which it was made.
            is_zip = answer.headers.get("content-type") == "application/zip"
            body = len(answer.content) if is_zip else answer.text
            answers[key] = answer.status_code, answer.headers.get("location"), body
            if answer.status_code == 403:
                break
    return answers


def without_menu(answers):
    menu = re.compile(r"(?s)<nav>.*?</nav>")
    return {key: (*rest, menu.sub("", str(body))) for key, (*rest, body) in answers.items()}


OURS, THEIRS = ("ours", AREA, 1), ("theirs", OTHER, 2)


@pytest.mark.slow
def test_every_route_answers_the_same_with_and_without_a_neighbour(carrier, broker, stranger):
    file_and_run(carrier, "ours", AREA)
    client = token(carrier.world, "client", [AREA])
    alone = walk(stranger, client, OURS, THEIRS)
    plant_neighbour(carrier)
    beside = walk(stranger, client, OURS, THEIRS)
    for key, answer in alone.items():
        assert beside[key] == answer, key
    # The same walk does find the neighbour, for the neighbour.
    seen = walk(stranger, token(carrier.world, "neighbour", [OTHER]), THEIRS)
    assert sum(status == 200 and "theirs-q" in str(body) for status, _, body in seen.values()) > 20


@pytest.mark.slow
def test_a_client_gets_the_answers_that_any_viewer_gets_and_no_dead_link(carrier, broker, stranger):
    """This fails if a verdict comes to read a table that is empty for clients."""
    file_and_run(carrier, "ours", AREA)
    beat(carrier.world)
    limited = token(carrier.world, "ana", [AREA])
    seen = walk(stranger, limited, OURS)
    links = {
        unescape(each) for _, _, body in seen.values() for each in re.findall(r'href="(/[^"]*)', str(body))
    }
    one_of_each = {link.partition("?")[0]: link for link in sorted(links)}.values()
    assert [link for link in one_of_each if stranger.get(link, headers=limited).status_code == 403] == []

    carrier.world.sql("UPDATE accounts SET study_areas = NULL")
    whole = walk(stranger, limited, OURS)
    seen, whole = without_menu(seen), without_menu(whole)
    differing = {key.split()[1] for key, answer in seen.items() if answer[0] != 403 and answer != whole[key]}
    assert differing == {"/campaign", "/problems"}  # They lack the links to what a client may not read.
    opened = {key.split()[1] for key, answer in seen.items() if answer[0] == 200}
    assert {"/FCC/export", "/filing/files", "/FCC/verdict", "/FCC/results", "/location", "/filing"} <= opened
    assert stranger.get("/filing/stored?id=1", headers=token(carrier.world, "bo", [AREA])).status_code < 400


def test_a_campaign_that_changed_study_area_needs_both(carrier, stranger):
    carrier.quarter("moved")
    carrier.quarter("stays", location="02")
    carrier.on("2025-04-01")
    weeks.update(carrier.world.now, "moved", **keys(MONDAYS[2], study_area=OTHER))
    review()
    old, new, both = (token(carrier.world, str(n), a) for n, a in enumerate([[AREA], [OTHER], [AREA, OTHER]]))

    def names(headers):
        return [each["campaign"] for each in stranger.get("/FCC/list", headers=headers).json()["items"]]

    assert (names(old), names(new), names(both)) == (["stays"], [], ["moved", "stays"])
    asked = {"study_area": AREA, "quarter": "2025Q1"}
    assert stranger.get("/FCC/verdict", params=asked, headers=both).json()["campaigns"] == ["moved", "stays"]
    refused = stranger.get("/FCC/verdict", params=asked, headers=old)
    assert refused.status_code == 403 and "judged with a campaign that this account" in refused.text
    for headers, hidden in ((old, OTHER), (new, AREA)):
        assert hidden not in stranger.get("/FCC/standing?year=2025", headers=headers).text


def test_what_is_added_later_is_closed_and_a_client_leaves_nothing_behind(world):
    world.create(study_area=AREA)
    world.sql("CREATE TABLE later AS SELECT 1 AS secret")
    try:
        with pytest.raises(ProgrammingError, match="does not exist"), clients.transaction([AREA]) as tx:
            db.count(tx, table("later"))
    finally:
        world.sql("DROP TABLE later")

    @service(READ)
    def later(tx, actor, request):
        return "a setting"

    client = Actor("ana", Role.VIEWER, "http", study_areas=(AREA,))
    assert world.call(later, NoArguments(), actor=client)["error"] == "forbidden"
    with clients.transaction([AREA]) as tx:
        assert tx.execute(text("UPDATE campaigns SET name = 'changed'")).rowcount == 1
    assert world.sql("SELECT name FROM campaigns") == [("kansas",)]
    assert world.sql("SELECT relname FROM pg_class WHERE relpersistence = 't' AND relkind = 'v'") == []


def test_an_admin_limits_a_user_on_the_page_before_its_study_area_exists(world, broker, person, stranger):
    typed = {"name": "ana", "password": "a password", "study_areas": f"{AREA}, 411002"}
    refused = person.press(person.get("/users"), "Add the user", role="operator", **typed)
    assert "Only a viewer can be limited" in words(refused, 422) and typed["study_areas"] in refused.text
    assert f"ana Viewer for {AREA}, 411002" in words(
        person.press(refused, "Add the user", role="viewer", **typed)
    )

    stranger.post("/sign-in", data={"name": "ana", "password": "a password"})
    world.create("theirs", study_area=OTHER)
    assert "No campaigns yet" in words(stranger.get("/"))
    world.create("ours", study_area=AREA)
    listed = words(stranger.get("/campaigns"))
    assert "ours" in listed and "theirs" not in listed
