"""The routes under /box/, which are all that a test box needs to reach. A box's token opens no other."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from fcc_models.api.boxes import BoxCall
from fcc_models.refusal import Refusal, first_fault
from fcc_workers.services import box_program, boxes
from fcc_workers.web import access, body, errors

MAX_CALL_BYTES = 8000
CONNECTIONS = 2  # All boxes share this many database connections, so they hold up no page and no stop.
LOOK_SECONDS = 0.25

router = APIRouter(prefix="/box", include_in_schema=False)


class WaitingBoxes:
    """Holds the calls of idle boxes. One task looks in the database for all of them, while any waits."""

    def __init__(self) -> None:
        self.threads = CapacityLimiter(CONNECTIONS)
        self.is_closing: Callable[[], bool] = lambda: False  # Held calls would keep the server from ending.
        self._calls: dict[asyncio.Event, str] = {}  # The box's name, by the event that releases its call.
        self._watcher: asyncio.Task[None] | None = None

    async def hold(self, name: str) -> None:
        """Return when there is an order for the box to fetch, or when the box has waited long enough."""
        self._calls[released := asyncio.Event()] = name
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(released.wait(), boxes.HOLD_SECONDS)
        finally:
            del self._calls[released]

    async def _watch(self) -> None:
        while self._calls:
            try:
                summoned = await to_thread.run_sync(boxes.summoned, limiter=self.threads)
            except Refusal:  # No box can be summoned while the database is down.
                summoned = set()
            closing = self.is_closing()
            for released, name in self._calls.items():
                if closing or name in summoned:
                    released.set()
            await asyncio.sleep(LOOK_SECONDS)


@router.get("/fcc-box.pyz")
def program() -> Response:
    return Response(box_program.program(), media_type="application/zip")


@router.get("/fcc-box.service")
def unit() -> Response:
    return Response(box_program.unit(), media_type="text/plain")


@router.post("/call")
async def call(request: Request) -> Response:
    """Take what a box says, and give it its order. An idle box's call is held, and then answered empty.

    The box fetches its order with a further call. So no order is given to a box whose line was cut meanwhile.
    """
    waiting: WaitingBoxes = request.app.state.waiting_boxes
    found = None
    if token := access.bearer_token(request):
        try:
            said = BoxCall.model_validate_json(await body.limited(request, MAX_CALL_BYTES).body())
        except ValidationError as error:
            raise Refusal(first_fault(error.errors(include_input=False))) from None
        found = await to_thread.run_sync(boxes.answer_call, token, said, limiter=waiting.threads)
    if not found:
        return errors.refuse(request, Refusal("no_box_token"), headers={"WWW-Authenticate": "Bearer"})
    name, answer = found
    if said.running is None and not answer.order:
        await waiting.hold(name)
    return Response(answer.model_dump_json(), media_type="application/json")
