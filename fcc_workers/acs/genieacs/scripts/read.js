// Installed by fcc-workers. Reads parameters afresh; `refreshObject` may answer from the last second's cache.
const [discover, ...paths] = args;
const now = Date.now();
const since = discover ? now : now - 86400000;

if (!declare("Tags.fcc_workers", { value: 1 }).size) return;

for (const path of paths) declare(path, { path: since, writable: since, value: now });
