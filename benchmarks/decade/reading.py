"""Times what people read: the pages, a verdict and an export."""

import math
import os
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime, timedelta
from functools import partial
from multiprocessing import get_context
from unittest.mock import patch
from urllib.parse import urlencode

import httpx

from benchmarks.decade import databases
from benchmarks.decade.build import LAST, campaign_name, evening_start, location_id, study_area
from benchmarks.decade.meter import Spent, spend
from fcc_models.api.files import ExportRequest
from fcc_models.api.results import ResultsRequest
from fcc_models.api.standing import StandingRequest
from fcc_models.api.verdicts import VerdictRequest
from fcc_models.quarter import Quarter
from fcc_workers import db
from fcc_workers.compliance.campaigns import named
from fcc_workers.health.statuses import renew_due
from fcc_workers.local.ports import free_port
from fcc_workers.services import files, standing, verdicts
from fcc_workers.services import results as listing
from fcc_workers.services.paging import Cursors
from tests.support.actor import TESTER

Figures = Iterator[tuple[str, object]]
SHAPES = {0: "one campaign updated each quarter", 1: "a new campaign each quarter"}  # By obligation.
REQUESTS = 21
LAST_EVENING = evening_start(LAST, 6) + timedelta(hours=5)


def pages() -> Figures:
    """The standing, a location's page and a search over HTTP, once the quarters' statuses are stored."""
    paths = [f"/standing?year={LAST.year}"]
    paths += [f"/location?name={campaign_name(each, LAST)}&id={location_id(each, 25)}" for each in SHAPES]
    paths += [f"/search?q={text}" for text in (f"SN{location_id(1, 25)}", "1")]
    with _served(None) as time_of:
        yield from ((f"`{path}`", time_of(path)) for path in paths)


def tonight() -> Figures:
    """The standing while every obligation has a window open."""
    with _served(LAST_EVENING) as time_of:
        yield "`/standing` while every window is open", time_of("/standing")


def results() -> Figures:
    """Pages of 100 results over HTTP: the first of each list, and one nine tenths of the way through it."""
    evening, deep = evening_start(LAST, 3).date(), evening_start(Quarter(LAST.year, 1), 0)
    campaign, location = campaign_name(0, LAST), location_id(0, 45)
    with db.transaction() as tx:
        campaign_id = named(tx, [campaign])[0].id
    by_key = listing._BY_KEY, (campaign_id, location, "latency", deep)
    by_time = listing._BY_TIME, (deep, campaign_id, location, "latency")
    lists = [
        ({"campaign": campaign} | more, by_key) for more in ({}, {"status": "failed"}, {"evening": evening})
    ]
    lists += [({}, by_key), ({"evening": evening}, by_key), ({"subscriber": f"S{location}"}, by_time)]
    lists += [({"location": location_id(1, 45)} | more, by_time) for more in ({}, {"status": "failed"})]
    with _served(None) as time_of:
        for filters, (order, key) in lists:
            cursor = Cursors.of_columns(order, ResultsRequest.model_validate(filters)).dump(key)
            first, far = (f"/FCC/results?{urlencode(filters | more)}" for more in ({}, {"cursor": cursor}))
            yield f"`{first}`", f"{time_of(first)}, and deep {time_of(far)}"


def statuses() -> Figures:
    """What the statuses cost: a standing without them, making them all, and finding that all still hold."""
    with db.transaction() as tx:
        tx.exec_driver_sql("UPDATE statuses SET marked = true")
    request = StandingRequest(year=LAST.year)
    yield "A year's standing with every quarter marked", spend(lambda: standing.standing(TESTER, request))
    yield "Renewing every status", spend(lambda: renew_due(math.inf))
    yield "A round with nothing to renew", spend(lambda: renew_due(math.inf))


def verdict() -> Figures:
    """The last quarter's verdict, which is never stored, beside that of a database with one week alone."""
    alone = VerdictRequest(campaigns=[campaign_name(0, LAST)])
    for obligation, shape in SHAPES.items():
        by_name = VerdictRequest(campaigns=[campaign_name(obligation, LAST)])
        by_area = VerdictRequest(study_area=study_area(obligation))
        for how, request in (("name", by_name), ("study area", by_area)):
            yield f"Verdict by {how}, {shape}", _beside_one_week(verdicts.verdict, request, alone, rounds=5)


def export() -> Figures:
    """The last quarter's export, of the campaign that holds all the quarters."""
    request = ExportRequest(campaigns=[campaign_name(0, LAST)])
    yield "Export", _beside_one_week(files.export, request, request, rounds=3)


def _beside_one_week(service: Callable[..., object], request: object, alone: object, rounds: int) -> str:
    """Take turns on the two databases, and give the medians. The first round only warms the caches."""

    def once(database: str, asked: object) -> Spent:
        databases.use(database)
        db.engine().connect().close()
        return spend(lambda: service(TESTER, asked))

    turns = [(once(databases.WEEK, alone), once(databases.DECADE, request)) for _ in range(rounds + 1)]
    week, decade = map(Spent.median, zip(*turns[1:], strict=True))
    ratios = f"{decade.wall / week.wall:.2f} times ({decade.cpu / week.cpu:.2f} by CPU)"
    return f"{decade}: {ratios} the {week} of one week alone"


def _page_time(client: httpx.Client, server: int, path: str) -> str:
    """The median time of a request, and the mean of the CPU time. The first request only warms the caches."""

    def get() -> float:
        return 1000 * client.get(path).raise_for_status().elapsed.total_seconds()

    get()
    times = list[float]()
    cpu = spend(lambda: times.extend(get() for _ in range(REQUESTS)), server).cpu
    return f"{statistics.median(times):.0f} ms ({1000 * cpu / REQUESTS:.0f} ms of CPU)"


@contextmanager
def _served(now: datetime | None) -> Iterator[Callable[[str], str]]:
    """Start the server, and give a function that times a path. If `now` is given, its clock stands there."""
    with patch.object(db, "now", lambda tx: now) if now else nullcontext():
        renew_due(math.inf)
    port, token = free_port(), os.urandom(16).hex()
    os.environ.update(FCC_LISTEN="127.0.0.1", FCC_HTTP_PORT=str(port), FCC_API_TOKEN=token)
    server = get_context("spawn").Process(target=_serve, args=[now], daemon=True)
    server.start()
    address, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {token}"}
    until_it_listens = httpx.HTTPTransport(retries=10)
    try:
        with httpx.Client(
            base_url=address, headers=headers, timeout=900, transport=until_it_listens
        ) as client:
            yield partial(_page_time, client, server.pid)
    finally:
        server.terminate()
        server.join()


def _serve(now: datetime | None) -> None:
    from fcc_workers.web import server

    if now:
        db.now = lambda tx: now
    server.serve()
