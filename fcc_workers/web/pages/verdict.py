"""The verdict so far, with its plots. It reads a whole quarter, so the campaign's page loads it later."""

from functools import lru_cache

from fastapi import APIRouter, Request, Response

from fcc_models.reports import Kind
from fcc_workers import db
from fcc_workers.engine import status
from fcc_workers.filing import wording
from fcc_workers.filing.plots import plots
from fcc_workers.filing.verdict import Verdict, snapshot, verdict
from fcc_workers.web.pages.render import render

KEPT_SECONDS = 30

router = APIRouter()


@router.get("/campaign/verdict")
def so_far(request: Request, name: str) -> Response:
    with db.transaction() as tx:
        campaign = status.find(tx, name)
        judged_by = campaign.state, campaign.revision, db.now(tx).timestamp() // KEPT_SECONDS
    found, drawn = judged(name, judged_by)
    return render(request, "verdict", verdict=found, plots=drawn, wording=wording)


@lru_cache(maxsize=16)
def judged(name: str, _until_this_changes: object) -> tuple[Verdict, dict[Kind, str]]:
    """Kept for a while, because every open page asks again and again."""
    with snapshot() as tx:
        found = verdict(tx, [name])
        return found, plots(tx, found.scopes[0])
