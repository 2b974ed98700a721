"""Call a service for an HTTP request or a page, and answer with JSON or a file."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from io import RawIOBase
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from fcc_models.api import base, campaigns
from fcc_models.api.files import ExportResponse, NamedFile
from fcc_models.refusal import Refusal, parse
from fcc_workers.services.service import Service

Answer = TypeVar("Answer", bound=base.Response)
STATUS = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "denied": 409,
    "conflict": 409,
    "stale": 409,
    "too_large": 413,
    "invalid": 422,
    "unavailable": 503,
}


def call(
    request: Request, service: Service[Any, ..., Answer], arguments: Mapping[str, Any] | BaseModel
) -> Answer:
    """Call a service with its request, or a form's values. Show a POST in Flower, and wake the outbox."""
    actor, began = request.state.actor, time.monotonic()
    outcome: Mapping[str, object] = {"ok": False, "error": "unexpected"}
    try:
        with service.reading_input(actor):
            checked = parse(service.request_type, arguments, from_text=True)
        steered = checked.campaign if isinstance(checked, campaigns.Request) else None
        answer: Answer = request.app.state.lock_waits.run(lambda: service(actor, checked), steered)
        outcome = answer.as_json() if request.method == "POST" else {}
    except Refusal as refusal:
        outcome = refusal.as_json()
        raise
    finally:
        if isinstance(arguments, BaseModel):
            arguments = {key: value for key, value in arguments if key in arguments.model_fields_set}
        show_in_flower(request, service, arguments, outcome, time.monotonic() - began)
    if answer.may_have_commands:
        request.app.state.wake_outbox()
    return answer


def show_in_flower(
    request: Request,
    service: Service[Any, ..., Any],
    arguments: Mapping[str, Any],
    outcome: Mapping[str, object],
    seconds: float,
) -> None:
    if request.method == "POST":
        request.app.state.show_request(service.name, request.state.actor.front, arguments, outcome, seconds)


def json_response(
    answer: Mapping[str, object], status: int, headers: Mapping[str, str] | None = None
) -> Response:
    # In ASCII, because a message may quote half a surrogate pair, which UTF-8 cannot hold.
    return Response(json.dumps(answer), status, headers, media_type="application/json")


def attachment(verdict: Mapping[str, Any], suffix: str) -> dict[str, str]:
    """Name a download after its obligation and period, as in 411001-25-3-fcc-2027Q1.zip."""
    name = verdict["campaigns"][0]
    if area := verdict.get("study_area"):
        name = "{}-{download_mbps:g}-{upload_mbps:g}-{profile}".format(area, **verdict["judged_by"][0])
    name = re.sub(r"[^A-Za-z0-9._-]", "_", f"{name}-{verdict.get('week') or verdict['quarter']}.{suffix}")
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def zip_response(exported: ExportResponse) -> Response:
    """Answer with an export's three files in a zip, which is made as it is sent and so needs no disk."""
    headers = attachment(exported.verdict, "zip")
    if exported.filing_id:
        headers["Content-Location"] = f"/FCC/export?filing={exported.filing_id}"
    return StreamingResponse(_zipped(exported.contents), headers=headers, media_type="application/zip")


def _zipped(files: Sequence[NamedFile]) -> Iterator[bytes]:
    pipe = _Pipe()
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files:
            with file.stream, archive.open(file.name, "w", force_zip64=True) as member:
                while block := file.stream.read(2**20):
                    member.write(block)
                    yield pipe.take()
    yield pipe.take()


class _Pipe(RawIOBase):
    """A stream that holds only what was written since the last `take`."""

    _written = b""

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def take(self) -> bytes:
        taken, self._written = self._written, b""
        return taken
