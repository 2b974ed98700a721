"""Call the server, run the test that it orders, and tell it the outcome in the next call.

The server holds an idle box's call open until it has an order, and then answers with nothing. The box calls
again, and gets the order at once. The order's `within` is the seconds in which its test must start, counted
from when the box sent that call. So neither a wrong date nor a slow answer can make a test run late.

Each start of this program has a random id, and the server gives an order to one id only. So a box that
restarts repeats no test, although it remembers nothing.
"""

from __future__ import annotations

import logging
import random
import secrets
from http.client import HTTPException
from threading import Event, Thread
from typing import Any

from fcc_box import VERSION, machine, safety
from fcc_box.line import Line
from fcc_box.ping import ping
from fcc_box.safety import Budget, Declined, clock
from fcc_box.transfer import TimedTransfer

log = logging.getLogger(__name__)

HELD_SECONDS = 60  # How long an idle box waits for an answer. The server answers sooner than this.
ANSWER_SECONDS = 10  # How long the box waits for an answer while its test keeps the line full.
ASK_SECONDS = 3  # While a test runs, the box asks this often whether to stop it.
LEAST_PAUSE_SECONDS = 0.05  # No server can make the box call without a pause.


class Box:
    def __init__(self, line: Line, interface: str | None, allow_private: bool) -> None:
        self.line, self.interface, self.allow_private = line, interface, allow_private
        self.run_id = secrets.token_hex(8)
        self.look_ups = Budget(safety.LOOK_UPS_AN_HOUR, "look-ups of a target")
        self.pings = Budget(safety.PINGS_AN_HOUR, "pings")
        self.transfer_seconds = Budget(safety.TRANSFER_SECONDS_AN_HOUR, "seconds of speed tests")
        self.number: int | None = None  # The latest order's number.
        self.test: Thread | None = None
        self.outcome: dict[str, Any] | None = None  # Sent with every call, until one is answered.
        self.abort = Event()  # Ends the running test. A transfer that is over sets it too.
        self.closed = Event()  # Ends `run`, where the box is a thread of another program.

    def run(self) -> None:
        """Go on through any trouble, for nobody is there to start the box again."""
        log.info("Box %s is calling %s.", VERSION, self.line.headers["Host"])
        failing_since, trouble = None, ""
        while not self.closed.wait(LEAST_PAUSE_SECONDS):
            try:
                self._call()
            except Exception as error:
                if isinstance(error, Declined):  # A box that was removed ends its test.
                    self.abort.set()
                if str(error) != trouble:
                    log.warning("The call failed, and will be repeated: %s", trouble := str(error))
                # The longer the calls have failed, the longer the pause, which keeps the traffic low.
                failing_since = failing_since or clock()
                self.closed.wait(min(1 + (clock() - failing_since) / 10, 90) * random.uniform(0.5, 1))
                continue
            if failing_since:
                log.info("The server answers again.")
            failing_since, trouble = None, ""
            if self.test:
                self.test.join(ASK_SECONDS)

    def _call(self) -> None:
        if self.test and not self.test.is_alive():
            self.test = None
        outcome, sent_at = None if self.test else self.outcome, clock()
        message = {
            "run": self.run_id,
            "version": VERSION,
            "allows_private": self.allow_private,
            **machine.describe(self.interface),
            "counters": machine.counters(self.interface) if self.interface else None,
            "running": self.number if self.test else None,
            "outcome": outcome,
        }
        answer = self.line.call(message, ANSWER_SECONDS if self.test else HELD_SECONDS)
        if outcome:
            self.outcome = None
        if answer.get("stop"):
            self.abort.set()
        order = answer.get("order")
        if order and not self.test and order["number"] != self.number:
            start_by, self.number = sent_at + float(order["within"]), int(order["number"])
            self.abort.clear()
            self.test = Thread(target=self._run_test, args=(order, start_by), daemon=True)
            self.test.start()

    def _run_test(self, given: dict[str, Any], start_by: float) -> None:
        try:
            outcome = self._measure(safety.read_order(given), start_by)
        except Declined as refusal:
            outcome = {"failure": "refused", "detail": str(refusal)[:300]}
        except (OSError, HTTPException, ValueError) as error:
            outcome = {"failure": "failed", "detail": (str(error) or repr(error))[:300]}
        log.info("Test %d: %s", self.number, outcome)
        self.outcome = {"number": self.number, **outcome}

    def _measure(self, order: safety.Order, start_by: float) -> dict[str, Any]:
        self.look_ups.spend(1)
        address = safety.target_address(order.host, self.allow_private)
        if not clock() < start_by:
            return {"failure": "late", "detail": "the order reached the box too late"}
        if order.kind == "latency":
            self.pings.spend(1)
            return {"milliseconds": ping(address, order.seconds)}
        self.transfer_seconds.spend(order.seconds)
        count, seconds = TimedTransfer(order, address, self.abort).measure()
        return {"bytes": count, "seconds": seconds}
