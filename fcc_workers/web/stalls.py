"""Hang up on a client that stalls. uvicorn would hold its socket and its temporary files for good."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

# In STALL_SECONDS a client must finish its request, send PROGRESS_BYTES of it, or read more of its answer.
STALL_SECONDS, PROGRESS_BYTES = 60, 16_000


class ImpatientProtocol(H11Protocol):
    _timer: asyncio.TimerHandle
    _received = 0  # Bytes, since the timer was started.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(STALL_SECONDS, self._hang_up_if_stalled)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self._received >= PROGRESS_BYTES:
            self._restart_timer()
        super().data_received(data)

    def pause_writing(self) -> None:
        self._restart_timer()
        super().pause_writing()

    def on_response_complete(self) -> None:
        self._restart_timer()
        super().on_response_complete()

    def _restart_timer(self) -> None:
        self._timer.cancel()
        self._timer, self._received = self.loop.call_later(STALL_SECONDS, self._hang_up_if_stalled), 0

    def _hang_up_if_stalled(self) -> None:
        owes_request = self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not self.flow.read_paused
        if owes_request or self.flow.write_paused or self.transport.is_closing():
            self.transport.abort()
        else:  # The client is waiting for us.
            self._restart_timer()
