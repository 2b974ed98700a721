"""The one way to refuse a request: it was understood, nothing changed, and one line says why."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeVar, cast

from pydantic import BaseModel, ValidationError

from fcc_models.fields import PATTERN_NOTICES
from fcc_models.notices import BadValue, Notice, catalogue, notice

Error = Literal["denied", "not_found", "invalid", "conflict", "stale", "forbidden", "unavailable"]
Model = TypeVar("Model", bound=BaseModel)
_MAX_FAULTS = 10_000
_CODES = {
    "extra_forbidden": "unknown_key",
    "missing": "missing",
    "model_type": "not_an_object",
    "model_attributes_type": "not_an_object",
}


class Refusal(Exception):
    """Raised with a code of `fcc_models/notices/` and its values. The code's entry gives the `error`.

    `state` is the campaign's, where the request got as far as looking at it.
    """

    def __init__(
        self, code: str | Notice, /, *, field: str | None = None, state: str | None = None, **values: object
    ) -> None:
        self.notice = code if isinstance(code, Notice) else notice(code, field, **values)
        self.error, self.state = cast(Error, catalogue()[self.notice.code]["error"]), state
        self.message = self.notice.words()
        super().__init__(self.message)

    @classmethod
    def from_json(cls, answer: Mapping[str, Any]) -> Self:
        """Read a stored refusal. One from a release that lacked its code keeps the words that it had."""
        known = answer.get("code") in catalogue()
        cause = Notice.model_validate(answer) if known else notice("recorded", message=answer["message"])
        refusal = cls(cause, state=answer.get("state"))
        refusal.error = answer["error"]
        return refusal

    def as_json(self) -> dict[str, Any]:
        state = {"state": self.state} if self.state else {}
        return {
            "ok": False,
            "error": self.error,
            "message": self.message,
            **state,
            **self.notice.model_dump(),
        }


class RememberedRefusal(Refusal):
    """A refusal whose transaction still commits, because the campaign records having seen the request."""


def unknown_campaign(name: str) -> Refusal:
    return Refusal("unknown_campaign", name=name)


def parse(model: type[Model], value: object, *, from_text: bool = False) -> Model:
    """Validate outside input, or refuse it as `invalid`. A query or a form gives even its numbers as text."""
    try:
        return model.model_validate(value, strict=False if from_text else None)
    except ValidationError as error:
        if error.error_count() > _MAX_FAULTS:  # Listing them would take about a kilobyte for each.
            raise Refusal("too_many_faults", count=error.error_count()) from None
        raise Refusal(first_fault(error.errors(include_input=False))) from None


def describe(error: ValidationError) -> str:
    return first_fault(error.errors(include_input=False)).words()


def first_fault(errors: Sequence[Mapping[str, Any]]) -> Notice:
    """Choose one of pydantic's errors. A misspelt key explains a missing one, so it comes first."""
    first = min(errors, key=lambda found: found["type"] != "extra_forbidden")
    parts = (f"[{part}]" if isinstance(part, int) else f".{repr(part[:100])[1:-1]}" for part in first["loc"])
    field = "".join(parts).removeprefix(".") or None
    if code := _CODES.get(first["type"]):
        return notice(code, field)
    if misspelt := PATTERN_NOTICES.get(first.get("ctx", {}).get("pattern", "")):
        return notice(misspelt.code, field)
    cause = first["ctx"]["error"] if first["type"] == "value_error" else first["msg"]
    if isinstance(cause, BadValue):  # A check of a whole model may name the key inside it that is at fault.
        inner = ".".join(filter(None, (field, cause.notice.field))) or None
        return cause.notice.model_copy(update={"field": inner})
    # pydantic names the rule that was broken, and gives its limit or its choices, such as `le` or `expected`.
    return notice("bad_value", field, **first.get("ctx", {}) | {"rule": first["type"], "cause": cause})
