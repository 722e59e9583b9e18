"""One turn at work: it feeds its state machine, and carries out what that decides."""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self

from loguru import logger

from voice_companion import telemetry, tracing
from voice_companion.core import events
from voice_companion.core import turn_signals as s
from voice_companion.core.commands import TurnRequest
from voice_companion.core.emotion import Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.listening.thinned import ThinnedAudio
from voice_companion.core.ports.store import DuplicateRequestError, TurnKey, TurnRecord
from voice_companion.core.speech import Timeline
from voice_companion.core.turn_info import TurnInfo
from voice_companion.core.turn_state import Phase, TurnRules, TurnState
from voice_companion.core.usage import Usage
from voice_companion.logs import describe
from voice_companion.session import metering
from voice_companion.session.scope import SessionScope
from voice_companion.session.tts_worker import TtsWorker

STORE_RETRIES_S = (0.5, 1, 2, 4)
"""A reply outlasts a restart of the database."""


class Turn:
    """Anything may `post` to it. A post runs to its end with no await, so no two overlap."""

    def __init__(
        self,
        scope: SessionScope,
        request: TurnRequest,
        after: Callable[["Turn"], Awaitable[None]],
        state: TurnState | None = None,
    ) -> None:
        """`after` is called each time that its end has been stored."""
        self.request = request
        self.state = state or TurnState(_rules(scope))
        self.key = TurnKey(0, 0)
        self.tally = metering.Tally()
        self.is_guess = self.has_run_tools = self.is_paused = False
        self.is_marked = False
        """Whether the model has reported a crisis in it."""
        self.followed = False
        """Whether the next turn is already waiting for it."""
        self._scope, self._after = scope, after
        self._log_id = secrets.token_hex(4)
        self._workers: set[asyncio.Task[None]] = set()
        self._voice: TtsWorker | None = None
        self._busy = ExitStack()
        self._timer: asyncio.TimerHandle | None = None
        self._unsaved: TurnRecord | None = None
        self._saving: asyncio.Task[None] | None = None
        self._usage: Usage | None = None
        self._refusal: Exception | None = None
        self._has_sounded = False
        self._trace: tracing.Trace | None = None
        self._moved = asyncio.Event()

    @property
    def info(self) -> TurnInfo:
        return self._scope.caller.turn_info(self.request)

    def post(self, signal: s.Signal) -> None:
        phase = self.state.phase
        for effect in self.state.handle(signal, time.monotonic()):
            self._carry_out(effect)
        if self.state.phase is not phase:
            self._moved.set()
            self._scope.presence.changed.set()

    def start(self, work: Callable[[Self], Awaitable[None]]) -> None:
        if self.request.kind == "speech":
            utterance = self._scope.utterance
            self._trace = utterance.trace if self.is_guess else utterance.hand_over()
        if not self.is_guess:
            self._trace = self._trace or tracing.Trace.begin(*self._scope.caller.traced_as)
        self.spawn(self._run(work))

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """A task that ends with the turn."""
        self._workers.add(task := self._task(work))
        task.add_done_callback(self._workers.discard)
        return task

    def confirm(self, request: TurnRequest) -> None:
        """The user has finished, with the words that were guessed."""
        self.request, self.is_guess = request, False
        self._trace = self._scope.utterance.hand_over()
        self._moved.set()

    def commit(
        self, key: TurnKey, heard: Sequence[tuple[str, Feeling]] = (), heard_words: str = ""
    ) -> None:
        self.key = key
        self._busy.enter_context(self._scope.services.admission.busy())
        turn = events.TurnId(key.number, self.request.id)
        self.post(s.Committed(turn, self.request.since, heard, heard_words))
        if self._scope.presence.leaving:
            self.leave()
        elif self._scope.caller.options.audio and self._scope.services.synthesizer:
            self.spawn(self._scope.services.synthesizer.prepare())

    def pause(self) -> None:
        self.is_paused = True
        self.post(s.Paused(self.tally.usage(self._scope.caller.address, "turn")))

    def go_on(self) -> None:
        self.is_paused = False
        self._moved.set()

    async def may_go_on(self, patience_s: float) -> bool:
        """Patience begins when the words before the pause have been played."""
        if self.is_paused:
            playing_s = max(0, self.state.playback.remaining_s(time.monotonic()))
            with suppress(TimeoutError):
                async with asyncio.timeout(playing_s + patience_s):
                    await self._until(lambda: not self.is_paused)
        return not self.is_paused

    def leave(self) -> None:
        self.post(s.ClientLeft())
        self.rest()

    def rest(self) -> None:
        """Nobody listens to it any more."""
        if self._timer:
            self._timer.cancel()

    async def confirmed(self) -> None:
        await self._until(lambda: not self.is_guess)

    async def admitted(self) -> None:
        """Raises what it was refused with."""
        await self._until(lambda: self.state.phase is not Phase.SPECULATIVE)
        if self._refusal:
            raise self._refusal

    async def stopped(self) -> None:
        """Once it has ended: until no engine works for it."""
        if self._workers:
            await asyncio.wait(self._workers)

    async def closed(self) -> None:
        await self._until(lambda: self.state.phase in (Phase.PLAYING, Phase.OVER))

    # What the utterance detector needs to know of a reply.

    @property
    def text(self) -> str:
        return self.state.playback.text

    @property
    def sound(self) -> ThinnedAudio:
        return self.state.sound

    def position_ms(self) -> int:
        return self.state.position_ms(time.monotonic())

    def quiet_for_s(self) -> float:
        return self.state.quiet_for_s(time.monotonic())

    def active(self) -> bool:
        return self.quiet_for_s() < 0

    def _carry_out(self, effect: s.Effect) -> None:
        outbox = self._scope.outbox
        match effect:
            case s.Queue(event):
                outbox.queue(event, partial(self.post, s.Delivered(event)))
                self._observe(event)
            case s.Send(events.Faulted(fault)) if self._was_told(fault):
                pass
            case s.Send(event):
                outbox.send(event)
                self._observe(event)
            case s.Speak(index, text, feeling):
                self._voice = self._voice or self._new_voice()
                self._voice.put(index, text, feeling)
            case s.Silence():
                outbox.purge()
                self._busy.close()
                if self._voice:
                    self._voice.stop()
            case s.WakeIn(seconds):
                self.rest()
                self._timer = asyncio.get_running_loop().call_later(seconds, self.post, s.Woken())
            case s.Checkpoint(record):
                waits, self._unsaved = self._unsaved, record
                if not waits:
                    self._saving = self._task(self._checkpoint(self._saving))
            case s.Close(record):
                self._busy.close()
                self._unsaved = self._voice = None
                for task in self._workers:
                    task.cancel()
                self._saving = self._task(self._close(record, self._saving))

    async def _run(self, work: Callable[[Self], Awaitable[None]]) -> None:
        failure: Fault | DuplicateRequestError | None = None
        try:
            await work(self)
        except (Fault, DuplicateRequestError) as error:
            failure = error
        except Exception as error:
            logger.error("A turn failed: {}", describe(error))
            failure = Fault("internal", "The turn failed; the server's log says why.")
        if self.state.phase is Phase.SPECULATIVE:
            self._refusal = failure
            self.post(s.Discarded())
        else:
            self.post(s.WritingEnded(failure if isinstance(failure, Fault) else None))

    async def _checkpoint(self, earlier: asyncio.Task[None] | None) -> None:
        await _after(earlier)
        record, self._unsaved = self._unsaved, None
        with suppress(Fault):
            if record and not await self._scope.services.store.save(self.key, record):
                self.post(s.Superseded())

    async def _close(self, record: TurnRecord | None, earlier: asyncio.Task[None] | None) -> None:
        await self.stopped()
        await _after(earlier)
        store_fault = await self._save(record) if record else None
        hook_fault = None
        if self._usage is None:
            self._usage = self.tally.usage(
                self._scope.caller.address,
                "speculation" if self.is_guess else "turn",
                self.request.id,
            )
            hook_fault = await metering.report(self._scope.services.hooks, self._usage)
        self.post(s.Closed(self._usage, store_fault, hook_fault))
        if self._trace and not self.is_guess and self.state.phase is not Phase.CLOSING:
            self._trace.end(self.request, self.state, self._usage, self._refusal or store_fault)
        if record and self.state.phase is not Phase.CLOSING:
            await self._after(self)

    async def _save(self, record: TurnRecord) -> Fault | None:
        store = self._scope.services.store
        give_up_at, waits_s = time.monotonic() + sum(STORE_RETRIES_S), iter(STORE_RETRIES_S)
        while True:
            try:
                with tracing.step("store_reply"):
                    await store.save(self.key, record, for_done=self.state.running)
                return None
            except Fault as fault:
                wait_s = next(waits_s, None) if fault.retry_after_s else None
                if wait_s is None or time.monotonic() > give_up_at:
                    return Fault(fault.code, f"Not stored. {fault.message}")
                await asyncio.sleep(wait_s)

    def _was_told(self, fault: Fault) -> bool:
        synthesizer, address = self._scope.services.synthesizer, self._scope.caller.address
        return synthesizer is not None and synthesizer.reports.is_repeat(address, fault)

    def _new_voice(self) -> TtsWorker:
        caller, synthesizer = self._scope.caller, self._scope.services.synthesizer
        self._scope.languages.follow(self.request.text)

        def speak(text: str, feeling: Feeling, first: bool) -> AsyncGenerator[bytes | Timeline]:
            assert synthesizer
            return synthesizer.speak(
                text,
                feeling.emotion,
                caller.persona.sounding(feeling),
                caller.language,
                first=first,
                heard=self._scope.languages.follow(text),
                intensity=feeling.intensity,
            )

        return TtsWorker(
            speak if synthesizer and caller.options.audio else None,
            self.tally,
            post=self.post,
            room=self._scope.outbox.room,
            spawn=self.spawn,
        )

    def _observe(self, event: events.SessionEvent) -> None:
        match event:
            case events.AudioMade() if not self._has_sounded:
                self._has_sounded = True
                telemetry.first_audio_sent(time.monotonic() - self.request.since)
            case events.EmotionChosen(feeling=feeling):
                telemetry.emotion_sent(feeling, time.monotonic() - self.request.since)
                log = logger.bind(request_id=self.request.id or self._log_id)
                log.info("Emotion sent: {} ({})", feeling.emotion, feeling.source)
            case events.TurnEnded(status=status):
                telemetry.turn_ended(status)

    def _task(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        log_id = self.request.id or self._log_id
        with logger.contextualize(request_id=log_id), tracing.within(self._trace):
            return self._scope.tasks.create_task(work)

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._moved.clear()
            await self._moved.wait()


def _rules(scope: SessionScope) -> TurnRules:
    services, options = scope.services, scope.caller.options
    return TurnRules(
        resume_s=services.settings.resume_s if options.resumable else None,
        keeps_audio=services.transcriber is not None and not options.push_to_talk,
        in_packets=options.output_codec == "opus",
    )


async def _after(task: asyncio.Task[None] | None) -> None:
    """A turn's writes reach the store in order."""
    if task and not task.done():
        await asyncio.wait([task])
