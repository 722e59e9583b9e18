"""How much of the store is one user's. Every table counts, also one that is added later."""

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    Text,
    bindparam,
    func,
    literal,
    select,
)

from voice_companion.storage.database import Database
from voice_companion.storage.memory.tables import entries
from voice_companion.storage.sizes import row_bytes
from voice_companion.storage.tables import conversations, metadata

DEADLINE_S = 60

c = conversations.c
_USER = bindparam("user", type_=Text)


class SqlUsage:
    def __init__(self, database: Database) -> None:
        self._db = database
        # The search index is made later, and would take a user over the quota by itself.
        counted = (table for table in metadata.sorted_tables if table is not entries)
        self._sums = select(*(_bytes_in(table) for table in counted))

    async def measure(self, user: str) -> int:
        def work(db: Connection) -> int:
            return sum(int(size or 0) for size in db.execute(self._sums, {"user": user}).one())

        return await self._db.read(work, DEADLINE_S)


def _bytes_in(table: Table) -> ColumnElement[int]:
    if "user_id" in table.c:
        is_own = table.c.user_id == _USER
    elif "conversation" in table.c:
        is_own = table.c.conversation.in_(select(c.key).where(c.user_id == _USER))
    else:
        return literal(0)
    return select(func.sum(row_bytes(table))).where(is_own).scalar_subquery()
