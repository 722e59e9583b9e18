"""A stretch of a conversation's log, read in pages."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import bindparam, select

from voice_companion.storage.paging import AnyRow, Query, Reader
from voice_companion.storage.sizes import row_bytes
from voice_companion.storage.tables import IS_MESSAGE, messages

m = messages.c

_BYTES = row_bytes(messages)
_LAST_MESSAGE = (
    select(m.id)
    .where(m.conversation == bindparam("of"), IS_MESSAGE)
    .where(m.key > bindparam("after"), m.key < bindparam("before"))
    .order_by(m.key.desc())
    .limit(1)
)


class Span(NamedTuple):
    """The items whose keys are above `after`, up to `last`."""

    conversation: int
    after: int
    last: int

    def rows(self, reader: Reader, query: Query) -> Iterator[AnyRow]:
        within = query.where(m.conversation == self.conversation, m.key <= self.last)
        return reader.rows(within, m.key, _BYTES, after=self.after)

    def notices(self, reader: Reader) -> Iterator[tuple[AnyRow, str | None]]:
        """Each with the id of the message before it."""
        message_id, after = None, self.after
        for row in self.rows(reader, select(messages).where(m.kind == "notice")):
            found = reader.first(_LAST_MESSAGE, of=self.conversation, after=after, before=row.key)
            message_id, after = found.id if found else message_id, row.key
            yield row, message_id
