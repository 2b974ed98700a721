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

`fcc COMMAND --help` explains each flag. Nearly every command also takes [`--json`](json.md). A refusal exits
with 1, and a misspelt flag with 2. Commands talk to PostgreSQL directly, so they work while Redis is down.

CAMPAIGNS stands for one or more campaigns' names, or `--study-area ID`. If a study area has several
obligations, `--tier 25/3` or `--profile fcc` chooses one.

{sections}
"""
SETTINGS = """\
# Settings

Settings are environment variables. Give every process the same ones. A variable overrides what `fcc up`
remembers in [its data folder](../howto/install.md#where-the-data-is), which `FCC_DATA_DIR` names.

{table}
"""
MACHINES = """\
# The state machines

A campaign and each of its activations follow a table. Any pair of state and event that is not listed is
denied. The state changes first, then the effects run in their order, and `fcc history` gains a row.

## Campaign

A campaign is born NOT_ACTIVE, or ARCHIVED by `fcc archive`. Nothing leads into or out of ARCHIVED.
STOPPED means that the ACS stopped it and nobody had asked: your own stop gives NOT_ACTIVE.

{campaign_table}

While the schedule has a further window, ACTIVATION_COMPLETED and ACTIVATION_FAILED arrive as
REACTIVATION_NEEDED, so one bad evening does not end the week.

The diagram shows what happens without a request:

{campaign_diagram}

## Activation

An activation is born PLANNED. A campaign has at most one activation that is {live}.
The caller's stop reason is USER_STOP, USER_PAUSE or SUPERSEDED. A row with no stop reason keeps the old one.

{activation_table}

{activation_diagram}

A result for a DISPATCHING activation counts as ACS_STARTED. The watchdog tick sends DEADLINE_PASSED:

| State | When | At the latest |
|---|---|---|
| DISPATCHING | The start timeout after the ACS accepted the ACTIVATE | The end plus the overrun grace |
| RUNNING | The end plus the overrun grace | |
| STOPPING | The stop grace after the ACS accepted the STOP | The end plus both graces |

These [settings](settings.md) count from the ACS's acceptance of a command, so an ACS outage is
waited out. An ACTIVATE that the ACS has not accepted by the activation's end expires. If the activation is
still DISPATCHING, the watchdog then sends ACS_FAILED with the last error of sending it, and no STOP goes out.

## Rejoining a window

When an activation fails inside a scheduled window, by a refused ACTIVATE, a `failed` report or the start
timeout, the campaign plans a new activation for the rest of that window. The campaign waits
{first_wait} s before its first rejoin, and twice as long before each further one, up to {longest_wait} s.

The campaign goes on to its next window if the wait would outlast this one, after `FCC_MAX_REJOINS` rejoins,
or if the report or refusal carries `"retry": false`. A run without a schedule is never rejoined.
"""
CAMPAIGNS = ["[NAME...]", "[--study-area ID]", "[--tier 25/3]", "[--profile fcc]"]
REQUESTS = {"ACTIVATE_IMMEDIATELY", "ACTIVATE_SCHEDULED", "PAUSE", "STOP"}


def table(headers: Sequence[str], rows: Iterable[Sequence[tuple[str, ...] | str | None]]) -> str:
    cells = ([", ".join(cell) if isinstance(cell, tuple) else cell or "" for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in [headers, ["---"] * len(headers), *cells])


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


def command_lines(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for subname, subcommand in command.commands.items():
            yield from command_lines(f"{name} {subname}", subcommand)
    else:
        words = " ".join(usage(each) for each in command.params if each.opts != ["--json"])
        words = words.replace(" ".join(CAMPAIGNS), "CAMPAIGNS")
        yield f"- `{f'fcc {name} {words}'.strip()}`: {command.help}"


def commands() -> str:
    sections = []
    for panel, targets in PANELS.items():
        names = map(command_name, targets)
        lines = [line for name in names for line in command_lines(name, load_command(name))]
        sections.append("\n".join([f"## {'Running' if panel == 'Commands' else panel}\n", *lines]))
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
