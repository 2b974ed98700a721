"""What an activation tests, and when within each slot the prober tries it. No I/O."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from hashlib import blake2b
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from fcc_models.definition import Definition
from fcc_models.profiles import SHORTEST_SPEED_TEST_SECONDS
from fcc_models.reports import Kind
from fcc_models.schedule import Span
from fcc_models.slots import Slots

PING_SECONDS = 2  # A ping that takes longer is lost.
START_SECONDS = 10  # A start that has not reached its device by then is void.
# Between two readings of the WAN counters. Our own sessions count as traffic, and spread over this long they
# stay well under the cross-talk thresholds.
READING_SECONDS = 10
LEAST_READING_SECONDS = 1.5  # Some devices update their counters only once a second.
# A test by size ends early if its line has become faster. This keeps it above the rules' shortest length.
SPARE_SECONDS = 2


def seconds(count: float) -> timedelta:
    return timedelta(seconds=count)


def fraction(*seed: object) -> float:
    """Hash the seed to a number from 0 up to 1, evenly spread, and the same in every process."""
    return int.from_bytes(blake2b(repr(seed).encode(), digest_size=6).digest()) / 2**48


@dataclass(frozen=True)
class Plan:
    """What one kind of test needs of its activation's revision.

    It is stored as JSON. What an earlier release stored must load, so a new field needs a default.
    """

    kind: Kind
    opens_at: datetime  # Slots are counted from here.
    starts_at: datetime  # The activation's start, which is later than the opening if it joined the window.
    ends_at: datetime
    every: timedelta  # The length of a slot.
    target: str
    test_seconds: float
    mbps: float  # The tier in this direction.
    crosstalk_kbps: float
    first_try_share: float
    retry: timedelta  # Between tries of a speed test that did not start.
    poll: timedelta  # Between looks at a running test, or at a full test server.
    reading: timedelta  # Between two readings of the WAN counters.
    witnessed: bool = False  # The test server is asked what it saw of each test.

    @cached_property
    def slots(self) -> Slots:
        return Slots(self.opens_at, self.ends_at, self.every)

    @cached_property
    def host(self) -> str:
        """The host that is tested against, as results name it."""
        return self.target if self.kind == "latency" else host(self.target)

    @cached_property
    def _last_start_of_all(self) -> datetime:
        return self.ends_at - seconds(0 if self.kind == "latency" else self.test_seconds)

    def last_start(self, slot: datetime) -> datetime:
        """When it becomes too late to start the test of the slot that begins at `slot`.

        A speed test may run on into the next slot, but not past the activation's end.
        """
        return min(self.slots.end_at(slot), self._last_start_of_all)

    def deadline(self, requested_at: datetime) -> datetime:
        """When the result of a test is overdue. A test by size may take twice as long as it was sized for."""
        return min(requested_at + seconds(START_SECONDS + 2 * self.test_seconds), self.ends_at)

    def first_try(self, slot: datetime, device: str) -> datetime:
        """When this device first tries the slot that begins at `slot`.

        Devices are spread over the slot's early part. That leaves a ping time to be repeated after a crash,
        and a speed test time to wait for its server.
        """
        opens = max(slot, self.starts_at)
        share = 0.5 if self.kind == "latency" else 0.8 * self.first_try_share
        spread = (self.last_start(slot) - opens) * share - seconds(2)
        return opens + max(spread, seconds(0)) * fraction(device, self.kind)


Plans = dict[Kind, Plan]
_PLANS = TypeAdapter(Plans)


def dump_plans(plans: Plans) -> str:
    return _PLANS.dump_json(plans).decode()


@lru_cache(maxsize=1024)
def load_plans(stored: str) -> Plans:
    """Parse an activation's stored plans. They never change, so each text is parsed once."""
    return _PLANS.validate_json(stored)


def make_plans(
    definition: Definition, starts_at: datetime, ends_at: datetime, *, simulated: bool, practice: bool = False
) -> Plans:
    """Plan each kind of test for an activation of this definition."""
    cadence, rules, targets = definition.cadence, definition.rules, definition.targets
    ping_every, speed_every = cadence.latency_every_seconds, cadence.speed_every_seconds
    # The waits shrink with the cadence, down to what a real device needs to update its counters.
    shortest = min(ping_every, speed_every / 2, cadence.window_seconds / 2)
    reading = min(READING_SECONDS, max(shortest / 6, 0 if simulated else LEAST_READING_SECONDS))
    length = min(cadence.speed_test_seconds, shortest / 3) if simulated else speed_test_seconds(definition)

    def plan(kind: Kind, target: str, length: float, mbps: float = 0, kbps: float = 0) -> Plan:
        slots = Slots.of_run(definition, kind, Span(starts_at, ends_at))
        return Plan(
            kind=kind,
            opens_at=slots.opens_at,
            starts_at=starts_at,
            ends_at=ends_at,
            every=slots.period,
            target=target,
            test_seconds=length,
            mbps=mbps,
            crosstalk_kbps=kbps,
            first_try_share=rules.first_try_percent / 100,
            retry=seconds(rules.retry_seconds),
            poll=seconds(min(1, shortest / 20)),
            reading=seconds(reading),
            witnessed=practice and not simulated and kind != "latency",
        )

    down = definition.download_mbps, rules.crosstalk_download_kbps
    up = definition.upload_mbps, rules.crosstalk_upload_kbps
    return {
        "latency": plan("latency", targets.ping_host, PING_SECONDS),
        "download": plan("download", targets.download_url, length, *down),
        "upload": plan("upload", targets.upload_url, length, *up),
    }


def speed_test_seconds(definition: Definition) -> int:
    """The length to ask of a device: the cadence's, or a little more where that only just meets the rules."""
    wanted, shortest = definition.cadence.speed_test_seconds, SHORTEST_SPEED_TEST_SECONDS[definition.profile]
    return max(wanted, shortest + SPARE_SECONDS) if wanted >= shortest else wanted


def host(url: str) -> str:
    """The URL's host name, or the whole URL if it has none."""
    try:
        return urlsplit(url).hostname or url
    except ValueError:  # The device will refuse it too, and its result will say so.
        return url


def with_parameter(url: str, parameter: str) -> str:
    """Add a parameter such as `fcc=7` to an HTTP URL's query. An FTP URL has no query, and is unchanged."""
    if url.startswith("ftp:"):
        return url
    address, hash_sign, fragment = url.partition("#")
    return f"{address}{'&' if '?' in address else '?'}{parameter}{hash_sign}{fragment}"
