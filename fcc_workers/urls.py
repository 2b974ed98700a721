"""The two servers' URLs, rewritten so that every library reads them alike. No error here quotes a URL."""

import re
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from fcc_models.notices import BadValue

# The user and password end at the last @ before the query, which starts with ?NAME=.
_CREDENTIALS = re.compile(r"(?<=://)(?:(?!\?\w+=).)*(?=@)")


def escape_credentials(url: str) -> str:
    """Percent-encode characters such as # and @ in the password.

    A URL parser would end the password there, take its first part for a port or its rest for a host, and
    quote that in an error.
    """
    return _CREDENTIALS.sub(lambda found: quote(found[0], safe=":%!$&'()*+,="), url, count=1)


def redis_url(url: str) -> str:
    """Check a Redis URL, and have a `rediss://` one verify the certificate unless it says otherwise."""
    try:
        parts = urlsplit(escape_credentials(url))
        valid = parts.port != 0 and re.fullmatch(r"(/\d*)?", parts.path) and not parts.fragment
    except ValueError:
        valid = False
    credentials = _CREDENTIALS.search(url)
    if not valid or (credentials and "/" in credentials[0]):
        raise BadValue("bad_redis_url")
    if parts.scheme == "redis":
        return escape_credentials(url)
    query = dict(parse_qsl(parts.query))
    # Celery refuses to start without this. It also reads CERT_NONE, which redis-py knows only as none.
    query["ssl_cert_reqs"] = query.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if query["ssl_cert_reqs"] not in ("required", "optional", "none"):
        raise BadValue("bad_redis_certificate_check")
    return parts._replace(query=urlencode(query, safe="/")).geturl()
