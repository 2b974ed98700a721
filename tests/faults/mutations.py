"""The workers run on a throw-away copy of the source, from which one safeguard may be cut."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]

# The file, then each piece of its text and what takes its place.
MUTATIONS = {
    "campaign-lock": (
        "fcc_workers/engine/locking.py",
        {
            ".with_for_update(key_share=True)": "",
            "_BY_IDS.with_for_update(key_share=True, skip_locked=True)": "_BY_IDS",
            ".with_for_update(key_share=True, skip_locked=True, of=campaigns)": "",
        },
    ),
    "republishing": (
        "fcc_workers/engine/passes/outbox.py",
        {"commands.c.due_at <= NOW,": "commands.c.due_at <= NOW, commands.c.lease.is_(None),"},
    ),
    "rejoin": ("fcc_workers/engine/transitions.py", {"if may_rejoin and (span": "if False and (span"}),
    "event-retry": (
        "fcc_workers/health/events.py",
        {"posting.back_off(tx, events, these, failure)": "tx.execute(delete(events).where(these))"},
    ),
    "slow-deliveries": ("fcc_workers/tasks/bridge.py", {"0 if retried else PATIENCE_SECONDS": "None"}),
    "command-order": (
        "fcc_workers/engine/passes/outbox.py",
        {"NEXT_IN_LINE = ": "NEXT_IN_LINE = commands.c.seq > 0\n_ = "},
    ),
}


def copy_source(folder, without=None):
    for package in ("fcc_workers", "fcc_models", "fcc_box"):
        shutil.copytree(ROOT / package, folder / package)
    for module in ("celeryconfig.py", "beat_schedule.py"):
        shutil.copy(ROOT / module, folder)
    if without:
        path, pieces = MUTATIONS[without]
        text = (folder / path).read_text()
        for old, new in pieces.items():
            if old not in text:
                raise LookupError(f"{path} no longer holds {old!r}: mend the mutation {without}")
            text = text.replace(old, new)
        (folder / path).write_text(text)
    return folder
