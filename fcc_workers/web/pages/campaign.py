"""One campaign, and the buttons that steer it.

Its name travels in the query, because `.` and `..` are names too, and no path can hold those.
"""

from typing import Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from fcc_models.tables import commands
from fcc_workers import db
from fcc_workers.engine import requests, status
from fcc_workers.filing.coverage import coverage
from fcc_workers.filing.scope import read_revisions
from fcc_workers.health.liveness import redis_reason
from fcc_workers.health.problems import problems
from fcc_workers.web.api import call
from fcc_workers.web.pages.render import CAUSE, render, tell
from fcc_workers.web.pages.tonight import tonight

LATEST = 100  # Commands, and rows of history.
_DONE = {"activate": "Activated.", "pause": "Paused.", "stop": "Stopped."}

router = APIRouter(prefix="/campaign")


@router.get("")
def campaign(request: Request, name: str) -> Response:
    redis_down = redis_reason()
    with db.transaction() as tx:
        now, found = db.now(tx), status.find(tx, name)
        coverages = coverage(tx, now, name)
        sent = select(commands).where(commands.c.campaign_id == found.id).order_by(commands.c.seq.desc())
        return render(
            request,
            "campaign",
            campaign=found,
            terms=read_revisions(tx, found.id)[-1].terms,
            outlook=status.outlook(tx, name),
            offered=requests.offered(found.state),
            redis_down=redis_down,
            problems=problems(tx, now, coverages, name),
            coverage=coverages.get(name),
            tonight=tonight(tx, found, coverages.get(name), now),
            activations=status.status(tx, name)["activations"][::-1],
            commands=tx.execute(sent.limit(LATEST)).all(),
            history=status.transitions(tx, found.id, LATEST)[::-1],
            latest=LATEST,
        )


@router.get("/stop")
def ask_before_stopping(request: Request, name: str) -> Response:
    with db.transaction() as tx:
        offered = requests.offered(status.find(tx, name).state)
        return render(request, "stop", name=name, outlook=status.outlook(tx, name), offered=offered)


@router.post("/{verb}")
def steer(request: Request, verb: Literal["activate", "pause", "stop"], name: str) -> Response:
    answer = call(request, verb, {"campaign": name}, CAUSE)
    sent = " A command is on its way to the ACS." if answer.get("command_published") else ""
    words = _DONE[verb] + sent if answer["ok"] else f"Refused: {answer['message']}."
    return tell(request, f"/campaign?{urlencode({'name': name})}", words, ok=answer["ok"])
