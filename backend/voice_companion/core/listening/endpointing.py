"""Decides, frame by frame, where utterances start and end, and which are meant as a turn."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from voice_companion.core.errors import Fault
from voice_companion.core.language import has_chinese, join
from voice_companion.core.listening import transcript
from voice_companion.core.listening.events import (
    Abandoned,
    Continued,
    Failed,
    Finished,
    Hearing,
    Hold,
    Paused,
    Release,
    Started,
)
from voice_companion.core.listening.overlap import Backdrop, Overlap, Verdict
from voice_companion.core.ports.hearing import FRAME_MS, Clip, Recognition, Samples

SPEECH = 0.5
STILL_SPEECH = 0.35
CLEARLY_SPEECH = 0.8
ONE_WORD_MS = 256
ONSET_FRAMES = 3
PRE_ROLL_FRAMES = 10
KEPT_GAP_FRAMES = 32
PAUSE_MS = 192
HUSH_MS = 64
HUSH_SHARE = 0.01
FIRST_CHECK_MS = 640
NEXT_CHECK_MS = 960
SETTLE_AFTER_MS = 10_000
MAX_UTTERANCE_MS = 60_000
ECHO_TAIL_MS = 1000
AMID_ECHO_MS = 320
WARY_MS = 5000
CUT_OFF_MS = 800
PATIENCE_STEP_MS = 320
MAX_PATIENCE_MS = 960


@dataclass(frozen=True, slots=True)
class Frame:
    audio: Samples
    chance: float
    """Of being speech."""
    echo: bool
    reply: Backdrop | None
    arrived: float


@dataclass(slots=True)
class _Utterance:
    audio: list[Samples]
    doubt: Overlap | None
    """Present until the sound is known to be real speech."""
    follows_cut: bool
    ended_at: float
    settled: str = ""
    """The words of earlier audio, which is not kept."""
    length_ms: int = 0
    quiet_ms: int = 0
    voiced: int = ONSET_FRAMES
    clear: int = 0
    """How many of the `voiced` frames were speech beyond doubt."""
    power: float = 0
    """The sum over the `voiced` frames."""
    hushed_ms: int = 0
    check_at_ms: int = FIRST_CHECK_MS
    held: bool = False
    drafted: bool = False
    gap: deque[Samples] = field(default_factory=lambda: deque(maxlen=KEPT_GAP_FRAMES))

    def weigh(self, audio: Samples) -> float:
        """Its power. The hush is counted from when the sound dies, before the detector lets go."""
        power = float(audio.var())
        is_hushed = self.doubt is None and power < HUSH_SHARE * self.power / self.voiced
        self.hushed_ms = self.hushed_ms + FRAME_MS if is_hushed else 0
        return power


class Endpointer:
    """Feed it frames; whenever `clip` is a new one, transcribe it and give `heard` the text.

    While `blocked`, it needs that text before another frame. Time is counted in frames, so
    neither the pace of the audio nor that of the recogniser changes where a turn ends.
    """

    def __init__(self, *, push: bool, language: str) -> None:
        self.clip: Clip | None = None
        self._words: Recognition | None = None
        self.push, self._language = push, language
        self._expected: str | None = None
        self._utterance: _Utterance | None = None
        self._before: deque[Samples] = deque(maxlen=PRE_ROLL_FRAMES + ONSET_FRAMES)
        self._run = 0
        self._ending = False
        self._request_id: str | None = None
        self._patience_ms = 0
        self._now_ms = 0
        self._deaf_until = self._wary_until = self._cut_until = 0
        self._audible_until = self._echoing_until = self._quoting_until = 0

    @property
    def idle(self) -> bool:
        return self._utterance is None and not self._run

    @property
    def speaking(self) -> bool:
        return self._utterance is not None and self._utterance.quiet_ms < PAUSE_MS

    @property
    def needs_time(self) -> bool:
        """Whether more silence would settle something."""
        now = self._utterance
        if now is None:
            return self._now_ms < self._deaf_until
        return now.doubt is not None or not self.push

    @property
    def blocked(self) -> bool:
        now = self._utterance
        if now is None or self.clip is None or self._words is not None:
            return False
        return self._ending or not 0 < now.quiet_ms < transcript.SHORTEST_WAIT_MS

    def feed(self, frame: Frame) -> list[Hearing]:
        self._now_ms += FRAME_MS
        if frame.reply is None or frame.reply.active:
            self._audible_until = self._now_ms + ECHO_TAIL_MS
        if frame.echo:
            self._echoing_until = self._now_ms + AMID_ECHO_MS
        now = self._utterance
        speech = frame.chance >= (STILL_SPEECH if self.speaking else SPEECH) and not frame.echo
        if speech and self._now_ms < self._deaf_until:
            self._deaf_until = self._now_ms + transcript.SENTENCE_WAIT_MS
            speech = False
        if now is None:
            self._before.append(frame.audio)
            self._run = self._run + 1 if speech else 0
            return self._begin(frame) if self._run == ONSET_FRAMES else []
        if speech and now.length_ms < MAX_UTTERANCE_MS:
            return self._speech(now, frame)
        now.quiet_ms += FRAME_MS
        (now.audio if now.quiet_ms <= PAUSE_MS else now.gap).append(frame.audio)
        if now.quiet_ms <= PAUSE_MS:
            self._fade(now, frame)
        return self._decide(now)

    def rest(self, frames: Samples, reply_is_over: bool) -> None:
        """Like `feed` for frames with no voice in them, while it is `idle`, and much cheaper."""
        self._now_ms += len(frames) * FRAME_MS
        if not reply_is_over:
            self._audible_until = self._now_ms + ECHO_TAIL_MS
        self._before.extend(frames[-PRE_ROLL_FRAMES - ONSET_FRAMES :].copy())

    def skip(self, silent_ms: int) -> None:
        """The client left out this much silence. Inside an utterance, only frames count."""
        if self._utterance is None and silent_ms > 0:
            self._now_ms += silent_ms

    def end(self, request_id: str | None, *, discards: bool = False) -> list[Hearing]:
        """The client says that the utterance is over, or is not to be heard."""
        self._deaf_until = self._run = 0
        self._before.clear()
        if (now := self._utterance) is None:
            return [Abandoned(request_id)]
        self._ending, self._request_id = True, request_id
        if discards:
            return self._drop(now)
        if self.clip is None:
            self._ask(now)
        return self._decide(now)

    def heard(self, words: Recognition) -> list[Hearing]:
        assert self.clip and self._utterance
        now, text = self._utterance, transcript.spoken(words.text)
        # A recogniser finds words in a cough or a tune, where the detector was less convinced.
        guessed = not words.sure and 2 * now.clear < now.voiced - ONSET_FRAMES and not self.push
        crammed = now.voiced * FRAME_MS < ONE_WORD_MS and transcript.length(text) > 1
        self._words = Recognition("" if guessed or crammed else text, words.sure)
        return self._decide(now)

    def fail(self, fault: Fault) -> list[Hearing]:
        """`clip` could not be transcribed."""
        assert self._utterance
        self._deaf_until = self._now_ms + transcript.SENTENCE_WAIT_MS
        return [Failed(fault), *self._drop(self._utterance)]

    def _ask(self, now: _Utterance) -> None:
        self.clip = Clip(np.concatenate(now.audio), self._language, self._expected)
        self._words = None

    def _fade(self, now: _Utterance, frame: Frame) -> None:
        """The recogniser gets a head start on the pause if the sound has died away too."""
        now.weigh(frame.audio)
        if not now.hushed_ms:
            # It may be the end of a word, too soft for the detector.
            self.clip = None
        if self.clip is None and (now.hushed_ms >= HUSH_MS or now.quiet_ms == PAUSE_MS):
            self._ask(now)

    def _expect(self, text: str) -> None:
        self._expected = "zh" if has_chinese(text) else "en"

    def _begin(self, frame: Frame) -> list[Hearing]:
        follows_cut = self._now_ms < self._cut_until
        now = self._utterance = _Utterance(list(self._before), None, follows_cut, frame.arrived)
        self._before.clear()
        self._run = 0
        if (reply := frame.reply) and reply.text:
            self._expect(reply.text)
        # Just after a turn ends, its reply may not show yet, and a cough must not cancel it.
        if not follows_cut and (reply is None or self._now_ms >= self._audible_until):
            return [Started()]
        now.doubt = Overlap(any_word_counts=self.push or bool(reply and reply.awaits_answer))
        if self._now_ms < self._quoting_until:
            # It is probably more of an echo, and it takes more words to be sure.
            now.check_at_ms += NEXT_CHECK_MS
        return self._weigh(now, now.doubt, frame.reply)

    def _weigh(self, now: _Utterance, doubt: Overlap, reply: Backdrop | None) -> list[Hearing]:
        doubt.reply_text = reply.text if reply and self._now_ms < self._audible_until else ""
        doubt.amid_echo |= self._now_ms < self._echoing_until
        if now.held or not (reply and reply.active) or self._now_ms < self._wary_until:
            return []
        now.held = True
        return [Hold()]

    def _speech(self, now: _Utterance, frame: Frame) -> list[Hearing]:
        told: list[Hearing] = [Continued()] if now.drafted else []
        now.length_ms += min(now.quiet_ms, PAUSE_MS) + (len(now.gap) + 1) * FRAME_MS
        now.audio += [*now.gap, frame.audio]
        now.gap.clear()
        now.voiced += 1
        now.power += now.weigh(frame.audio)
        now.clear += frame.chance >= CLEARLY_SPEECH
        now.quiet_ms, now.drafted, now.ended_at, self.clip = 0, False, frame.arrived, None
        if now.doubt:
            told += self._weigh(now, now.doubt, frame.reply)
            if now.length_ms >= now.check_at_ms:
                self._ask(now)
        if now.length_ms >= MAX_UTTERANCE_MS:
            self._deaf_until = self._now_ms + transcript.SENTENCE_WAIT_MS
            message = f"Only the first {MAX_UTTERANCE_MS // 1000} s of an utterance are heard."
            told.append(Failed(Fault("utterance_too_long", message)))
        return told

    def _decide(self, now: _Utterance) -> list[Hearing]:
        if self.clip is None or self._words is None:
            return []
        if 0 < now.quiet_ms < PAUSE_MS and not self._ending:
            return []
        words, told = self._words, list[Hearing]()
        if not now.quiet_ms and not self._ending:
            self.clip = None
        if now.doubt:
            if (verdict := now.doubt.judge(words)) != "speech":
                return self._dismiss(now, verdict)
            now.doubt, now.held = None, False
            told.append(Started())
            if now.follows_cut:
                self._patience_ms = min(MAX_PATIENCE_MS, self._patience_ms + PATIENCE_STEP_MS)
        if self.clip is None:
            return told
        text = join([now.settled, words.text])
        wait_ms = transcript.wait_ms(text) + self._patience_ms
        if self._ending or (not self.push and now.quiet_ms >= wait_ms):
            return told + (self._finish(now, text) if text else self._drop(now))
        if text and not now.drafted:
            now.drafted = True
            told.append(Paused(text))
        long = len(now.audio) * FRAME_MS >= SETTLE_AFTER_MS
        if long and now.quiet_ms >= transcript.SHORTEST_WAIT_MS:
            now.settled, now.audio, self._words = text, [], Recognition("")
        return told

    def _dismiss(self, now: _Utterance, verdict: Verdict) -> list[Hearing]:
        going_on = self.clip is None
        if going_on and (now.check_at_ms == FIRST_CHECK_MS or verdict == "backchannel"):
            now.check_at_ms = now.length_ms + NEXT_CHECK_MS
            return []
        if not (going_on or self._ending or now.quiet_ms >= transcript.SHORTEST_WAIT_MS):
            return []
        if verdict == "echo":
            self._quoting_until = self._now_ms + WARY_MS
        if going_on or verdict == "echo" or (now.doubt and now.doubt.amid_echo):
            # It will be heard again, and holding each time would make the reply stutter.
            self._wary_until = self._now_ms + WARY_MS
        return self._drop(now)

    def _finish(self, now: _Utterance, text: str) -> list[Hearing]:
        self._expect(text)
        finished = Finished(text, self._request_id, now.ended_at)
        if not self._ending:
            self._cut_until = self._now_ms + CUT_OFF_MS
        if not now.follows_cut:
            self._patience_ms = max(0, self._patience_ms - FRAME_MS)
        self._close(now)
        return [finished]

    def _drop(self, now: _Utterance) -> list[Hearing]:
        told: list[Hearing] = [Release()] if now.held else []
        if self._ending or now.doubt is None:
            told.append(Abandoned(self._request_id))
        self._close(now)
        return told

    def _close(self, now: _Utterance) -> None:
        if not self._ending:
            self._before.extend([*now.audio, *now.gap])
        self._utterance = self.clip = self._request_id = None
        self._ending = False
