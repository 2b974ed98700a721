"""Lists paged by cursor: the sort key of the last row given, after which the next page starts.

So a query's page costs the same however deep it lies, and rows that arrive meanwhile shift nothing. A row
that was there at the first page is given once. One that commits later is given if it sorts after the cursor.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import islice
from typing import Any, Self, TypeVar

from itsdangerous import BadData, URLSafeSerializer
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement, Connection, Row, Select, literal, tuple_
from sqlalchemy.exc import DataError

from fcc_models.actor import Actor
from fcc_models.api.base import MAX_PAGE, Listing, Paged
from fcc_models.refusal import Refusal

Item = TypeVar("Item")
Request = TypeVar("Request", bound=Paged)


def page(
    tx: Connection,
    query: Select[*tuple[Any, ...]],
    order: Sequence[ColumnElement[Any]],
    request: Paged,
    item: Callable[[Row[*tuple[Any, ...]]], Item],
    *,
    descending: bool = False,
) -> Listing[Item]:
    """Read one page of a query. The columns of `order` must tell its rows apart, and never change."""
    cursors = Cursors.of_columns(order, request)
    if last := last_given(order, request):
        bound = tuple_(*last)
        query = query.where(tuple_(*order) < bound if descending else tuple_(*order) > bound)
    query = query.add_columns(*(key.label(f"sort_key_{n}") for n, key in enumerate(order)))
    query = query.order_by(*(key.desc() if descending else key for key in order))
    try:
        rows = tx.execute(query.limit(request.limit + 1)).all()
    except DataError:
        if request.cursor is None:
            raise
        raise _unknown_cursor() from None  # Forged, with a value that its column cannot hold.
    following = cursors.dump(rows[request.limit - 1][-len(order) :]) if len(rows) > request.limit else None
    return Listing(items=[item(row) for row in rows[: request.limit]], next=following)


def last_given(order: Sequence[ColumnElement[Any]], request: Paged) -> list[ColumnElement[Any]]:
    """Give the sort key in a request's cursor as SQL values."""
    values = Cursors.of_columns(order, request).last_given()
    return list(map(literal, values, (key.type for key in order)))


def page_of_list(items: Iterable[Item], request: Paged, identity: Callable[[Item], object]) -> Listing[Item]:
    """Cut one page from items that are worked out in the same order each time, but have no sort key.

    `identity` tells the items apart. The cursor names the last item given, and is stale once that has gone.
    """

    def cursor(item: Item) -> str:
        return sha256(repr(identity(item)).encode()).hexdigest()

    rest = iter(items)
    if request.cursor is not None and not any(cursor(item) == request.cursor for item in rest):
        raise _unknown_cursor()
    given = list(islice(rest, request.limit))
    return Listing(items=given, next=cursor(given[-1]) if any(True for _ in rest) else None)


def every_item(
    service: Callable[[Actor, Request], Listing[Item]], actor: Actor, request: Request
) -> Iterator[Item]:
    """Give all the items of a paged service, holding one page at a time."""
    cursor = None
    while True:
        listing = service(actor, request.model_copy(update={"limit": MAX_PAGE, "cursor": cursor}))
        yield from listing.items
        if not (cursor := listing.next):
            return


class Cursors:
    """Writes and reads the cursors of one list under one set of filters.

    The signature is a checksum, not a secret: it tells a damaged cursor, or another list's, from our own.
    """

    def __init__(self, sort_key: Mapping[str, Any], request: Paged) -> None:
        """`sort_key` has the name and the type of each of the key's parts."""
        filters = request.model_dump_json(exclude={"limit", "cursor"})
        self._serializer = URLSafeSerializer(f"{list(sort_key)} {filters}")
        self._types, self._given = sort_key.values(), request.cursor

    @classmethod
    def of_columns(cls, order: Sequence[ColumnElement[Any]], request: Paged) -> Self:
        return cls({str(key): key.type.python_type for key in order}, request)

    def dump(self, values: Sequence[object]) -> str:
        return self._serializer.dumps(to_jsonable_python(list(values)))

    def last_given(self) -> list[Any]:
        """Read the sort key in the request's cursor. It is empty on the first page."""
        if self._given is None:
            return []
        try:
            values = self._serializer.loads(self._given)
            return [TypeAdapter(kind).validate_python(v) for kind, v in zip(self._types, values, strict=True)]
        except (BadData, ValueError, TypeError):
            raise _unknown_cursor() from None


def _unknown_cursor() -> Refusal:
    return Refusal("unknown_cursor", field="cursor")
