// Installed by fcc-workers. Reads the results of diagnostics: of those we await, or of all when forced.
const [forced, ...objects] = args;
const now = Date.now();

if (!declare("Tags.fcc_workers", { value: 1 }).size) return;

for (const object of objects) {
  const state = (since) => (declare(`${object}.DiagnosticsState`, { value: since }).value || [])[0];
  // The state before the rest: in the other order, a test that ends in between shows the last one's figures.
  if ((forced || state(1) === "Requested") && state(now) !== "Requested") {
    declare(`${object}.*`, { path: now - 86400000, value: now });
    commit();
  }
}
