"""Silero VAD, behind a loudness gate so that a quiet room costs almost nothing."""

from collections import deque
from pathlib import Path

import numpy as np
import onnxruntime

from voice_companion.core.ports.hearing import FRAME, Samples

MODEL = Path(__file__).with_name("assets") / "silero_vad_v6.onnx"
CONTEXT = 64
QUIETEST = 1e-9
RISE_OVER_FLOOR = 2.0
FLOOR_FRAMES, FIRST_FRAMES = 48, 4
OPEN_FRAMES = 10
LEAD_IN_FRAMES = 4
MAYBE_SPEECH = 0.2

_NO_STATE: Samples = np.zeros((1, 1, 128), np.float32)
_NO_CONTEXT: Samples = np.zeros(CONTEXT, np.float32)


class Silero:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.inter_op_num_threads = options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(MODEL), options, ["CPUExecutionProvider"])

    def detector(self) -> "GatedDetector":
        return GatedDetector(self._session)


class GatedDetector:
    """Runs the model only from a rise over the room's noise until speech seems to be over."""

    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session
        # Until the room is known, any sound is a rise.
        self._powers = deque([0.0, *[np.inf] * (FLOOR_FRAMES - FIRST_FRAMES - 1)], FLOOR_FRAMES)
        self._skipped: deque[Samples] = deque(maxlen=LEAD_IN_FRAMES)
        self._open_for = 0
        self._h = self._c = _NO_STATE
        self._context = _NO_CONTEXT

    def chances(self, frames: Samples) -> list[float]:
        # The slope leaves out rumble and a constant offset, which would swing the floor.
        slope = frames[:, 1:] - frames[:, :-1]
        powers = (np.vecdot(slope, slope) / FRAME).tolist()
        rises = self._rises(powers)
        if not (self._open_for or any(rises)):
            # A copy, or these few would keep all the others in memory.
            self._skipped.extend(frames[-LEAD_IN_FRAMES:].copy())
            return [0.0] * len(frames)
        chances: list[float] = []
        while (at := len(chances)) < len(frames):
            if not (count := self._sure_to_be_open(rises[at:])):
                self._skipped.append(frames[at])
                chances.append(0.0)
                continue
            if len(self._skipped) == LEAD_IN_FRAMES:
                self._h = self._c = _NO_STATE
                self._context = _NO_CONTEXT
            chances += self._run([*self._skipped, *frames[at : at + count]])[-count:]
            self._skipped.clear()
            for chance, is_rise in zip(chances[at:], rises[at:], strict=False):
                left = (OPEN_FRAMES if is_rise else self._open_for) - 1
                self._open_for = OPEN_FRAMES if chance > MAYBE_SPEECH else left
        return chances

    def _rises(self, powers: list[float]) -> list[bool]:
        rises, sure_floor = [], min(*self._powers, *powers)
        for power in powers:
            self._powers.append(power)
            may_rise = power > QUIETEST and power > RISE_OVER_FLOOR * sure_floor
            rises.append(may_rise and power > RISE_OVER_FLOOR * min(self._powers))
        return rises

    def _sure_to_be_open(self, rises: list[bool]) -> int:
        """How many of these frames the model gets, whatever it finds. One call costs far less."""
        open_for = self._open_for
        for at, is_rise in enumerate(rises):
            if (open_for := (OPEN_FRAMES if is_rise else open_for) - 1) < 0:
                return at
        return len(rises)

    def _run(self, frames: list[Samples]) -> list[float]:
        audio = np.concatenate([self._context, *frames])
        self._context = audio[-CONTEXT:].copy()
        before, own = (part.reshape(-1, FRAME) for part in (audio[:-CONTEXT], audio[CONTEXT:]))
        rows = np.concatenate([before[:, :CONTEXT], own], axis=1)
        chances, self._h, self._c = self._session.run(
            None, {"input": rows, "h": self._h, "c": self._c}
        )
        return list(chances.tolist())
