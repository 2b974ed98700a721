"""What a client may see. A client is a viewer that is limited to some study areas.

`service.py` lets a client call only the services listed here, and runs them in `transaction`. There, each
table's name stands for a view of the client's rows, so no query has to ask who is reading. A new service is
forbidden to clients, and a new table is empty for them, until it is listed here.

PostgreSQL's row security would not do. It does not bind a superuser or the tables' owner, and our role may
be unable to create another role. Forcing it on the owner would stop pg_dump, and change every query's plan.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, text

from fcc_models.actor import Actor
from fcc_models.tables import metadata
from fcc_workers import db
from fcc_workers.health.problem import Problem
from fcc_workers.health.problems import with_redis

# By module. Before you add one, check what it shows that is not from a table, such as a setting or a file.
SERVICES = {
    "fcc_workers.services.definitions": {"definition"},
    "fcc_workers.services.files": {"filed_files"},
    "fcc_workers.services.filings": {"list_filings"},
    "fcc_workers.services.health": {"list_problems"},
    "fcc_workers.services.obligations": {"obligation"},
    "fcc_workers.services.results": {"results"},
    "fcc_workers.services.standing": {"standing"},
    "fcc_workers.services.status": {"list_campaigns", "status", "history"},
    "fcc_workers.services.verdicts": {"verdict", "explain", "explain_with_grid", "explain_year"},
    "fcc_workers.web.views.dashboard": {"overview", "campaign_details"},
    "fcc_workers.web.views.filing": {"prepare", "progress", "today"},
    "fcc_workers.web.views.home": {"year_standing"},
    "fcc_workers.web.views.locations": {"search", "location"},
}

_OF_CAMPAIGN, _OF_OBLIGATION = "campaign_id = ANY({campaigns})", "obligation_id = ANY({obligations})"
# The client's rows. Commands and failures are left out because an ACS's error may quote a whole batch.
_ROWS = {
    "campaigns": "id = ANY({campaigns})",
    **dict.fromkeys(["revisions", "locations", "inferred_windows", "activations", "history"], _OF_CAMPAIGN),
    **dict.fromkeys(["results", "result_counts", "marks"], _OF_CAMPAIGN),
    "obligations": "id = ANY({obligations})",
    **dict.fromkeys(["members", "statuses", "declarations", "filings", "filing_events"], _OF_OBLIGATION),
    "filing_files": f"filing_id IN (SELECT id FROM filings WHERE {_OF_OBLIGATION})",
    "boxes": f"name IN (SELECT device FROM locations WHERE {_OF_CAMPAIGN})",
}

# A campaign whose study area was changed holds data of both areas, so only a client with both may see it.
# No client sees a practice run, which keeps its study area even after a wrong one is mended in the campaign.
_OWN_IDS = text("""
    SELECT ARRAY(SELECT id FROM obligations WHERE study_area = ANY(:areas)) AS obligations, ARRAY(
        SELECT id FROM campaigns WHERE study_area = ANY(:areas) AND NOT practice AND NOT EXISTS (
            SELECT FROM revisions WHERE campaign_id = id AND definition ->> 'study_area' <> ALL(:areas))
    ) AS campaigns
""")


@contextmanager
def transaction(study_areas: Sequence[str]) -> Iterator[Connection]:
    """Open a snapshot that holds only these study areas. It is rolled back, and its views with it."""
    with db.snapshot() as tx, tx.begin_nested() as savepoint:
        own = tx.execute(_OWN_IDS, {"areas": list(study_areas)}).mappings().one()
        ids = {name: f"ARRAY{numbers}::bigint[]" for name, numbers in own.items()}
        # A view lacks the system column xmax, by which health/backlog.py finds who has locked a row.
        views = (
            f"CREATE TEMPORARY VIEW {table} AS SELECT *, NULL::xid AS xmax FROM {table}"
            f" WHERE {_ROWS.get(table, 'false').format(**ids)};"
            for table in metadata.tables
        )
        tx.exec_driver_sql(f"{' '.join(views)} SET LOCAL search_path = pg_temp")
        yield tx
        savepoint.rollback()


def problems_shown_to(actor: Actor, found: list[Problem]) -> list[Problem]:
    """A client is not told of the installation's own problems, which name no campaign or study area."""
    if actor.study_areas is None:
        return with_redis(found)
    return [problem for problem in found if problem.campaign or problem.study_area]
