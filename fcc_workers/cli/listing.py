"""Every command of `fcc` with its summary, so that `fcc --help` can list them all and import none.

A key is `module:name` in `commands/`, of a function or of a Typer that holds subcommands.
"""

# In the order in which a new user needs them.
PANELS = {
    "Commands": {
        "demo:demo": "Run a short campaign on simulated devices, with throw-away servers.",
        "local:up": "Run everything until Ctrl-C, with embedded servers for the URLs that are not set.",
        "local:env": "Print the servers' URLs with passwords, and with --secrets the admin's token.",
        "serve:serve": "Serve the HTTP API and the operator's pages, on FCC_LISTEN and FCC_HTTP_PORT.",
        "boxes:boxes": "Test boxes, for homes whose router cannot measure.",
        "test_server:test_server": "Serve speed tests. It needs no database.",
        "genieacs:genieacs": "Manage what we keep in GenieACS.",
    },
    "Campaigns": {
        "definitions:create": "Store new campaigns, all or none. Each runs once it is activated.",
        "definitions:update": "Store new revisions, all or none, and show what each changes and from when.",
        "definitions:definition": "Print a stored definition, as TOML that `fcc update` reads back.",
        "definitions:retire": "Take an idle campaign out of lists, warnings and verdicts, but keep its data.",
        "definitions:unretire": "Bring a retired campaign back.",
        "definitions:windows": "Preview the coming windows. For a file, this needs no server.",
        "definitions:practice": "Run a copy now, without its schedule, and marked as practice for good.",
        "genieacs:preflight": "Ask each device what it can do. Exit 1 if the week would have holes.",
        "campaigns:activate": "Follow the schedule from the open or next window, or resume after a pause.",
        "campaigns:pause": "Stop measuring, and keep the pending start for the next activate.",
        "campaigns:stop": "Stop measuring, and forget any pending start. Results are kept.",
        "status:list_": "Every campaign that is not retired, with its state and next start.",
        "status:show": "A campaign's state, its failure if it has one, and its latest activations.",
        "status:history": "Every transition of a campaign and its activations, with who or what caused it.",
    },
    "Filing": {
        "verdicts:verdict": "A quarter's or a year's compliance, the support at risk, and what is missing.",
        "verdicts:standing_": "Every obligation's verdicts and filings, by quarter and for the year.",
        "filings:certified": "Record that you have certified a quarter's filing in USAC's portal.",
        "filings:uncertify": "Withdraw a quarter's certification or attestation.",
        "filings:attested": "Record that USAC was told of no subscribers or no testing.",
        "obligations:obligation": "Show or state the sample size, last quarter, pre-testing and waiver.",
        "obligations:declare": "Record a year's hours of outage, or its voice score.",
        "filings:filings_": "A quarter's exports, with their files' hashes, and its certifications.",
        "results:results": "Single tests: their figures, whether each passed, and why any did not run.",
        "filings:export": "Write a quarter's or a stored filing's speed.csv and latency.csv, for USAC's PMM.",
        "files:archive": "Import past results, from any tool's PMM files, as an ARCHIVED campaign.",
    },
    "Upkeep": {
        "upkeep:problems": "All that is wrong now, the gravest first.",
        "upkeep:failures": "Campaigns whose transition or command keeps failing, with the stack trace.",
        "upkeep:retry": "Have the next tick try the failures again, without their back-off.",
        "upkeep:dead_letters": "Reports that could not be used, and why: the first 100, or with --json all.",
        "upkeep:dismiss": "Stop counting dead letters as a problem, without deleting them.",
        "upkeep:replay": "Try the dead letters again, and keep those that are still unusable.",
        "upkeep:check": "Check the invariants on the live database. Exits 0 only if all hold.",
        "upkeep:migrate": "Bring the database's schema up to date. Safe to run twice at once.",
        "backup:backup": "Write the whole database to one file. Campaigns keep running meanwhile.",
        "backup:restore": "Load a backup into an empty database, all or nothing.",
    },
    "Access": {
        "access:audit": "Who did what, when, how and why, refusals included.",
        "access:users": "People who sign in to the pages.",
        "access:tokens": "Bearer tokens for programs.",
    },
}


def command_name(target: str) -> str:
    """`upkeep:dead_letters` is `fcc dead-letters`, and `status:list_` is `fcc list`."""
    return target.partition(":")[2].rstrip("_").replace("_", "-")


COMMANDS = {command_name(each[0]): each for panel in PANELS.values() for each in panel.items()}
