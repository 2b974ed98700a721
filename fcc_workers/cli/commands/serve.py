"""`fcc serve`, which runs the HTTP API and the pages."""

from fcc_workers.local.ports import require_free
from fcc_workers.settings import settings
from fcc_workers.web import server


def serve() -> None:
    require_free(settings().listen, settings().http_port, "the HTTP API (FCC_HTTP_PORT)")
    server.serve()
