"""An activation's slots, and when to try within them. Pure."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from fcc_models.definition import Definition
from fcc_models.reports import Kind

PING_SECONDS = 2  # A ping that takes longer is lost.
# Our own two sessions count as traffic. Spread over this long, they stay well under the thresholds.
READING_SECONDS = 10


def seconds(count: float) -> timedelta:
    return timedelta(seconds=count)


def fraction(*seed: object) -> float:
    """From 0 up to 1, evenly spread, and the same in every process."""
    return int.from_bytes(blake2b(repr(seed).encode(), digest_size=6).digest()) / 2**48


@dataclass(frozen=True)
class Plan:
    """What one kind of test needs of its activation's revision."""

    kind: Kind
    opens_at: datetime  # Slots are counted from here.
    starts_at: datetime
    ends_at: datetime
    every: timedelta
    target: str
    test_seconds: float
    mbps: float
    crosstalk_kbps: float
    first_try_share: float
    retry: timedelta
    poll: timedelta  # Between looks at a running test, or at a full test server.
    reading: timedelta  # Between two readings of the WAN counters.

    @property
    def host(self) -> str:
        return self.target if self.kind == "latency" else host(self.target)

    def slot_at(self, instant: datetime) -> datetime:
        return instant - (instant - self.opens_at) % self.every

    def slot_end(self, slot: datetime) -> datetime:
        return min(slot + self.every, self.ends_at)

    def last_start(self, slot: datetime) -> datetime:
        """A speed test may run on into the next slot, but not past the activation's end."""
        length = seconds(0 if self.kind == "latency" else self.test_seconds)
        return min(slot + self.every, self.ends_at - length)

    def first_try(self, slot: datetime, device: str) -> datetime:
        """Staggered, with room to spare: a ping for a repeat after a crash, a speed test for its queue."""
        opens = max(slot, self.starts_at)
        share = 0.5 if self.kind == "latency" else 0.8 * self.first_try_share
        spread = (self.last_start(slot) - opens) * share - seconds(2)
        return opens + max(spread, seconds(0)) * fraction(device, self.kind)


Plans = dict[Kind, Plan]
PLANS = TypeAdapter(Plans)


@lru_cache(maxsize=1024)
def load_plans(stored: str) -> Plans:
    return PLANS.validate_json(stored)


def make_plans(definition: Definition, starts_at: datetime, ends_at: datetime, *, simulated: bool) -> Plans:
    cadence, rules, targets = definition.cadence, definition.rules, definition.targets
    window = definition.timetable.window_after(starts_at)
    ping_every, speed_every = cadence.latency_every_seconds, cadence.speed_every_seconds
    # The waits shrink with the cadence, down to what a real device needs to update its counters.
    shortest = min(ping_every, speed_every / 2, cadence.window_seconds / 2)
    reading = min(READING_SECONDS, max(shortest / 6, 0 if simulated else 1.5))
    length = min(cadence.speed_test_seconds, shortest / 3) if simulated else cadence.speed_test_seconds

    def plan(kind: Kind, every: int, target: str, length: float, mbps: float = 0, kbps: float = 0) -> Plan:
        return Plan(
            kind=kind,
            opens_at=min(window.starts_at, starts_at) if window else starts_at,
            starts_at=starts_at,
            ends_at=ends_at,
            every=seconds(every),
            target=target,
            test_seconds=length,
            mbps=mbps,
            crosstalk_kbps=kbps,
            first_try_share=rules.first_try_percent / 100,
            retry=seconds(rules.retry_seconds),
            poll=seconds(min(1, shortest / 20)),
            reading=seconds(reading),
        )

    down = definition.download_mbps, rules.crosstalk_download_kbps
    up = definition.upload_mbps, rules.crosstalk_upload_kbps
    return {
        "latency": plan("latency", ping_every, targets.ping_host, PING_SECONDS),
        "download": plan("download", speed_every, targets.download_url, length, *down),
        "upload": plan("upload", speed_every, targets.upload_url, length, *up),
    }


def host(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:  # The device will refuse it too, and its result will say so.
        return url
