// Installed by fcc-workers. Reads the results of diagnostics.
// The preset passes no arguments, and reads those that were requested. A task forces the one that it names.
const [forced, named] = args;
const objects = forced ? [named] : DIAGNOSTICS_OBJECTS; // install.py fills in the list.
const now = Date.now();

if (!declare("Tags.fcc_workers", { value: 1 }).size) return;

for (const object of objects) {
  const state = (since) => (declare(`${object}.DiagnosticsState`, { value: since }).value || [])[0];
  // The state before the rest: in the other order, a test that ends in between shows the last one's figures.
  if ((forced || state(1) === "Requested") && state(now) !== "Requested") {
    // Some routers list the size of a table but refuse to read it, which fails the whole request.
    const results = [...declare(`${object}.*`, { path: now - 86400000 })].map((found) => found.path);
    for (const path of results) if (!path.endsWith("NumberOfEntries")) declare(path, { value: now });
    commit();
  }
}
