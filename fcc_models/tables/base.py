"""What all tables share."""

from collections.abc import Iterable

from sqlalchemy import CheckConstraint, DateTime, MetaData, Text

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(referred_table_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ck": "%(table_name)s_%(constraint_name)s",
    }
)

Timestamp = DateTime(timezone=True)
Key = Text(collation="C")  # Compared byte by byte: quicker, and an upgrade of the host cannot reorder it.


def among(column: str, values: Iterable[str]) -> str:
    return f"{column} IN ({', '.join(repr(str(value)) for value in values)})"


def one_of(column: str, values: Iterable[str]) -> CheckConstraint:
    return CheckConstraint(among(column, values), name=f"known_{column}")
