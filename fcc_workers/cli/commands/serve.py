"""`fcc serve`, which runs the HTTP API and the pages."""

import typer

from fcc_workers.settings import settings

app = typer.Typer()


@app.command()
def serve() -> None:
    """Serve the HTTP API and the operator's pages, on FCC_LISTEN and FCC_HTTP_PORT."""
    from fcc_workers.local.ports import require_free
    from fcc_workers.web import server

    require_free(settings().listen, settings().http_port, "the HTTP API (FCC_HTTP_PORT)")
    server.serve()
