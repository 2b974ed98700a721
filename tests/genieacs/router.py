"""A simulated CPE. It speaks CWMP, runs diagnostics, counts them, and misbehaves on request."""

import threading
import time
import uuid
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote, urlsplit

from fcc_workers.acs.genieacs.nbi import Record
from tests.genieacs import cwmp, datamodel, diagnostics
from tests.harness.wait import wait_for


@dataclass
class Run:
    kind: str
    inputs: dict
    began: float = field(default_factory=time.time)
    ended: float | None = None
    aborted: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)  # and its results are there


class Router:
    offline = False
    hangs = False  # stays in Requested
    loses_event = False  # finishes without telling the ACS
    drops_link_on = None  # a value: takes the message that sets it, and then hangs up without answering
    faults_on = None  # a value: refuses the message that sets it
    slow_to_call = False  # takes a connection request, and opens no session
    counters_stuck_at = None
    subscriber_kbps = 0
    distance_ms = 20

    def __init__(self, acs_url, network, data_model, *, serial=None, model="Sim", timed=None, mbps=2, wan=1):
        self.key = key = uuid.uuid4().hex
        self.acs, self.network, self.mbps = urlsplit(acs_url), network, mbps
        self.serial, self.model = serial or key[:12], model
        self.layout = datamodel.LAYOUTS[data_model]
        self.counters = self.layout.counters.format(wan)
        timed = data_model == "TR-181" if timed is None else timed
        self.parameters = datamodel.parameters(self.layout, timed, wan, f"{network.url}/wake/{key}")
        self.lies = {}  # results to report in place of the true ones
        self.runs, self.requested, self.asked, self.traffic = [], [], [], Counter()
        self.booted = self.counted = time.monotonic() - 1000
        self.events, self.sessions, self.turned_away = set(), 0, 0
        self.lock, self.in_session = threading.RLock(), threading.Lock()
        self.responsive = threading.Event()
        self.responsive.set()
        network.routers[key] = self

    @property
    def id(self):
        parts = (quote(part, safe="") for part in ("00AA00", self.model, self.serial))
        return "-".join(part.replace("-", "%2D").replace(".", "%2E").replace("~", "%7E") for part in parts)

    def join(self, nbi):
        self.inform("0 BOOTSTRAP").join()
        wait_for(lambda: nbi.find("devices", Record, {"_id": self.id}, "_id"))

    def switch_off(self):
        """After a last session, so that the NBI waits for none."""
        self.network.routers.pop(self.key)
        self.responsive.set()
        for run in self.runs:
            run.aborted.set()
        self.offline = False
        self.inform("2 PERIODIC").join()
        self.offline = True

    def parameter(self, kind, name):
        return self.parameters[f"{self.layout.objects[kind]}.{name}"]

    def remove(self, kind):
        self.parameters = {
            n: p for n, p in self.parameters.items() if not n.startswith(self.layout.objects[kind])
        }

    def reboot(self):
        self.traffic.clear()
        self.booted = time.monotonic()
        self.parameter("latency", "Host").value = ""

    @contextmanager
    def held_in_session(self):
        """Opens a session and stalls in it."""
        sessions = self.sessions
        self.responsive.clear()
        thread = self.inform("2 PERIODIC")
        wait_for(lambda: self.sessions > sessions)
        try:
            yield
        finally:
            self.responsive.set()
            thread.join()

    def inform(self, event):
        """Opens a session once the present one is over. Join the thread to wait for its end."""
        with self.lock:
            self.events.add(event)
        thread = threading.Thread(target=self._deliver, daemon=True)
        thread.start()
        return thread

    def _deliver(self):
        with self.in_session:
            # A real device tries again too. GenieACS refuses it while it saves the last session.
            for pause in (0.05, 0.2, 0.5, 1, 2, 5):
                with self.lock:
                    if self.offline or not self.events:
                        return
                    events, self.events = self.events, set()
                try:
                    with closing(HTTPConnection(self.acs.netloc, timeout=30)) as connection:
                        self._session(connection, events)
                    return
                except (OSError, HTTPException):
                    with self.lock:
                        self.events |= events
                finally:
                    self._begin_requested()
                time.sleep(pause)

    def _session(self, connection, events):
        headers = {"Content-Type": "text/xml; charset=utf-8"}

        def post(body):
            connection.request("POST", self.acs.path or "/", body, headers)
            response = connection.getresponse()
            answer = response.read()
            self.turned_away += response.status == 503
            if response.status >= 300:
                raise HTTPException(response.status)
            if cookie := response.getheader("Set-Cookie"):
                headers["Cookie"] = cookie.partition(";")[0]
            self.traffic.update(Sent=len(body), Received=len(answer))
            return answer

        identity = cwmp.fields(
            Manufacturer="Simulated", OUI="00AA00", ProductClass=self.model, SerialNumber=self.serial
        )
        codes = (cwmp.tag("EventStruct", cwmp.fields(EventCode=event, CommandKey="")) for event in events)
        address = self._values([f"{self.layout.root}.ManagementServer.ConnectionRequestURL"])
        post(
            cwmp.envelope(
                cwmp.tag("cwmp:Inform", cwmp.tag("DeviceId", identity), cwmp.tag("Event", *codes), address)
            )
        )
        self.sessions += 1
        self.responsive.wait()
        request = post(b"")
        while request:
            method, message, id_ = cwmp.parse(request)
            self.asked.append(method)
            with self.lock:
                answer = getattr(self, method)(message)
            if self.drops_link_on in [value for _, value, _ in cwmp.parameters(message)]:
                self.drops_link_on = None
                connection.request("POST", self.acs.path or "/", b"<cut", headers)
                raise ConnectionResetError
            request = post(cwmp.envelope(answer, id_))

    def _values(self, names):
        now = time.monotonic()
        carried, self.counted = round((now - self.counted) * self.subscriber_kbps * 125), now
        self.traffic.update(Received=carried, Sent=carried)
        for direction in ("Received", "Sent"):
            count = self.counters_stuck_at or self.traffic[direction] % 2**self.layout.counter_bits
            self.parameters[self.counters + direction].value = count
        self.parameters[f"{self.layout.root}.DeviceInfo.UpTime"].value = int(now - self.booted)
        return cwmp.parameter_list(
            (name, self.parameters[name].value, self.parameters[name].type) for name in names
        )

    def GetParameterValues(self, message):
        names = [name.text for name in message.find("ParameterNames")]
        if not self.parameters.keys() >= set(names):
            return cwmp.fault(9005, "Invalid parameter name")
        return cwmp.tag("cwmp:GetParameterValuesResponse", self._values(names))

    def GetParameterNames(self, message):
        parent, next_level = message.findtext("ParameterPath"), message.findtext("NextLevel") in ("1", "true")
        found = {}
        for name, parameter in self.parameters.items():
            if name.startswith(parent):
                child, dot, _ = name.removeprefix(parent).partition(".")
                is_object = next_level and dot
                found[f"{parent}{child}." if is_object else name] = int(parameter.writable and not is_object)
        if not found:
            return cwmp.fault(9005, "Invalid parameter name")
        structs = (cwmp.tag("ParameterInfoStruct", cwmp.fields(Name=n, Writable=w)) for n, w in found.items())
        return cwmp.tag("cwmp:GetParameterNamesResponse", cwmp.tag("ParameterList", *structs))

    def SetParameterValues(self, message):
        changes = cwmp.parameters(message)
        if any(value == self.faults_on or not self.parameters[name].writable for name, value, _ in changes):
            return cwmp.fault(9002, "Internal error")
        for name, value, _ in changes:
            kind = next(kind for kind, path in self.layout.objects.items() if name.startswith(path))
            # TR-143: writing any input ends a running test and discards its results.
            self.parameter(kind, "DiagnosticsState").value = "None"
            self.requested = [other for other in self.requested if other != kind]
            for run in self.runs:
                if run.kind == kind and run.ended is None:
                    run.aborted.set()
            self.parameters[name].value = value
            if value == "Requested":
                self.requested.append(kind)
        return cwmp.tag("cwmp:SetParameterValuesResponse", cwmp.fields(Status=0))

    def _begin_requested(self):
        """A diagnostic begins only after the session that asked for it."""
        with self.lock:
            while self.requested:
                kind = self.requested.pop()
                prefix = f"{self.layout.objects[kind]}."
                inputs = {
                    n.removeprefix(prefix): p.value
                    for n, p in self.parameters.items()
                    if n.startswith(prefix)
                }
                self.runs.append(Run(kind, inputs))
                if not self.hangs:
                    threading.Thread(target=self._run, args=(self.runs[-1],), daemon=True).start()

    def _run(self, run):
        try:
            results = diagnostics.RUN[run.kind](self, run.inputs, run.aborted)
        except (OSError, HTTPException):
            results = {"DiagnosticsState": "Error_InitConnectionFailed"}
        with self.lock:
            run.ended = time.time()
            if run.aborted.is_set():
                return
            for name, value in {"DiagnosticsState": self.layout.success, **results, **self.lies}.items():
                if name in run.inputs:
                    self.parameter(run.kind, name).value = value
        run.finished.set()
        if not self.loses_event:
            self.inform("8 DIAGNOSTICS COMPLETE")


def forget(nbi, routers, pause=1):
    """The real NBI's worker dies if a device that it waits for is deleted. It looks twice a second."""
    for router in routers:
        router.switch_off()
    time.sleep(pause)
    for router in routers:
        delete = partial(nbi.send, "DELETE", "devices", router.id, expect=(200, 404, 503))
        wait_for(lambda delete=delete: delete().status_code != 503)
