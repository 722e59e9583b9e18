"""What a client may send and how slowly, in whichever server the app runs."""

import asyncio
import time
from contextlib import suppress

from loguru import logger
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voice_companion.core.allowances import Allowances, Rate
from voice_companion.transports.frames import MAX_FRAME_BYTES

STALL_S = 30
SLOWEST_UPLOAD = 1024
"""Bytes a second."""
TEXT = Rate(16 << 20, 16)
"""Characters in a socket's text frames, which may be audio in Base64."""
LEAST_FRAME_CHARS = 1024

_TOO_BIG = 1009


class BrokenOffError(Exception):
    """An answer that has begun cannot be finished. The server then closes its connection."""


def bounded(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await app(scope, _bounded_frames(receive, send), send)
        try:
            await app(scope, _steady_body(receive), _steady_answer(send))
        except* BrokenOffError as errors:
            logger.warning("An answer was broken off: {}", errors.exceptions[0])
        return None

    return wrapped


def _steady_body(receive: Receive) -> Receive:
    """Only the time in which the app waits for it counts."""
    patience_s: float | None = STALL_S

    async def checked() -> Message:
        nonlocal patience_s
        if patience_s is None:
            return await receive()
        began = time.monotonic()
        try:
            async with asyncio.timeout(patience_s):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "The body came too slowly.", {"Connection": "close"}) from None
        earned_s = len(message.get("body", b"")) / SLOWEST_UPLOAD - (time.monotonic() - began)
        patience_s = min(STALL_S, patience_s + earned_s) if message.get("more_body") else None
        return message

    return checked


def _steady_answer(send: Send) -> Send:
    async def checked(message: Message) -> None:
        try:
            async with asyncio.timeout(STALL_S):
                await send(message)
        except TimeoutError:
            raise BrokenOffError("The client stopped reading.") from None

    return checked


def _bounded_frames(receive: Receive, send: Send) -> Receive:
    """Text is paced here because it is parsed before a session can count it."""
    allowance = Allowances()

    async def checked() -> Message:
        message = await receive()
        text = message.get("text") or ""
        if len(message.get("bytes") or text.encode()) > MAX_FRAME_BYTES:
            with suppress(OSError):
                await send({"type": "websocket.close", "code": _TOO_BIG})
            return {"type": "websocket.disconnect", "code": _TOO_BIG}
        if message.get("text") is not None:
            size = max(len(text), LEAST_FRAME_CHARS)
            if wait_s := allowance.borrow("", size, TEXT, time.monotonic()):
                await asyncio.sleep(wait_s)
        return message

    return checked
