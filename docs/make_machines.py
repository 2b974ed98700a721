"""Write machines.md from the two tables: `python docs/make_machines.py`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from fcc_models import rejoin
from fcc_models.machines import activation, campaign

PAGE = """\
<!-- Written by make_machines.py from fcc_models/machines/. Do not edit. -->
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

An activation is born PLANNED. It is *live* while {live}, and a campaign has at most one
that is. The caller's stop reason is USER_STOP, USER_PAUSE or SUPERSEDED. An empty one stays as it was.

{activation_table}

{activation_diagram}

A result for a DISPATCHING activation counts as ACS_STARTED. The watchdog tick sends DEADLINE_PASSED:

| State | When | At the latest |
|---|---|---|
| DISPATCHING | The start timeout after the ACS accepted the ACTIVATE | The end plus the overrun grace |
| RUNNING | The end plus the overrun grace | |
| STOPPING | The stop grace after the ACS accepted the STOP | The end plus both graces |

The three lengths are [settings](settings.md). They count from the ACS's acceptance, so an ACS outage is
waited out. An ACTIVATE that the ACS has not accepted by the activation's end expires. If the activation is
still DISPATCHING, the watchdog then sends ACS_FAILED with the last error of sending it, and no STOP goes out.

## Rejoining a window

When an activation fails inside a scheduled window, by a refused ACTIVATE, a `failed` report or the start
timeout, the campaign plans a new activation for the rest of that window. It waits {first_wait} s before
the first, and twice as long before each further one, up to {longest_wait} s.

It goes on to its next window instead if the wait would outlast this one, after `FCC_MAX_REJOINS` rejoins, or
if the report or refusal carries `"retry": false`. A run without a schedule is never rejoined.
"""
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


def page() -> str:
    headers = ["From", "Event", "To", "Effects"]
    return PAGE.format(
        campaign_table=table(headers, campaign.TABLE),
        campaign_diagram=diagram(row for row in campaign.TABLE if row.event not in REQUESTS),
        live=" or ".join(activation.LIVE),
        activation_table=table([*headers, "Stop reason", "Its campaign hears"], activation.TABLE),
        activation_diagram=diagram(activation.TABLE),
        first_wait=rejoin.FIRST_WAIT_SECONDS,
        longest_wait=rejoin.LONGEST_WAIT_SECONDS,
    )


if __name__ == "__main__":
    Path(__file__).with_name("machines.md").write_text(page())
