"""Acts on what is heard through a session's microphone."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from voice_companion.core.commands import TurnRequest
from voice_companion.core.errors import Fault
from voice_companion.core.events import SpeechBegan, SpeechEnded, Transcribed
from voice_companion.core.listening import events as heard
from voice_companion.core.turn_signals import Held
from voice_companion.core.turn_state import ECHO_S
from voice_companion.node.intake import Pace
from voice_companion.session import metering
from voice_companion.session.hearing.utterance_detector import UtteranceDetector
from voice_companion.session.scope import SessionScope
from voice_companion.session.turn_taking import TurnTaking

GOES_ON_S = 5
REMIND_S = 5


class SpeechInput:
    """The detector starts with the first audio, so a session that only types pays nothing."""

    def __init__(
        self,
        scope: SessionScope,
        turns: TurnTaking,
        tell: Callable[[heard.Hearing], Awaitable[None]],
        pace: Pace,
    ) -> None:
        self.speaking = False
        self._scope, self._turns, self._tell, self._pace = scope, turns, tell, pace
        self._detector: UtteranceDetector | None = None
        self._task: asyncio.Task[None] | None = None
        self._reminded_at = -float("inf")
        self._shut = False
        self._spoken_turn: int | None = None
        self._continues: int | None = None

    def feed(self, pcm: bytes) -> None:
        self._pace.count_bytes(len(pcm))
        listens = self._scope.services.transcriber is not None
        if not self._shut and (listens or time.monotonic() - self._reminded_at > REMIND_S):
            self._reminded_at = time.monotonic()
            self._pace.count_audio(self._listening().feed(pcm))

    def end(self, request_id: str | None, discards: bool = False) -> None:
        if not self._shut:
            self._listening().end(request_id, discards)

    def follow_options(self) -> None:
        if self._detector:
            self._detector.push_to_talk(self._scope.caller.options.push_to_talk)

    def holds_speech(self) -> bool:
        """Whether something heard may still become a message. If so, it wakes the session later."""
        if self._detector is None:
            return False
        self._detector.watch(self._scope.presence.changed.set)
        return self._detector.has_input or (self._detector.in_utterance and not self._shut)

    def shut(self, *, end_utterance: bool) -> None:
        """Take no more audio. What has come is still heard."""
        if end_utterance and self.holds_speech():
            with suppress(Fault):
                self.end(None)
        self._shut = True

    def stop(self) -> None:
        self._shut = True
        self._scope.utterance.dropped()
        if self._detector and self._task:
            self._detector.flush_meter()
            self._task.cancel()

    async def act(self, hearing: heard.Hearing) -> None:
        turns, options = self._turns, self._scope.caller.options
        match hearing:
            case heard.Hold() | heard.Release() if turns.latest and not options.client_leads:
                turns.latest.post(Held(isinstance(hearing, heard.Hold)))
            case heard.Started(at_ms):
                await self._started(at_ms)
            case heard.Paused(text) if options.answers_speech or options.push_to_talk:
                await turns.speculate(text)
            case heard.Continued():
                await turns.drop_guess()
            case heard.Finished():
                await self._finished(hearing)
            case heard.Abandoned(request_id, at_ms):
                self._tell_of_end(SpeechEnded("", request_id, at_ms))
                await self._no_turn("", request_id)
            case heard.Failed(fault):
                raise fault

    def _dismiss(self, reason: Fault) -> None:
        presence = self._scope.presence
        presence.closing = presence.closing or reason
        self.shut(end_utterance=True)
        presence.changed.set()

    async def _started(self, at_ms: int) -> None:
        turn, self.speaking = self._turns.latest, True
        self._scope.outbox.send(SpeechBegan(at_ms))
        self._scope.utterance.began(*self._scope.caller.traced_as)
        if turn and self._scope.caller.options.barges_in:
            await self._turns.interrupt()
        # Speech that goes on before any of the answer was heard belongs to the same message.
        unanswered = turn and turn.state.heard == "" and turn.quiet_for_s() < GOES_ON_S
        unanswered = unanswered and turn and turn.key.number == self._spoken_turn
        self._continues = self._spoken_turn if unanswered else None

    async def _finished(self, speech: heard.Finished) -> None:
        self.speaking, presence = False, self._scope.presence
        self._scope.utterance.finished(speech.ended_at)
        # A client that has to go can no longer ask for the turn.
        is_last = presence.leaving or presence.closing is not None
        answers = self._scope.caller.options.answers_speech or is_last
        self._tell_of_end(
            SpeechEnded(
                speech.text, speech.request_id, speech.at_ms, speech.transcribed_ms, answers
            )
        )
        if not answers:
            self._spoken_turn = self._continues = None
            self._meter(speech.transcribed_ms)
            return
        request = TurnRequest(
            "speech",
            speech.ended_at,
            speech.text,
            speech.request_id,
            continues=self._continues,
            transcribed_ms=speech.transcribed_ms,
        )
        try:
            await self._turns.answer(request)
        except Fault:
            await self._no_turn(speech.text, speech.request_id)
            raise
        self._spoken_turn = self._turns.latest.key.number if self._turns.latest else None
        self._continues = None

    async def _no_turn(self, text: str, request_id: str | None) -> None:
        self.speaking, self._spoken_turn, self._continues = False, None, None
        await self._turns.drop_guess()
        self._scope.utterance.dropped()
        self._scope.outbox.send(Transcribed(text, request_id))

    def _tell_of_end(self, end: SpeechEnded) -> None:
        if self._scope.caller.options.client_leads:
            self._scope.outbox.send(end)

    def _meter(self, transcribed_ms: int) -> None:
        """For sound that was transcribed, and began no turn."""
        tally = metering.Tally(transcribed_ms=transcribed_ms)
        usage = tally.usage(self._scope.caller.address, "listening")
        self._scope.tasks.create_task(metering.report(self._scope.services.hooks, usage))

    def _playing(self) -> heard.Playing | None:
        turn = self._turns.latest
        return turn if turn and turn.quiet_for_s() < ECHO_S else None

    def _listening(self) -> UtteranceDetector:
        if (transcriber := self._scope.services.transcriber) is None:
            raise Fault("stt_off", "This server does not listen: COMPANION_STT is none.")
        if self._detector is None:
            caller, microphones = self._scope.caller, self._scope.services.admission.microphones
            listener = microphones.open(caller.address.user, self._dismiss)
            self._detector = UtteranceDetector(
                transcriber,
                sample_rate=caller.options.input_sample_rate,
                codec=caller.options.input_codec,
                push=caller.options.push_to_talk,
                language=caller.language,
                playing=self._playing,
                tell=self._tell,
                meter=self._meter,
                listener=listener,
            )
            context = self._scope.utterance.context()
            self._task = self._scope.tasks.create_task(self._detector.run(), context=context)
            self._task.add_done_callback(lambda _: microphones.close(listener))
        return self._detector
