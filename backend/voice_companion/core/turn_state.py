"""The state machine that owns a turn: signals and the time go in, effects come out.

SPECULATIVE -> COMMITTED -> CLOSING -> PLAYING -> CLOSING -> OVER
     |             |           |
     |             +-> DETACHED -> CLOSING -> OVER
     +-> CLOSING -> OVER
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal, Self

from voice_companion.core import events, language, shifts
from voice_companion.core import turn_signals as s
from voice_companion.core.emotion import NO_FEELING, Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.listening.thinned import ThinnedAudio
from voice_companion.core.memory.provenance import Source
from voice_companion.core.packet_fitting import PacketFitter
from voice_companion.core.playback import Playback
from voice_companion.core.ports.store import StillPlaying, TurnRecord
from voice_companion.core.reply import Chunk, Text
from voice_companion.core.speech import BYTES_PER_MS, Mouth, Timeline
from voice_companion.core.voice.timeline import moved

ECHO_S = 2
"""How long after a reply its echo may still arrive."""

End = Literal["completed", "failed", "interrupted", "parked", "discarded"]


class Phase(Enum):
    SPECULATIVE = auto()
    """A guess, or a message that is yet to be admitted. Nothing is sent or stored."""
    COMMITTED = auto()
    """Its input is stored, and its reply is being written and sent."""
    DETACHED = auto()
    """Its client is gone and may resume, so the reply is written to its end."""
    CLOSING = auto()
    """It has ended, and that is being stored."""
    PLAYING = auto()
    """The client has all of it, and can still cut it short."""
    OVER = auto()


_WRITING = (s.Prompted, s.Wrote, s.AskedClient, s.Paused, s.WritingEnded, s.Superseded)
_SENDING = (s.VoiceBegan, s.VoiceMade, s.VoiceEnded, s.Delivered)
_LISTENING = (s.PlayedTo, s.Held, s.Interrupted, s.ClientLeft, s.Woken)
_TAKES: dict[Phase, tuple[type, ...]] = {
    Phase.SPECULATIVE: (s.Committed, s.Discarded),
    Phase.COMMITTED: (*_WRITING, *_SENDING, *_LISTENING),
    Phase.DETACHED: (*_WRITING, s.Interrupted),
    Phase.CLOSING: (s.Closed, *_LISTENING),
    Phase.PLAYING: _LISTENING,
    Phase.OVER: (s.Woken,),
}
"""Any other signal is late, such as audio from work that is yet to be cancelled."""


@dataclass(frozen=True, slots=True)
class TurnRules:
    resume_s: float | None = None
    """How long it waits for a client that lost its connection, if it does."""
    keeps_audio: bool = False
    """So that its echo can be told from speech."""
    in_packets: bool = False
    """Its audio is sent as Opus."""


class TurnState:
    def __init__(self, rules: TurnRules) -> None:
        self.phase = Phase.SPECULATIVE
        self.end: End | None = None
        self.id = events.TurnId(0)
        self.feeling: Feeling | None = None
        self.chunks: list[str] = []
        self.feelings: list[Feeling] = []
        """One for each chunk."""
        self.felt = NO_FEELING
        """That of the next chunk."""
        self.fault: Fault | None = None
        """Why the writing failed."""
        self.heard: str | None = None
        """Set once playback has stopped short."""
        self.running = False
        """From its commit until the client has been told how it ended, or would have been."""
        self.playback = Playback()
        self.sound = ThinnedAudio()
        self._rules = rules
        self._fitter = PacketFitter() if rules.in_packets else None
        self._sources: list[Source] = []
        self._since = self._stopped_at = 0.0
        self._heard_before = ""
        self._timings: dict[str, int] = {}
        self._written = self._gone = False
        self._voiced = self._queued = self._closing = self._kept_chunks = 0
        self._made_bytes = self._chunk_start_ms = 0
        self._voice_fault: Fault | None = None
        self._untold: list[Fault] = []
        self._pause: s.Paused | None = None

    @classmethod
    def still_playing(cls, reply: StillPlaying, now: float) -> Self:
        """A turn of an earlier connection."""
        state = cls(TurnRules())
        state.phase, state.end = Phase.PLAYING, "completed"
        state.running, state._since = not reply.is_finished, now
        state.id = events.TurnId(reply.key.number, reply.request_id)
        state.playback = Playback.restored(reply.text, reply.marks, reply.played_ms, now)
        return state

    def position_ms(self, now: float) -> int:
        return int(self.playback.position_ms(now if self.heard is None else self._stopped_at))

    def quiet_for_s(self, now: float) -> float:
        """Negative while it is being written or played."""
        if self.heard is not None:
            return now - self._stopped_at
        if self.running:
            return -1
        return -self.playback.remaining_s(now) if self.playback.sent_ms else float("inf")

    def amended(self, heard: str) -> TurnRecord:
        felt = shifts.of_chunks(self.chunks, self.feelings)
        return TurnRecord("interrupted", heard, self.feeling, self._sources, shifts=felt)

    def handle(self, signal: s.Signal, now: float) -> list[s.Effect]:
        if not isinstance(signal, _TAKES[self.phase]):
            return []
        match signal:
            case s.Delivered(event):
                return self._delivered(event, now)
            case s.VoiceMade(index, piece):
                fitted = self._fitter.feed(piece) if self._fitter else piece
                return self._voice_made(index, fitted, now)
            case s.Wrote(part):
                return self._wrote(part, now)
            case s.VoiceBegan(index):
                self._chunk_start_ms = self._made_bytes // BYTES_PER_MS
                self._mark("first_sentence_ms", now)
                text, feeling = self.chunks[index], self.feelings[index]
                return self._queue(events.SentenceBegan(self.id, index, text, feeling))
            case s.VoiceEnded(index, fault):
                self._voiced, self._voice_fault = index + 1, fault or self._voice_fault
                silence = self._fitter.close() if self._fitter else b""
                padding = self._voice_made(index, silence, now) if silence else []
                return padding + self._queue(events.SentenceEnded(self.id, index)) + self._paused()
            case s.AskedClient(call_id, name, arguments):
                return self._queue(events.ToolRequested(self.id, call_id, name, arguments))
            case s.Paused():
                self._pause = signal
                return self._paused()
            case s.WritingEnded(fault):
                self._written, self.fault = True, fault
                return self._end_if_whole(now)
            case s.Committed():
                self._commit(signal)
            case s.Prompted(sources):
                self._sources = [*dict.fromkeys([*self._sources, *sources])]
            case s.PlayedTo(played_ms) if self.heard is None:
                self.playback.report(played_ms, now)
                return self._follow_playback(now)
            case s.Woken():
                return self._follow_playback(now)
            case s.Held(held):
                return self._hold(held, now)
            case s.Interrupted(played_ms):
                return self._interrupt(played_ms, now)
            case s.Superseded():
                return self._interrupt(None, now)
            case s.ClientLeft():
                return self._leave(now)
            case s.Discarded():
                return self._end("discarded", now)
            case s.Closed():
                return self._closed(signal, now)
        return []

    def _commit(self, commit: s.Committed) -> None:
        self.phase, self.running = Phase.COMMITTED, True
        self.id, self._since, self._heard_before = commit.turn, commit.since, commit.heard_words
        self.chunks = [text for text, _ in commit.heard]
        self.feelings = [feeling for _, feeling in commit.heard]
        self._voiced = self._kept_chunks = len(self.chunks)
        for text in self.chunks:
            self.playback.begin_chunk(text)
            self.playback.end_chunk()

    def _wrote(self, part: Feeling | Text | Chunk, now: float) -> list[s.Effect]:
        match part:
            case Feeling() if self.feeling is None:
                self.feeling = self.felt = part
                self._mark("emotion_ms", now)
                return self._queue(events.EmotionChosen(self.id, part))
            case Feeling():
                self.felt = part
            case Text(text):
                return self._queue(events.TextWritten(self.id, text))
            case Chunk(text):
                self.chunks.append(text)
                self.feelings.append(self.felt)
                if self._gone:
                    return self._checkpoint(now)
                return [s.Speak(len(self.chunks) - 1, text, self.felt)]
        return []

    def _voice_made(self, index: int, piece: bytes | Timeline, now: float) -> list[s.Effect]:
        if isinstance(piece, bytes):
            self._mark("first_audio_ms", now)
            self._made_bytes += len(piece)
            return self._queue(events.AudioMade(self.id, index, piece))
        start = self._chunk_start_ms
        words = tuple(moved(word, start) for word in piece.words)
        mouth = tuple(Mouth(m.start_ms + start, m.shape, m.open) for m in piece.mouth)
        timeline = Timeline(piece.duration_ms, words, mouth)
        return self._queue(events.SentenceTimed(self.id, index, start, timeline))

    def _paused(self) -> list[s.Effect]:
        """The client is told after the last of the words."""
        if self._pause is None or self._voiced < len(self.chunks):
            return []
        pause, self._pause = self._pause, None
        return self._queue(events.TurnPaused(self.id, pause.usage))

    def _queue(self, event: events.ReplyEvent) -> list[s.Effect]:
        if self._gone:
            return []
        self._queued += 1
        return [s.Queue(event)]

    def _delivered(self, event: events.ReplyEvent, now: float) -> list[s.Effect]:
        self._queued -= 1
        match event:
            case events.AudioMade(pcm=pcm):
                self.playback.add_audio(len(pcm), now)
                if self._rules.keeps_audio:
                    self.sound.add(pcm)
            case events.SentenceBegan(text=text):
                self.playback.begin_chunk(text)
            case events.SentenceTimed(timeline=timeline):
                self.playback.add_words(timeline.words)
            case events.SentenceEnded():
                self.playback.end_chunk()
                return self._end_if_whole(now) or self._follow_playback(now)
        return self._end_if_whole(now)

    def _follow_playback(self, now: float) -> list[s.Effect]:
        """Store each chunk once it is heard, and let go of the audio once it cannot echo."""
        if self.phase is Phase.COMMITTED and self._rules.resume_s is not None:
            is_news = self.playback.chunks_heard(now) > self._kept_chunks
            wait_s = self.playback.next_chunk_end_s(now)
            wake = [] if wait_s is None else [s.WakeIn(wait_s)]
            return [*(self._checkpoint(now) if is_news else ()), *wake]
        is_paused = self.playback.held and self.heard is None
        if self.sound and not (self.running or is_paused):
            if (left_s := ECHO_S - self.quiet_for_s(now)) > 0:
                return [s.WakeIn(left_s + 0.1)]
            self.sound = ThinnedAudio()
        return []

    def _checkpoint(self, now: float) -> list[s.Effect]:
        if (resume_s := self._rules.resume_s) is None:
            return []
        if self.heard is None:
            self._kept_chunks = self.playback.chunks_heard(now)
            heard, left_s = language.join(self.chunks[: self._kept_chunks]), None
        else:
            heard, left_s = self.heard, self._stopped_at + resume_s - now
        record = TurnRecord(
            "running",
            heard,
            self.feeling,
            self._sources,
            tuple(self.chunks),
            left_s,
            shifts=shifts.of_chunks(self.chunks, self.feelings),
        )
        return [s.Checkpoint(self._with_marks(record, now) if self._gone else record)]

    def _with_marks(self, record: TurnRecord, now: float) -> TurnRecord:
        """Its client may play on, and cut it short from another connection."""
        marks = self.playback.marks() if self.playback.sent_ms else ()
        return replace(record, marks=marks, played_ms=self.playback.position_ms(now))

    def _hold(self, held: bool, now: float) -> list[s.Effect]:
        stopped = self.heard is not None or self._gone
        if stopped or held == self.playback.held or (held and self.quiet_for_s(now) >= 0):
            return []
        self.playback.hold(held, now)
        return [s.Send(events.PlaybackHeld(self.id, held)), *self._follow_playback(now)]

    def _interrupt(self, played_ms: float | None, now: float) -> list[s.Effect]:
        if self.phase is Phase.DETACHED:
            return self._end("interrupted", now)
        if self.heard is not None or self._gone:
            return []
        if played_ms is not None:
            self.playback.report(played_ms, now)
        if self.quiet_for_s(now) >= 0:
            return self._hold(False, now)
        cut = events.ReplyCut(self.id, self._stop_playback(now))
        return [s.Silence(), s.Send(cut), *self._end("interrupted", now)]

    def _leave(self, now: float) -> list[s.Effect]:
        self._gone = True
        if self.phase is Phase.PLAYING:
            self.phase = Phase.OVER
        if self.phase is not Phase.COMMITTED:
            return []
        self._stop_playback(now)
        if self._rules.resume_s is None:
            return [s.Silence(), *self._end("interrupted", now)]
        self.phase = Phase.DETACHED
        return [s.Silence(), *(self._end_if_whole(now) or self._checkpoint(now))]

    def _stop_playback(self, now: float) -> str:
        self.heard = max(self.playback.heard(now), self._heard_before, key=len)
        self._stopped_at = now
        return self.heard

    def _end_if_whole(self, now: float) -> list[s.Effect]:
        if self._written and self.phase is Phase.DETACHED:
            return self._end("interrupted" if self.fault else "parked", now)
        if self._written and self._voiced == len(self.chunks) and not self._queued:
            self._untold = [fault for fault in (self._voice_fault, self.fault) if fault]
            return self._end("failed" if self.fault else "completed", now)
        return []

    def _end(self, end: End, now: float) -> list[s.Effect]:
        """Every turn ends here; one that is cut while it plays, a second time."""
        self.phase, self.end = Phase.CLOSING, end
        self._closing += 1
        if end == "discarded":
            return [s.Close(None)]
        is_whole, playback, resume_s = self.heard is None, self.playback, self._rules.resume_s
        if resume_s is None or end not in ("completed", "parked"):
            resume_s = None
        elif is_whole:
            resume_s += max(0, playback.remaining_s(now))
        else:
            resume_s -= now - self._stopped_at
        record = TurnRecord(
            "filtered" if self.fault and self.fault.code == "content_filter" else end,
            self._text(),
            self.feeling,
            self._sources,
            chunks=None if resume_s is None else tuple(self.chunks),
            resumable_for_s=resume_s,
            shifts=shifts.of_chunks(self.chunks, self.feelings),
        )
        return [s.Close(self._with_marks(record, now) if is_whole or end == "parked" else record)]

    def _closed(self, closed: s.Closed, now: float) -> list[s.Effect]:
        self._closing -= 1
        self._untold += [fault for fault in (closed.store_fault, closed.hook_fault) if fault]
        if closed.hook_fault and self.end == "completed":
            self.fault = closed.hook_fault
            return self._end("failed", now)
        if closed.store_fault and self.end == "completed":
            self.end = "failed"
        if self._closing:
            return []
        faults, self._untold = self._untold, []
        was_running, self.running = self.running, False
        self.phase = Phase.PLAYING if self.heard is None and not self._gone else Phase.OVER
        if self._gone or self.end not in ("completed", "failed", "interrupted"):
            self.phase = Phase.OVER
            return []
        told: list[events.ControlEvent] = [
            events.Faulted(fault, self.id.request_id, self.id.number) for fault in faults
        ]
        if was_running:
            self._mark("total_ms", now)
            told.append(
                events.TurnEnded(self.id, self.end, self._text(), self._timings, closed.usage)
            )
        return [*map(s.Send, told), *self._follow_playback(now)]

    def _text(self) -> str:
        return language.join(self.chunks) if self.heard is None else self.heard

    def _mark(self, name: str, now: float) -> None:
        self._timings.setdefault(name, round((now - self._since) * 1000))
