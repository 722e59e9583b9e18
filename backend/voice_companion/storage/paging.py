"""Long reads in short ones, so that a slow reader holds no connection and little memory."""

from array import array
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import accumulate
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select

from voice_companion.storage.database import Database

PAGE_ROWS = 100
PAGE_BYTES = 64 << 10

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]
Query = Select[*tuple[Any, ...]]


class Reader:
    """What a generator reads through. `db` is another connection after any `yield`."""

    db: Connection

    def rows(
        self,
        query: Query,
        key: ColumnElement[Any],
        size: ColumnElement[int] | None = None,
        *,
        after: object = None,
    ) -> Iterator[AnyRow]:
        """In the order of `key`, which is unique. `size` is for rows that can be large.

        The query must set no lower bound on the key: given two, SQLite seeks by only one.
        """
        query, count = query.add_columns(key.label("page_key")).order_by(key), PAGE_ROWS
        while True:
            rest = query if after is None else query.where(key > after)
            if size is not None:
                sizes = self.db.scalars(rest.with_only_columns(size).limit(PAGE_ROWS)).all()
                count = 1 + sum(held < PAGE_BYTES for held in accumulate(sizes))
            page = self.db.execute(rest.limit(count)).all()
            yield from page
            if len(page) < count:
                return
            after = page[-1].page_key

    def keys(self, query: Select[int]) -> "array[int]":
        """For an order that no index has, or that changes while it is read."""
        return array("q", self.db.scalars(query))

    def first(self, query: Query, **values: Any) -> AnyRow | None:
        return self.db.execute(query, values).first()


async def pages(
    database: Database, read: Callable[[Reader], Iterator[T]], size: Callable[[T], int]
) -> AsyncIterator[list[T]]:
    """What `read` yields. It runs in the database's threads, and only as it is asked for more."""
    reader = Reader()
    made = read(reader)

    def some(db: Connection) -> tuple[list[T], bool]:
        reader.db, page, room = db, [], PAGE_BYTES
        for one in made:
            page.append(one)
            if (room := room - size(one)) <= 0 or len(page) == PAGE_ROWS:
                return page, True
        return page, False

    more = True
    while more:
        page, more = await database.read(some)
        yield page
