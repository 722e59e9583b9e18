"""The socket, and the route that makes client secrets."""

from typing import Any

from fastapi import APIRouter, Request, WebSocket

from voice_companion.http.access import Caller
from voice_companion.http.memory_routes import small_body
from voice_companion.http.sign_in import SignIn
from voice_companion.memory.archive import Archive
from voice_companion.session.services import Services
from voice_companion.transports.frames import json_object, validated
from voice_companion.transports.realtime.client_events import MAX_JSON_CHARS
from voice_companion.transports.realtime.client_secrets import Grant, SecretRequest, mint
from voice_companion.transports.realtime.config import SessionConfig
from voice_companion.transports.realtime.connection import RealtimeConnection
from voice_companion.transports.realtime.link import new_id
from voice_companion.transports.realtime.setup import persona_named, prepared


def realtime_routes(services: Services, archive: Archive, sign_in: SignIn) -> APIRouter:
    router = APIRouter(prefix="/v1/realtime")

    @router.websocket("")
    async def talk(socket: WebSocket) -> None:
        await RealtimeConnection(socket, services, sign_in, archive).serve()

    @router.post("/client_secrets")
    async def client_secret(request: Request, caller: Caller) -> dict[str, Any]:
        body = await small_body(request, MAX_JSON_CHARS)
        asked = validated(SecretRequest, json_object(body.strip() or b"{}", "body"))
        config = await prepared(services, SessionConfig().updated(asked.session))
        grant = Grant(identity=caller, config=config)
        value, expires_at = await mint(services.client_secrets, grant, asked.expires_after.seconds)
        persona = await persona_named(services, caller.user, config.model)
        shown = config.shown(new_id("sess")) | {"model": persona or services.settings.persona}
        return {"value": value, "expires_at": expires_at, "session": shown}

    return router
