// Installed by fcc-workers. Holds one text for a device in GenieACS's database; the device never sees it.
const [, declared, , current] = args;
return { writable: true, value: [(declared.value || current.value || [""])[0], "xsd:string"] };
