"""Every route of the HTTP API, as a table. api.py hands it to FastAPI."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fcc_models.api.base import Response
from fcc_models.api.campaigns import Moved
from fcc_workers.services import (
    accounts,
    boxes,
    campaigns,
    database,
    definitions,
    files,
    filings,
    health,
    jobs,
    obligations,
    reports,
    results,
    standing,
    status,
    verdicts,
)
from fcc_workers.services.service import Service
from fcc_workers.web import uploads


class MovedOverHttp(Moved):
    """Where an activate, a pause or a stop has left the campaign. `command_published` has two names here."""

    commandPublished: bool


@dataclass(frozen=True)
class Route:
    """`/FCC/name`. A GET takes its request from the query, and a POST from a JSON object or an upload."""

    method: Literal["GET", "POST"]
    name: str
    service: Service[Any, ..., Any]
    # An example of a POST's JSON, for /openapi.json. None for a route that takes only an upload.
    example: Mapping[str, object] | None = field(default_factory=dict)
    upload: type[uploads.Upload] | None = None
    status: int = 200
    answer_type: object = None  # The type of what `answer` returns, if not the service's response.
    answer: Callable[[Any], Mapping[str, object]] = Response.as_json


def _steering(service: Service[Any, ..., Moved], example: Mapping[str, object]) -> Route:
    def answer(moved: Moved) -> Mapping[str, object]:
        return MovedOverHttp(**dict(moved), commandPublished=moved.command_published).as_json()

    return Route("POST", service.name, service, example, answer_type=MovedOverHttp, answer=answer)


_NAMED = {"campaign": "kansas"}
_QUARTER = {"campaigns": ["kansas"], "quarter": "2027Q1"}
_DEFINITION = {
    "name": "kansas",
    "timezone": "America/Chicago",
    "download_mbps": 25,
    "upload_mbps": 3,
    "targets": {
        "download_url": "http://speed.example.net/download/{bytes}",
        "upload_url": "http://speed.example.net/upload",
        "ping_host": "speed.example.net",
    },
    "schedule": {"week_of": "2027-01-11"},
    "locations": [{"location_id": "1000001", "subscriber_id": "S0001", "device": "SN0001"}],
}
_DEFINITIONS = {"definitions": [_DEFINITION]}

ROUTES = [
    Route("POST", "create", definitions.create, _DEFINITIONS, uploads.DefinitionsUpload),
    Route("POST", "update", definitions.update, _DEFINITIONS | {"dry_run": True}, uploads.UpdatesUpload),
    Route("POST", "windows", definitions.windows, {"definition": _DEFINITION}, uploads.DefinitionUpload),
    Route("POST", "inspect-sample", files.inspect_sample, None, uploads.SampleUpload),
    Route("POST", "retire", definitions.retire, _NAMED),
    Route("POST", "unretire", definitions.unretire, _NAMED),
    Route("POST", "preflight", jobs.queue_preflight, _NAMED, status=202),
    replace(_steering(definitions.practice, _NAMED | {"minutes": 15}), upload=uploads.DefinitionUpload),
    _steering(campaigns.activate, _NAMED | {"request_id": "a-1"}),
    _steering(campaigns.pause, _NAMED),
    _steering(campaigns.stop, _NAMED | {"reason": "fibre cut"}),
    Route("POST", "status", status.status, _NAMED),
    Route("POST", "report", reports.report, {"reports": [{"type": "started", "activation_id": "3d9bdfcc"}]}),
    Route("POST", "export", files.export, _QUARTER),  # It answers with a zip.
    Route("POST", "certified", filings.certified, _QUARTER),
    Route("POST", "uncertify", filings.uncertify, _QUARTER | {"reason": "the wrong quarter"}),
    Route("POST", "attested", filings.attested, _QUARTER | {"reason": "no subscribers"}),
    Route("POST", "obligation", obligations.change_obligation, {"campaigns": ["kansas"], "sample_size": 50}),
    Route("POST", "declare", obligations.declare, {"campaigns": ["kansas"], "year": 2027, "mos": 4.1}),
    Route("POST", "archive", jobs.queue_archive, None, uploads.ArchiveUpload, status=202),
    Route("POST", "add-box", boxes.add_box, {"name": "box-17"}),
    Route("POST", "remove-box", boxes.remove_box, {"name": "box-17"}),
    Route("POST", "retry", health.retry),
    Route("POST", "replay", reports.replay),
    Route("POST", "dismiss", reports.dismiss, {"all": True}),
    Route("GET", "list", status.list_campaigns),
    Route(
        "GET",
        "definition",
        definitions.definition,
        answer_type=dict[str, Any],
        answer=lambda found: found.definition,
    ),
    Route("GET", "history", status.history),
    Route("GET", "results", results.results),
    Route("GET", "verdict", verdicts.verdict),
    Route("GET", "standing", standing.standing),
    Route("GET", "filings", filings.list_filings),
    Route("GET", "export", files.filed_files),
    Route("GET", "obligation", obligations.obligation),
    Route("GET", "boxes", boxes.list_boxes),
    Route("GET", "job", jobs.job),
    Route("GET", "problems", health.list_problems),
    Route("GET", "failures", health.list_failures),
    Route("GET", "dead-letters", reports.list_dead_letters),
    Route("GET", "check", database.check),
    Route("GET", "audit", accounts.audit_trail),
]
