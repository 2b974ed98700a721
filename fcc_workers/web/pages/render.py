"""Templates, in which all text is escaped, and what they share."""

from datetime import datetime
from functools import partial
from importlib import import_module
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from fcc_models.fields import storable, zone
from fcc_models.keys import key_in_words
from fcc_models.notices import Notice
from fcc_models.refusal import Refusal
from fcc_models.words import in_words
from fcc_workers.reporting import wording, year
from fcc_workers.reporting.tables import UNITS
from fcc_workers.settings import settings
from fcc_workers.web import session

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
    return f"{of.download_mbps:g}/{of.upload_mbps:g} Mbit/s"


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
_TEMPLATES.globals |= {
    "flower_url": flower_url,
    "form_secret": session.form_secret,
    "url": url,
    "units": UNITS,
}


def render(request: Request, template: str, status: int = 200, **values: object) -> Response:
    notice = session.read_notice(request)
    page = _TEMPLATES.get_template(f"{template}.html").render(
        request=request,
        actor=request.state.actor,
        may=partial(may, request),
        notice=notice,
        simulating=settings().acs == "simulated" and not settings().acs_file,  # The file may name real ones.
        status=status,
        **values,
    )
    response = HTMLResponse(storable(page), status)
    if notice:
        response.delete_cookie(session.NOTICE_COOKIE)
    return response


def tell(request: Request, url: str, text: str, *, ok: bool = True) -> Response:
    """Redirect to a page that shows this message once, so that reloading it does not repeat the action."""
    response = RedirectResponse(url, 303)
    session.leave_notice(request, response, session.Flash(text, ok))
    return response
