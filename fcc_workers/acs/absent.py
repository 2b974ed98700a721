"""The gateway for an ACS that a running campaign names, but that is missing or wrong in the settings."""

from collections.abc import Iterator, Mapping, Sequence

from fcc_models.api.devices import LocationCheck
from fcc_models.definition import Definition
from fcc_workers.prober.gateway import Cause, Diagnostic, Failure
from fcc_workers.settings import SettingError


class Absent:
    """A `Gateway` that answers like an ACS that is down, so the tests go on as soon as the ACS is back."""

    simulated = False
    call_seconds = 2.0

    def __init__(self, reason: str) -> None:
        self.failure = Failure(Cause.ACS_UNREACHABLE, reason)

    def identify(self, devices: Sequence[str]) -> Mapping[str, str]:
        return {}

    def counters(self, device: str) -> Failure:
        return self.failure

    def start(self, diagnostic: Diagnostic, within: float) -> Failure:
        return self.failure

    def collect(self, diagnostics: Sequence[Diagnostic]) -> Sequence[Failure]:
        return [self.failure] * len(diagnostics)

    def refresh(self, diagnostic: Diagnostic) -> Failure:
        return self.failure

    def stop(self, diagnostic: Diagnostic) -> Failure:
        return self.failure

    def preflight(self, definition: Definition) -> Iterator[LocationCheck]:
        raise SettingError(self.failure.detail)
