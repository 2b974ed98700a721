"""A signed-in browser's two cookies, and the secret that its forms carry."""

from dataclasses import dataclass
from hmac import compare_digest, digest

from fastapi import Request, Response
from itsdangerous import BadData, URLSafeSerializer

from fcc_workers.services.authentication import SESSION_LIFETIME

COOKIE, NOTICE_COOKIE = "fcc_session", "fcc_notice"


@dataclass(frozen=True)
class Flash:
    """A message that the next page shows once."""

    text: str
    ok: bool


def cookie_of(request: Request) -> str:
    return request.cookies.get(COOKIE, "")


def start(request: Request, response: Response, cookie: str) -> None:
    _set_cookie(request, response, COOKIE, cookie, int(SESSION_LIFETIME.total_seconds()))


def form_secret(request: Request) -> str:
    """Derive the secret that shows a form to be ours. Another site can read neither it nor the cookie."""
    return digest(cookie_of(request).encode(), b"form", "sha256").hex()


def is_form_secret(request: Request, given: str) -> bool:
    return compare_digest(given.encode(), form_secret(request).encode())


def leave_notice(request: Request, response: Response, notice: Flash) -> None:
    """Signed with the session's cookie, so that a neighbouring host cannot put words on our pages."""
    signed = URLSafeSerializer(cookie_of(request)).dumps([notice.text[:1000], notice.ok])
    _set_cookie(request, response, NOTICE_COOKIE, signed, 60)


def read_notice(request: Request) -> Flash | None:
    try:
        return Flash(*URLSafeSerializer(cookie_of(request)).loads(request.cookies.get(NOTICE_COOKIE, "")))
    except (BadData, TypeError):
        return None


def _set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    response.set_cookie(
        name, value, max_age=seconds, httponly=True, secure=request.scope["scheme"] == "https"
    )
