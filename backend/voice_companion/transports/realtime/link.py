"""The two ends between which a Realtime connection stands: its client, and its session."""

import asyncio
import secrets
from collections import deque
from typing import Any

from fastapi import WebSocket
from pydantic_core import to_json

from voice_companion.core.commands import CatchUp
from voice_companion.core.errors import Fault
from voice_companion.session.session import Session

_OUR_FAULTS = (
    *("llm_failed", "llm_timeout", "empty_reply", "too_many_steps", "tts_failed", "stt_failed"),
    *("hook_failed", "overloaded", "shutting_down", "unavailable", "internal"),
)


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(10)}"


def error_of(fault: Fault) -> dict[str, Any]:
    kind = "server_error" if fault.code in _OUR_FAULTS else "invalid_request_error"
    error: dict[str, Any] = {"type": kind}
    if fault.retry_after_s is not None:
        error["retry_after_ms"] = round(fault.retry_after_s * 1000)
    return error | {"code": fault.code, "message": fault.message}


class Link:
    """The reader and the writer both `emit`, in step with their changes, and then `flush`."""

    session: Session

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._frames: deque[str] = deque()
        self._sending = asyncio.Lock()
        self._caught_up = asyncio.Event()
        self._name, self._count = new_id("event"), 0

    def emit(self, kind: str, /, **fields: object) -> None:
        self._count += 1
        event = {"type": kind, "event_id": f"{self._name}_{self._count}", **fields}
        self._frames.append(to_json(event).decode())

    def emit_error(self, fault: Fault, event_id: str | None = None) -> None:
        self.emit("error", error=error_of(fault) | {"event_id": event_id})

    async def flush(self) -> None:
        if self._frames:
            async with self._sending:
                while self._frames:
                    await self._socket.send_text(self._frames.popleft())

    async def catch_up(self) -> None:
        """For the reader: until all that the session was given is done, and has been emitted."""
        self._caught_up.clear()
        await self.session.receive(CatchUp())
        await self._caught_up.wait()

    def caught_up(self) -> None:
        self._caught_up.set()
