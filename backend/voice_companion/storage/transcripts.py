"""Conversations in SQL, as their user reads them."""

from sqlalchemy import Connection, func, select

from voice_companion.core.errors import Fault
from voice_companion.core.history import KeptNotice, LogItem, title_of
from voice_companion.core.ports.store import Address, ConversationInfo
from voice_companion.storage.conversations import find_conversation
from voice_companion.storage.database import Database
from voice_companion.storage.history_rows import message_of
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


class SqlTranscripts:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def conversations(self, user: str) -> list[ConversationInfo]:
        query = select(c.id, c.created_at, c.updated_at, c.persona, c.title, OPENING)
        newest_first = query.where(c.user_id == user).order_by(c.updated_at.desc())

        def work(db: Connection) -> list[ConversationInfo]:
            return [
                ConversationInfo(name, created, updated, persona, title or title_of(opening or ""))
                for name, created, updated, persona, title, opening in db.execute(newest_first)
            ]

        return await self._db.read(work)

    async def items(
        self, address: Address, limit: int | None = None, before: str | None = None
    ) -> list[LogItem]:
        def work(db: Connection) -> list[LogItem]:
            if (of := find_conversation(db, address)) is None:
                raise Fault("not_found", "There is no such conversation.")
            span = m.conversation == of.key
            if before is not None:
                named = select(m.key).where(span, m.user_id == address.user, m.id == before)
                if (end := db.scalar(named)) is None:
                    raise Fault("not_found", "before: the conversation has no such message.")
                span &= m.key < end
            if limit is not None:
                newest = select(m.key).where(span, IS_MESSAGE).order_by(m.key.desc())
                # A notice goes with the page of the message before it.
                starts = db.scalars(newest.offset(limit - 1).limit(2)).all()
                span &= m.key >= (starts[0] if len(starts) > 1 else 0)
            rows = db.execute(select(messages).where(span).order_by(m.key)).all()
            # Notices from before the first message have come with that message's page.
            past_the_start = before is not None and all(row.kind != "message" for row in rows)
            return [] if past_the_start else [_item(row) for row in rows]

        return await self._db.read(work)


def _item(row: AnyRow) -> LogItem:
    if row.kind == "notice":
        return KeptNotice(row.key, row.data["kind"], row.text, row.created_at, row.id)
    return message_of(row)
