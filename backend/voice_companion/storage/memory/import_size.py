"""How much an import would add to a user's storage."""

from collections.abc import Container, Iterator

from pydantic import BaseModel
from sqlalchemy import (
    Connection,
    Table,
    select,
)

from voice_companion.core.memory.archive import Document
from voice_companion.storage.memory.tables import facts, follow_ups, tombstones
from voice_companion.storage.reminder_tables import reminders
from voice_companion.storage.sizes import ROW_BYTES
from voice_companion.storage.tables import conversations, personas


def import_bytes(
    db: Connection, user: str, document: Document, stored: Container[tuple[str | None, str | None]]
) -> int:
    """About what the file would add. `stored` are its messages and notices that are here."""

    def here(*tables: Table) -> set[str]:
        return {id_ for t in tables for id_ in db.scalars(select(t.c.id).filter_by(user_id=user))}

    def size(part: BaseModel, *without: str) -> int:
        written = part.model_dump_json(exclude=set(without), exclude_defaults=True)
        return overhead + len(written.encode())

    def sizes() -> Iterator[int]:
        talks = here(conversations)
        for talk in document.conversations:
            yield 0 if talk.id in talks else size(talk, "messages", "notices", "topics")
            yield from (size(one) for one in talk.log() if (talk.id, one.id) not in stored)
            yield from (size(t) for t in talk.topics if (talk.id, t.first_message_id) not in stored)
        ids = here(facts, follow_ups, reminders, personas, tombstones)
        for parts in (document.facts, document.follow_ups, document.reminders, document.personas):
            yield from (size(part) for part in parts if part.id not in ids)
        yield from (overhead + len(name) for name in document.forgotten if name not in ids)

    overhead = ROW_BYTES + len(user.encode())
    return sum(sizes())
