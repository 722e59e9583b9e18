"""A user's data in and out. An import adds what is missing, so it can safely be sent again."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from voice_companion.core.errors import Fault
from voice_companion.core.memory.archive import Document
from voice_companion.storage import persona_rows
from voice_companion.storage.database import Database
from voice_companion.storage.memory import reminders, rows
from voice_companion.storage.memory.control import SqlControl
from voice_companion.storage.memory.export import Export
from voice_companion.storage.memory.import_size import import_bytes
from voice_companion.storage.memory.importing import Import, stored_rows
from voice_companion.storage.memory.removal import bury
from voice_companion.storage.paging import pages

READ_DEADLINE_S = 120

T = TypeVar("T")


class SqlTransfer:
    def __init__(self, database: Database, control: SqlControl, persona_quota: int) -> None:
        self._db = database
        self._control = control
        self._persona_quota = persona_quota

    async def life(self, user: str) -> int:
        return await self._db.write(lambda db: int(rows.lock(db, user).life))

    async def check_room(self, user: str, document: Document, room: int) -> None:
        def measure(db: Connection) -> int:
            return import_bytes(db, user, document, stored_rows(db, user, document))

        if (size := await self._db.read(measure, READ_DEADLINE_S)) > room:
            raise Fault(
                "quota_exceeded",
                f"The file would add {size / 2**20:.1f} MB, and the user has room for "
                f"{room / 2**20:.1f} MB. Delete some conversations, or import fewer.",
            )

    async def put(self, user: str, document: Document, life: int) -> dict[str, int]:
        async def write(work: Callable[[Connection], T]) -> T:
            return await self._db.write(partial(_while_alive, user=user, life=life, work=work))

        counts = Counter(dict.fromkeys(("conversations", "messages", "facts", "follow_ups"), 0))
        job = await self._db.read(partial(Import, user=user, new=document), READ_DEADLINE_S)
        await self._db.read(partial(reminders.new_among, user=user, given=document.reminders))
        if document.personas:
            # First, so that a file past the quota changes nothing.
            own = await asyncio.to_thread(
                lambda: {one.id: persona_rows.columns(one) for one in document.personas}
            )
            adding = partial(persona_rows.add, user=user, given=own, quota=self._persona_quota)
            counts["personas"] = await write(adding)
        for note in job.forgotten_there():
            await self._control.forget(user, note.id)
        for batch in job.batches():
            counts.update(await write(partial(job.add, batch=batch)))
        await self._db.read(job.read_keys, READ_DEADLINE_S)
        for parts in rows.batches(job.links(), 100):
            await write(partial(job.link, parts=parts))
        for notes in rows.batches(job.notes, 50):
            counts.update(await write(partial(job.add_notes, notes=notes)))
        for versions in rows.batches(document.forgotten):
            await write(partial(bury, user=user, ids=versions))
        if counts["messages"]:
            for note in await self._db.read(job.forgotten_here):
                await self._control.forget_again(user, note, job.newest_before)
        if given := document.reminders:
            counts["reminders"] = await write(partial(reminders.add, user=user, given=given))
        await write(job.finish)
        return dict(counts)

    async def get(self, user: str) -> AsyncIterator[bytes]:
        async for parts in pages(self._db, lambda reader: Export(reader, user).parts(), len):
            yield b"".join(parts)


def _while_alive(db: Connection, user: str, life: int, work: Callable[[Connection], T]) -> T:
    if (owner := rows.lock_existing(db, user)) is None or owner.life != life:
        raise Fault("erased", "The user was erased during the import, so nothing of it is kept.")
    return work(db)
