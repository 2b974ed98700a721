"""Write a whole batch in one statement: the rows travel as one JSON array, which PostgreSQL unpacks."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Dialect,
    Subquery,
    Table,
    Text,
    TypeDecorator,
    Update,
    any_,
    bindparam,
    cast,
    column,
    func,
    literal,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import JSON, Insert, insert
from sqlalchemy.sql.selectable import TableValuedAlias

from fcc_models.tables.base import Timestamp


def as_json(rows: Sequence[object]) -> str:
    return to_json(rows).decode()


def batch(rows: Sequence[object]) -> dict[str, str]:
    """Return the parameters that pass these dicts, dataclasses or models to a statement built here."""
    return {"batch": as_json(rows)}


def rows_of(table: Table, names: Iterable[str]) -> Subquery:
    """Expose the batch as a SQL table to join with, whose named columns are typed as in `table`.

    The LIMIT cuts nothing off, but tells the planner how many rows there are. It would otherwise assume a
    hundred, and read a whole table to match one.
    """
    given = _json("batch")
    return select(_unpacked(given, table, names)).limit(func.json_array_length(given)).subquery()


def insert_all(table: Table, names: Sequence[str] = (), parameter: str = "batch") -> Insert:
    """Build an INSERT of the batch, in order: the named columns, or all that have no server default.

    A statement that takes several batches gives each a `parameter` of its own.
    """
    names = names or [c.name for c in table.c if c.server_default is None]
    return insert(table).from_select(names, select(_unpacked(_json(parameter), table, names)))


def update_all(table: Table, names: Sequence[str]) -> Update:
    """Build an UPDATE that sets the named columns in the rows that have the batch's primary keys."""
    keys = table.primary_key.columns.keys()
    rows = rows_of(table, [*keys, *names])
    matches = [table.c[key] == rows.c[key] for key in keys]
    return update(table).where(*matches).values({name: rows.c[name] for name in names})


def _json(parameter: str) -> ColumnElement[Any]:
    return cast(bindparam(parameter, type_=Text), JSON)


def _unpacked(rows: ColumnElement[Any], table: Table, names: Iterable[str]) -> TableValuedAlias:
    """Turn a JSON array into rows with the named columns, typed as in `table`. Other keys are ignored."""
    columns = [column(name, table.c[name].type) for name in names]
    return func.json_to_recordset(rows).table_valued(*columns).render_derived("batch", with_types=True)


class _Ids(TypeDecorator[Sequence[int]]):
    """An array of whole numbers, sent as its text. The driver is much slower at writing that text."""

    impl = ARRAY(BigInteger)
    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Callable[[Sequence[int] | None], str | None]:
        return lambda ids: None if ids is None else "{" + ",".join(map(str, ids)) + "}"


def any_of(target: ColumnElement[Any], values: Iterable[object]) -> ColumnElement[bool]:
    """Build `target IN values` with a single array parameter, however many values there are."""
    return target == any_(literal(list(values), _Ids() if target.type.python_type is int else ARRAY(Text)))


# Parameters for statements that are built at import: building one takes longer than running it on a few rows.
NOW = bindparam("now", type_=Timestamp)
IDS = bindparam("ids", type_=_Ids())
