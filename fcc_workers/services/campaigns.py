"""Activate, pause and stop campaigns."""

from sqlalchemy import Connection

from fcc_models.actor import OPERATE, Actor
from fcc_models.api.campaigns import Activate, Moved, Request
from fcc_workers.engine import requests
from fcc_workers.services.service import service


@service(OPERATE, urgent=True)
def activate(tx: Connection, actor: Actor, request: Activate) -> Moved:
    """Follow the schedule, resume after a pause, or start now or at an instant."""
    return requests.activate(tx, request, actor)


@service(OPERATE, urgent=True)
def pause(tx: Connection, actor: Actor, request: Request) -> Moved:
    """Stop measuring, and keep the pending start."""
    return requests.pause(tx, request, actor)


@service(OPERATE, urgent=True)
def stop(tx: Connection, actor: Actor, request: Request) -> Moved:
    """Stop measuring, and forget the pending start."""
    return requests.stop(tx, request, actor)
