"""A stand-in for GenieACS 1.2.16 on real sockets: its NBI and its CWMP service, traps included.

test_traps.py checks that it behaves like the real one. A request that would kill the real NBI's worker
gets no answer, and fails the test that sent it.
"""

import json
import re
import threading
import uuid
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from http.client import HTTPException, parse_headers
from urllib.parse import parse_qs, unquote, urlsplit
from urllib.request import ProxyHandler, build_opener
from xml.etree.ElementTree import ParseError

from tests.support.genieacs import cwmp
from tests.support.genieacs.network import Handler, serving
from tests.support.genieacs.session import Session, instant, milliseconds

MAX_SESSIONS = 20
CACHE_SECONDS = 0.3  # How long an edited script takes to come into force. It is 5 on the real one.


class WorkerKilled(Exception):
    """The request would have crashed the real NBI's worker process."""


@dataclass
class Device:
    id: str
    identity: dict
    cache: dict = field(default_factory=dict)
    tags: set = field(default_factory=set)
    discovered: int = 0
    last_inform: int = 0
    in_session: bool = False

    def searchable(self):
        """Return the fields that the stand-in can query by."""
        identity = {f"_deviceId._{name}": text for name, text in self.identity.items()}
        return {"_id": self.id, "_tags": sorted(self.tags), "_lastInform": self.last_inform, **identity}

    def leaves(self):
        """Yield the path and value of each field of the device's document."""
        yield from self.searchable().items()
        for path, leaf in self.cache.items():
            yield f"{path.partition('.')[0]}._object", True
            yield from ((f"{path}.{attribute}", value) for attribute, value in leaf.items())


class Acs:
    def __init__(self):
        self.devices, self.tasks, self.faults = {}, {}, {}
        self.scripts = {"provisions": {}, "virtual_parameters": {}, "presets": {}}
        self.cached, self.edited = deepcopy(self.scripts), 0
        self.changed, self.fatal = threading.Condition(), []

    def scripts_in_force(self):
        if milliseconds() > self.edited + CACHE_SECONDS * 1000:
            self.cached = deepcopy(self.scripts)
        return self.cached


class CwmpHandler(Handler):
    def do_POST(self):
        acs, (_, inform, _) = self.server.acs, cwmp.parse(self.body())
        self.close_connection = True
        identity = {child.tag: child.text for child in inform.find("DeviceId")}
        id_ = "-".join(escaped(identity[part]) for part in ("OUI", "ProductClass", "SerialNumber"))
        with acs.changed:
            if sum(device.in_session for device in acs.devices.values()) > MAX_SESSIONS:
                return self.reply(503, headers=[("Retry-After", 60)])
            device = acs.devices.setdefault(id_, Device(id_, identity))
            if device.in_session:
                return self.reply(400, b"CPE already in session")
            device.in_session = True
            session = Session(acs, device, self.exchange)
            tasks = [task for task in acs.tasks.values() if task["device"] == id_]
        with suppress(ConnectionError):
            session.remember(cwmp.parameters(inform))
            self.exchange(cwmp.tag("cwmp:InformResponse"))
            session.work(tasks, {code.text for code in inform.iter("EventCode")})
        with acs.changed:
            device.cache, device.last_inform, device.in_session = session.cache, session.now, False
            for task_id in session.done:
                acs.tasks.pop(task_id, None)
            for channel, fault in session.faults.items():
                key = f"{id_}:{channel}"
                acs.faults.pop(key, None)
                if fault:
                    acs.faults[key] = fault | {
                        "_id": key,
                        "device": id_,
                        "channel": channel,
                        "timestamp": session.now,
                    }
            acs.changed.notify_all()
        return self.reply(204)

    def exchange(self, request):
        self.reply(200, cwmp.envelope(request))
        if not self.rfile.readline():
            raise ConnectionResetError
        self.headers = parse_headers(self.rfile)
        try:
            return cwmp.parse(body)[:2] if (body := self.body()) else None
        except ParseError:
            raise ConnectionResetError from None


