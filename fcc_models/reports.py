"""What an ACS tells us: an activation's progress, or one test result. Unknown keys are ignored."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    model_validator,
)

from fcc_models.fields import Id, Instant, storable
from fcc_models.notices import BadValue

Kind = Literal["download", "upload", "latency"]
Status = Literal["ok", "crosstalk", "failed"]
Text = Annotated[str, AfterValidator(storable)]
Packets = Annotated[int, Field(ge=0, lt=2**31)]

LONGEST_CAUSE = 100  # Characters.
CLOCKS_MAY_DIFFER_BY = timedelta(minutes=5)  # A result that starts further ahead than this is not stored.


def as_cause(words: str | None) -> str | None:
    """Cut an ACS's own words to the length of a cause, by which lost slots are grouped."""
    return (words or "").strip()[:LONGEST_CAUSE] or None


class _Report(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    activation_id: Id
    detail: Text | None = None


class Progress(_Report):
    type: Literal["started", "completed", "stopped", "failed"]
    # Only `false` keeps a failed activation's window from being rejoined. Any other value is ignored.
    retry: Annotated[bool, BeforeValidator(lambda value: value is not False)] = True


class Result(_Report):
    type: Literal["result"]
    location_id: Id
    kind: Kind
    status: Status
    started_at: Instant
    target: Text | None = None
    ended_at: Instant | None = None
    bytes: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    latency_ms: Annotated[float, Field(ge=0, lt=2**31)] | None = None
    packets_sent: Packets | None = None
    packets_received: Packets | None = None
    cause: Text | None = None  # Why it failed, in a few words that stay the same. By default, its detail.

    @model_validator(mode="after")
    def _give_a_failure_its_cause(self) -> Self:
        self.cause = as_cause(self.cause or self.detail) if self.status == "failed" else None
        return self

    @model_validator(mode="after")
    def _require_measurements(self) -> Self:
        if self.status != "ok":
            return self
        measured = ("packets_sent", "packets_received") if self.kind == "latency" else ("ended_at", "bytes")
        for key in ("target", *measured):
            if getattr(self, key) is None:
                raise BadValue("missing_from_result", field=key, kind=self.kind)
        if self.kind != "latency":
            if self.ended_at and self.ended_at <= self.started_at:
                raise BadValue("ends_before_start", field="ended_at")
        elif not self.packets_sent or (self.packets_received or 0) > self.packets_sent:
            raise BadValue("packets_do_not_add_up", field="packets_sent")
        elif not self.packets_received:
            self.latency_ms = None  # Devices say 0 when nothing answered, which is no measurement.
        elif self.latency_ms is None:
            raise BadValue("latency_missing", field="latency_ms")
        return self


REPORT: TypeAdapter[Progress | Result] = TypeAdapter(
    Annotated[Progress | Result, Field(discriminator="type")]
)
