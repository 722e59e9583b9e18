"""Whisper on this machine, with its window cut to fit the clip."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.transcribe import get_compression_ratio
from loguru import logger
from tokenizers import Tokenizer

from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.language import join, simplified_prose
from voice_companion.core.listening.transcript import words
from voice_companion.core.ports.hearing import FRAME, RATE, Clip, Recognition, Samples
from voice_companion.engines.stt.whisper_files import locate
from voice_companion.logs import describe
from voice_companion.settings import variable

DEADLINE_S = 30
MAX_WAITING = 64

FULL_WINDOW = 30 * RATE
LONGEST_PIECE = 26 * RATE
SHORTEST_WINDOW = 8 * RATE
PADDING = 2 * RATE
TOKENS_PER_S = 10

SURE_OF_LANGUAGE = 0.85
LONG_ENOUGH_TO_TELL = 3 * RATE
ODDS_FOR_EXPECTED = 10

NO_SPEECH = 0.6
UNSURE = -1.0
REPETITIVE = 2.4
COPIED_WORDS = 4
LONGEST_NOD = 2 * RATE
"""A longer clip holds more than an "uh-huh"."""

# Whisper writes in the manner of the text before it. These make it keep the fillers that show a
# turn is unfinished, and spell backchannels in one way.
STYLES = {
    "en": " Mm-hmm. Yeah. Wait, so, um... Uh-huh.",
    "zh": "嗯，对，这样。",
}


class _Reading(NamedTuple):
    logprob: float
    text: str
    language: str
    ended: bool


class Whisper:
    local = True

    def __init__(self, model: str) -> None:
        """Downloads, converts, loads and warms the model. Blocks."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        threads = min(4, cores or 1)
        workers = min(4, (cores or 1) // threads)
        try:
            folder = locate(model)
            self._model = ctranslate2.models.Whisper(
                str(folder), compute_type="int8", inter_threads=workers, intra_threads=threads
            )
            self._tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
            self._features = FeatureExtractor(self._model.n_mels)
            self._read(Clip(np.zeros(RATE, np.float32)), threading.Event())
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise StartupError(f"{variable('stt_model')}: {cause}") from error
        self._pool = ThreadPoolExecutor(workers, "whisper")
        self._waiting = 0

    async def transcribe(self, clip: Clip) -> Recognition:
        if self._waiting >= MAX_WAITING:
            raise Fault("overloaded", "Too much speech is waiting for Whisper.", retry_after_s=5)
        self._waiting += 1
        unwanted = threading.Event()
        try:
            async with asyncio.timeout(DEADLINE_S + len(clip.audio) / RATE):
                return await asyncio.wrap_future(self._pool.submit(self._read, clip, unwanted))
        except TimeoutError:
            raise Fault("stt_failed", "Whisper did not finish in time.") from None
        except Exception as error:
            logger.error("Whisper failed: {}", describe(error))
            raise Fault("stt_failed", "Whisper failed.") from error
        finally:
            self._waiting -= 1
            unwanted.set()

    async def aclose(self) -> None:
        await asyncio.to_thread(self._pool.shutdown, cancel_futures=True)

    def _read(self, clip: Clip, unwanted: threading.Event) -> Recognition:
        parts: list[_Reading] = []
        for audio in _pieces(clip.audio):
            encoded = self._encode(audio, max(SHORTEST_WINDOW, len(audio) + PADDING))
            if unwanted.is_set():
                break
            likeliest, *others = [parts[0].language] if parts else self._languages(encoded, clip)
            part = self._decode(encoded, audio, likeliest)
            if others and part.logprob <= UNSURE:
                part = max(part, self._decode(encoded, audio, others[0]))
            if _derailed(part, len(audio)) and not unwanted.is_set():
                part = self._decode(self._encode(audio, FULL_WINDOW), audio, part.language, True)
            parts.append(part)
        sure = all(part.logprob > UNSURE for part in parts)
        return Recognition(join(part.text for part in parts), sure)

    def _encode(self, audio: Samples, window: int) -> Any:
        features = self._features(np.pad(audio, (0, window - len(audio))), padding=0)
        batch = np.ascontiguousarray(features[None])
        return self._model.encode(ctranslate2.StorageView.from_array(batch))

    def _languages(self, encoded: Any, clip: Clip) -> list[str]:
        """The clip's language, and another if that is in doubt."""
        if not self._model.is_multilingual:
            return ["en"]
        if self._tokenizer.token_to_id(f"<|{clip.language}|>") is not None:
            return [clip.language]
        [ranked] = self._model.detect_language(encoded)
        chances: dict[str, float] = {token.strip("<|>"): chance for token, chance in ranked}
        likeliest = next(iter(chances))
        if chances[likeliest] >= SURE_OF_LANGUAGE and len(clip.audio) >= LONG_ENOUGH_TO_TELL:
            return [likeliest]
        # A word or two could be in any language, so the conversation's own counts for more.
        if clip.expected in chances:
            chances[clip.expected] *= ODDS_FOR_EXPECTED
        return sorted(STYLES, key=chances.__getitem__, reverse=True)

    def _decode(self, encoded: Any, audio: Samples, language: str, again: bool = False) -> _Reading:
        task = f"<|{language}|><|transcribe|>" if self._model.is_multilingual else ""
        style = f"<|startofprev|>{STYLES[language]}" if language in STYLES and not again else ""
        prompt = f"{style}<|startoftranscript|>{task}<|notimestamps|>"
        tokens = self._tokenizer.encode(prompt, add_special_tokens=False).ids
        most = min(224, max(len(tokens), 16 + len(audio) * TOKENS_PER_S // RATE))
        [result] = self._model.generate(
            encoded,
            [tokens],
            beam_size=1,
            # CTranslate2 generates at most half of this.
            max_length=2 * most,
            # Brackets are left free: a noise then comes out as "[Music]", not as invented words.
            suppress_tokens=[],
            return_scores=True,
            return_no_speech_prob=True,
            no_repeat_ngram_size=6 if again else 0,
        )
        [said] = result.sequences_ids
        text = self._tokenizer.decode(said).replace("\ufffd", "").strip()
        text = simplified_prose(text) if language == "zh" else text
        logprob = result.scores[0] * len(said) / (len(said) + 1)
        silent = result.no_speech_prob > NO_SPEECH and logprob < UNSURE / 2
        return _Reading(logprob, "" if silent else text, language, len(said) < most)


def _derailed(part: _Reading, samples: int) -> bool:
    """A short window now and then sends the decoder round in a loop, or back to its prompt."""
    said, style = words(part.text), words(STYLES.get(part.language, ""))
    unlikely = len(said) >= COPIED_WORDS or part.logprob <= UNSURE or samples > LONGEST_NOD
    copied = bool(said) and unlikely and " ".join(said) in " ".join(style)
    return copied or not part.ended or get_compression_ratio(part.text) > REPETITIVE


def _pieces(audio: Samples) -> list[Samples]:
    """Parts that fit Whisper's window, cut where it is quietest."""
    if len(audio) <= LONGEST_PIECE:
        return [audio]
    step, earliest = 4 * FRAME, LONGEST_PIECE // 2
    starts = range(earliest, min(LONGEST_PIECE, len(audio) - PADDING) - step, step // 2)
    cut = min(starts, key=lambda start: float(np.abs(audio[start : start + step]).sum()))
    return [audio[: cut + step // 2], *_pieces(audio[cut + step // 2 :])]
