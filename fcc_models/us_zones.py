"""The time zones of the United States and its territories, by the names that people call them."""

import re
from contextlib import suppress
from unicodedata import normalize

from fcc_models.fields import zone

US_ZONES = {
    "America/New_York": "Eastern",
    "America/Chicago": "Central",
    "America/Denver": "Mountain",
    "America/Phoenix": "Arizona",
    "America/Los_Angeles": "Pacific",
    "America/Anchorage": "Alaska",
    "America/Adak": "Aleutian",
    "Pacific/Honolulu": "Hawaii",
    "America/Puerto_Rico": "Atlantic",
    "Pacific/Guam": "Chamorro",
    "Pacific/Pago_Pago": "Samoa",
}
_BESIDE_THE_NAME = re.compile(r"^us/|( standard| daylight)? time( zone)?| ?\(.*\)")
_INITIALS = {"e": "eastern", "c": "central", "m": "mountain", "p": "pacific", "ak": "alaska", "h": "hawaii"}


def guess_zone(text: str) -> str | None:
    """Find the zone that a cell such as "Central", "CST" or "America/Chicago" means, if that is clear."""
    word = _BESIDE_THE_NAME.sub("", normalize("NFKC", text[:100]).strip(" .").lower())
    # As IANA names, EST and MST have no daylight saving, which is rarely what a spreadsheet means.
    if abbreviated := re.fullmatch(r"(ak|[ecmph])[sd]?t", word):
        word = _INITIALS[abbreviated[1]]
    for name, spoken in US_ZONES.items():
        if word == spoken.lower():
            return name
    with suppress(ValueError):
        return zone(text.strip()).key
    return None


def short_name(timezone: str) -> str:
    """Call a zone by one word: its American name, or else its city."""
    return US_ZONES.get(timezone) or timezone.rpartition("/")[2]
