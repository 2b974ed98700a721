"""A refusal is an answer: the request was understood, nothing changed, and one line says why."""

from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

Error = Literal["denied", "not_found", "invalid", "conflict", "stale"]
Answer = dict[str, Any]
Model = TypeVar("Model", bound=BaseModel)


class Refusal(Exception):
    def __init__(self, error: Error, message: str, state: str | None = None) -> None:
        super().__init__(message)
        self.error, self.message, self.state = error, message, state

    def answer(self) -> Answer:
        state = {"state": self.state} if self.state else {}
        return {"ok": False, "error": self.error, "message": self.message, **state}


def parse(model: type[Model], value: object) -> Model:
    """Validate outside input, or refuse it as `invalid`."""
    try:
        return model.model_validate(value)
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
    return f"{key.removeprefix('.')}: {cause}" if key else cause
