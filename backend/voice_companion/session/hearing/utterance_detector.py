"""From one connection's microphone to decisions about whose turn it is."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import replace

import numpy as np

from voice_companion import tracing
from voice_companion.core.errors import Fault
from voice_companion.core.listening.echo import EchoMatcher
from voice_companion.core.listening.endpointing import STILL_SPEECH, Endpointer, Frame
from voice_companion.core.listening.events import Abandoned, Finished, Hearing, Playing, Started
from voice_companion.core.listening.overlap import Backdrop
from voice_companion.core.opus import Codec
from voice_companion.core.ports.hearing import FRAME, FRAME_MS, RATE, Clip, Recognition, Samples
from voice_companion.node.microphones import Listener
from voice_companion.session.hearing.microphone import STALL_S, Microphone, Pace, Sound
from voice_companion.session.hearing.transcriber import Transcriber

STALL_IN_SPEECH_S = 2
LONGEST_FRAME_S = 2
FILL_FRAMES = 8
_UNTIMED = nullcontext()


class UtteranceDetector:
    def __init__(
        self,
        transcriber: Transcriber,
        *,
        sample_rate: int,
        push: bool,
        language: str,
        playing: Callable[[], Playing | None],
        tell: Callable[[Hearing], Awaitable[None]],
        meter: Callable[[int], None],
        listener: Listener,
        codec: Codec = "pcm",
    ) -> None:
        """`meter` is told the milliseconds that were transcribed for no `Finished`."""
        self._transcriber, self._playing, self._tell, self._meter = (
            transcriber,
            playing,
            tell,
            meter,
        )
        self._listener = listener
        self._wake = asyncio.Event()
        self._microphone = Microphone(sample_rate, self._wake, codec)
        self._decodes = codec == "opus"
        self._detector = transcriber.detector()
        self._echo = EchoMatcher()
        self._endpointer = Endpointer(push=push, language=language)
        self._clip: Clip | None = None
        self._job: asyncio.Task[Recognition | Fault] | None = None
        self._filled_at = 0.0
        self._transcribed_ms = self._heard_ms = self._onset_ms = 0
        self._resting = False
        self._on_rest: Callable[[], None] | None = None

    @property
    def has_input(self) -> bool:
        return not self._resting or self._microphone.waiting

    @property
    def in_utterance(self) -> bool:
        return not self._endpointer.idle

    def watch(self, on_rest: Callable[[], None]) -> None:
        """From now on, call it whenever all input has been heard."""
        if self._on_rest is None:
            self._on_rest = on_rest
            self._wake.set()

    def flush_meter(self) -> None:
        if self._transcribed_ms:
            self._meter(self._transcribed_ms)
            self._transcribed_ms = 0

    def feed(self, frame: bytes) -> float:
        """The seconds of it that will be heard. Never waits.

        Raises `Fault`: `bad_audio`, and now and then `overloaded` or `audio_too_fast`.
        """
        if not self._listener.admits_frame():
            return 0
        self._listener.backlog_s = self._microphone.waiting_s
        # Timing costs more than taking in PCM does.
        with self._listener.working() if self._decodes else _UNTIMED:
            return self._microphone.put(frame, has_room=self._listener.has_room())

    def push_to_talk(self, push: bool) -> None:
        self._endpointer.push = push

    def end(self, request_id: str | None, discards: bool = False) -> None:
        """Ends the utterance after the audio fed so far. Raises `Fault` in a flood."""
        self._microphone.put_end(request_id, discards)

    async def run(self) -> None:
        """Until it is cancelled."""
        try:
            while True:
                self._wake.clear()
                # A fault waits until the words are needed, as more speech would ask again.
                words = self._job.result() if self._job and self._job.done() else None
                if isinstance(words, Recognition):
                    self._job = None
                    await self._act(self._endpointer.heard(words))
                with self._listener.working():
                    sound, end = self._microphone.take()
                    chances = self._detector.chances(sound.frames) if sound else []
                if sound:
                    await self._hear(sound, chances)
                if end:
                    await self._act(self._endpointer.end(end.request_id, discards=end.discards))
                if self._endpointer.idle:
                    self.flush_meter()
                self._listener.in_utterance = self.in_utterance
                self._listener.backlog_s = self._microphone.waiting_s
                if sound and self._microphone.waiting:
                    await self._listener.give_way()
                else:
                    self._listener.caught_up()
                    await self._rest()
        finally:
            await self._cancel_job()

    async def _rest(self) -> None:
        microphone = self._microphone
        microphone.pace = self._pace()
        if not self._endpointer.needs_time:
            await self._woken()
            return
        # A client that stops sending is taken to be silent. In mid-word, the network is likelier.
        patience_s = STALL_IN_SPEECH_S if self._endpointer.speaking else STALL_S
        stalled_at = microphone.arrived + min(microphone.frame_s, LONGEST_FRAME_S) + patience_s
        due = max(stalled_at, self._filled_at + FILL_FRAMES * FRAME_MS / 1000)
        with suppress(TimeoutError):
            async with asyncio.timeout(max(0, due - time.monotonic())):
                await self._woken()
        if not self._wake.is_set() and not microphone.waiting:
            missed_s = time.monotonic() - max(microphone.arrived, self._filled_at)
            frames = int(min(missed_s, STALL_S) * 1000 / FRAME_MS)
            self._filled_at = time.monotonic()
            silence = Sound(np.zeros((frames, FRAME), np.float32), microphone.arrived)
            await self._hear(silence, [0.0] * frames, missing=True)

    def _pace(self) -> Pace:
        if self._on_rest or not self._endpointer.idle:
            return "at once"
        if self._listener.is_hushed:
            return "hushed"
        return "at once" if self._playing() else "lazy"

    async def _woken(self) -> None:
        self._resting = True
        if self._on_rest:
            self._on_rest()
        try:
            await self._wake.wait()
        finally:
            self._resting = False

    async def _hear(self, sound: Sound, chances: list[float], missing: bool = False) -> None:
        if sound.gap_s:
            # Some of it may have been filled with silence already.
            self._endpointer.skip(int(1000 * min(sound.gap_s, sound.arrived - self._filled_at)))
        if chances:
            self._listener.is_hushed = not any(chances)
        if self._endpointer.idle and max(chances, default=0) < STILL_SPEECH:
            reply = self._follow_reply(sound.frames, is_hushed=not any(chances))
            self._heard_ms += 0 if missing else len(chances) * FRAME_MS
            self._endpointer.rest(sound.frames, reply is not None and not reply.active())
            return
        for audio, chance in zip(sound.frames, chances, strict=True):
            if self._endpointer.idle:
                self._onset_ms = self._heard_ms
            self._heard_ms += 0 if missing else FRAME_MS
            echo, backdrop = False, None
            if reply := self._follow_reply(audio):
                position_ms = reply.position_ms()
                remaining_ms = reply.sound.length_ms - position_ms
                backdrop = Backdrop(reply.text, reply.active(), remaining_ms)
                if chance >= STILL_SPEECH:
                    with self._listener.working():
                        echo = self._echo.matches(reply.sound, position_ms)
                    await asyncio.sleep(0)
            frame = Frame(audio, chance, echo, backdrop, sound.arrived)
            await self._act(self._endpointer.feed(frame))

    def _follow_reply(self, frames: Samples, *, is_hushed: bool = False) -> Playing | None:
        if not (reply := self._playing()):
            self._echo.forget()
        elif is_hushed:
            self._echo.hear_hush(len(frames))
        else:
            self._echo.hear(frames)
        return reply

    async def _act(self, told: list[Hearing]) -> None:
        while True:
            for hearing in told:
                if isinstance(hearing, Started):
                    hearing = Started(self._onset_ms)
                elif isinstance(hearing, Finished | Abandoned):
                    hearing = replace(hearing, at_ms=self._heard_ms)
                if isinstance(hearing, Finished):
                    hearing = replace(hearing, transcribed_ms=self._transcribed_ms)
                    self._transcribed_ms, self._listener.spoke_at = 0, time.monotonic()
                await self._tell(hearing)
            if self._endpointer.clip is not self._clip:
                await self._cancel_job()
                self._clip = self._endpointer.clip
                if self._clip:
                    self._job = asyncio.create_task(self._transcribe(self._clip))
                    self._job.add_done_callback(lambda _: self._wake.set())
            if not (self._job and self._endpointer.blocked):
                return
            result, self._job = await self._job, None
            told = (
                self._endpointer.fail(result)
                if isinstance(result, Fault)
                else self._endpointer.heard(result)
            )

    async def _transcribe(self, clip: Clip) -> Recognition | Fault:
        self._transcribed_ms += len(clip.audio) * 1000 // RATE
        try:
            with tracing.transcription(clip):
                return await self._transcriber.transcribe(clip, self._listener.user)
        except Fault as fault:
            return fault

    async def _cancel_job(self) -> None:
        job, self._job = self._job, None
        if job and job.cancel():
            await asyncio.wait([job])
