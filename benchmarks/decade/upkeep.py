"""Measures what a carrier's administrator meets: the disk, backups, upgrades and checks."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.decade import databases
from benchmarks.decade.meter import command, spend
from benchmarks.decade.reading import Figures
from fcc_models.tables import metadata, results
from fcc_workers import db
from fcc_workers.settings import data_dir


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
