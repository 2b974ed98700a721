"""Where alerts go: the webhook of FCC_ALERT_URL, and the Apprise URLs of FCC_NOTIFY_URLS.

Each URL is a secret, so logs, problems and the database know a destination only by its place in the settings.
"""

import logging
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from fcc_workers.health import posting
from fcc_workers.settings import SettingError, settings

if TYPE_CHECKING:
    from apprise import Apprise

# An Apprise URL may hold commas and spaces itself, so only the start of another one ends it.
_BETWEEN_URLS = re.compile(r"[\s,]+(?=\w+://)")


class Alert(NamedTuple):
    id: str
    text: str
    kind: str
    campaign: str | None
    locations: Sequence[str]


Send = Callable[[Alert], str | None]  # It returns why the alert was not delivered, if it was not.


def destinations() -> dict[str, Send]:
    """Return the function that sends to each destination, by the destination's name."""
    found: dict[str, Send] = {name: partial(_notify, name, url) for name, url in _notify_urls().items()}
    if url := settings().alert_url:
        found["FCC_ALERT_URL"] = partial(_post, url)
    return found


def check_settings() -> None:
    """Refuse a URL that Apprise cannot use now, rather than at the first alert."""
    for name, url in _notify_urls().items():
        _client(name, url)


def _notify_urls() -> dict[str, str]:
    urls = filter(None, _BETWEEN_URLS.split((settings().notify_urls or "").strip(", \t\r\n")))
    return {f"URL {number} of FCC_NOTIFY_URLS": url for number, url in enumerate(urls, 1)}


def _post(url: str, alert: Alert) -> str | None:
    body = {"text": alert.text, "kind": alert.kind, "campaign": alert.campaign, "locations": alert.locations}
    return posting.post_json(url, body, {"Idempotency-Key": alert.id})


def _notify(name: str, url: str, alert: Alert) -> str | None:
    title = f"fcc-workers: {alert.kind.replace('_', ' ')}"
    sent = _client(name, url).notify(
        alert.text, title, notify_type="warning", body_format="text", timeout=posting.POST_SECONDS
    )
    return None if sent else "Apprise could not deliver to it"


@cache
def _client(name: str, url: str) -> "Apprise":
    from apprise import Apprise, AppriseAsset  # Slow to import.

    # These libraries quote URLs, or parts of them, when they log.
    for library in ("apprise", "urllib3", "oauthlib", "requests_oauthlib"):
        logger = logging.getLogger(library)
        logger.disabled, logger.propagate = True, False
    client = Apprise(asset=AppriseAsset(app_id="fcc-workers", app_desc="fcc-workers", interpret_emojis=False))
    if not client.add(url):
        raise SettingError(f"{name} is not one that Apprise can use")
    return client
