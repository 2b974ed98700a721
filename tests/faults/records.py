"""What the client, the ACS and the database each have to say after a run."""

from dataclasses import dataclass

import psycopg
from psycopg.rows import namedtuple_row

from tests.faults.system import fcc

TABLES = ("history", "activations", "commands", "results")


@dataclass(frozen=True)
class Records:
    log: object
    held: list  # "before" or "after", for each fault that met a commit.
    requests: list  # The client's calls.
    reports: list | None  # The ACS's calls, and the commands that it acted on. None with the prober.
    arrivals: list | None
    ignored: list | None
    probed: dict  # What the prober wrote down of each activation's commands.
    history: list  # Each row has its campaign's name as `campaign`.
    activations: list
    commands: list
    results: list
    dead_letters: list
    postgres_log: str
    fcc_check: object


def gather(system, senders, log):
    with psycopg.connect(system.postgres.url, row_factory=namedtuple_row) as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        named = "SELECT c.name AS campaign, t.* FROM {} t JOIN campaigns c ON c.id = t.campaign_id"
        tables = {table: connection.execute(named.format(table)).fetchall() for table in TABLES}
    tables["history"].sort(key=lambda row: row.id)
    tables["activations"].sort(key=lambda row: row.ordinal)
    acs = system.acs
    return Records(
        log=log,
        held=[instant for proxy in system.proxies.values() for instant in proxy.held],
        requests=[call for sender in senders for call in list(sender.calls) if call.task != "create"],
        reports=acs and list(acs.reporter.calls),
        arrivals=acs and list(acs.arrivals),
        ignored=acs and list(acs.ignored),
        probed={row.id: row for row in system.sql("SELECT id, seq, plan FROM probed_activations")},
        dead_letters=system.sql("SELECT reason FROM dead_letters"),
        postgres_log=system.postgres.process.log.read_text(),
        fcc_check=fcc(system.env, "check"),
        **tables,
    )
