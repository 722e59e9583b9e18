"""The HTTP routes through which users upload their pictures, and see them again."""

import re
from functools import partial

from fastapi import APIRouter, Request, Response

from voice_companion.core.errors import Fault
from voice_companion.core.pictures import ID_PATTERN, MAX_UPLOAD_BYTES
from voice_companion.http.access import Caller, User
from voice_companion.session.services import Services


def picture_routes(services: Services) -> APIRouter:
    router = APIRouter(prefix="/v1/images")

    @router.post("", status_code=201)
    async def upload(request: Request, caller: Caller) -> dict[str, str]:
        body = partial(services.limits.storage.admit_upload, caller, partial(_body, request))
        picture = await services.album.upload(caller.user, body)
        services.sight.expect(caller.user, picture)
        return {"id": picture.id}

    @router.get("/{picture_id}")
    async def download(picture_id: str, user: User) -> Response:
        named = [picture_id] if re.fullmatch(ID_PATTERN, picture_id) else []
        if picture := (await services.album.store.get(user, named)).get(picture_id):
            return Response(picture.jpeg, media_type="image/jpeg")
        raise Fault("not_found", "There is no such picture.")

    return router


async def _body(request: Request) -> bytes:
    too_large = Fault("too_large", f"A picture may have {MAX_UPLOAD_BYTES >> 20} MiB.")
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise too_large
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > MAX_UPLOAD_BYTES:
            raise too_large
    return bytes(body)
