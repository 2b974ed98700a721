// Installed by fcc-workers. Starts one diagnostic, at most once however often it is run.
const [object, number, plan] = args;
const now = Date.now();
const yesterday = now - 86400000;
const known = (name) => declare(`${object}.${name}`, { path: yesterday, writable: yesterday });

if (!declare("Tags.fcc_workers", { value: 1 }).size) return;
if (number <= declare("VirtualParameters.fcc_fence", { value: 1 }).value[0]) return;

// The fence goes up first: GenieACS runs a task again after a lost link, when its test may have begun.
declare("VirtualParameters.fcc_fence", { writable: 1 }, { value: number });
commit();

// GenieACS passes over a missing or read-only parameter in silence.
if (!known("DiagnosticsState").writable) throw new Error(`unsupported: it has no ${object} to start`);
const inputs = JSON.parse(plan)[known("TimeBasedTestDuration").writable ? "timed" : "sized"];
for (const name of Object.keys(inputs)) {
  if (!known(name).writable) throw new Error(`unsupported: ${object}.${name} cannot be set`);
}

// It also skips a value that its cache already holds, though a reboot may have reset it: read them first.
const current = {};
for (const name of Object.keys(inputs)) current[name] = declare(`${object}.${name}`, { value: now });
// Only a changed input frees a device that is stuck in Requested. A URL holds the test's number.
if (inputs.Timeout && inputs.Timeout === current.Timeout.value[0]) inputs.Timeout += 1;
for (const name of Object.keys(inputs)) declare(`${object}.${name}`, null, { value: inputs[name] });
commit();

if (declare(`${object}.DiagnosticsState`, { value: now }).value[0] === "Requested") {
  throw new Error("it is still busy with an earlier test");
}
declare(`${object}.DiagnosticsState`, null, { value: "Requested" });
commit();

// From here on, a final state belongs to this test.
declare("VirtualParameters.fcc_armed", { writable: 1 }, { value: number });
