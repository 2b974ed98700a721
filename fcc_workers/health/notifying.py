"""Send an alert by mail or chat, through Apprise."""

import logging
import re
import sys
from collections.abc import Collection
from contextvars import ContextVar
from functools import cache
from hashlib import sha256
from typing import Any

from fcc_workers.settings import SettingError

_TWO_AT_SIGNS_BEFORE_THE_HOST = re.compile(r"\w+://[^/?]*@[^/?]*@")
_last_error = ContextVar[str | None]("last_error", default=None)


def client(name: str, url: str) -> Any:
    """Return an Apprise client for one URL, or raise SettingError if that URL cannot work."""
    from apprise import Apprise, AppriseAsset  # Slow to import.
    from apprise.plugins.email import NotifyEmail

    _silence_logs()
    if _TWO_AT_SIGNS_BEFORE_THE_HOST.match(url):  # Apprise would take a part of the password for the host.
        raise SettingError(f"{name} has an @ in its user or password: write it as %40")
    # With a timeout, Apprise would stop waiting but go on sending, in a thread. Its sockets have their own.
    asset = AppriseAsset(
        app_id="fcc-workers",
        app_desc="fcc-workers",
        interpret_emojis=False,
        async_mode=False,
        service_timeout=0,
    )
    apprise = Apprise(asset=asset)
    if not apprise.add(url):
        raise SettingError(f"{name} is not one that Apprise can use")
    mail: Any = apprise[0]
    if isinstance(mail, NotifyEmail):
        # Each gets a mail of its own, or one refused copy would fail the mail that the others have received.
        mail.targets += [(False, address) for address in sorted(mail.cc | mail.bcc)]
        mail.cc, mail.bcc = set(), set()
        if not mail.targets:
            raise SettingError(f"{name} has no recipient: add ?to=ADDRESS")
    return apprise


def notify(
    name: str, url: str, title: str, text: str, reached: Collection[str]
) -> tuple[str | None, set[str]]:
    """Send to the URL's recipients, except those already `reached`.

    Return why it failed, if it did, and the recipients who got it this time. A recipient may be a secret,
    such as a device's token, and so is known only by a digest.
    """
    apprise, newly_reached = client(name, url), set[str]()
    # Apprise's services call these two for each recipient. Its own versions forget between two calls.
    apprise[0].is_delivered = lambda recipient, *_, **__: _digest(recipient) in reached
    apprise[0].mark_delivered = lambda recipient, *_, **__: newly_reached.add(_digest(recipient))
    _last_error.set(None)
    if apprise.notify(text, title, notify_type="warning", body_format="text"):
        return None, newly_reached
    error = _last_error.get()
    return f"sending failed with {error}" if error else "it refused the alert", newly_reached


def _digest(recipient: object) -> str:
    return sha256(repr(recipient).encode()).hexdigest()[:16]


@cache
def _silence_logs() -> None:
    """Drop the logs of the libraries that quote URLs, or parts of them."""
    for library in ("apprise", "urllib3", "oauthlib", "requests_oauthlib"):
        logger = logging.getLogger(library)
        logger.propagate = False
        logger.addHandler(logging.NullHandler())
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    logging.getLogger("apprise").addFilter(_note_error)


def _note_error(_: logging.LogRecord) -> bool:
    """Note the class of the exception that Apprise is logging, since it reports only that it failed."""
    if error := sys.exception():
        _last_error.set(type(error).__name__)
    return False
