"""What differs between two stored definitions, as data and in words."""

from collections.abc import Iterator
from typing import Any

from fcc_models.api.definitions import Difference
from fcc_models.revisions import Stored


def differences(before: Stored, after: Stored) -> list[Difference]:
    """List the keys that changed, then the locations that were removed, added or changed."""
    settings = [
        Difference(key=key, before=old, after=new, text=_in_words(key, old, new))
        for key, old, new in _changed_keys(before | {"locations": None}, after | {"locations": None})
    ]
    return [*settings, *_changed_locations(before["locations"], after["locations"])]


def _changed_keys(before: Stored, after: Stored, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield each dotted key whose value differs, with both values. An absent key's value is None."""
    for key in sorted(before | after, key=lambda key: (isinstance(after.get(key), dict), key)):
        old, new = before.get(key), after.get(key)
        if isinstance(old, dict) or isinstance(new, dict):
            yield from _changed_keys(old or {}, new or {}, f"{prefix}{key}.")
        elif old != new:
            yield prefix + key, old, new


def _changed_locations(before: list[Stored], after: list[Stored]) -> Iterator[Difference]:
    old, new = ({each["location_id"]: each for each in locations} for locations in (before, after))
    for location_id in old | new:
        was, now = old.get(location_id), new.get(location_id)
        if was and now:
            for key, old_value, new_value in _changed_keys(was, now):
                text = f"At location {location_id}, {_in_words(key, old_value, new_value)}"
                yield Difference(
                    key=key, location_id=location_id, before=old_value, after=new_value, text=text
                )
        else:
            place = f", in place of {now['replaces']}" if now and now.get("replaces") else ""
            text = f"Location {location_id} is {'added' if now else 'removed'}{place}."
            yield Difference(key="locations", location_id=location_id, before=was, after=now, text=text)
    if [each for each in old if each in new] != [each for each in new if each in old]:
        text = "The locations are listed in another order."
        yield Difference(key="locations", before=list(old), after=list(new), text=text)


def _in_words(key: str, old: object, new: object) -> str:
    if old is None:
        return f"{key} is set to {_value(new)}."
    if new is None:
        return f"{key} is no longer set (it was {_value(old)})."
    return f"{key} changes from {_value(old)} to {_value(new)}."


def _value(value: object) -> str:
    match value:
        case list():
            return ", ".join(map(_value, value)) or "none"
        case dict():
            return f"({', '.join(f'{key} {_value(each)}' for key, each in sorted(value.items()))})"
        case float():
            return str(value).removesuffix(".0")
        case _:
            return str(value)
