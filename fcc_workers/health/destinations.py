"""Where alerts go: the webhook of FCC_ALERT_URL, and the Apprise URLs of FCC_NOTIFY_URLS.

Each URL is a secret, so logs, problems and the database know a destination only by its place in the settings.
"""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from fcc_workers.health import notifying, posting
from fcc_workers.settings import settings

# An Apprise URL may hold commas and spaces itself, so only the start of another one ends it.
_BETWEEN_URLS = re.compile(r"[\s,]+(?=\w+://)")


class Alert(NamedTuple):
    id: str
    text: str
    kind: str
    campaign: str | None
    locations: Sequence[str]
    reached: Sequence[str]  # The recipients who got it in an earlier attempt, which failed for others.


class Attempt(NamedTuple):
    failure: str | None
    reached: Collection[str] = ()  # The recipients who got the alert, where a destination has several.


def destinations() -> dict[str, Callable[[Alert], Attempt]]:
    """Return the function that sends to each destination, by the destination's name."""
    webhook = {"FCC_ALERT_URL": _post} if settings().alert_url else {}
    return {**{name: partial(_notify, name, url) for name, url in _notify_urls().items()}, **webhook}


def check_settings() -> None:
    """Refuse a URL that cannot work now, rather than at the first alert."""
    for name, url in _notify_urls().items():
        notifying.client(name, url)


def _notify_urls() -> dict[str, str]:
    urls = filter(None, _BETWEEN_URLS.split((settings().notify_urls or "").strip(", \t\r\n")))
    return {f"URL {number} of FCC_NOTIFY_URLS": url for number, url in enumerate(urls, 1)}


def _post(alert: Alert) -> Attempt:
    body = {"text": alert.text, "kind": alert.kind, "campaign": alert.campaign, "locations": alert.locations}
    return Attempt(posting.post_json(settings().require("alert_url"), body, {"Idempotency-Key": alert.id}))


def _notify(name: str, url: str, alert: Alert) -> Attempt:
    title = f"fcc-workers: {alert.kind.replace('_', ' ')}"
    return Attempt(*notifying.notify(name, url, title, alert.text, alert.reached))
