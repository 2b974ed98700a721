"""What the prober needs of an ACS: single diagnostics on single devices.

A gateway keeps no state that matters: any worker may make the next call, and after a crash a call is made
again. Its methods are called from several threads, and answer with a `Failure` rather than raise. It passes
on what a device says, and the prober judges whether that is a measurement.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from fcc_models.fields import storable
from fcc_models.reports import Kind


class Cause(StrEnum):
    """Why a slot has no measurement. A failed result's detail begins with one of these."""

    OFFLINE = "offline"
    UNKNOWN_DEVICE = "unknown device"
    UNSUPPORTED = "unsupported"
    DEVICE_ERROR = "device error"
    ACS_UNREACHABLE = "ACS unreachable"
    TIMED_OUT = "timed out"
    NONSENSE = "nonsense"
    NOT_TRIED = "not tried"
    LINE_BUSY = "line busy"


@dataclass(frozen=True)
class Failure:
    cause: Cause
    detail: str

    def __post_init__(self) -> None:
        # It may quote a device, and is stored together with other devices' work.
        object.__setattr__(self, "detail", storable(self.detail[:500]))

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


@dataclass(frozen=True)
class Diagnostic:
    device: str  # The ACS's id, or a serial number.
    number: int  # Stored before the first call. It only rises for a device, and is below 2**31 until 2094.
    kind: Kind
    target: str  # The host to ping once, or the URL, which may hold {bytes}.
    seconds: float  # How long a speed test lasts, or a ping waits for its answer.
    mbps: float  # The tier in this direction, which sizes the test of a device that cannot test by time.
    requested_at: datetime


@dataclass(frozen=True)
class Fenced:
    """Nothing started, because the device has seen this higher number. The prober goes on above it."""

    fence: int


@dataclass(frozen=True)
class Transfer:
    """A finished speed test, by the device's clock. None is a value that was absent or unreadable."""

    began_at: datetime | None
    ended_at: datetime | None
    bytes: int | None


@dataclass(frozen=True)
class Ping:
    answered: int | None
    lost: int | None
    milliseconds: float | None


@dataclass(frozen=True)
class Counters:
    """The WAN's byte counters, fresh from the device."""

    received: int
    sent: int
    at: datetime  # When they were read. Only the difference between two readings is used.


class Gateway(Protocol):
    # Marks the results, and lifts the limits that protect a real ACS and test server.
    simulated: bool
    # A call ends within this. After it, the worker is taken for dead and the call is made again.
    call_seconds: float

    def identify(self, devices: Sequence[str]) -> Mapping[str, str]:
        """The ACS's id for each that it can tell now, so that two names of one device share one queue."""

    def counters(self, device: str) -> Counters | Failure:
        """UNSUPPORTED if the device has none: its speed tests then run unchecked."""

    def start(self, diagnostic: Diagnostic, within: float) -> Fenced | Failure | None:
        """Start it within these seconds or never, and only once however often this is called.

        None if it has started or still may: `collect` will tell. A failure means that it never will.
        """

    def collect(self, diagnostics: Sequence[Diagnostic]) -> Sequence[Transfer | Ping | Failure | None]:
        """The outcome of each under its own number, or None if there is none yet. Wakes no device.

        ACS_UNREACHABLE is asked again. OFFLINE, UNKNOWN_DEVICE and UNSUPPORTED say that it never started.
        """

    def refresh(self, diagnostic: Diagnostic) -> Failure | None:
        """Ask the device itself, before the last `collect`, in case its word of the end was lost."""

    def stop(self, diagnostic: Diagnostic) -> Failure | None:
        """Abort it or bar its start, and leave a higher number alone. None once that is certain."""
