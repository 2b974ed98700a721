"""The one way to refuse a request: it was understood, nothing changed, and one line says why."""

from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from fcc_models.fields import PATTERNS_IN_WORDS

Error = Literal["denied", "not_found", "invalid", "conflict", "stale", "forbidden", "unavailable"]
Model = TypeVar("Model", bound=BaseModel)


class Refusal(Exception):
    """`state` is the campaign's, where the request got as far as looking at it."""

    def __init__(self, error: Error, message: str, state: str | None = None) -> None:
        super().__init__(message)
        self.error, self.message, self.state = error, message, state

    def as_json(self) -> dict[str, Any]:
        state = {"state": self.state} if self.state else {}
        return {"ok": False, "error": self.error, "message": self.message, **state}


class RememberedRefusal(Refusal):
    """A refusal whose transaction still commits, because the campaign records having seen the request."""


def unknown_campaign(name: str) -> Refusal:
    return Refusal("not_found", f"no campaign is named {name!r}")


def parse(model: type[Model], value: object, *, from_text: bool = False) -> Model:
    """Validate outside input, or refuse it as `invalid`. A query or a form gives even its numbers as text."""
    try:
        return model.model_validate(value, strict=False if from_text else None)
    except ValidationError as error:
        raise Refusal("invalid", describe(error)) from None


def describe(error: ValidationError) -> str:
    """One line naming a key and what is wrong with it. A misspelt key explains a missing one, so it leads."""
    first = min(error.errors(include_input=False), key=lambda found: found["type"] != "extra_forbidden")
    key = "".join(
        f"[{part}]" if isinstance(part, int) else f".{repr(part[:100])[1:-1]}" for part in first["loc"]
    )
    plainly = {"extra_forbidden": "unknown key", "missing": "missing", "model_type": "must be an object"}
    cause = plainly.get(first["type"], first["msg"].removeprefix("Value error, "))
    if advice := PATTERNS_IN_WORDS.get(first.get("ctx", {}).get("pattern", "")):
        cause = f"not written as it must be: {advice}"
    return f"{key.removeprefix('.')}: {cause}" if key else cause
