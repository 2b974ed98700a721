"""What the prober needs of an ACS: single diagnostics on single devices.

A gateway keeps no state that matters: any worker may make the next call, and after a crash a call is made
again. Its methods are called from several threads, and answer with a `Failure` rather than raise. It passes
on what a device says, and the prober judges whether that is a measurement.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from fcc_models.api.devices import LocationCheck
from fcc_models.causes import Cause as Cause  # Part of what a gateway answers with.
from fcc_models.definition import Definition
from fcc_models.fields import storable
from fcc_models.reports import Kind

# Where a device's counter of 32 or 64 bits stays, if it sticks at its end instead of wrapping.
SATURATED_COUNTS = (2**32 - 1, 2**64 - 1)


@dataclass(frozen=True)
class Failure:
    """Why a call or a test gave nothing, in words that can be stored as a result's detail."""

    cause: Cause
    detail: str

    def __post_init__(self) -> None:
        # It may quote a device, and is stored together with other devices' work.
        object.__setattr__(self, "detail", storable(self.detail[:500]))

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


# What `refresh` says of a test that may have run, but whose result the ACS could not tell from another's.
# Unlike other timeouts, it says nothing of the line's speed.
START_BROKE_OFF = Failure(Cause.TIMED_OUT, "its start broke off in the ACS, so no result can be trusted")


@dataclass(frozen=True)
class Diagnostic:
    """One ping or speed test that the prober asks of one device."""

    device: str  # The ACS's id, or a serial number.
    number: int  # Stored before the first call. It only rises for a device, and is below 2**31 until 2094.
    kind: Kind
    target: str  # The host to ping once, or the URL, which may hold {bytes}.
    seconds: float  # How long a speed test lasts, or a ping waits for its answer.
    # The speed that the line is expected to reach in this direction. A device that cannot test by time is
    # given a file that lasts `seconds` at this speed. It may be far too low, so must not limit a timed test.
    mbps: float
    requested_at: datetime
    sold_mbps: float = 0  # The line's advertised speed in this direction, or else the tier.


@dataclass(frozen=True)
class Fenced:
    """Nothing started, because the device has seen this higher number. The prober goes on above it."""

    fence: int


@dataclass(frozen=True)
class Transfer:
    """A finished speed test, by the device's clock. None is a value that was absent, unset or unreadable."""

    began_at: datetime | None
    ended_at: datetime | None
    bytes: int | None
    # The size that the device was asked to move, summed over its connections. None if the gateway did not
    # choose it, as with a download URL that has no {bytes}. An upload by time may go on beyond it.
    requested_bytes: int | None = None
    timed: bool = False  # The device was to stop after the diagnostic's seconds, even with bytes left.
    model: str | None = None  # The manufacturer and model, as people would name them.


@dataclass(frozen=True)
class Ping:
    """A finished ping, as the device counted it. None is a value that was absent or unreadable."""

    answered: int | None
    lost: int | None
    milliseconds: float | None


@dataclass(frozen=True)
class Undelivered:
    """The device was last heard from in mid-test. It ends the test by itself, and keeps the result for us."""


Collected = Transfer | Ping | Failure | Undelivered | None


@dataclass(frozen=True)
class Counters:
    """The WAN's byte counters, fresh from the device."""

    received: int
    sent: int
    at: datetime  # When they were read. Only the difference between two readings is used.
    path: str | None = None  # Which counter this is. Readings of different counters are never compared.


class Gateway(Protocol):
    """One kind of ACS, as the prober calls it."""

    # Marks the results, and lifts the limits that protect a real ACS and test server.
    simulated: bool
    # A call ends within this. After it, the worker is taken for dead and the call is made again.
    call_seconds: float

    def identify(self, devices: Sequence[str]) -> Mapping[str, str]:
        """Map each device's id or serial number to the ACS's id, so that two names share one queue of tests.

        A name is left out if the ACS does not know it, or cannot be asked now.
        """

    def counters(self, device: str) -> Counters | Failure:
        """Read the WAN counters. UNSUPPORTED if the device has none: its speed tests then run unchecked."""

    def start(self, diagnostic: Diagnostic, within: float) -> Fenced | Failure | None:
        """Start it within these seconds or never, and only once however often this is called.

        None if it has started or still may: `collect` will tell. A failure means that it never will.
        """

    def collect(self, diagnostics: Sequence[Diagnostic]) -> Sequence[Collected]:
        """The outcome of each under its own number, or None if there is none yet. Wakes no device.

        ACS_UNREACHABLE is asked again. OFFLINE, UNKNOWN_DEVICE and UNSUPPORTED say that it never started.
        """

    def refresh(self, diagnostic: Diagnostic) -> Failure | None:
        """Ask the device itself, before the last `collect`, in case its report of the end was lost.

        OFFLINE has a speed test tried again, so a device that began the test and is silent is TIMED_OUT.
        """

    def stop(self, diagnostic: Diagnostic) -> Failure | None:
        """Abort it or bar its start, and leave a higher number alone. None once that is certain."""

    def preflight(self, definition: Definition) -> Iterator[LocationCheck]:
        """Ask each location's device what it can do, in the sample's order, and run no test.

        This may take minutes, and raises `Refusal` if the ACS itself is not ready.
        """
