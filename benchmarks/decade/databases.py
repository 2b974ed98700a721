"""The databases of the benchmark's server, and copies of them as the release `a24826f` would hold them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy import Connection, Table, inspect

from benchmarks.decade import build
from fcc_models.tables import metadata
from fcc_workers import db
from fcc_workers.settings import settings

DECADE, WEEK = "fcc", "week"
RELEASED_MIGRATION = "0003"


def use(name: str) -> None:
    """Point this process, and those that it starts, at a database of the same server."""
    db.engine().dispose()
    server = os.environ["FCC_DATABASE_URL"].rpartition("/")[0]
    os.environ["FCC_DATABASE_URL"] = f"{server}/{name}"
    settings.cache_clear()


def create(name: str) -> None:
    """Make an empty database, in place of any that has this name, and use it."""
    drop(name)
    _administer(f"CREATE DATABASE {name}")
    use(name)


def drop(name: str) -> None:
    use("postgres")
    _administer(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@contextmanager
def as_released() -> Iterator[None]:
    """Use a copy of the database in the release's tables, which lies in a schema of its own for the block."""
    with db.long_transaction() as tx:
        copy_to_released(tx, metadata.sorted_tables)
    db.engine().dispose()
    os.environ["PGOPTIONS"] = "-c search_path=released"
    try:
        build.vacuum("results")
        yield
    finally:
        del os.environ["PGOPTIONS"]
        db.engine().dispose()
        _administer("DROP SCHEMA released CASCADE")


def copy_to_released(tx: Connection, tables: Iterable[Table]) -> None:
    """Make the release's tables in the schema `released`, which `tx` then uses, and copy these into them."""
    tx.exec_driver_sql("DROP SCHEMA IF EXISTS released CASCADE; CREATE SCHEMA released")
    tx.exec_driver_sql("SET LOCAL search_path = released")
    db.upgrade(tx, RELEASED_MIGRATION)
    schema = inspect(tx)
    for table in tables:
        if schema.has_table(table.name, "released"):
            columns = schema.get_columns(table.name, "released")
            names = ", ".join(each["name"] for each in columns if "computed" not in each)
            tx.exec_driver_sql(f"INSERT INTO {table.name} ({names}) SELECT {names} FROM public.{table.name}")


def _administer(statement: str) -> None:
    with psycopg.connect(os.environ["FCC_DATABASE_URL"], autocommit=True) as connection:
        connection.execute(statement)
