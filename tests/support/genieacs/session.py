"""The stand-in's side of a CWMP session. It runs the installed scripts, on GenieACS's caching rules."""

import re
import time
from datetime import UTC, datetime
from pathlib import Path

import dukpy

from tests.support.genieacs import cwmp

SANDBOX = Path(__file__).with_name("sandbox.js").read_text()
RETRY_DELAY_MS = 300_000
MAX_COMMITS = 32  # One that runs a virtual parameter's script counts twice.


def milliseconds():
    return time.time_ns() // 1_000_000


def instant(moment):
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def stored(value, type_):
    """Convert a value like GenieACS: drop microseconds, assume UTC, and keep unsignedLong as text."""
    try:
        if type_ == "xsd:boolean":
            return str(value).lower() in ("true", "1")
        if type_ == "xsd:dateTime":
            moment = datetime.fromisoformat(value)
            return instant(moment.replace(tzinfo=moment.tzinfo or UTC))
        return int(value) if type_ in ("xsd:int", "xsd:unsignedInt") else str(value)
    except ValueError:
        return value


class Session:
    """One session with a device. `exchange` sends it a request, and returns its answer."""

    def __init__(self, acs, device, exchange):
        self.acs, self.device, self.exchange, self.now = acs, device, exchange, milliseconds()
        # Nothing shows on the NBI before the session ends.
        self.cache = {name: dict(leaf) for name, leaf in device.cache.items()}
        self.done, self.faults, self.fault = [], {}, None
        self.scripts = acs.scripts_in_force()

    def remember(self, values):
        for name, value, type_ in values:
            self.cache.setdefault(name, {}).update(
                _value=stored(value, type_), _type=type_, _timestamp=self.now
            )

    def work(self, tasks, events):
        """Run the device's queued tasks, and then the presets that its events call for."""
        for task in tasks:
            channel = f"task_{task['_id']}"
            expired = task.get("expiry", self.now + 1) <= self.now
            # A faulted task with an expiry is tried again in every session; one without waits.
            if not expired and "expiry" not in task and self.suspended(channel):
                continue
            if self.run_channel(channel, [] if expired else provisions(task)):
                self.done.append(task["_id"])
        for preset in self.scripts["presets"].values():
            condition = r"Tags\.(\w+) IS NOT NULL AND Events\.(\w+) = Events\.Inform"
            tag, event = re.fullmatch(condition, preset["precondition"]).groups()
            if (
                tag in self.device.tags
                and event.replace("_", " ") in events
                and not self.suspended(preset["channel"])
            ):
                self.run_channel(
                    preset["channel"], [[c["name"], *c["args"]] for c in preset["configurations"]]
                )

    def suspended(self, channel):
        """Say whether the channel faulted so recently that GenieACS would not run it again yet."""
        fault = self.acs.faults.get(f"{self.device.id}:{channel}")
        return fault and self.now < fault["timestamp"] + RETRY_DELAY_MS

    def run_channel(self, channel, calls):
        """Run scripts until one faults, and return whether none did."""
        self.fault, self.commits = None, 0
        for name, *args in calls:
            if script := BUILT_IN.get(name) or self.scripts["provisions"].get(name):
                outcome = self.run(script, args)
                if "error" in outcome:
                    self.fault = self.fault or outcome["error"]
                    break
        self.faults[channel] = self.fault
        if self.fault and self.fault["code"] == "session_terminated":
            raise ConnectionResetError
        return not self.fault

    def run(self, script, args):
        interpreter = dukpy.JSInterpreter()
        interpreter.export_function("commit", self.commit)
        interpreter.export_function("read", self.read)
        return interpreter.evaljs(SANDBOX, script=script, args=args, now=self.now)

    def read(self, path):
        """List what a script sees of the parameters that match a path."""
        if path.startswith("Tags."):
            return [{}] if path.removeprefix("Tags.") in self.device.tags else []
        return [
            {"path": name, "writable": leaf.get("_writable")}
            | ({"value": [leaf["_value"], leaf["_type"]]} if "_value" in leaf else {})
            for name, leaf in self.matching(path).items()
        ]

    def matching(self, path):
        """Return the cached parameters that match a path, in which a star stands for any one name."""
        if "*" not in path:
            return {path: self.cache[path]} if path in self.cache else {}
        pattern = re.compile(re.escape(path).replace(r"\*", r"[^.]+"))
        return {name: leaf for name, leaf in self.cache.items() if pattern.fullmatch(name)}

    def commit(self, declarations):
        self.commits += 1 + any(path.startswith("VirtualParameters.") for path, _, _ in declarations)
        if self.commits >= MAX_COMMITS:
            self.fault = {"code": "too_many_commits", "message": "Too many commit iterations"}
            return "fault"
        try:
            for path, _, values in declarations:
                if path.startswith("VirtualParameters."):
                    self.virtual(path, values)
            self.synchronise(
                [d for d in declarations if not d[0].startswith(("Tags.", "VirtualParameters."))]
            )
        except ConnectionError:
            self.fault = self.fault or {
                "code": "session_terminated",
                "message": "The TR-069 session was unsuccessfully terminated",
            }
            return "fault"

    def virtual(self, path, values):
        """Run a virtual parameter's script, to set it or to read it for the first time."""
        script = self.scripts["virtual_parameters"].get(path.partition(".")[2])
        if script and (values or path not in self.cache):
            declared = {"value": [values["value"], "xsd:int"]} if values else {}
            answer = self.run(script, [{}, declared, {}, next(iter(self.read(path)), {})])["value"]
            self.remember([(path, *answer["value"])])

    def synchronise(self, declarations):
        """Read from the device what is older than the scripts asked for, and then set what they changed."""
        if any(self.device.discovered < since.get("path", 1) for _, since, _ in declarations):
            self.discover()
        stale = {
            name
            for path, since, values in declarations
            for name, leaf in self.matching(path).items()
            if leaf.get("_timestamp", 0) < since.get("value", len(values))
        }
        if stale:
            names = cwmp.tag("ParameterNames", *(cwmp.fields(string=name) for name in stale))
            self.remember(cwmp.parameters(self.call("GetParameterValues", names)))
        # An unknown, read-only or equal value is passed over in silence, and the order is not kept.
        changes = [
            (path, values["value"], leaf["_type"])
            for path, _, values in reversed(declarations)
            if values
            and (leaf := self.cache.get(path, {})).get("_writable")
            and leaf["_value"] != stored(values["value"], leaf["_type"])
        ]
        if changes:
            self.call("SetParameterValues", cwmp.parameter_list(changes))
            self.remember(changes)

    def discover(self):
        answer = self.call("GetParameterNames", cwmp.fields(ParameterPath="", NextLevel=0))
        found = {
            s.findtext("Name"): s.findtext("Writable") == "1" for s in answer.iter("ParameterInfoStruct")
        }
        kept = {name: leaf for name, leaf in self.cache.items() if name.startswith("VirtualParameters.")}
        self.cache = kept | {name: self.cache.get(name, {}) | {"_writable": w} for name, w in found.items()}
        self.device.discovered = self.now

    def call(self, method, arguments):
        name, answer = self.exchange(cwmp.tag(f"cwmp:{method}", arguments))
        if name == "Fault":
            code, text = (answer.findtext(f".//{field}") for field in ("FaultCode", "FaultString"))
            self.fault = {"code": f"cwmp.{code}", "message": text}
            raise ConnectionAbortedError
        return answer


BUILT_IN = {
    "values": "for (const [path, value] of args) declare(path, null, {value});",
    "refresh": "declare(`${args[0]}.*`, {value: Date.now() - (Date.now() % 1000)});",
}


def provisions(task):
    if task["name"] == "setParameterValues":
        return [["values", *task["parameterValues"]]]
    return [["refresh", task["objectName"]]] if task["name"] == "refreshObject" else task["provisions"]
