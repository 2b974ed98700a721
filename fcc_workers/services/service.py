"""What every service has in common: a check of the caller's role, a transaction, and the audit trail.

    @service(OPERATE)
    def stop(tx: Connection, actor: Actor, request: Request) -> Moved: ...

    moved = stop(actor, request)  # Returns after the commit, or raises Refusal.

Arguments after the request, such as a file's stream or a progress callback, are passed through.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from inspect import getdoc
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel
from sqlalchemy import Connection

from fcc_models.actor import ADMIN, OPERATE, Actor, Role
from fcc_models.refusal import Refusal, RememberedRefusal
from fcc_workers import db
from fcc_workers.services import audit, clients

Request = TypeVar("Request", bound=BaseModel)
Response = TypeVar("Response", covariant=True)
Extra = ParamSpec("Extra")
Transaction = Callable[[], AbstractContextManager[Connection]]
_AUDITED_ROLES = (OPERATE, ADMIN)  # Reads and the ACS's reports are never audited.

# `fcc serve` sets this, so that a service waits for its share of the connections. See web/turns.py.
Weight = Literal["urgent", "ordinary", "heavy"]
take_turn = ContextVar[Callable[[Weight], AbstractContextManager[object]]]("take_turn", default=nullcontext)


@dataclass(frozen=True)
class Service(Generic[Request, Extra, Response]):
    """A function that users may call. Its name, models and summary also serve the tasks and OpenAPI."""

    work: Callable[..., Response]
    roles: frozenset[Role]
    transaction: Transaction | None
    audited: bool
    weight: Weight

    def __call__(self, actor: Actor, request: Request, *args: Extra.args, **kwargs: Extra.kwargs) -> Response:
        self.authorize(actor, request)
        if actor.front == "task":  # Nobody would repeat a task, so it waits for the database to come back.
            return db.wait_out_outage(lambda: self._run(actor, request, *args, **kwargs))
        with take_turn.get()(self.weight), db.refuse_if_unavailable():
            return self._run(actor, request, *args, **kwargs)

    @contextmanager
    def reading_input(self, actor: Actor) -> Iterator[None]:
        """Wrap the reading of a request, so that a wrong role is told `forbidden` rather than `invalid`."""
        try:
            yield
        except Refusal:
            self.authorize(actor)
            raise

    def allows(self, actor: Actor) -> bool:
        for_clients = self.transaction and self.name in clients.SERVICES.get(self.work.__module__, ())
        return actor.role in self.roles and (actor.study_areas is None or bool(for_clients))

    def authorize(self, actor: Actor, request: Request | None = None) -> None:
        """Refuse an actor that may not call this service. A front may ask early, before a large upload."""
        if not self.allows(actor):
            needed = " or ".join(role for role in Role if role in self.roles)
            code = "not_for_clients" if actor.role in self.roles else "wrong_role"
            refusal = Refusal(code, needed=needed, name=actor.name, role=actor.role)
            with db.refuse_if_unavailable():
                self._audit_in_own_transaction(actor, request, refusal)
            raise refusal

    def _run(self, actor: Actor, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Do the work. Its audit entry commits with it, and a refusal's is written after the rollback."""
        outcome: Response | Refusal
        try:
            if self.transaction is None:
                outcome = self.work(actor, request, *args, **kwargs)
                self._audit_in_own_transaction(actor, request, outcome)
                return outcome
            areas = actor.study_areas
            with self.transaction() if areas is None else clients.transaction(areas) as tx:
                try:
                    outcome = self.work(tx, actor, request, *args, **kwargs)
                except RememberedRefusal as refusal:
                    outcome = refusal
                if self.audited:
                    audit.record(tx, actor, self.name, request, outcome)
        except Refusal as refusal:
            self._audit_in_own_transaction(actor, request, refusal)
            raise
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def _audit_in_own_transaction(self, actor: Actor, request: Request | None, outcome: object) -> None:
        if self.audited:
            with db.transaction() as tx:
                audit.record(tx, actor, self.name, request, outcome)

    @property
    def name(self) -> str:
        return self.work.__name__

    @property
    def summary(self) -> str:
        return (getdoc(self.work) or "").partition("\n")[0]

    @cached_property
    def request_type(self) -> type[Request]:
        model: type[Request] = get_type_hints(self.work)["request"]
        return model

    @property
    def response_type(self) -> type[Response]:
        model: type[Response] = get_type_hints(self.work)["return"]
        return model


def service(
    roles: frozenset[Role],
    transaction: Transaction = db.transaction,
    *,
    audited: bool = True,
    urgent: bool = False,
) -> Callable[
    [Callable[Concatenate[Connection, Actor, Request, Extra], Response]], Service[Request, Extra, Response]
]:
    """Make a service that runs in one transaction, which also holds its audit entry.

    An `urgent` service, such as a stop, waits behind no other. One with a long transaction counts as heavy.
    """
    weight: Weight = "urgent" if urgent else "ordinary" if transaction is db.transaction else "heavy"
    return lambda work: Service(work, roles, transaction, audited and roles in _AUDITED_ROLES, weight)


def service_without_transaction(
    roles: frozenset[Role], *, audited: bool = True
) -> Callable[[Callable[Concatenate[Actor, Request, Extra], Response]], Service[Request, Extra, Response]]:
    """Make a service that needs no database, or that lasts so long that it opens transactions of its own."""
    return lambda work: Service(work, roles, None, audited and roles in _AUDITED_ROLES, "heavy")
