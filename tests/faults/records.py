"""What the client, the ACS and the database each have to say after a run."""

from dataclasses import dataclass

from tests.faults import boxes
from tests.faults.filer import Filings
from tests.faults.neighbours import PREFIX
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
    audit: list
    events: list  # Those that the receiver took.
    boxes: boxes.BoxRecords
    filings: Filings
    postgres_log: str
    fcc_check: object


def collect(system, log, filings):
    with system.connect() as connection:
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        named = "SELECT c.name AS campaign, t.* FROM {} t JOIN campaigns c ON c.id = t.campaign_id"
        named += f" WHERE NOT starts_with(c.name, '{PREFIX}')"
        tables = {table: connection.execute(named.format(table)).fetchall() for table in TABLES}
        tables["audit"] = connection.execute("SELECT * FROM audit").fetchall()
        # The others are the malformed messages that the run itself sent, which name no activation.
        letters = "SELECT reason FROM dead_letters WHERE strpos(report, 'activation_id') > 0"
        tables["dead_letters"] = connection.execute(letters).fetchall()
        probed = {row.id: row for row in connection.execute("SELECT id, seq, plan FROM probed_activations")}
    tables["history"].sort(key=lambda row: row.id)
    tables["activations"].sort(key=lambda row: row.ordinal)
    acs, ours = system.acs, {row.id for row in tables["activations"]}
    calls = [call for sender in system.senders for call in list(sender.calls) if call.task != "create"]
    return Records(
        log=log,
        filings=filings,
        held=[instant for proxy in system.proxies.values() for instant in proxy.held],
        requests=[call for call in calls if not call.arguments["campaign"].startswith(PREFIX)],
        reports=acs and list(acs.reporter.calls),
        arrivals=acs and list(acs.arrivals),
        ignored=acs and list(acs.ignored),
        probed={id: row for id, row in probed.items() if id in ours},
        events=[event for event in list(system.receiver.taken) if not event["campaign"].startswith(PREFIX)],
        boxes=boxes.collect(system),
        postgres_log="".join(server.process.log.read_text() for server in vars(system.postgres).values()),
        fcc_check=fcc(system.env | {"FCC_DATABASE_URL": system.postgres.primary.url}, "check"),
        **tables,
    )
