"""Builds ten years of a carrier, 10 obligations of 50 locations over 40 quarters, and measures on them.

    uv run python -m benchmarks.decade FOLDER [MEASURE ...]

FOLDER keeps the database for later runs. It takes 12 GB, and as much again during `backup`.
"""

import argparse
import math
import os
from pathlib import Path

from benchmarks.decade import build, databases, reading, upkeep
from fcc_workers import db
from fcc_workers.health.statuses import renew_due
from fcc_workers.local import servers
from fcc_workers.settings import settings

QUICK = [reading.tonight, reading.pages, reading.results, reading.verdict, reading.export]
MEASURES = [*QUICK, reading.statuses, upkeep.disk, upkeep.check, upkeep.upgrade, upkeep.backup]


def arguments() -> argparse.Namespace:
    listed = "\n".join(f"  {each.__name__:10} {each.__doc__}" for each in MEASURES)
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"measures:\n{listed}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "measures", nargs="*", help=f"by default the first {len(QUICK)}, which take a few minutes"
    )
    parser.add_argument("--obligations", type=int, default=10, help="of a new folder, at least 2")
    parser.add_argument("--quarters", type=int, default=40, help="of a new folder")
    return parser.parse_intermixed_args()


def build_once(folder: Path, database: str, obligations: int, quarters: int) -> None:
    """Build a database, unless an earlier run finished it. Then only bring its schema up to date."""
    if not (finished := folder / f"{database}.built").exists():
        databases.create(database)
        build.build(obligations, quarters)
        finished.touch()
    databases.use(database)
    db.migrate()
    renew_due(math.inf)


def main() -> None:
    given = arguments()
    measures = {each.__name__: each for each in MEASURES}
    if unknown := [name for name in given.measures if name not in measures]:
        raise SystemExit(f"{unknown[0]} is no measure: see --help")
    folder = given.folder.resolve()
    with servers.postgres(folder) as postgres, servers.valkey(folder) as valkey:
        os.environ.update(FCC_DATABASE_URL=postgres.url, FCC_BROKER_URL=valkey.url, FCC_DATA_DIR=str(folder))
        settings.cache_clear()
        build_once(folder, databases.WEEK, 1, 1)
        build_once(folder, databases.DECADE, given.obligations, given.quarters)
        print("| Measure | Figure |\n|---|---|")
        for name in given.measures or [each.__name__ for each in QUICK]:
            databases.use(databases.DECADE)
            for what, figure in measures[name]():
                print(f"| {what} | {figure} |", flush=True)
        db.engine().dispose()
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
