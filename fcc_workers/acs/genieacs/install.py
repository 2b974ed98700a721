"""What we keep in GenieACS, and how it gets there and away again."""

import json
from importlib.resources import files

from fcc_workers.acs.genieacs.datamodels import OBJECTS
from fcc_workers.acs.genieacs.nbi import Document, Nbi, Record

TAG = "fcc_workers"
# A channel of our own: when a preset faults, GenieACS rests every preset of its channel.
CHANNEL = "fcc_workers"
PROVISIONS = ("start", "stop", "collect", "read")
# GenieACS rereads its configuration every five seconds.
CACHE_SECONDS = 6


def _script(name: str) -> Document:
    return {"script": (files(__package__) / "scripts" / f"{name}.js").read_text()}


def parts() -> dict[tuple[str, str], Document]:
    """By collection and name, each after those that it uses."""
    return {
        ("virtual_parameters", "fcc_fence"): _script("mark"),
        ("virtual_parameters", "fcc_armed"): _script("mark"),
        **{("provisions", f"fcc_{name}"): _script(name) for name in PROVISIONS},
        ("presets", "fcc_collect"): {
            "weight": 0,
            "channel": CHANNEL,
            "events": {"8 DIAGNOSTICS COMPLETE": True},
            "precondition": f"Tags.{TAG} IS NOT NULL",
            "configurations": [{"type": "provision", "name": "fcc_collect", "args": [False, *OBJECTS]}],
        },
    }


def outdated(nbi: Nbi) -> dict[tuple[str, str], Document]:
    """The parts that are missing, or differ from this version's."""
    return {
        (collection, name): part
        for (collection, name), part in parts().items()
        if [found.model_extra for found in nbi.find(collection, Record, {"_id": name})] != [part]
    }


def install(nbi: Nbi) -> list[tuple[str, str]]:
    """Returns the parts that it wrote. They are in force `CACHE_SECONDS` later."""
    changes = outdated(nbi)
    for path, part in changes.items():
        nbi.send("PUT", *path, content=part.get("script") or json.dumps(part))
    return list(changes)


def uninstall(nbi: Nbi) -> int:
    """Returns the number of devices that lost the tag. It goes first, as no script acts without it."""
    tagged = nbi.find("devices", Record, {"_tags": TAG}, "_id")
    for device in tagged:
        nbi.send("DELETE", "devices", device.id, "tags", TAG, expect=(200, 404))
    for path in reversed(parts()):
        nbi.send("DELETE", *path)
    for task in nbi.find("tasks", Record, {"uniqueKey": {"$regex": f"^{TAG}:"}}):
        # 503: its device is in a session, which ends the task.
        nbi.send("DELETE", "tasks", task.id, expect=(200, 404, 503))
    for fault in nbi.find("faults", Record, {"channel": CHANNEL}):
        nbi.send("DELETE", "faults", fault.id)
    return len(tagged)
