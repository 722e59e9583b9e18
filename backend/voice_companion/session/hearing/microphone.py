"""A connection's incoming audio: checked, bounded, and cut into frames at one rate."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass
from typing import Literal

import numpy as np
import soxr

from voice_companion.core import opus
from voice_companion.core.errors import Fault
from voice_companion.core.ports.hearing import FRAME, RATE, Samples

MIN_RATE, MAX_RATE = 8000, 96_000
BURST_S = 90
MAX_SPEED = 10
MAX_ENDS = 16
COMPLAIN_EVERY_S = 1
PIECE_S, HUSHED_PIECE_S = 0.256, 0.512
STALL_S = 0.8
"""A client that sends nothing for longer is taken to be silent."""
STIR = 1.5
"""A peak this far above those of a hushed room may be a voice."""

Pace = Literal["at once", "lazy", "hushed"]
"""Waking the reader costs CPU. `lazy` gathers a piece; `hushed` a longer one, until a stir."""


def check_rate(rate: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        message = f"input_sample_rate must be from {MIN_RATE} to {MAX_RATE} Hz, not {rate}."
        raise Fault("unsupported_rate", message)


@dataclass(frozen=True, slots=True)
class Sound:
    frames: Samples
    arrived: float
    gap_s: float = 0
    """How long the client was silent before it, and sent nothing."""


@dataclass(frozen=True, slots=True)
class End:
    request_id: str | None
    discards: bool


@dataclass(slots=True)
class _Piece:
    pcm: bytearray
    arrived: float
    gap_s: float


class Microphone:
    def __init__(self, rate: int, wake: asyncio.Event, codec: opus.Codec = "pcm") -> None:
        """With Opus, `rate` is the decoder's."""
        check_rate(rate)
        self._decoder = opus.Decoder() if codec == "opus" else None
        self.pace: Pace = "at once"
        self.arrived = time.monotonic()
        self.frame_s = 0.0
        """The length of the client's last frame."""
        self._wake = wake
        self._bytes_per_s = 2 * rate
        self._usual_bytes, self._hushed_bytes = (
            2 * int(s * rate) for s in (PIECE_S, HUSHED_PIECE_S)
        )
        self._queue: deque[_Piece | End] = deque()
        self._queued_bytes = self._queued_ends = 0
        self._allowance_s: float = BURST_S
        self._complained = -np.inf
        self._peak = self._new_peak = 0
        self._resampler = None if rate == RATE else soxr.ResampleStream(rate, RATE, 1, quality="LQ")
        self._spare: Samples = np.zeros(0, np.float32)

    @property
    def waiting(self) -> bool:
        return bool(self._queue)

    @property
    def waiting_s(self) -> float:
        return self._queued_bytes / self._bytes_per_s

    @property
    def _piece_bytes(self) -> int:
        return self._hushed_bytes if self.pace == "hushed" else self._usual_bytes

    def put(self, frame: bytes, *, has_room: bool = True) -> float:
        """The seconds that were taken in."""
        before = self.arrived
        # A packet is admitted by its header, so that a flood is dropped before it is decoded.
        if not frame or not self._admit(self._seconds_of(frame), has_room):
            return 0
        pcm = self._decoder.feed(frame) if self._decoder else frame
        late_s = self.arrived - before - self.frame_s
        gap_s = late_s if late_s > STALL_S else 0
        last = self._queue[-1] if self._queue else None
        if isinstance(last, _Piece) and len(last.pcm) < self._piece_bytes and not gap_s:
            last.pcm += pcm
            last.arrived = self.arrived
        else:
            self._queue.append(_Piece(bytearray(pcm), self.arrived, gap_s))
        self._queued_bytes += len(pcm)
        if self._is_due(pcm):
            self._wake.set()
        return self.frame_s

    def put_end(self, request_id: str | None, discards: bool = False) -> None:
        if self._queued_ends >= MAX_ENDS:
            raise Fault("audio_too_fast", f"{MAX_ENDS} utterances are already waiting to be heard.")
        self._queued_ends += 1
        self._queue.append(End(request_id, discards))
        self._wake.set()

    def take(self) -> tuple[Sound | None, End | None]:
        """The next little piece of input, and the end that follows it."""
        if not self._queue:
            return None, None
        first = self._queue[0]
        if isinstance(first, End):
            self._queued_ends -= 1
            self._queue.popleft()
            return Sound(self._cut(bytearray(), last=True), self.arrived), first
        pcm = first.pcm[: self._piece_bytes]
        del first.pcm[: self._piece_bytes]
        self._queued_bytes -= len(pcm)
        if not first.pcm:
            self._queue.popleft()
        gap_s, first.gap_s = first.gap_s, 0
        self._peak, self._new_peak = self._new_peak or _peak(pcm), 0
        return Sound(self._cut(pcm, last=False), first.arrived, gap_s), None

    def _is_due(self, pcm: bytes) -> bool:
        if self.pace == "at once" or self._queued_bytes + len(pcm) > self._piece_bytes:
            return True
        if self.pace == "hushed":
            self._new_peak = max(self._new_peak, _peak(pcm))
        return self._new_peak > STIR * self._peak

    def _seconds_of(self, frame: bytes) -> float:
        if self._decoder:
            return opus.packet_seconds(frame)
        if len(frame) % 2:
            message = f"A frame of 16-bit audio has an even length, not {len(frame)} bytes."
            raise Fault("bad_audio", message)
        return len(frame) / self._bytes_per_s

    def _admit(self, seconds: float, has_room: bool) -> bool:
        now = time.monotonic()
        self._allowance_s = min(BURST_S, self._allowance_s + (now - self.arrived) * MAX_SPEED)
        self.arrived, self.frame_s = now, seconds
        if has_room and seconds <= min(self._allowance_s, BURST_S - self.waiting_s):
            self._allowance_s -= seconds
            return True
        if now - self._complained < COMPLAIN_EVERY_S:
            return False
        self._complained = now
        message = (
            f"Audio is being dropped: over {BURST_S} s of it came faster than it can be heard."
        )
        raise Fault("audio_too_fast", message)

    def _cut(self, pcm: bytearray, *, last: bool) -> Samples:
        audio = np.frombuffer(pcm, "<i2") * np.float32(1 / 32768)
        if self._resampler:
            audio = self._resampler.resample_chunk(audio, last=last)
            if last:
                self._resampler.clear()
        audio = np.concatenate([self._spare, audio])
        if last:
            audio = np.pad(audio, (0, -len(audio) % FRAME))
        whole = len(audio) - len(audio) % FRAME
        self._spare = audio[whole:].copy()
        return audio[:whole].reshape(-1, FRAME)


def _peak(pcm: bytes | bytearray) -> int:
    """Not with numpy, which would hand the interpreter to another thread for each frame."""
    return max(memoryview(pcm).cast("h")[::7], default=0)