class NbiHandler(Handler):
    def serve(self):
        url, self.acs = urlsplit(self.path), self.server.acs
        self.query = {name: values[0] for name, values in parse_qs(url.query, keep_blank_values=True).items()}
        self.content = self.body()
        if not re.fullmatch(r"[\w%:/-]+", url.path):
            return self.reply(404)
        try:
            with self.acs.changed:
                status, answer, *reason = self.route(
                    self.command, *map(unquote, url.path.strip("/").split("/"))
                )
                body = b"" if answer is None else json.dumps(dated(answer)).encode()
        except WorkerKilled:
            self.acs.fatal.append(self.requestline)
            self.close_connection = True
        else:
            self.reply(status, body, *reason, headers=[("GenieACS-Version", "1.2.16+stand-in")])

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def route(self, *request):
        acs = self.acs
        match request:
            case "GET", collection:
                return 200, self.find(collection)
            case "PUT" | "DELETE" as method, kind, name if kind in acs.scripts:
                acs.scripts_in_force()
                acs.edited = milliseconds()
                acs.scripts[kind].pop(name, None)
                if method == "PUT":
                    acs.scripts[kind][name] = (
                        json.loads(self.content) if kind == "presets" else self.content.decode()
                    )
                if kind == "presets" and re.search(rb'"args": \[[^]]', self.content):
                    raise WorkerKilled  # In GenieACS 1.3 it is the CWMP worker that dies.
            case _, "devices", id_, *_ if id_ not in acs.devices:
                return 404, None
            case "POST", "devices", id_, "tasks":
                return self.queue(acs.devices[id_], json.loads(self.content))
            case "POST", "devices", id_, "tags", tag:
                acs.devices[id_].tags.add(tag)
            case "DELETE", "devices", id_, "tags", tag:
                acs.devices[id_].tags.discard(tag)
            case "DELETE", "devices", id_:
                del acs.devices[id_]
                acs.tasks = {key: task for key, task in acs.tasks.items() if task["device"] != id_}
                acs.faults = {key: fault for key, fault in acs.faults.items() if fault["device"] != id_}
            case "POST", "tasks", id_, "retry" if id_ not in acs.tasks:
                raise WorkerKilled
            case "DELETE", "tasks", id_ if id_ in acs.tasks:
                device = acs.devices[acs.tasks[id_]["device"]]
                if device.in_session:
                    return 503, None
                del acs.tasks[id_]
                acs.faults.pop(f"{device.id}:task_{id_}", None)
            case "DELETE", "faults", id_:
                if id_ in acs.faults and acs.devices[acs.faults[id_]["device"]].in_session:
                    return 503, None
                acs.faults.pop(id_, None)
            case _:
                return 404, None
        return 200, None

    def find(self, collection):
        acs, query = self.acs, json.loads(self.query.get("query", "{}"))
        if collection == "devices":
            devices = (d for d in acs.devices.values() if matches(d.searchable(), query, wildcards=True))
            rows = [dict(device.leaves()) for device in devices]
        elif collection in acs.scripts:
            rows = [
                {"_id": name, **(item if collection == "presets" else {"script": item})}
                for name, item in acs.scripts[collection].items()
            ]
        else:
            rows = getattr(acs, collection).values()
        wanted = self.query.get("projection")
        prefixes = tuple(f"{path}." for path in f"_id,{wanted}".split(",")) if wanted else ("",)
        found = [
            nested(row, prefixes) for row in rows if matches(row, query, wildcards=collection == "devices")
        ]
        return found[: int(self.query.get("limit", len(found)))]

    def queue(self, device, task):
        acs = self.acs
        arguments = [argument for call in task.get("provisions", []) for argument in call]
        known = task.get("name") in ("provisions", "setParameterValues", "refreshObject")
        if not known or any(isinstance(argument, list | dict) for argument in arguments):
            raise WorkerKilled
        if "connection_request" in self.query:
            acs.changed.wait_for(lambda: not device.in_session, 30)
        task |= {"_id": uuid.uuid4().hex[:24], "device": device.id, "timestamp": milliseconds()}
        if isinstance(expiry := task.get("expiry"), str):
            task["expiry"] = datetime.fromisoformat(expiry).timestamp() * 1000
        elif expiry:
            task["expiry"] = task["timestamp"] + expiry * 1000
        for old in list(acs.tasks.values()):
            if old["device"] == device.id and old.get("uniqueKey", 0) == task.get("uniqueKey"):
                del acs.tasks[old["_id"]]
        acs.tasks[task["_id"]] = task
        if "connection_request" not in self.query:
            return 202, task
        if failure := self.wake(device):
            return 202, task, failure
        return (202, task, "Task faulted") if f"{device.id}:task_{task['_id']}" in acs.faults else (200, task)

    def wake(self, device):
        changed, last_inform = self.acs.changed, device.last_inform
        urls = [
            leaf["_value"] for name, leaf in device.cache.items() if name.endswith("ConnectionRequestURL")
        ]
        if not urls:
            raise WorkerKilled
        changed.release()
        try:
            build_opener(ProxyHandler({})).open(urls[0], timeout=2).close()
        except (OSError, HTTPException):
            return "Device is offline"
        finally:
            changed.acquire()
        patience = int(self.query.get("timeout", 4000)) / 1000
        began = changed.wait_for(lambda: device.in_session or device.last_inform > last_inform, patience)
        return (
            None
            if began and changed.wait_for(lambda: not device.in_session, 120)
            else "Task queued but not processed"
        )


