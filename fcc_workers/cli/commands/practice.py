"""`fcc practice`: a short run before the week, which can never be taken for the week's."""

from math import ceil
from typing import Annotated

import typer

from fcc_models.definition import Definition
from fcc_models.refusal import Refusal, parse
from fcc_models.requests import Activate
from fcc_workers import db
from fcc_workers.cli.commands.campaigns import PANEL, File, cause
from fcc_workers.cli.output import Json, print_json
from fcc_workers.engine import definitions, requests
from fcc_workers.filing.definition_file import read_definition

app = typer.Typer()
MAX_MINUTES = 24 * 60


@app.command(rich_help_panel=PANEL)
def practice(
    file: File, minutes: Annotated[float, typer.Option(help="How long it runs.")] = 15, json: Json = False
) -> None:
    """Run a copy of the campaign now, without its schedule, and marked as practice for good."""
    if not 0 < minutes <= MAX_MINUTES:
        raise Refusal("invalid", f"--minutes: must be above 0, and at most {MAX_MINUTES}")
    original, seconds = read_definition(file), ceil(minutes * 60)
    # Or a run shorter than the hour would end before its staggered speed tests were due.
    speed_every = min(original.cadence.speed_every_seconds, seconds)
    cadence = original.cadence.model_dump() | {"window_seconds": seconds, "speed_every_seconds": speed_every}
    with db.transaction() as tx:
        name = f"{original.name[:75]}-practice-{db.now(tx):%Y%m%d-%H%M%S}"
        copy = parse(Definition, original.stored() | {"name": name, "schedule": None, "cadence": cadence})
        if not definitions.create(tx, [copy], cause(), practice=True)["created"]:
            raise Refusal("conflict", f"{name} was started a moment ago")
        answer = requests.activate(tx, Activate(campaign=name), cause())
    if json:
        print_json(answer)
    else:
        print(f"{name} runs for {minutes:g} min. Follow it with `fcc show {name}`.")
