// Installed by fcc-workers. Starts one diagnostic, at most once however often it is run.
// GenieACS allows 32 commits, and reading what was just declared is one. So related things are declared together.
const [object, number, plan] = args;
const now = Date.now();
const yesterday = now - 86400000;

if (!declare("Tags.fcc_workers", { value: 1 }).size) return;
const notes = declare("VirtualParameters.fcc_notes", { value: 1 });
if (number <= declare("VirtualParameters.fcc_fence", { value: 1 }).value[0]) return;

// inputs.py says what the plan holds.
const { required, optional, identity, speed, was_cut_off } = JSON.parse(plan);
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

// The value and the type that GenieACS last read of each parameter that the plan depends on.
const countNames = speed ? speed.ways_to_count.map(([name]) => name) : [];
const cached = (path) => declare(path, { value: 1 });
const known = {};
for (const name of ["DiagnosticsState", "TestFileLength", ...countNames]) known[name] = cached(`${object}.${name}`);
const lastRead = (name) => known[name].value || [];
const differs = (parameter, value) => String((parameter.value || [])[0]) !== String(value);

// `broken` holds the parameters that the device lists but that do not work, each with the time at which that
// last showed. For a day from then, they are treated as absent. `setting` is explained where it is written.
const noted = JSON.parse(notes.value[0] || '{"broken": {}, "setting": []}');
const broken = Object.fromEntries(Object.entries(noted.broken).filter(([, time]) => time > yesterday));
const saveNotes = (setting) =>
  declare("VirtualParameters.fcc_notes", { writable: 1 }, { value: JSON.stringify({ broken, setting }) });
const [refused] = noted.setting
  .map(([path, value]) => ({ path, value, parameter: cached(path) }))
  .filter(({ parameter, value }) => differs(parameter, value));
if (refused && !was_cut_off) broken[refused.path] = now;
if (String(lastRead("DiagnosticsState")[0]).startsWith("Complete")) {
  // A count of bytes that stayed at 0 through a completed test does not work.
  for (const name of countNames) {
    if (Number(lastRead(name)[0]) === 0) broken[`${object}.${name}`] = now;
    else delete broken[`${object}.${name}`];
  }
}
for (const name of Object.keys(writable)) {
  if (broken[`${object}.${name}`] && !(name in required)) delete writable[name];
}

const inputs = Object.assign({}, optional, required);
if (speed) {
  // Without a count of the bytes, only a single file that was moved whole gives a speed.
  const counts = speed.ways_to_count.filter((names) => names.every((name) => name in writable));
  const countsAll = counts[0] === speed.ways_to_count[0];
  const timed = writable.TimeBasedTestDuration && counts.length > 0;
  const parallel = writable.NumberOfConnections && (timed || (speed.sizable && countsAll));
  const maximum = maximums.map((found) => Number((found.value || [])[0])).find((count) => count >= 1);
  const connections = parallel ? Math.min(speed.connections, maximum || speed.assumed_maximum) : 1;

  const has64Bits = (name) => lastRead(name)[1] === "xsd:unsignedLong";
  const figures = counts.length && counts.every(([name]) => has64Bits(name)) ? speed.in_64_bits : speed;
  let size = Math.ceil((timed ? figures.timed_bytes : figures.sized_bytes) / connections);
  if ("TestFileLength" in required && !has64Bits("TestFileLength")) size = Math.min(size, 2 ** 32 - 1);
  for (const name of Object.keys(required)) inputs[name] = required[name].split("{bytes}").join(size);
  inputs.NumberOfConnections = connections;
  inputs.TimeBasedTestDuration = timed ? figures.seconds : 0;
}

// GenieACS also skips a value that its cache already holds, though a reboot may have reset it: read them first.
const names = Object.keys(inputs).filter((name) => writable[name]);
const current = {};
for (const name of names) current[name] = declare(`${object}.${name}`, { value: now });
commit();
const changes = names.filter((name) => !(name in required) && differs(current[name], inputs[name]));
// Only a changed input frees a device that is stuck in Requested. A URL holds the test's number.
if (inputs.Timeout && inputs.Timeout === Number(current.Timeout.value[0])) inputs.Timeout += 1;
for (const name of Object.keys(required)) declare(`${object}.${name}`, null, { value: inputs[name] });
commit();

// A refusal ends this script, and need not name the input. So the optional inputs are noted, and then set one
// at a time. The next start finds the first that did not take, and goes without it.
const setting = changes.map((name) => [`${object}.${name}`, inputs[name]]);
if (setting.length) saveNotes(setting);
for (const [path, value] of setting) {
  commit();
  declare(path, null, { value });
}
commit();
saveNotes([]);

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
