"""The HTTP routes that list personas, and through which users make their own."""

from dataclasses import asdict
from functools import partial
from typing import Any

from fastapi import APIRouter, Request

from voice_companion.core.errors import Fault
from voice_companion.core.identity import Identity
from voice_companion.http.access import Caller, User
from voice_companion.http.memory_routes import whole_body
from voice_companion.personas.cards import Imported
from voice_companion.session.services import Services


def persona_routes(services: Services) -> APIRouter:
    router, own = APIRouter(prefix="/v1/personas"), services.own_personas

    def missing(persona_id: str) -> Fault:
        if persona_id in services.personas:
            return Fault("forbidden", "This character is the operator's.")
        return Fault("not_found", "There is no such character.")

    async def upload(request: Request, caller: Identity) -> bytes:
        return await services.limits.storage.admit_upload(caller, partial(whole_body, request))

    @router.get("")
    async def listed(user: User) -> dict[str, Any]:
        personas: list[dict[str, Any]] = [
            {"id": key, "name": persona.name, "language": persona.language}
            for key, persona in services.personas.items()
        ]
        personas += [asdict(one) | {"own": True} for one in await own.listed(user)]
        return {"default": services.settings.persona, "personas": personas}

    @router.post("", status_code=201)
    async def create(request: Request, caller: Caller) -> dict[str, Any]:
        return _stored(*await own.create(caller.user, partial(upload, request, caller)))

    @router.get("/{persona_id}")
    async def show(persona_id: str, user: User) -> dict[str, Any]:
        if (persona := await own.get(user, persona_id)) is None:
            raise missing(persona_id)
        return {"id": persona_id} | persona.model_dump(mode="json", exclude_none=True)

    @router.put("/{persona_id}")
    async def replace(persona_id: str, request: Request, caller: Caller) -> dict[str, Any]:
        if imported := await own.replace(caller.user, persona_id, partial(upload, request, caller)):
            return _stored(persona_id, imported)
        raise missing(persona_id)

    @router.delete("/{persona_id}", status_code=204)
    async def delete(persona_id: str, user: User) -> None:
        if not await own.delete(user, persona_id):
            raise missing(persona_id)

    return router


def _stored(persona_id: str, imported: Imported) -> dict[str, Any]:
    return {
        "id": persona_id,
        "name": imported.persona.name,
        "language": imported.persona.language,
        "left_out": [{"field": field, "reason": why} for field, why in imported.left_out.items()],
    }
