"""Measures what a carrier's administrator meets: ingest, imports, the disk, backups, upgrades and checks."""

import re
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.decade import build, databases
from benchmarks.decade.meter import command, spend
from benchmarks.decade.reading import Figures
from fcc_models.tables import metadata, results
from fcc_workers import db
from fcc_workers.settings import data_dir

HERE, ROUNDS = Path(__file__).parent, 9


def ingest(release: Path) -> Figures:
    """Results a second through `ingest`, without the broker and the commit, in turns with the release."""

    def rate(python: Path | str) -> float:
        found = float(_output(python, "-P", HERE / "ingest.py"))
        build.vacuum("results")
        return found

    def one_round() -> tuple[float, float, float]:
        databases.use(databases.WEEK)
        with databases.as_released():
            released = rate(release / ".venv/bin/python")
        week = rate(sys.executable)
        databases.use(databases.DECADE)
        return released, week, rate(sys.executable)

    released, week, decade = map(statistics.median, zip(*(one_round() for _ in range(ROUNDS)), strict=True))
    yield "Ingest by the release, on one week", f"{released:,.0f} a second"
    yield "Ingest on one week", f"{week:,.0f} a second, {week / released:.2f} times the release's"
    yield "Ingest on the decade", f"{decade:,.0f} a second, {decade / released:.2f} times the release's"


def archive(release: Path) -> Figures:
    """`fcc archive` of one week, by each checkout's own `benchmarks.filing`, in turns."""

    def once(python: Path | str, checkout: Path) -> float:
        table = _output(python, "-m", "benchmarks.filing", "50", cwd=checkout)
        return float(re.findall(r"\| archive \| 50 \| [\d,]+ \| ([\d.]+)", table)[0])

    both = (release / ".venv/bin/python", release), (sys.executable, HERE.parent.parent)
    released, ours = map(
        statistics.median, zip(*([once(*each) for each in both] for _ in range(ROUNDS)), strict=True)
    )
    yield "Archive of one week", f"{ours:.2f} s, {ours / released:.2f} of the release's {released:.2f} s"


def disk() -> Figures:
    """The database's size. Its indexes were built at once, so a week is also stored with growing ones."""
    with db.long_transaction() as tx:
        size, rows = tx.exec_driver_sql(
            "SELECT pg_database_size(current_database()), sum(added - removed)::bigint FROM result_counts"
        ).one()
    yield f"{rows:,} results, as after a restore", f"{size / 1e9:.2f} GB, {size / rows:.0f} bytes each"
    databases.use(databases.WEEK)
    with databases.as_released(), db.transaction() as tx:
        size, rows = tx.exec_driver_sql(
            "SELECT pg_total_relation_size('results'), count(*) FROM results"
        ).one()
    yield (
        "A year of one obligation, as it arrives",
        f"{4 * size / 1e6:.0f} MB, {size / rows:.0f} bytes each",
    )


def backup() -> Figures:
    """`fcc backup`, and `fcc restore` into another database of the same server."""
    with TemporaryDirectory(dir=data_dir()) as folder:
        file = Path(folder, "decade.dump")
        yield "`fcc backup`", f"{command('backup', str(file))}, a file of {file.stat().st_size / 1e6:,.0f} MB"
        databases.create("restored")
        try:
            yield "`fcc restore`", command("restore", str(file))
        finally:
            databases.drop("restored")


def upgrade() -> Figures:
    """The migrations since a24826f, on one core. Its tables borrow the results, until a rollback."""
    counts = "SELECT campaign_id, day, sum(added - removed) FROM result_counts GROUP BY 1, 2"
    with db.long_transaction() as tx, tx.begin_nested() as savepoint:
        kept = {row for row in tx.exec_driver_sql(counts) if row[-1]}
        databases.copy_to_released(tx, (table for table in metadata.sorted_tables if table is not results))
        tx.exec_driver_sql("""
            SET LOCAL max_parallel_maintenance_workers = 0;
            DROP FUNCTION public.fcc_count_results CASCADE;
            DROP INDEX public.results_not_ok;
            ALTER TABLE public.results DROP cause;
            DROP TABLE released.results;
            ALTER TABLE public.results SET SCHEMA released
        """)
        spent = spend(lambda: db.upgrade(tx, "head"))
        assert set(tx.exec_driver_sql(counts)) == kept
        savepoint.rollback()
    yield "The upgrade from a24826f", spent


def check() -> Figures:
    """`fcc check`, which judges every status again."""
    with db.transaction() as tx:
        stored = tx.exec_driver_sql("SELECT count(*) FROM statuses WHERE summary IS NOT NULL").scalar()
    yield f"`fcc check`, with {stored} statuses", command("check")


def _output(*arguments: Path | str, cwd: Path | None = None) -> str:
    return subprocess.run(arguments, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout
