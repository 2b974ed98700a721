"""Look at campaigns."""

from datetime import datetime

import typer
from sqlalchemy import select

from fcc_models.fields import local
from fcc_models.schedule import Timetable
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.cli.output import Campaign, Json, plain, print_json, print_table
from fcc_workers.engine import status

app = typer.Typer()
PANEL = "Campaigns"


@app.command("list", rich_help_panel=PANEL)
def list_campaigns(json: Json = False) -> None:
    """Every campaign, with its state and next start."""
    with db.transaction() as tx:
        rows = tx.execute(select(campaigns).order_by(campaigns.c.name)).all()
    if json:
        print_json(
            [{"campaign": row.name, "state": row.state, "scheduled_at": row.scheduled_at} for row in rows]
        )
    else:
        cells = ([r.name, r.state, local(r.scheduled_at, Timetable.load(r.timetable).timezone)] for r in rows)
        print_table(["Campaign", "State", "Scheduled at"], cells, "No campaigns yet: see `fcc create`.")


@app.command(rich_help_panel=PANEL)
def show(name: Campaign, json: Json = False) -> None:
    """A campaign's state, its failure if it has one, and its latest activations."""
    with db.transaction() as tx:
        timezone = Timetable.load(status.find(tx, name).timetable).timezone
        answer, outlook = status.status(tx, name), status.outlook(tx, name)
    if json:
        return print_json(answer)
    print(f"{name} is {answer['state']}, at revision {answer['revision']}. {outlook}\n")
    if failure := answer["failure"]:
        print(f"Failed {failure['count']} times (see `fcc failures`): {plain(failure['message'])}\n")
    cells = (
        [
            *(local(datetime.fromisoformat(one[key]), timezone) for key in ("starts_at", "ends_at")),
            *(one[key] for key in ("state", "stop_reason", "results", "id")),
        ]
        for one in answer["activations"]
    )
    return print_table(
        ["Starts", "Ends", "State", "Reason", "Results", "Activation"], cells, "No activations yet."
    )


@app.command(rich_help_panel=PANEL)
def history(name: Campaign, json: Json = False) -> None:
    """Every transition of a campaign and its activations, with who or what caused it."""
    with db.transaction() as tx:
        campaign = status.find(tx, name)
        rows = status.transitions(tx, campaign.id)
    if json:
        return print_json(rows)
    timezone = Timetable.load(campaign.timetable).timezone
    cells = (
        [
            local(row["at"], timezone),
            (row["activation_id"] or "campaign")[:8],
            *(row[key] for key in ("event", "to_state", "cause", "detail")),
        ]
        for row in rows
    )
    return print_table(["At", "Of", "Event", "To", "Cause", "Detail"], cells)
