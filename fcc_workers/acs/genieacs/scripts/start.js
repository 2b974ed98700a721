// Installed by fcc-workers. Starts one diagnostic, at most once however often it is run.
const [object, number, plan] = args;
const now = Date.now();
const yesterday = now - 86400000;

if (!declare("Tags.fcc_workers", { value: 1 }).size) return;
if (number <= declare("VirtualParameters.fcc_fence", { value: 1 }).value[0]) return;

// inputs.py says what the plan holds.
const { required, optional, identity, speed } = JSON.parse(plan);
const lookUp = (path) => declare(path, { path: yesterday, value: yesterday });
identity.forEach(lookUp);
const maximums = speed ? speed.maximums.map(lookUp) : [];
const writable = {};
for (const found of declare(`${object}.*`, { path: yesterday, writable: yesterday })) {
  writable[found.path.split(".").pop()] = Boolean(found.writable);
}

// GenieACS passes over a missing or read-only parameter in silence.
const unsupported = (message) => Object.assign(new Error(message), { name: "Unsupported" });
if (!writable.DiagnosticsState) throw unsupported(`it has no ${object} to start`);
for (const name of Object.keys(required)) {
  if (!writable[name]) throw unsupported(`${object}.${name} cannot be set`);
}

const inputs = Object.assign({}, optional, required);
if (speed) {
  // Without a count of the bytes, only a single file that was moved whole gives a speed.
  const [countsAll, countsPart] = speed.ways_to_count.map((names) => names.every((name) => name in writable));
  const timed = writable.TimeBasedTestDuration && (countsAll || countsPart);
  const parallel = writable.NumberOfConnections && (timed || (speed.sizable && countsAll));
  const maximum = maximums.map((found) => Number((found.value || [])[0])).find((count) => count >= 1);
  const connections = parallel ? Math.min(speed.connections, maximum || speed.assumed_maximum) : 1;
  const size = Math.ceil((timed ? speed.timed_bytes : speed.sized_bytes) / connections);
  for (const name of Object.keys(required)) inputs[name] = required[name].split("{bytes}").join(size);
  inputs.NumberOfConnections = connections;
  inputs.TimeBasedTestDuration = timed ? speed.seconds : 0;
}

// GenieACS also skips a value that its cache already holds, though a reboot may have reset it: read them first.
const names = Object.keys(inputs).filter((name) => writable[name]);
const current = {};
for (const name of names) current[name] = declare(`${object}.${name}`, { value: now });
commit();
// Only a changed input frees a device that is stuck in Requested. A URL holds the test's number.
if (inputs.Timeout && inputs.Timeout === Number(current.Timeout.value[0])) inputs.Timeout += 1;
for (const name of names) declare(`${object}.${name}`, null, { value: inputs[name] });
commit();

if (declare(`${object}.DiagnosticsState`, { value: now }).value[0] === "Requested") {
  throw new Error("it is still busy with an earlier test");
}

// All of the above can be repeated, and the request cannot. So the fence goes up just before it: GenieACS
// runs a task again after a lost link, when its test may have begun.
declare("VirtualParameters.fcc_fence", { writable: 1 }, { value: number });
commit();
declare(`${object}.DiagnosticsState`, null, { value: "Requested" });
commit();

// From here on, a final state belongs to this test.
declare("VirtualParameters.fcc_armed", { writable: 1 }, { value: number });
