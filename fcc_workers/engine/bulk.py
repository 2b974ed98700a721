"""Write a whole batch in one statement: the rows travel as one JSON array, which PostgreSQL takes apart."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Table,
    Text,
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


def batch(rows: Sequence[object]) -> dict[str, str]:
    """The parameters for a statement built here. Rows are dicts, dataclasses or models."""
    return {"batch": to_json(rows).decode()}


def rows_of(table: Table, names: Iterable[str]) -> TableValuedAlias:
    """The batch as a table, with these of that table's columns. Other keys in a row are ignored."""
    columns = [column(name, table.c[name].type) for name in names]
    rows = func.json_to_recordset(cast(bindparam("batch", type_=Text), JSON))
    return rows.table_valued(*columns).render_derived("batch", with_types=True)


def insert_all(table: Table, names: Sequence[str] = ()) -> Insert:
    """Inserts in the batch's order: these columns, or else all that the server does not fill in."""
    names = names or [c.name for c in table.c if c.server_default is None]
    return insert(table).from_select(names, select(rows_of(table, names)))


def update_all(table: Table, names: Sequence[str]) -> Update:
    """Sets these columns, in the rows with the batch's primary keys."""
    keys = table.primary_key.columns.keys()
    rows = rows_of(table, [*keys, *names])
    matches = [table.c[key] == rows.c[key] for key in keys]
    return update(table).where(*matches).values({name: rows.c[name] for name in names})


def any_of(target: ColumnElement[Any], values: Iterable[object]) -> ColumnElement[bool]:
    """As IN, but with one parameter however many the values are."""
    return target == any_(
        literal(list(values), ARRAY(BigInteger if target.type.python_type is int else Text))
    )


# For statements that are built once, because building one takes longer than running it on a few rows.
NOW = bindparam("now", type_=Timestamp)
IDS = bindparam("ids", type_=ARRAY(BigInteger))