def escaped(text):
    """Percent-encode one part of a device's id."""
    return re.sub(
        r"\W", lambda char: "".join(f"%{byte:X}" for byte in char[0].encode()), text, flags=re.ASCII
    )


def matches(row, query, wildcards):
    """Apply a MongoDB query to a flat row. With `wildcards`, a star in a text matches anything."""

    def holds(name, wanted):
        value = row.get(name)
        match wanted:
            case list(alternatives) if name == "$or":
                return any([matches(row, alternative, wildcards) for alternative in alternatives])  # noqa: C419
            case {"$in": texts}:
                if wildcards and any("*" in text for text in texts):
                    raise WorkerKilled
                return value in texts
            case {"$regex": pattern}:
                return value is not None and re.search(pattern, value)
            case str() if wildcards and isinstance(value, str):
                return value == wanted or fnmatchcase(value, wanted)
        return wanted in value if isinstance(value, list) else value == wanted

    return all(holds(name, wanted) for name, wanted in query.items())


def nested(row, prefixes):
    """Turn a row keyed by dotted paths into nested objects, keeping the paths under these prefixes."""
    document = {}
    for path, value in row.items():
        if f"{path}.".startswith(prefixes):
            *parents, name = path.split(".")
            node = document
            for parent in parents:
                node = node.setdefault(parent, {})
            node[name] = value
    return document


def dated(node, name=""):
    """Write a document's times, which are kept in milliseconds, as the NBI does."""
    if isinstance(node, list):
        return [dated(item) for item in node]
    if isinstance(node, dict):
        return {key: dated(value, key) for key, value in node.items()}
    is_time = name in ("_timestamp", "_lastInform", "timestamp", "expiry")
    return instant(datetime.fromtimestamp(node / 1000, UTC)) if is_time else node


@contextmanager
def stand_in():
    """Yield the URLs of the NBI and of the CWMP service, and a list of requests that would crash the NBI."""
    acs = Acs()
    with serving(NbiHandler, acs=acs) as nbi, serving(CwmpHandler, acs=acs) as service:
        yield nbi.url, service.url, acs.fatal
