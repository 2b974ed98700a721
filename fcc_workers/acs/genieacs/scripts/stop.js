// Installed by fcc-workers. Aborts one diagnostic, or bars its start. Leaves a newer one alone.
const [number, input, value] = args;

if (!declare("Tags.fcc_workers", { value: 1 }).size) return;
const fence = declare("VirtualParameters.fcc_fence", { value: 1 }).value[0];

if (fence < number) declare("VirtualParameters.fcc_fence", { writable: 1 }, { value: number });
// A changed input ends a running test on every device; the state Canceled is optional.
if (fence === number) declare(input, { value: Date.now() }, { value });
