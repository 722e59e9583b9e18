"""A user's data as a whole: import, export and erase. These work with memory turned off too."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any
from weakref import WeakValueDictionary

from voice_companion.core.errors import Fault
from voice_companion.core.memory import archive
from voice_companion.core.memory.archive import Document, Preferences
from voice_companion.core.ports.memory import MemoryStore
from voice_companion.memory.album import Album
from voice_companion.memory.service import Memory

UPLOADS = 4
UPLOAD_S = 120

Room = Callable[[], Awaitable[int | None]]
"""The bytes that the user may still store, if there is a limit."""


class Archive:
    def __init__(self, store: MemoryStore, memory: Memory | None, album: Album) -> None:
        self._store, self._album = store, album
        self._memory = memory
        # A parsed file takes ten times its size, so a node holds one at a time.
        self._one_file = asyncio.Lock()
        self._uploads = asyncio.Semaphore(UPLOADS)
        self._importers: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def import_file(
        self, user: str, upload: Callable[[], Awaitable[bytes]], room: Room | None = None
    ) -> dict[str, Any]:
        """Counts of what was new. A file with a mistake in it changes nothing.

        A body is read only once there is room for it, and a user's imports go one at a time.
        """
        life = await self._store.transfer.life(user)
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(UPLOAD_S):
                    await stack.enter_async_context(
                        self._importers.setdefault(user, asyncio.Lock())
                    )
                    await stack.enter_async_context(self._uploads)
                    body = await upload()
            except TimeoutError:
                message = f"The import did not get its turn and arrive within {UPLOAD_S} s."
                raise Fault("overloaded", message, retry_after_s=10) from None
            async with self._one_file:
                counts = await self._put(user, body, life, await room() if room else None)
        del body
        indexed = await self._memory.absorb(user) if self._memory else False
        return {"imported": counts, "indexed": indexed}

    def export(self, user: str) -> AsyncIterator[bytes]:
        return self._store.transfer.get(user)

    async def erase(self, user: str) -> None:
        try:
            await self._store.control.erase(user)
        finally:
            self._invalidate(user)

    async def delete_conversation(self, user: str, conversation_id: str) -> bool:
        """With what was learned from it. False if the user has no such conversation."""
        if found := await self._store.control.delete_conversation(user, conversation_id):
            self._invalidate(user)
        return found

    async def delete_message(self, user: str, conversation_id: str, message_id: str) -> bool:
        """With what rests on it. False if the user has no such message."""
        if found := await self._store.control.delete_message(user, conversation_id, message_id):
            self._invalidate(user)
        return found

    async def preferences(self, user: str) -> Preferences:
        return await self._store.follow_ups.preferences(user)

    async def prefer(self, user: str, changes: Preferences) -> Preferences:
        """Fields that were not given keep their values."""
        return await self._store.follow_ups.prefer(user, changes.model_dump(exclude_unset=True))

    async def _put(self, user: str, body: bytes, life: int, room: int | None) -> dict[str, int]:
        document = await asyncio.to_thread(archive.read, body, Document)
        if room is not None:
            await self._store.transfer.check_room(user, document, room)
        await self._album.admit(user, document)
        return await self._store.transfer.put(user, document, life)

    def _invalidate(self, user: str) -> None:
        if self._memory:
            self._memory.invalidate(user)
