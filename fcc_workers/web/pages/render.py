"""Templates, in which all text is escaped, and what they share."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from fcc_models.fields import storable, zone
from fcc_workers.settings import settings

CAUSE = "pages"
Page = Annotated[int, Query(ge=1, le=1_000_000)]


def when(instant: datetime | str | None, timezone: str = "UTC", day: str = "%a %Y-%m-%d ") -> str:
    """Without the seconds, on a whole minute."""
    if not instant:
        return ""
    local = (datetime.fromisoformat(instant) if isinstance(instant, str) else instant).astimezone(
        zone(timezone)
    )
    return local.strftime(f"{day}%H:%M:%S %Z").replace(":00 ", " ")


def flower_url(request: Request) -> str:
    beside_us = request.base_url.replace(scheme="http", port=settings().flower_port)
    return settings().flower_url or str(beside_us)


_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("fcc_workers.web"), PackageLoader("fcc_workers.filing")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: "" if value is None else value,
)
_TEMPLATES.filters |= {"when": when, "number": "{:,}".format}
_TEMPLATES.globals |= {"flower_url": flower_url, "utc": UTC}


def render(request: Request, template: str, status: int = 200, **values: object) -> Response:
    page = _TEMPLATES.get_template(f"{template}.html").render(request=request, status=status, **values)
    return HTMLResponse(storable(page), status)


def tell(request: Request, url: str, text: str, *, ok: bool = True) -> Response:
    """After a button: on to a page that says this once, so that reloading it repeats nothing."""
    request.session["told"] = {"text": text, "ok": ok}
    return RedirectResponse(url, 303)
