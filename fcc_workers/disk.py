"""How much room is left on the disk of the data folder, and how much of a disk a backup may take."""

import shutil
from pathlib import Path

from fcc_workers.settings import data_dir

FULL_BYTES = 20_000_000  # PostgreSQL stops when it cannot add a file of 16 MiB to its log.
LOW_BYTES = 5_000_000_000  # Or a tenth of a small disk.


def _free_and_low(folder: Path) -> tuple[int, int]:
    total, _, free = shutil.disk_usage(folder)
    return free, max(FULL_BYTES, min(LOW_BYTES, total // 10))


def free_bytes_if_low() -> int | None:
    """Return the bytes that are left for the data, if they are few. A host may have no data folder."""
    try:
        free, low = _free_and_low(data_dir())
    except OSError:
        return None
    return free if free < low else None


def is_full() -> bool:
    free = free_bytes_if_low()
    return free is not None and free < FULL_BYTES


def room_for_backup(folder: Path) -> int:
    """Return the bytes that an automatic backup may take. It leaves twice as much as counts as low."""
    free, low = _free_and_low(folder)
    return max(0, free - 2 * low)
