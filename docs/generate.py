"""Write the reference pages that are made from the code: `python docs/generate.py`."""

import ast
import inspect
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from fcc_models import rejoin
from fcc_models.machines import activation, campaign
from fcc_workers.cli.listing import PANELS, command_name
from fcc_workers.cli.main import load_command
from fcc_workers.settings import Settings

HEADER = "<!-- Written by docs/generate.py from the code. Do not edit. -->\n"
COMMANDS = """\
# Commands

`fcc COMMAND --help` explains a command's flags, and nearly every command takes [`--json`](json.md).
An `fcc` command exits with 1 if its request is refused, and with 2 for a misspelt flag.
The `fcc` commands talk to PostgreSQL directly, so they work while Redis is down.

In a command's usage, CAMPAIGNS stands for one or more campaign names, or `--study-area ID`.
If a study area has several tiers or programmes, `--tier 25/3` or `--profile fcc` chooses one.

{sections}
"""
SETTINGS = """\
# Settings

fcc-workers reads its settings from environment variables, which must be the same for every process.
An environment variable overrides the value that `fcc up` saved in
[its data folder](../howto/install.md#where-the-data-is), `FCC_DATA_DIR`.

{table}
"""
MACHINES = """\
# The state machines

A campaign has one state machine, and each activation (one run of a campaign) has another.
A request such as PAUSE is denied if the campaign's current state has no transition for it.
Each state transition performs its table row's Effects in order, and appears in `fcc history`.

## Campaign

A new campaign starts as NOT_ACTIVE. A campaign that `fcc archive` imports is ARCHIVED for good.
A campaign becomes NOT_ACTIVE when you stop it, and STOPPED when the ACS stops it unasked.

{campaign_table}

One failed evening does not end a test week. When an evening completes or fails and more are scheduled,
the campaign gets the event REACTIVATION_NEEDED in place of ACTIVATION_COMPLETED or ACTIVATION_FAILED.

Some campaign transitions happen without a user's request:

{campaign_diagram}

## Activation

Each run of a campaign starts in the state PLANNED. A campaign has at most one run that is {live}.
In the table of transitions, the stop reason "caller's" is USER_STOP, USER_PAUSE or SUPERSEDED, depending on
the user's request. A transition with no stop reason leaves the stored `stop_reason` unchanged.

{activation_table}

{activation_diagram}

A test result that arrives before the ACS's `started` report also marks that evening's run as RUNNING.
The event DEADLINE_PASSED fires when the ACS is [too late](settings.md) in reporting a start, end or stop:

| State | When | At the latest |
|---|---|---|
| DISPATCHING | The start timeout after the ACS accepted the ACTIVATE | `ends_at` plus the overrun grace |
| RUNNING | `ends_at` plus the overrun grace | |
| STOPPING | The stop grace after the ACS accepted the STOP | `ends_at` plus the overrun and stop graces |

If the ACS has not accepted an evening's ACTIVATE command by that evening's end, the run fails (ACS_FAILED)
with the last delivery error, and the ACS gets no STOP.

## Rejoining a window

If the ACS refuses an evening's tests, reports `failed` or does not start in time, the campaign **rejoins**:
it starts testing again for the rest of that evening. A campaign whose evening fails restarts
after {first_wait} s, and doubles the wait after each further failure, up to {longest_wait} s.

A campaign stops retrying a failed evening when no time is left, when it has restarted `FCC_MAX_REJOINS`
times, or when the ACS says `"retry": false`. A campaign without a schedule never restarts after a failure.
"""
CAMPAIGNS = ["[NAME...]", "[--study-area ID]", "[--tier 25/3]", "[--profile fcc]"]
REQUESTS = {"ACTIVATE_IMMEDIATELY", "ACTIVATE_SCHEDULED", "PAUSE", "STOP"}


def table(headers: Sequence[str], rows: Iterable[Sequence[tuple[str, ...] | str | None]]) -> str:
    cells = ([", ".join(cell) if isinstance(cell, tuple) else cell or "" for cell in row] for row in rows)
    head, *body = (f"| {' | '.join(line)} |" for line in [headers, *cells])
    return "\n".join([head, "|---" * len(headers) + "|", *body])


def diagram(rows: Iterable[campaign.Row | activation.Row]) -> str:
    arrows: dict[str, list[str]] = {}
    for row in rows:
        for state in row.states:
            arrows.setdefault(f"{state} --> {row.to}", []).append(row.event)
    lines = [f"    {arrow}: {', '.join(events)}" for arrow, events in arrows.items()]
    return "\n".join(["```mermaid", "stateDiagram-v2", *lines, "```"])


def machines() -> str:
    headers = ["From", "Event", "To", "Effects"]
    return MACHINES.format(
        campaign_table=table(headers, campaign.TABLE),
        campaign_diagram=diagram(row for row in campaign.TABLE if row.event not in REQUESTS),
        live=" or ".join(activation.LIVE),
        activation_table=table([*headers, "Stop reason", "Its campaign hears"], activation.TABLE),
        activation_diagram=diagram(activation.TABLE),
        first_wait=rejoin.FIRST_WAIT_SECONDS,
        longest_wait=rejoin.LONGEST_WAIT_SECONDS,
    )


def usage(parameter: Any) -> str:
    """Write a parameter as a manual does, such as `FILE...` or `[--count N]`."""
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        text = value + ("..." if parameter.nargs == -1 else "")
    else:
        text = parameter.opts[0] + ("" if parameter.is_flag else f" {value}")
    return text if parameter.required else f"[{text}]"


def command_rows(name: str, command: Any) -> Iterator[list[str]]:
    if hasattr(command, "commands"):
        for subname, subcommand in command.commands.items():
            yield from command_rows(f"{name} {subname}", subcommand)
    else:
        words = " ".join(usage(each) for each in command.params if each.opts != ["--json"])
        words = words.replace(" ".join(CAMPAIGNS), "CAMPAIGNS")
        yield [f"`{f'fcc {name} {words}'.strip()}`".replace("|", r"\|"), command.help.removesuffix(".")]


def commands() -> str:
    sections = []
    for panel, targets in PANELS.items():
        names = map(command_name, targets)
        rows = [row for name in names for row in command_rows(name, load_command(name))]
        title = "Running" if panel == "Commands" else panel
        sections.append(f"## {title}\n\n{table(['Command', 'Does'], rows)}")
    return COMMANDS.format(sections="\n\n".join(sections))


def settings() -> str:
    """Make a row from each field of `Settings` and the docstring below that field."""
    rows = []
    [declaration] = ast.parse(inspect.getsource(Settings)).body
    for pair in pairwise(ast.iter_child_nodes(declaration)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(meaning))):
                default = Settings.model_fields[name].default
                rows.append([f"`FCC_{name.upper()}`", "" if default is None else str(default), meaning])
    return SETTINGS.format(table=table(["Variable", "Default", "Meaning"], rows))


def pages() -> dict[Path, str]:
    folder = Path(__file__).with_name("reference")
    return {folder / f"{write.__name__}.md": HEADER + write() for write in (commands, settings, machines)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
