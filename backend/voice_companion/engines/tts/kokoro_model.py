"""Kokoro in memory, speaking a stretch of audio at a time."""

import json
import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime

from voice_companion.core.language import has_chinese
from voice_companion.core.speech import BYTES_PER_MS, SAMPLE_RATE, Timeline
from voice_companion.core.voice.phonemes import from_phonemes
from voice_companion.core.voice.prosody import Prosody
from voice_companion.core.voice.tempo import PASSAGE, Tempo
from voice_companion.core.voice.timeline import spans
from voice_companion.engines.tts.inference import Floats, gain_for, open_session, pcm_of
from voice_companion.engines.tts.kokoro_phonemes import IPA, phonemes_of

HOP, SOURCE_HOP = 300, 60
"""Samples, and steps of the excitation, in each of the vocoder's frames."""
FRAME_MS = 1000 * HOP / SAMPLE_RATE
CONTEXT_FRAMES = 5
"""How far the vocoder looks to each side. With this much, the stretches join without a seam."""
FIRST_FRAMES, MOST_FRAMES, GROWTH = 32, 160, 1.4
EARLY_FRAMES = 4
"""Each sound is heard this long before the place that its length gives it."""
MARGIN_FRAMES = 4
QUIET = 0.33
"""Of the way from a line's least energy to its most."""
CLAUSE_PAUSE_MS, SENTENCE_PAUSE_MS = 80, 200
SPEECH_SHARE = 0.92
"""Of an ordinary sentence's time. Its pause takes the rest."""
SHORT_LINE, FULL_LINE = 10, 40
"""In symbols. A short line is too unlike the usual levels, and is made whole, by its own. Up to
a full line, its own count for less, since they are mostly those of silence."""
CHARACTERS_A_MINUTE = 260
_PIECE = re.compile(r"\s*(.{1,300}$|.{60,300}[,.!?;:]|.{1,300}(?= )|.{1,300})")
"""The model takes 510 symbols, and hurries well before that."""
_MARKS = ",.!?;:"


@dataclass(frozen=True, slots=True)
class KokoroVoice:
    styles: Floats
    espeak: str
    levels: dict[str, Floats]
    """The mean and the variance in each layer, over an ordinary sentence."""
    gain: float = 1.0
    slowness: float = 1.0
    tempo: Tempo | None = None

    def save(self, path: Path) -> None:
        about = json.dumps(
            [self.espeak, self.gain, self.slowness, self.tempo and astuple(self.tempo)]
        )
        np.savez(path, allow_pickle=False, styles=self.styles, about=about, **self.levels)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = dict(file)
        styles, (espeak, gain, slowness, tempo) = (
            arrays.pop("styles"),
            json.loads(str(arrays.pop("about"))),
        )
        return cls(styles, espeak, arrays, gain, slowness, tempo and Tempo(*tempo))


@dataclass(frozen=True, slots=True)
class _Plan:
    """A piece of a line, ready for the vocoder."""

    phonemes: str
    values: dict[str, Any]
    edges: list[int]
    """The frame at which each phoneme starts, and at which the last one ends."""
    start: int
    end: int
    """The model puts a second of silence around its speech, which is not worth making."""
    is_whole: bool

    @property
    def pause_ms(self) -> int:
        return SENTENCE_PAUSE_MS if self.phonemes[-1] in ".!?" else CLAUSE_PAUSE_MS


