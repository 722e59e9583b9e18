"""The page's files."""

from pathlib import PurePath

from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class WebFiles(StaticFiles):
    """Python asks the system for a file's type, and Windows may call a script `text/plain`."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if media_type := _TYPES.get(PurePath(path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        return response
