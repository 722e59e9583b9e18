"""The HTTP routes through which users see, correct, move and erase their data."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from voice_companion.core.errors import Fault
from voice_companion.core.memory import archive as files
from voice_companion.core.memory.memories import Item, is_id
from voice_companion.http.access import Caller, User
from voice_companion.http.queries import whole_number
from voice_companion.http.streaming import listing, shown, streamed
from voice_companion.memory.archive import Archive
from voice_companion.memory.service import Memory
from voice_companion.session.services import Services

SEARCHED, LISTED, MAX_LIMIT = 10, 200, 1000
MAX_QUERY_CHARS = 4000
MAX_SMALL_BODY = 16 << 10
STORED_PER_BYTE = 16
"""The most that a file's byte becomes in the store, which is when its messages are empty."""


def memory_routes(services: Services, archive: Archive) -> APIRouter:
    router, memory, limits = APIRouter(prefix="/v1"), services.memory, services.limits

    def remembering() -> Memory:
        if memory is None:
            raise Fault("memory_off", "Long-term memory is turned off on this server.")
        return memory

    @router.get("/memories")
    async def memories(
        user: User, query: str = "", limit: str = "", offset: str = "", relevant: str = ""
    ) -> Response:
        if len(query) > MAX_QUERY_CHARS:
            raise Fault("bad_message", f"query: must have at most {MAX_QUERY_CHARS} characters")
        count = whole_number("limit", limit, SEARCHED if query.strip() else LISTED, 1, MAX_LIMIT)
        if query.strip():
            found = remembering().search(user, query, count, relevant=relevant.lower() == "true")
            return await listing(memories=shown(found, _shown))
        skipped = whole_number("offset", offset, 0, 0, 10**6)
        notes = await remembering().notes(user, count, skipped)
        return await listing(memories=shown(_in_pages(notes), _shown))

    @router.patch("/memories/{memory_id}")
    async def correct(memory_id: str, request: Request, user: User) -> dict[str, Any]:
        text = files.read(await small_body(request), files.Correction).text
        await limits.requests.count_correction(user)
        if is_id(memory_id) and (item := await remembering().correct(user, memory_id, text)):
            return _shown(item)
        raise Fault("not_found", "There is no such memory.")

    @router.delete("/memories/{memory_id}", status_code=204)
    async def forget(memory_id: str, user: User) -> None:
        if not (is_id(memory_id) and await remembering().forget(user, memory_id)):
            raise Fault("not_found", "There is no such memory.")

    @router.post("/import")
    async def import_file(request: Request, caller: Caller) -> dict[str, Any]:
        size, room = 0, partial(limits.storage.room, caller)

        async def upload() -> bytes:
            nonlocal size
            size = len(body := await whole_body(request))
            await limits.requests.count_import(caller.user, size)
            return body

        try:
            return await archive.import_file(caller.user, upload, room)
        finally:
            limits.storage.added(caller.user, STORED_PER_BYTE * size)

    @router.get("/export")
    async def export(user: User) -> Response:
        return await streamed(archive.export(user))

    @router.delete("/me", status_code=204)
    async def erase(user: User) -> None:
        await limits.requests.count_erasure(user)
        await archive.erase(user)

    @router.get("/me/preferences")
    async def preferences(user: User) -> files.Preferences:
        return await archive.preferences(user)

    @router.put("/me/preferences")
    async def prefer(request: Request, user: User) -> files.Preferences:
        return await archive.prefer(user, files.read(await small_body(request), files.Preferences))

    return router


async def _in_pages(notes: list[Item]) -> AsyncIterator[list[Item]]:
    for at in range(0, len(notes), LISTED):
        yield notes[at : at + LISTED]


def _shown(item: Item) -> dict[str, Any]:
    is_message = item.kind in ("user", "assistant")
    return {
        "id": item.id,
        "text": item.text,
        "kind": "message" if is_message else item.kind,
        "role": item.kind if is_message else "user",
        "created_at": files.moment(item.said_at).isoformat(),
        "conversation_id": item.conversation_id,
        "message_id": item.message_id,
        "persona": item.persona,
        "outdated": bool(item.stale),
        "due_at": None if item.due_at is None else files.moment(item.due_at).isoformat(),
    }


async def small_body(request: Request, most: int = MAX_SMALL_BODY) -> bytes:
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > most:
            raise Fault("too_large", f"The body must have at most {most} bytes.")
    return body


async def whole_body(request: Request) -> bytes:
    """Unlike `request.body`, it keeps no copy while the import is indexed."""
    return b"".join([block async for block in request.stream()])
