"""A signed-in browser's two cookies, and the secret that its forms carry."""

from dataclasses import dataclass
from hmac import compare_digest, digest

from fastapi import Request, Response
from itsdangerous import BadData, URLSafeSerializer

from fcc_models.refusal import Refusal
from fcc_workers.services.authentication import SESSION_LIFETIME
from fcc_workers.web.body import Form

# Carries a message, such as "Paused.", across one redirect. Installations on one host may share the name,
# because each message is signed for one session.
NOTICE_COOKIE = "fcc_notice"


@dataclass(frozen=True)
class Flash:
    """A message that the next page shows once."""

    text: str
    ok: bool


def cookie_name(port: int | None) -> str:
    """A browser keeps one cookie of a name for all of a host's ports, so each port needs its own name."""
    return f"fcc_session_{port}" if port else "fcc_session"


def cookie_of(request: Request) -> str:
    return request.cookies.get(cookie_name(request.url.port), "")


def start(request: Request, response: Response, cookie: str) -> None:
    _set_cookie(
        request, response, cookie_name(request.url.port), cookie, int(SESSION_LIFETIME.total_seconds())
    )


def end(request: Request, response: Response) -> None:
    response.delete_cookie(cookie_name(request.url.port))


def form_secret(request: Request) -> str:
    """Derive the secret that shows a form to be ours. Another site can read neither it nor the cookie."""
    return digest(cookie_of(request).encode(), b"form", "sha256").hex()


def posted_here(request: Request, form: Form) -> None:
    """Refuse a form that lacks its session's secret.

    SameSite still lets a neighbouring host or port post with the cookie, but it cannot read our forms.
    """
    by_cookie = request.method == "POST" and not request.state.by_token
    if by_cookie and not compare_digest(form.get("csrf", "").encode(), form_secret(request).encode()):
        raise Refusal("foreign_form")


def leave_notice(request: Request, response: Response, notice: Flash) -> None:
    """Leave a message for the next page. It is signed, so that a neighbouring host cannot forge one."""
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
