"""Installs our scripts, virtual parameters and preset into GenieACS, and removes them."""

import json
from importlib.resources import files

from fcc_workers.acs.genieacs.datamodels import OBJECTS
from fcc_workers.acs.genieacs.nbi import Document, Nbi, Record
from fcc_workers.prober.gateway import Cause, Failure

TAG = "fcc_workers"
# A channel of our own: when a preset faults, GenieACS suspends every preset of its channel.
CHANNEL = "fcc_workers"
PROVISIONS = ("start", "stop", "collect", "read", "survey")
# Each virtual parameter, and the script that holds its value.
VIRTUAL_PARAMETERS = {"fence": "number", "armed": "number", "surveyed": "number", "notes": "text"}
# GenieACS rereads its configuration every five seconds.
CACHE_SECONDS = 6
NOT_INSTALLED = Failure(Cause.ACS_UNREACHABLE, "our scripts are missing or old: run `fcc genieacs install`")


def _script(name: str) -> Document:
    source = (files(__package__) / "scripts" / f"{name}.js").read_text("utf-8")
    return {"script": source.replace("DIAGNOSTICS_OBJECTS", json.dumps(OBJECTS))}


def parts() -> dict[tuple[str, str], Document]:
    """Return all that we install, by collection and name. A part comes after the parts that it uses."""
    return {
        **{
            ("virtual_parameters", f"fcc_{name}"): _script(script)
            for name, script in VIRTUAL_PARAMETERS.items()
        },
        **{("provisions", f"fcc_{name}"): _script(name) for name in PROVISIONS},
        ("presets", "fcc_collect"): {
            "weight": 0,
            "channel": CHANNEL,
            # The event is in the precondition, because GenieACS 1.3.0-dev never matches a preset's `events`.
            "precondition": f"Tags.{TAG} IS NOT NULL AND Events.8_DIAGNOSTICS_COMPLETE = Events.Inform",
            # No arguments: GenieACS 1.3 parses them as expressions, and crashes on those that 1.2 takes.
            "configurations": [{"type": "provision", "name": "fcc_collect", "args": []}],
        },
    }


def outdated(nbi: Nbi) -> dict[tuple[str, str], Document]:
    """Return the parts that GenieACS lacks, or has in another version."""
    return {
        (collection, name): part
        for (collection, name), part in parts().items()
        if [found.model_extra for found in nbi.find(collection, Record, {"_id": name})] != [part]
    }


def install(nbi: Nbi) -> list[tuple[str, str]]:
    """Write the outdated parts, and return their names. They are in force `CACHE_SECONDS` later."""
    changes = outdated(nbi)
    for path, part in changes.items():
        nbi.send("PUT", *path, content=part.get("script") or json.dumps(part))
    return list(changes)


def uninstall(nbi: Nbi) -> int:
    """Remove all that is ours from GenieACS, and return the number of devices that had our tag."""
    # The tags go first, because no script acts on a device without one.
    tagged = nbi.find("devices", Record, {"_tags": TAG}, "_id")
    for device in tagged:
        nbi.send("DELETE", "devices", device.id, "tags", TAG, expect=(200, 404))
    for path in reversed(parts()):
        nbi.send("DELETE", *path)
    for task in nbi.find("tasks", Record, {"uniqueKey": {"$regex": f"^{TAG}:"}}):
        # 503: its device is in a session, which ends the task.
        nbi.send("DELETE", "tasks", task.id, expect=(200, 404, 503))
    _delete_faults(nbi, {"channel": CHANNEL})
    return len(tagged)


def clear_preset_fault(nbi: Nbi, device_id: str) -> None:
    """Let our preset run on this device again, if it has faulted there.

    After a fault, such as one script timeout, GenieACS would collect no result for five minutes or more.
    """
    _delete_faults(nbi, {"_id": f"{device_id}:{CHANNEL}"})


def _delete_faults(nbi: Nbi, query: Document) -> None:
    for fault in nbi.find("faults", Record, query):
        nbi.send("DELETE", "faults", fault.id, expect=(200, 503))  # 503: the device is in a session.
