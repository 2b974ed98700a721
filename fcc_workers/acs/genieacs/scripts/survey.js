// Installed by fcc-workers. Reads which diagnostics a device has and how its WAN is built, and notes that it did.
const [stamp, plan] = args;
const { names, values } = JSON.parse(plan);
const now = Date.now();

if (!declare("Tags.fcc_workers", { value: 1 }).size) return;

for (const path of names) declare(path, { path: now, writable: now });
for (const path of values) declare(path, { path: now, value: now });
commit();

declare("VirtualParameters.fcc_surveyed", { writable: 1 }, { value: stamp });
