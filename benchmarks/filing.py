"""Times archive, verdict and export on a full week, and on ten times as many locations.

    uv run python -m benchmarks.filing [LOCATIONS ...]

Each step runs in a new process on a throw-away PostgreSQL, after ANALYZE. Its time leaves out that process's
start-up, and its memory is that process's peak.
"""

import os
import random
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from fcc_models.api.files import ArchiveRequest, ExportRequest
from fcc_workers import db
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.local_files import open_file, save_all
from fcc_workers.compliance import verdict
from fcc_workers.files import pmm
from fcc_workers.local import servers
from fcc_workers.reporting.response import response
from fcc_workers.services import archives, files
from fcc_workers.settings import settings

OPENS = datetime.fromisoformat("2026-01-12T18:00:00-06:00")
MINUTES = [OPENS + timedelta(days=day, minutes=minute) for day in range(7) for minute in range(360)]


def write_week(folder: Path, locations: int) -> None:
    """In order of time, as a test server would log it."""
    chance = random.Random(0)
    config = 'timezone = "America/Chicago"\ndownload_mbps = 25\nupload_mbps = 3\n'
    (folder / "week.toml").write_text(f'name = "{folder.name}"\n{config}')
    with (folder / "speed.csv").open("w") as speed, (folder / "latency.csv").open("w") as latency:
        print(*(column.title for column in pmm.SPEED_COLUMNS), sep=",", file=speed)
        print(*(column.title for column in pmm.LATENCY_COLUMNS), sep=",", file=latency)
        for minute in MINUTES:
            for location in range(locations):
                ids, host = f"{1_000_000 + location},S{location:04}", "speed.example.net"
                starts = minute + timedelta(seconds=chance.uniform(0, 40))
                print(f"{ids},{host},{stamp(starts)},{chance.randint(10, 102)},1,1,1,", file=latency)
                if minute.minute in (1, 2):  # Also the codes of a download and an upload.
                    size = int({1: 25, 2: 3}[minute.minute] * 15e6 / 8 * chance.uniform(0.75, 1.1))
                    span = f"{stamp(starts)},{stamp(starts + timedelta(seconds=15))}"
                    print(f"{ids},{minute.minute},{host},{span},{size},1,", file=speed)


def stamp(instant: datetime) -> str:
    return instant.isoformat(" ", "milliseconds").replace(".", ":")


def run_archive(folder: Path) -> int:
    with (
        open_file(folder / "week.toml") as file,
        open_file(folder / "speed.csv") as speed,
        open_file(folder / "latency.csv") as latency,
    ):
        return archives.archive(
            system_user(), ArchiveRequest(file=file, speed=speed, latency=latency)
        ).results


def run_verdict(folder: Path) -> int:
    with db.snapshot() as tx:
        answer = response(verdict.verdict(tx, [folder.name])).as_json()
    return sum(answer[kind]["tests"] for kind in ("download", "upload", "latency"))


def run_export(folder: Path) -> int:
    exported = files.export(system_user(), ExportRequest(campaigns=[folder.name]))
    save_all(exported.contents, folder / "out")
    return sum(file.rows for file in exported.files.values())


def measure(step: Callable[[Path], int], folder: Path) -> tuple[int, float, float]:
    db.engine().connect().close()
    started = time.perf_counter()
    results = step(folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return results, time.perf_counter() - started, peak / 1e6


def main(sizes: list[int]) -> None:
    print("| Step | Locations | Results | Seconds | Peak MB |\n|---|---|---|---|---|")
    with TemporaryDirectory() as temporary, servers.postgres(Path(temporary)) as server:
        os.environ["FCC_DATABASE_URL"] = server.url
        settings.cache_clear()
        db.migrate()
        for locations in sizes:
            (folder := Path(temporary, f"week-of-{locations}")).mkdir()
            write_week(folder, locations)
            for step in (run_archive, run_verdict, run_export):
                with db.long_transaction() as tx:
                    tx.exec_driver_sql("ANALYZE")
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    results, seconds, peak = process.submit(measure, step, folder).result()
                assert results == locations * (2520 + 2 * 42)
                name = step.__name__.removeprefix("run_")
                print(f"| {name} | {locations} | {results:,} | {seconds:.2f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [50, 500])
