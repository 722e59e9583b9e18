"""Speaks a reply's chunks in order, making the next one while the current one is sent."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from voice_companion import telemetry, tracing
from voice_companion.core.emotion import Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.speech import Timeline
from voice_companion.core.turn_signals import Signal, VoiceBegan, VoiceEnded, VoiceMade
from voice_companion.session.metering import Tally

AT_ONCE = 2
QUEUED_PIECES = 512
FRAME_BYTES = 48 * 1024
"""Pieces that are ready together are joined up to about this size."""

Voicing = Callable[[str, Feeling, bool], AsyncGenerator[bytes | Timeline]]
"""Takes a chunk, its feeling, and whether it is the first."""


@dataclass(slots=True)
class _Job:
    index: int
    text: str
    feeling: Feeling
    pieces: asyncio.Queue[bytes | Timeline | Fault | None] = field(
        default_factory=lambda: asyncio.Queue(QUEUED_PIECES)
    )
    task: asyncio.Task[None] | None = None


class TtsWorker:
    """After a failure the rest goes out as text, so a dead voice costs one deadline, not many."""

    def __init__(
        self,
        speak: Voicing | None,
        tally: Tally,
        *,
        post: Callable[[Signal], None],
        room: Callable[[], Awaitable[None]],
        spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]],
    ) -> None:
        self._speak, self._tally = speak, tally
        self._post, self._room, self._spawn = post, room, spawn
        self._jobs: list[_Job] = []
        self._sent = 0
        self._sender: asyncio.Task[None] | None = None

    def put(self, index: int, text: str, feeling: Feeling) -> None:
        """Never waits: the limit on a reply's length bounds the list."""
        self._jobs.append(_Job(index, text, feeling))
        self._start_voices()
        if self._sender is None or self._sender.done():
            self._sender = self._spawn(self._send_all())

    def stop(self) -> None:
        for task in (self._sender, *(job.task for job in self._jobs)):
            if task:
                task.cancel()

    def _start_voices(self) -> None:
        for job in self._jobs[self._sent : self._sent + AT_ONCE]:
            if self._speak and job.task is None:
                job.task = self._spawn(self._voice(self._speak, job))

    async def _send_all(self) -> None:
        while self._sent < len(self._jobs):
            job, fault = self._jobs[self._sent], None
            self._post(VoiceBegan(job.index))
            if self._speak:
                fault = await self._send(job)
            elif job.task:
                job.task.cancel()
            # Another chunk may be in a language that has a voice.
            if fault and fault.code != "no_voice":
                self._speak = None
            self._post(VoiceEnded(job.index, fault))
            self._sent += 1
            self._start_voices()

    async def _send(self, job: _Job) -> Fault | None:
        ready = bytearray()
        while True:
            piece = await job.pieces.get()
            if isinstance(piece, bytes):
                ready += piece
                if len(ready) < FRAME_BYTES and not job.pieces.empty():
                    continue
            if ready:
                self._post(VoiceMade(job.index, bytes(ready)))
                ready.clear()
                await self._room()
            if isinstance(piece, Timeline):
                self._post(VoiceMade(job.index, piece))
            elif not isinstance(piece, bytes):
                return piece

    async def _voice(self, speak: Voicing, job: _Job) -> None:
        began: float | None = time.monotonic()
        try:
            voice = speak(job.text, job.feeling, job is self._jobs[0])
            async with aclosing(tracing.chunk(job.index, job.text, voice)) as pieces:
                async for piece in pieces:
                    if began is not None:
                        telemetry.stage_took("tts_first_audio", time.monotonic() - began)
                        began = None
                    if isinstance(piece, bytes):
                        self._tally.audio_bytes += len(piece)
                    await job.pieces.put(piece)
        except Fault as fault:
            await job.pieces.put(fault)
        else:
            await job.pieces.put(None)
