"""The HTTP routes for conversations, health and metrics."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from fastapi import APIRouter, Request, Response

from voice_companion import telemetry
from voice_companion.core import shifts
from voice_companion.core.errors import Fault
from voice_companion.core.history import KeptNotice, Message
from voice_companion.core.memory.archive import moment
from voice_companion.core.ports.store import Address, ConversationInfo
from voice_companion.http.access import Caller, User
from voice_companion.http.memory_routes import memory_routes
from voice_companion.http.persona_routes import persona_routes
from voice_companion.http.picture_routes import picture_routes
from voice_companion.http.queries import whole_number
from voice_companion.http.reminder_routes import reminder_routes
from voice_companion.http.streaming import listing, shown
from voice_companion.memory.archive import Archive
from voice_companion.session.services import Services

MAX_PAGE = 1_000_000


def routes(services: Services, archive: Archive, healthy: Callable[[], bool]) -> APIRouter:
    router = APIRouter()

    @router.api_route("/healthz", methods=["GET", "HEAD"])
    async def health() -> dict[str, str]:
        if not healthy():
            raise Fault("unavailable", "This node cannot serve a turn now.", retry_after_s=2)
        return {"status": "ok"}

    @router.get("/metrics")
    def metrics(caller: Caller) -> Response:
        if not caller.operator:
            raise Fault("forbidden", "The metrics take an operator's token.")
        return Response(telemetry.exposition(), media_type=telemetry.CONTENT_TYPE)

    @router.get("/v1/me")
    async def me(user: User) -> dict[str, Any]:
        return {"user": user, "memory": services.memory is not None}

    @router.get("/v1/conversations")
    async def conversations(user: User) -> Response:
        found = services.transcripts.conversations(user)
        return await listing(conversations=shown(found, _conversation))

    @router.get("/v1/conversations/{name:path}/messages")
    async def messages(name: str, user: User, limit: str = "", before: str = "") -> Response:
        if "\0" in name + before:
            raise _missing("message" if "\0" in before else "conversation")
        count = whole_number("limit", limit, 0, 1, MAX_PAGE) or None
        said, noticed = await services.transcripts.transcript(
            Address(user, name), count, before or None
        )
        return await listing(messages=shown(said, _message), notices=shown(noticed, _notice))

    @router.delete("/v1/conversations/{name:path}", status_code=204)
    async def delete(name: str, request: Request, user: User) -> None:
        """A conversation, or at `…/messages/{id}` one of its messages."""
        # An id may hold "/messages/" too, and only the raw path shows which slashes were escaped.
        raw: bytes = request.scope.get("raw_path") or request.scope["path"].encode()
        _, literal, tail = raw.rpartition(b"/messages/")
        message_id = unquote(tail)
        if literal and (holder := name.removesuffix(f"/messages/{message_id}")) != name:
            if "\0" in name or not await archive.delete_message(user, holder, message_id):
                raise _missing("message")
        elif "\0" in name or not await archive.delete_conversation(user, name):
            raise _missing("conversation")

    router.include_router(persona_routes(services))
    router.include_router(memory_routes(services, archive))
    router.include_router(reminder_routes(services))
    router.include_router(picture_routes(services))
    return router


def _conversation(info: ConversationInfo) -> dict[str, Any]:
    return {
        "id": info.id,
        "persona": info.persona,
        "title": info.title,
        "created_at": moment(info.created_at),
        "updated_at": moment(info.updated_at),
    }


def _message(message: Message) -> dict[str, Any]:
    calls = [use.shown() for step in message.steps for use in step.uses]
    emotions = [
        {"text": text, "emotion": felt.emotion, "name": felt.name, "intensity": felt.intensity}
        for text, felt in shifts.passages(message.text, message.shifts)
    ]
    more = {"emotions": emotions, "images": message.images, "tool_calls": calls}
    return {
        "id": message.id,
        "role": message.role,
        "text": message.text,
        "emotion": message.emotion,
        "status": message.status,
        "created_at": moment(message.created_at),
    } | {name: value for name, value in more.items() if value}


def _notice(placed: tuple[KeptNotice, str | None]) -> dict[str, Any]:
    notice, after = placed
    about = {"id": notice.id, "kind": notice.kind, "text": notice.text}
    return about | {"created_at": moment(notice.created_at), "after": after}


def _missing(what: str) -> Fault:
    return Fault("not_found", f"There is no such {what}.")
