"""Call a service for an HTTP request or a page, and answer with JSON or a file."""

import json
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from tempfile import TemporaryFile
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from fcc_models.api import base, campaigns
from fcc_models.api.files import ExportResponse
from fcc_models.refusal import Error, Refusal, parse
from fcc_workers.services.service import Service

Answer = TypeVar("Answer", bound=base.Response)
STATUS: dict[Error, int] = {
    "forbidden": 403,
    "not_found": 404,
    "denied": 409,
    "conflict": 409,
    "stale": 409,
    "invalid": 422,
    "unavailable": 503,
}


def call(
    request: Request,
    service: Service[Any, ..., Answer],
    arguments: Mapping[str, Any],
    *,
    from_text: bool = False,
) -> Answer:
    """Check the arguments and call the service. Show a POST in Flower, and wake the outbox if need be."""
    actor, began = request.state.actor, time.monotonic()
    outcome: Mapping[str, object] = {"ok": False, "error": "unexpected"}
    try:
        with service.reading_input(actor):
            checked = parse(service.request_type, arguments, from_text=from_text)
        steered = checked.campaign if isinstance(checked, campaigns.Request) else None
        answer: Answer = request.app.state.lock_waits.run(lambda: service(actor, checked), steered)
        outcome = answer.as_json() if request.method == "POST" else {}
    except Refusal as refusal:
        outcome = refusal.as_json()
        raise
    finally:
        if request.method == "POST":
            request.app.state.show_request(
                service.name, actor.front, arguments, outcome, time.monotonic() - began
            )
    if answer.may_have_commands:
        request.app.state.wake_outbox()
    return answer


def text_arguments(service: Service[Any, ..., Any], pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Collect a query's or a form's values by their request's keys, which a flag's dashes may spell too."""
    arguments, takes_several = dict[str, Any](), "campaigns" in service.request_type.model_fields
    for name, value in pairs:
        key = name.replace("-", "_")
        if takes_several and key in ("campaign", "campaigns"):
            arguments.setdefault("campaigns", []).append(value)
        elif arguments.setdefault(key, value) != value:
            raise Refusal("invalid", f"{key[:100]!r}: given twice")
    return arguments


def json_response(
    answer: Mapping[str, object], status: int, headers: Mapping[str, str] | None = None
) -> Response:
    # In ASCII, because a message may quote half a surrogate pair, which UTF-8 cannot hold.
    return Response(json.dumps(answer), status, headers, media_type="application/json")


def zip_response(exported: ExportResponse) -> Response:
    """Answer with an export's three files in a zip, which is made on disk."""
    packed = TemporaryFile()  # noqa: SIM115 (`send` closes it)
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for file in exported.contents:
            with file.stream, archive.open(file.name, "w", force_zip64=True) as member:
                shutil.copyfileobj(file.stream, member)

    def send() -> Iterator[bytes]:
        with packed:
            packed.seek(0)
            yield from iter(lambda: packed.read(2**16), b"")

    # A campaign's name has no character that needs quoting in a header.
    name = f"{exported.campaigns[0]}-{exported.quarter}.zip"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(packed.tell())}
    return StreamingResponse(send(), headers=headers, media_type="application/zip")
