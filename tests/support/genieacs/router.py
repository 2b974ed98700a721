"""A simulated home router. It speaks CWMP, runs diagnostics, records them, and misbehaves on request."""

import threading
import time
import uuid
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote, urlsplit

from fcc_workers.acs.genieacs.nbi import Record
from tests.support.genieacs import cwmp, datamodel, diagnostics
from tests.support.genieacs.profiles import PROFILES
from tests.support.wait import wait_for

INFORM_PARAMETERS = (
    "ManagementServer.ConnectionRequestURL",
    "DeviceInfo.HardwareVersion",
    "DeviceInfo.SoftwareVersion",
)


@dataclass
class Run:
    """A router's own record of one diagnostic."""

    kind: str
    inputs: dict
    began: float = field(default_factory=time.time)
    ended: float | None = None
    mbps: float | None = None  # What a speed test truly reached.
    milliseconds: float | None = None  # What a ping truly took.
    aborted: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)  # Its results can be read.


class Router:
    """The attributes here can be changed at any time."""

    offline = False
    hangs = False  # A diagnostic stays in Requested.
    loses_event = False  # A diagnostic finishes without telling the ACS.
    drops_link_on = None  # It takes the message that sets this value, and hangs up without answering.
    faults_on = None  # It refuses the message that sets this value.
    slow_to_call = False  # It takes a connection request, and opens no session.
    call_back_seconds = 0  # From a connection request to the session that it opens.
    counters_stuck_at = None
    subscriber_kbps = 0  # The subscriber's traffic to and from the internet.
    lan_kbps = 0  # Traffic that stays inside the home.
    distance_ms = 20

    def __init__(self, acs_url, network, profile, *, serial=None, mbps=2, **changes):
        """Make a router of a profile, or of its name in PROFILES, with `changes` to the profile's fields."""
        self.key = key = uuid.uuid4().hex
        self.acs, self.network, self.serial = urlsplit(acs_url), network, serial or key[:12]
        self.mbps = mbps  # The speed of its line. A change holds from the next test on.
        self.profile = replace(PROFILES[profile] if isinstance(profile, str) else profile, **changes)
        self.layout = datamodel.layout_of(self.profile)
        self.parameters = datamodel.parameters(self.profile, f"{network.url}/wake/{key}")
        layers = self.layout.wan_counters if self.profile.counts_on is None else self.profile.counts_on
        self.wan_counters = [self.layout.wan_counters[layer] for layer in layers]  # Those that count.
        self.lies = {}  # Results to report in place of the true ones.
        self.runs = []  # Every diagnostic that it began.
        self.requested = []  # The kinds of diagnostic that it will begin when the session ends.
        self.asked = []  # The method of every request from the ACS.
        self.written = []  # The path of every parameter that the ACS set.
        self.traffic = Counter()  # Bytes "Received" and "Sent" on the WAN, and bytes on the "LAN".
        self.booted = self.counted_at = time.time() - 1000
        self.events, self.sessions, self.turned_away = set(), 0, 0
        self.lock, self.in_session = threading.RLock(), threading.Lock()
        self.responsive = threading.Event()
        self.responsive.set()
        network.routers[key] = self

    @property
    def id(self):
        parts = (quote(part, safe="") for part in ("00AA00", self.profile.model, self.serial))
        return "-".join(part.replace("-", "%2D").replace(".", "%2E").replace("~", "%7E") for part in parts)

    def join(self, nbi):
        """Call the ACS for the first time, and wait until it knows the router."""
        self.inform("0 BOOTSTRAP").join()
        wait_for(lambda: nbi.find("devices", Record, {"_id": self.id}, "_id"))

    def switch_off(self):
        """Go offline for good, after one last session that ends any wait of the NBI for this router."""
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
        """Take away one kind of diagnostic."""
        self.parameters = {
            n: p for n, p in self.parameters.items() if not n.startswith(self.layout.objects[kind])
        }

    def reboot(self):
        self.traffic.clear()
        self.booted = time.time()
        self.parameter("latency", "Host").value = ""

    @contextmanager
    def held_in_session(self):
        """Open a session, and keep it open until the block ends."""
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
        """Open a session once the present one is over. Join the thread to wait for its end."""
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
            Manufacturer=self.profile.manufacturer,
            OUI="00AA00",
            ProductClass=self.profile.model,
            SerialNumber=self.serial,
        )
        codes = (cwmp.tag("EventStruct", cwmp.fields(EventCode=event, CommandKey="")) for event in events)
        values = self._values([f"{self.layout.root}.{name}" for name in INFORM_PARAMETERS])
        post(
            cwmp.envelope(
                cwmp.tag(
                    "cwmp:Inform",
                    cwmp.tag("DeviceId", identity),
                    cwmp.tag("Event", *codes),
                    cwmp.fields(RetryCount=0),
                    values,
                )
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
        self._update_counters()
        return cwmp.parameter_list((name, self._shown(name), self.parameters[name].type) for name in names)

    def _shown(self, name):
        quoted = self.profile.quotes_text and name.endswith((".Host", "loadURL"))
        return f"'{self.parameters[name].value}'" if quoted else self.parameters[name].value

    def _update_counters(self):
        now = time.time()
        seconds, self.counted_at = now - self.counted_at, now
        subscriber, lan = (round(seconds * kbps * 125) for kbps in (self.subscriber_kbps, self.lan_kbps))
        self.traffic.update(Received=subscriber, Sent=subscriber, LAN=subscriber + lan)
        for direction in ("Received", "Sent"):
            counts = dict.fromkeys(self.wan_counters, self.counters_stuck_at or self.traffic[direction])
            for prefix, count in (
                counts | dict.fromkeys(self.layout.lan_counters, self.traffic["LAN"])
            ).items():
                self.parameters[prefix + direction].value = count % 2**self.layout.counter_bits

    def _allows(self, path, value):
        """Say whether the standard allows this value for the parameter."""
        ranges = datamodel.RANGES | {"NumberOfConnections": range(1, (self.profile.max_connections or 1) + 1)}
        name = path.rpartition(".")[2]
        if name in self.profile.refuses or self.parameters[path].type == "xsd:unsignedLong":
            return name not in self.profile.refuses
        return int(value) in ranges[name] if name in ranges else len(value) <= datamodel.MAX_TEXT_LENGTH

    def GetParameterValues(self, message):
        names = [name.text for name in message.find("ParameterNames")]
        if any(name not in self.parameters or name.endswith(self.profile.unreadable) for name in names):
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
        if not all(self._allows(name, value) for name, value, _ in changes):
            return cwmp.fault(9007, "Invalid parameter value")
        for name, value, _ in changes:
            self.written.append(name)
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
        """Begin the requested diagnostics. A device does so only after the session that asked for them."""
        with self.lock:
            while self.requested:
                kind = self.requested.pop()
                prefix = f"{self.layout.objects[kind]}."
                inputs = {
                    n.removeprefix(prefix): str(p.value)
                    for n, p in self.parameters.items()
                    if n.startswith(prefix)
                }
                self.runs.append(Run(kind, inputs))
                if not self.hangs:
                    threading.Thread(target=self._run, args=(self.runs[-1],), daemon=True).start()

    def _run(self, run):
        results = diagnostics.run_diagnostic(self, run)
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
    """Switch the routers off and delete them from the ACS, after a pause.

    The real NBI's worker dies if a device that it waits for is deleted, and it looks twice a second.
    """
    for router in routers:
        router.switch_off()
    time.sleep(pause)
    for router in routers:
        delete = partial(nbi.send, "DELETE", "devices", router.id, expect=(200, 404, 503))
        wait_for(lambda delete=delete: delete().status_code != 503)
