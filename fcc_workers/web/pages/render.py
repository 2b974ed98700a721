"""Templates, in which all text is escaped, and what they share."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from fcc_models.fields import storable, zone
from fcc_workers.settings import settings

Page = Annotated[int, Query(ge=1, le=1_000_000)]


def when(instant: datetime | None, timezone: str = "UTC", pattern: str = "%a %b %d, %H:%M:%S %Z") -> str:
    return instant.astimezone(zone(timezone)).strftime(pattern).replace(":00 ", " ") if instant else ""


def flower_url(request: Request) -> str:
    beside_us = request.base_url.replace(scheme="http", port=settings().flower_port)
    return settings().flower_url or str(beside_us)


_TEMPLATES = Environment(
    loader=PackageLoader("fcc_workers.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: "" if value is None else value,
)
_TEMPLATES.filters |= {"when": when, "number": "{:,}".format}
_TEMPLATES.globals |= {"flower_url": flower_url}


def render(request: Request, template: str, status: int = 200, **values: object) -> Response:
    page = _TEMPLATES.get_template(f"{template}.html").render(request=request, status=status, **values)
    return HTMLResponse(storable(page), status)


def tell(request: Request, url: str, text: str, *, ok: bool = True) -> Response:
    """After a button: on to a page that says this once, so that reloading it repeats nothing."""
    request.session["told"] = {"text": text, "ok": ok}
    return RedirectResponse(url, 303)
