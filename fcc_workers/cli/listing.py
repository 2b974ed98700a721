"""Every command of `fcc`, so that `fcc --help` can list them all and import none."""

from typing import NamedTuple


class Listed(NamedTuple):
    name: str
    target: str  # `module:name` in `commands/`, of a function, or of a Typer that holds subcommands.
    summary: str


# In the order in which a new user needs them.
PANELS = {
    "Commands": [
        Listed("demo", "local:demo", "Run a short campaign on simulated devices, with throw-away servers."),
        Listed(
            "up",
            "local:up",
            "Run everything until Ctrl-C, with embedded servers for the URLs that are not set.",
        ),
        Listed(
            "env",
            "local:env",
            "Print the database and broker URLs in force, passwords included, for another service to use.",
        ),
        Listed(
            "serve",
            "serve:serve",
            "Serve the HTTP API and the operator's pages, on FCC_LISTEN and FCC_HTTP_PORT.",
        ),
        Listed("boxes", "boxes:boxes", "Test boxes, for homes whose router cannot measure."),
        Listed("test-server", "test_server:test_server", "Serve speed tests. It needs no database."),
        Listed("genieacs", "genieacs:genieacs", "Manage what we keep in GenieACS."),
    ],
    "Campaigns": [
        Listed(
            "create",
            "definitions:create",
            "Store new campaigns, all or none. Each runs once it is activated.",
        ),
        Listed(
            "update",
            "definitions:update",
            "Store new revisions, all or none, and show what each changes and from when.",
        ),
        Listed(
            "definition",
            "definitions:definition",
            "Print a campaign's stored definition, as TOML that `fcc update` reads back.",
        ),
        Listed(
            "retire",
            "definitions:retire",
            "Take a campaign that is not running out of lists, warnings and pools. Nothing is deleted.",
        ),
        Listed("unretire", "definitions:unretire", "Bring a retired campaign back."),
        Listed(
            "windows",
            "definitions:windows",
            "Preview the windows that end after an instant. For a file, this needs no server.",
        ),
        Listed(
            "practice",
            "definitions:practice",
            "Run a copy of the campaign now, without its schedule, and marked as practice for good.",
        ),
        Listed(
            "preflight",
            "genieacs:preflight",
            "Ask each location's device what it can do. Exit 1 if the week would have holes.",
        ),
        Listed(
            "activate",
            "campaigns:activate",
            "Follow the schedule from the open or the next window, or resume after a pause.",
        ),
        Listed(
            "pause", "campaigns:pause", "Stop measuring, and keep the pending start for the next activate."
        ),
        Listed("stop", "campaigns:stop", "Stop measuring, and forget any pending start. Results are kept."),
        Listed(
            "list",
            "status:list_campaigns",
            "Every campaign that is not retired, with its state and next start.",
        ),
        Listed(
            "show",
            "status:show",
            "A campaign's state, its failure if it has one, and its latest activations.",
        ),
        Listed(
            "history",
            "status:history",
            "Every transition of a campaign and its activations, with who or what caused it.",
        ),
    ],
    "Filing": [
        Listed(
            "verdict",
            "verdicts:verdict",
            "Project a quarter's or a year's compliance, the support at risk, and what is missing.",
        ),
        Listed(
            "standing",
            "verdicts:show_standing",
            "Every obligation's verdict and filing in each quarter, and its year's verdict.",
        ),
        Listed(
            "certified",
            "filings:certified",
            "Record that you have certified a quarter's filing in USAC's portal.",
        ),
        Listed("uncertify", "filings:uncertify", "Withdraw a quarter's certification or attestation."),
        Listed("attested", "filings:attested", "Record that USAC was told of no subscribers or no testing."),
        Listed(
            "obligation",
            "obligations:obligation",
            "Show or state an obligation's sample size, last quarter, pre-testing and waiver.",
        ),
        Listed("declare", "obligations:declare", "Record a year's hours of outage, or its voice score."),
        Listed(
            "filings",
            "filings:list_filings",
            "A quarter's exports, with their files' hashes, and its certifications.",
        ),
        Listed(
            "results",
            "results:results",
            "Single tests: their figures, whether each met its standard, and why any has no measurement.",
        ),
        Listed(
            "export",
            "filings:export",
            "Write a quarter's speed.csv and latency.csv for USAC's PMM, or those of a stored filing.",
        ),
        Listed(
            "archive",
            "files:archive",
            "Import past results, from any tool's PMM files, as an ARCHIVED campaign.",
        ),
    ],
    "Upkeep": [
        Listed("problems", "upkeep:list_problems", "All that is wrong now, the gravest first."),
        Listed(
            "failures",
            "upkeep:list_failures",
            "Campaigns whose transition or command keeps failing, with the stack trace.",
        ),
        Listed("retry", "upkeep:retry", "Have the next tick try the failures again, without their back-off."),
        Listed(
            "dead-letters",
            "upkeep:list_dead_letters",
            "Reports that could not be used, each with the reason: the first 100, or with --json every one.",
        ),
        Listed("dismiss", "upkeep:dismiss", "Stop counting dead letters as a problem. They are kept."),
        Listed("replay", "upkeep:replay", "Ingest the dead letters again. Those that are still bad stay."),
        Listed(
            "check", "upkeep:check", "Check the invariants on the live database. Exits 0 only if all hold."
        ),
        Listed(
            "migrate", "upkeep:migrate", "Bring the database's schema up to date. Safe to run twice at once."
        ),
        Listed(
            "backup",
            "backup:backup",
            "Write the whole database to one file. Campaigns keep running meanwhile.",
        ),
        Listed(
            "restore",
            "backup:restore",
            "Load a backup into an empty database, all or nothing. Its campaigns carry on from there.",
        ),
    ],
    "Access": [
        Listed(
            "audit", "access:audit", "Who did what, when, through which front and why, refusals included."
        ),
        Listed("users", "access:users", "People who sign in to the pages."),
        Listed("tokens", "access:tokens", "Bearer tokens for programs."),
    ],
}
COMMANDS = {command.name: command for panel in PANELS.values() for command in panel}
