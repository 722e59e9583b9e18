"""The ASGI application: the socket, the routes and the web client behind one guard."""

from collections.abc import Callable
from pathlib import Path

from fastapi import Depends, FastAPI, Request, WebSocket
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voice_companion.core.errors import Fault
from voice_companion.http.access import gate
from voice_companion.http.deadlines import bounded
from voice_companion.http.guard import LOCAL_ORIGIN, Guard
from voice_companion.http.refusals import refusal
from voice_companion.http.routes import routes
from voice_companion.http.sign_in import SignIn
from voice_companion.http.web_files import WebFiles
from voice_companion.memory.archive import Archive
from voice_companion.session.services import Services
from voice_companion.transports.native.connection import Connection
from voice_companion.transports.realtime.routes import realtime_routes

MAX_BODY_BYTES = 32 * 1024 * 1024

_TOO_LARGE = f"A body may have {MAX_BODY_BYTES} bytes."
_WEB = Path(__file__).parent.parent / "web"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' blob:; worker-src 'self' blob:; "
        "media-src 'self' blob:; img-src 'self' data: blob:; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def site(
    services: Services, archive: Archive, sign_in: SignIn, healthy: Callable[[], bool]
) -> ASGIApp:
    origins = services.settings.allowed_origins
    app = FastAPI(
        openapi_url=None,
        dependencies=[Depends(gate(services, sign_in))],
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={
            Fault: _on_fault,
            HTTPException: _on_http_error,
            ClientDisconnect: _on_hang_up,
        },
    )

    @app.websocket("/ws")
    async def talk(socket: WebSocket) -> None:
        await Connection(socket, services, sign_in).serve()

    @app.api_route("/", methods=["GET", "HEAD"])
    async def page() -> FileResponse:
        return FileResponse(_WEB / "index.html", media_type="text/html")

    app.include_router(routes(services, archive, healthy))
    app.include_router(realtime_routes(services, archive, sign_in))
    app.mount("/web", WebFiles(directory=_WEB))
    shared = CORSMiddleware(
        _mountable(bounded(_sized(app))),
        allow_origins=origins,
        allow_origin_regex=None if sign_in.required else LOCAL_ORIGIN,
        allow_methods=["*"],
        allow_headers=["Authorization"],
        expose_headers=["Retry-After"],
    )
    return Guard(shared, signs_in=sign_in.required, origins=origins)


def _mountable(app: ASGIApp) -> ASGIApp:
    """Adds the headers that must hold whichever server and app it runs in."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        root = scope.get("root_path", "")
        if not scope["path"].startswith(f"{root}/"):
            # With FastAPI(root_path=…), the path lacks what the proxy took off, and nothing
            # below a mount would match.
            scope = {**scope, "path": scope.get("app_root_path", root) + scope["path"]}
        if scope["type"] == "websocket":
            await app(scope, receive, send)
        else:
            private = scope["path"].startswith(f"{root}/v1/")
            await app(scope, receive, _with_headers(send, "no-store" if private else "no-cache"))

    return wrapped


def _sized(app: ASGIApp) -> ASGIApp:
    """Starlette refuses a body that is announced as too large in plain text, with no code."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        length = Headers(scope=scope).get("content-length", "")
        is_over = length.isdecimal() and float(length) > MAX_BODY_BYTES
        await (refusal(Fault("too_large", _TOO_LARGE)) if is_over else app)(scope, receive, send)

    return wrapped


def _with_headers(send: Send, caching: str) -> Send:
    async def marked(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
        await send(message)

    return marked


async def _on_fault(_: Request, fault: Fault) -> Response:
    return refusal(fault)


async def _on_hang_up(_: Request, __: ClientDisconnect) -> Response:
    return refusal(Fault("bad_message", "The upload broke off."))


async def _on_http_error(_: Request, error: HTTPException) -> Response:
    code = {404: "not_found", 413: "too_large"}.get(error.status_code, "bad_message")
    message = _TOO_LARGE if code == "too_large" else error.detail
    body = {"error": {"code": code, "message": message}}
    return JSONResponse(body, error.status_code, error.headers)