class KokoroModel:
    def __init__(self, folder: Path) -> None:
        """Blocks."""
        self._encoder = open_session(folder / "encoder.onnx")
        self._decoder = open_session(folder / "decoder.onnx")
        self._ids = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]

    def measure(self, styles: Floats, espeak: str, sample: str) -> KokoroVoice:
        """Says the sample whole, as the uncut model would, and notes what streaming needs."""
        names = [value.name for s in (self._encoder, self._decoder) for value in s.get_inputs()]
        levels = {name: _one(0) for name in names if name.startswith("usual")}
        voice = KokoroVoice(styles.copy(), espeak, levels)
        phonemes = self._phonemes(sample, voice)
        # Levels hold for one timbre, which is the first half of a style. The rest is delivery.
        voice.styles[..., :128] = styles[len(phonemes) - 1, :, :128]
        plan = self._plan(phonemes, voice, 1, whole=True)
        whole = plan.values | _run(self._decoder, plan.values)
        seconds = (plan.end - plan.start) * FRAME_MS / 1000
        characters = sum(map(has_chinese, sample))
        return replace(
            voice,
            levels={name: whole[name.replace("usual", "own")] for name in levels},
            gain=gain_for(whole["waveform"].ravel()[plan.start * HOP : plan.end * HOP]),
            slowness=60 * characters / CHARACTERS_A_MINUTE / seconds or 1,
            tempo=Tempo(len(phonemes), seconds) if sample == PASSAGE else None,
        )

    def render(self, text: str, voice: KokoroVoice, prosody: Prosody) -> Iterator[bytes | Timeline]:
        """The timeline, then the audio. Each step blocks."""
        phonemes, scale = self._phonemes(text, voice), voice.slowness / prosody.rate
        if voice.tempo:
            scale *= SPEECH_SHARE * voice.tempo.scale(text, len(phonemes))
        pieces = _PIECE.findall(phonemes or ",")
        plans = [self._plan(piece, voice, scale, prosody.pitch) for piece in pieces]
        yield self._timeline(text, voice, plans)
        size = FIRST_FRAMES
        for plan in plans:
            start = plan.start
            while start < plan.end:
                is_last = plan.is_whole or start + size + 2 * CONTEXT_FRAMES >= plan.end
                end = plan.end if is_last else start + size
                audio = self._decode(plan, start, end) * (voice.gain * prosody.volume)
                if start == plan.start:
                    audio[:HOP] *= np.linspace(0, 1, HOP)
                if is_last:
                    audio[-HOP:] *= np.linspace(1, 0, HOP)
                yield pcm_of(audio) + bytes(plan.pause_ms * BYTES_PER_MS * is_last)
                start, size = end, min(round(GROWTH * size), MOST_FRAMES)

    def _phonemes(self, text: str, voice: KokoroVoice) -> str:
        return "".join(each for each in phonemes_of(text, voice.espeak) if each in self._ids)

    def _plan(
        self,
        phonemes: str,
        voice: KokoroVoice,
        scale: float,
        pitch: float = 1,
        *,
        whole: bool = False,
    ) -> _Plan:
        whole = whole or len(phonemes) <= SHORT_LINE
        speeds = np.full(len(phonemes) + 2, 1 / scale, np.float32)
        # The model starts to sound at its usual time, and would fill a longer silence with "ah".
        speeds[0] = max(speeds[0], 1)
        values: dict[str, Any] = voice.levels | {
            "input_ids": np.array([[0, *(self._ids[each] for each in phonemes), 0]], np.int64),
            "style": voice.styles[len(phonemes) - 1],
            "speed": speeds,
            "pitch": _one(pitch),
            "own_share": _one(1 if whole else min(1, len(phonemes) / FULL_LINE)),
        }
        values |= _run(self._encoder, values)
        energy = values["energy"].ravel()
        sounding = np.flatnonzero(energy >= energy.min() + QUIET * np.ptp(energy))
        start = max(int(sounding[0]) - MARGIN_FRAMES, 0)
        end = min(int(sounding[-1]) + 1 + MARGIN_FRAMES, len(energy))
        # A length counts pairs of frames. The first and the last are those of the silence.
        ends = 2 * np.cumsum(values["lengths"].ravel()[:-1]).astype(int) - EARLY_FRAMES
        edges: list[int] = np.clip(ends, start, end).tolist()
        for at, phoneme in enumerate(phonemes):
            # The sound before a pause is given most of the pause's time.
            if at and phoneme in _MARKS and (before := sounding[sounding < edges[at]]).size:
                edges[at] = min(edges[at], max(int(before[-1]) + 1, edges[at - 1] + 1))
        return _Plan(phonemes, values, edges, start, end, whole)

    def _decode(self, plan: _Plan, start: int, end: int) -> Floats:
        context = plan.values["latent"].shape[2] if plan.is_whole else CONTEXT_FRAMES
        low, high = max(0, start - context), end + context
        stretch = {
            "latent": plan.values["latent"][:, :, low:high],
            "source": plan.values["source"][:, :, low * SOURCE_HOP : high * SOURCE_HOP + 1],
            "own_share": _one(plan.is_whole),
        }
        audio: Floats = _run(self._decoder, plan.values | stretch)["waveform"].ravel()
        return audio[(start - low) * HOP : (end - low) * HOP]

    def _timeline(self, text: str, voice: KokoroVoice, plans: list[_Plan]) -> Timeline:
        timed: list[tuple[str, float]] = []
        for plan in plans:
            timed.append(("^", (plan.edges[0] - plan.start) * FRAME_MS))
            for symbol, frames in zip(plan.phonemes, np.diff(plan.edges).tolist(), strict=True):
                sounds = IPA.get(symbol, symbol)
                timed += [(sound, frames * FRAME_MS / len(sounds)) for sound in sounds]
            timed.append(("$", (plan.end - plan.edges[-1]) * FRAME_MS + plan.pause_ms))
        words = [
            (text[a:b], "".join(IPA.get(each, each) for each in self._phonemes(text[a:b], voice)))
            for a, b in spans(text)
        ]
        return from_phonemes([sound for sound, _ in timed], [ms for _, ms in timed], words)


def _run(session: onnxruntime.InferenceSession, values: dict[str, Any]) -> dict[str, Any]:
    results = session.run(None, {each.name: values[each.name] for each in session.get_inputs()})
    return dict(zip((each.name for each in session.get_outputs()), results, strict=True))


def _one(number: float) -> Floats:
    return np.array([number], np.float32)
