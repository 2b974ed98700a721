"""Templates, in which all text is escaped, and what they share."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from fcc_models.fields import storable, tier_text, zone
from fcc_models.keys import key_in_words
from fcc_models.notices import Notice
from fcc_models.refusal import Refusal
from fcc_models.us_zones import US_ZONES
from fcc_models.words import in_words
from fcc_workers.reporting import wording, year
from fcc_workers.reporting.tables import UNITS
from fcc_workers.settings import settings
from fcc_workers.web import session
from fcc_workers.web.calls import STATUS

Page = Annotated[int, Query(ge=1, le=1_000_000)]


def local(instant: datetime, timezone: str) -> datetime:
    return instant.astimezone(zone(timezone))


def when(instant: datetime | str | None, timezone: str = "UTC", day: str = "%a %Y-%m-%d ") -> str:
    """Write an instant in a time zone, leaving out the seconds where they are zero."""
    if not instant:
        return ""
    parsed = datetime.fromisoformat(instant) if isinstance(instant, str) else instant
    return local(parsed, timezone).strftime(f"{day}%H:%M:%S %Z").replace(":00 ", " ")


def key(name: str) -> str:
    words = key_in_words(name)
    return words[:1].upper() + words[1:]


def tier(of: Any) -> str:
    """Write the tier of anything that has a download and an upload speed, as in "25/3 Mbit/s"."""
    return f"{tier_text(of.download_mbps, of.upload_mbps)} Mbit/s"


def as_typed(value: object) -> str:
    """Write a stored value as a form's field shows it."""
    return f"{value:.10g}" if isinstance(value, float | int) else str(value or "")


def words(said: Notice | list[Notice] | Refusal | dict[str, Any]) -> str:
    """Put notices, a refusal, or a refusal that a job stored, into the words meant for the pages."""
    match said:
        case list():
            return " ".join(map(words, said))
        case dict():
            return words(Refusal.from_json(said))
        case Refusal():
            return words(said.notice)
        case Notice():
            return said.words("page")


def url(path: str, /, **query: object) -> str:
    """Make an address. A list repeats its key, and a value that is None or empty is left out."""
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, doseq=True)}".removesuffix("?")


def may(request: Request, service: str) -> bool:
    """Whether the user may call a service, which is named with its module, as in `campaigns.stop`."""
    module, _, name = service.partition(".")
    found = getattr(import_module(f"fcc_workers.services.{module}"), name)
    return bool(request.state.actor and found.allows(request.state.actor))


def flower_url(request: Request) -> str:
    beside_us = request.base_url.replace(scheme="http", port=settings().flower_port)
    return settings().flower_url or str(beside_us)


_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("fcc_workers.web"), PackageLoader("fcc_workers.reporting")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: "" if value is None else value,
)
_TEMPLATES.filters |= {"when": when, "number": "{:,}".format, "in_words": in_words, "tier": tier}
_TEMPLATES.filters |= {"key": key, "standing": year.standing_parts, "marks": year.marks}
_TEMPLATES.filters |= {"local": local, "words": words, "figure": wording.figure, "level": year.level}
_TEMPLATES.filters |= {"filed": year.filed, "filing": year.filing, "labels": year.labels, "terms": year.terms}
_TEMPLATES.globals |= {"url": url, "flower_url": flower_url, "form_secret": session.form_secret}
_TEMPLATES.globals |= {"as_typed": as_typed, "units": UNITS, "zones": US_ZONES}


def render(
    request: Request,
    template: str,
    typed: Mapping[str, str] | None = None,
    refusal: Refusal | None = None,
    status: int | None = None,
    **values: Any,
) -> Response:
    """Render a page. Its form shows what was `typed` into it, and the `refusal` beside the field at fault."""
    status, notice = status or (STATUS[refusal.error] if refusal else 200), session.read_notice(request)
    page = _TEMPLATES.get_template(f"{template}.html").render(
        request=request,
        actor=request.state.actor,
        may=partial(may, request),
        notice=notice,
        simulating=settings().acs == "simulated" and not settings().acs_file,  # The file may name real ones.
        status=status,
        typed=typed or {},
        fault=refusal and refusal.notice,
        **values,
    )
    response = HTMLResponse(storable(page), status)
    if notice:
        response.delete_cookie(session.NOTICE_COOKIE)
    if typed is not None and request.method == "POST":
        # The browser's Back button can return to a posted step only if the browser may keep a copy.
        # That copy is tied to the session's cookie, so that it is not shown after a sign-out.
        response.headers.update({"Cache-Control": "private, no-cache", "Vary": "Cookie"})
    return response


def tell(request: Request, url: str, text: str, *, ok: bool = True) -> Response:
    """Redirect to a page that shows this message once, so that reloading it does not repeat the action."""
    response = RedirectResponse(url, 303)
    session.leave_notice(request, response, session.Flash(text, ok))
    return response


def tell_refusal(request: Request, url: str, refusal: Refusal) -> Response:
    """Show a refusal on the page where it can be mended. Others, such as an outage, get the error page."""
    if refusal.error not in ("denied", "invalid"):
        raise refusal
    return tell(request, url, f"Refused: {words(refusal)}.", ok=False)
