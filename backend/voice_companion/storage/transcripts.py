"""Conversations in SQL, as their user reads them."""

from collections.abc import AsyncIterator, Iterator

from sqlalchemy import Connection, bindparam, func, select

from voice_companion.core.errors import Fault
from voice_companion.core.history import KeptNotice, LogItem, Message, title_of
from voice_companion.core.ports.store import Address, ConversationInfo, Transcript
from voice_companion.storage.conversations import find_conversation
from voice_companion.storage.database import Database
from voice_companion.storage.history_rows import message_of
from voice_companion.storage.paging import PAGE_ROWS, Reader, pages
from voice_companion.storage.spans import Span
from voice_companion.storage.tables import IS_MESSAGE, conversations, messages
from voice_companion.storage.turns import AnyRow, c, m

OPENING = (
    select(func.substr(m.text, 1, 200))
    .where(m.conversation == c.key, m.role == "user", ~m.forgotten)
    .order_by(m.key)
    .limit(1)
    .correlate(conversations)
    .scalar_subquery()
)
"""A title is made from it when it is read, so it holds nothing that was deleted or forgotten."""
_LISTED = select(
    c.key, c.id, c.created_at, c.updated_at, c.persona, c.title, OPENING.label("opening")
)
_LISTED = _LISTED.where(c.key.in_(bindparam("keys", expanding=True)))


class SqlTranscripts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def conversations(self, user: str) -> AsyncIterator[list[ConversationInfo]]:
        def read(reader: Reader) -> Iterator[ConversationInfo]:
            keys = reader.keys(select(c.key).where(c.user_id == user).order_by(c.updated_at.desc()))
            for at in range(0, len(keys), PAGE_ROWS):
                some = keys[at : at + PAGE_ROWS].tolist()
                found = {row.key: row for row in reader.db.execute(_LISTED, {"keys": some})}
                for row in filter(None, map(found.get, some)):
                    title = row.title or title_of(row.opening or "")
                    yield ConversationInfo(
                        row.id, row.created_at, row.updated_at, row.persona, title
                    )

        return pages(self._db, read, lambda info: len(info.title))

    async def items(self, address: Address, limit: int) -> list[LogItem]:
        def work(db: Connection) -> list[LogItem]:
            of, after, _ = _span(db, address, limit, None)
            latest = select(messages).where(m.conversation == of, m.key > after)
            # An import can put any number of notices between two messages.
            found = db.execute(latest.order_by(m.key.desc()).limit(4 * limit)).all()
            return [
                _notice(row) if row.kind == "notice" else message_of(row) for row in reversed(found)
            ]

        return await self._db.read(work)

    async def transcript(
        self, address: Address, limit: int | None, before: str | None
    ) -> Transcript:
        span = await self._db.read(lambda db: _span(db, address, limit, before))

        def said(reader: Reader) -> Iterator[Message]:
            return map(message_of, span.rows(reader, select(messages).where(IS_MESSAGE)))

        def noticed(reader: Reader) -> Iterator[tuple[KeptNotice, str | None]]:
            return ((_notice(row), after) for row, after in span.notices(reader))

        return Transcript(
            pages(self._db, said, _size), pages(self._db, noticed, lambda kept: len(kept[0].text))
        )


def _span(db: Connection, address: Address, limit: int | None, before: str | None) -> Span:
    if (of := find_conversation(db, address)) is None:
        raise Fault("not_found", "There is no such conversation.")
    here = m.conversation == of.key
    if before is None:
        last = db.scalar(select(func.max(m.key)).where(here)) or 0
    elif end := db.scalar(select(m.key).where(here, m.user_id == address.user, m.id == before)):
        last = end - 1
    else:
        raise Fault("not_found", "before: the conversation has no such message.")
    newest = select(m.key).where(here, m.key <= last, IS_MESSAGE).order_by(m.key.desc())
    if before is not None and db.scalar(newest.limit(1)) is None:
        # Notices from before the first message have come with that message's page.
        return Span(of.key, last, last)
    # A notice goes with the page of the message before it.
    starts = db.scalars(newest.offset(limit - 1).limit(2)).all() if limit else ()
    return Span(of.key, starts[0] - 1 if len(starts) > 1 else 0, last)


def _notice(row: AnyRow) -> KeptNotice:
    return KeptNotice(row.key, row.data["kind"], row.text, row.created_at, row.id)


def _size(message: Message) -> int:
    return len(message.text) + (len(str(message.steps)) if message.steps else 0)
