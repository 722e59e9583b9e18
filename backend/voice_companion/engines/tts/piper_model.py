"""One Piper voice in memory, speaking a stretch of audio at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from voice_companion.core.speech import SAMPLE_RATE, Timeline
from voice_companion.core.voice.phonemes import from_phonemes
from voice_companion.core.voice.prosody import Prosody
from voice_companion.core.voice.tempo import PASSAGE, seconds_for
from voice_companion.core.voice.timeline import spans
from voice_companion.engines.tts.inference import Floats, gain_for, open_session, pcm_of
from voice_companion.engines.tts.piper_files import VoiceFiles
from voice_companion.engines.tts.reader import Reader

CONTEXT_FRAMES = 14
"""How far the vocoder looks to each side. With this much, the stretches join without a seam."""
FIRST_FRAMES, MOST_FRAMES = 32, 192
SHORT_WORD, LONE_SLOWNESS = 8, 1.2
_CARRIER = "That is it."
_COUNTING = "1, 2, 3, 4, 5, 6."


class PiperModel:
    def __init__(self, files: VoiceFiles) -> None:
        """Loads and warms the voice. Blocks."""
        self._config = files.config
        self._encoder = open_session(files.encoder)
        self._decoder = open_session(files.decoder)
        self._latent, *rest = (value.name for value in self._decoder.get_inputs())
        speaker = np.array([self._config.default_speaker_id], np.int64)
        self._speaker = dict.fromkeys(rest, speaker)
        self._is_english = files.language == "en"
        self._reader = Reader(self._config)
        # A stream cannot be scaled to its peak, so each voice's level is measured once.
        latent, _ = self.encode(self._phonemes(_COUNTING), 1.0, vary=False)
        self._gain = gain_for(self.decode(latent, 0, latent.shape[2]))
        # A voice whose configuration sets a pace keeps it.
        self._is_paced = self._is_english and self._config.length_scale == 1
        self._passage_phonemes = len(self._phonemes(PASSAGE)) if self._is_paced else 0

    def render(self, text: str, prosody: Prosody) -> Iterator[list[bytes | Timeline]]:
        """Each step blocks for one stretch of audio. The first also gives the timeline.

        Piper has no pitch control, so it speaks more slowly and is played faster.
        """
        phonemes = self._phonemes(text)
        latent, lengths = self._plan(text, phonemes, prosody.pitch / prosody.rate)
        rate = self._config.sample_rate * prosody.pitch
        items: list[bytes | Timeline] = []
        if self._config.phoneme_type == "espeak":
            lengths_ms = lengths * (1000 * self._config.hop_length / rate)
            items.append(self._timeline(text, phonemes, lengths_ms))
        resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1, quality="MQ")
        start, size, total = 0, FIRST_FRAMES, int(lengths.sum())
        while start < total:
            end = total if start + size + CONTEXT_FRAMES >= total else start + size
            audio = resampler.resample_chunk(self.decode(latent, start, end), last=end == total)
            yield [*items, pcm_of(audio * (self._gain * prosody.volume))]
            items, start, size = [], end, min(3 * size, MOST_FRAMES)

    def encode(
        self, phonemes: list[str], slowness: float, *, seconds: float = 0, vary: bool = True
    ) -> tuple[Floats, Floats]:
        ids, config = self._reader.voice.phonemes_to_ids(phonemes), self._config
        scales = [config.noise_scale * vary, config.length_scale * slowness, config.noise_w_scale]
        # Each length is rounded up, which adds half a frame.
        frames = max(seconds * config.sample_rate / config.hop_length - len(ids) / 2, 0)
        inputs: dict[str, Any] = {
            "frames": np.array([frames], np.float32),
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(scales, np.float32),
        }
        latent, lengths = self._encoder.run(None, inputs | self._speaker)
        return latent, lengths.ravel()

    def decode(self, latent: Floats, start: int, end: int) -> Floats:
        low, hop = max(0, start - CONTEXT_FRAMES), self._config.hop_length
        inputs = {self._latent: latent[:, :, low : end + CONTEXT_FRAMES], **self._speaker}
        audio: Floats = self._decoder.run(None, inputs)[0].ravel()
        return audio[(start - low) * hop : (end - low) * hop]

    def _plan(self, text: str, phonemes: list[str], slowness: float) -> tuple[Floats, Floats]:
        if self._is_english and len(text.split()) == 1 and len(phonemes) <= SHORT_WORD:
            # These voices learnt from whole sentences, and garble a lone "Yay!". So it is said at
            # the head of one, and cut off at the pause.
            carrier = self._phonemes(_CARRIER)
            latent, lengths = self.encode([*phonemes, " ", *carrier], slowness * LONE_SLOWNESS)
            return latent, lengths[: len(self._reader.voice.phonemes_to_ids(phonemes))]
        if not self._is_paced:
            return self.encode(phonemes, slowness)
        seconds = seconds_for(text, len(phonemes) / self._passage_phonemes)
        return self.encode(phonemes, slowness, seconds=seconds * slowness)

    def _phonemes(self, text: str) -> list[str]:
        # Piper would log each phoneme that the voice lacks, and with them parts of the text.
        return [each for each in self._reader.read(text) if each in self._config.phoneme_id_map]

    def _timeline(self, text: str, phonemes: list[str], lengths_ms: NDArray[Any]) -> Timeline:
        ids = self._config.phoneme_id_map
        phonemes = ["^", *phonemes, "$"]
        counts = [len(ids[phoneme]) + len(ids["_"]) for phoneme in phonemes[:-1]]
        each = np.add.reduceat(lengths_ms, np.cumsum([0, *counts])).tolist()
        words = [(text[a:b], "".join(self._phonemes(text[a:b]))) for a, b in spans(text)]
        return from_phonemes(phonemes, each, words)
