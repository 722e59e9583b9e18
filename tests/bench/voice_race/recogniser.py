"""A transcription server with a fixed delay, which says what Whisper said of the same speech."""

import asyncio
import hashlib
import io
import os
import time
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from aiohttp import web

from tests.bench.voice_race.speech import RATE, decoded
from tests.standins.loopback import Loopback
from voice_companion.core.ports.hearing import Clip
from voice_companion.engines.stt.whisper import Whisper

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "voice-companion-race"
MARGIN, SLACK = RATE // 10, RATE // 25
THINNING, FIRST_REPLY = 4, 100


async def transcripts(utterances):
    """Of every run of phrases, since one entrant sends all so far and another only the last."""
    CACHE.mkdir(parents=True, exist_ok=True)
    whisper, texts = None, {}
    for utterance in utterances:
        for first, last in combinations_with_replacement(range(len(utterance.phrases)), 2):
            start, stop = utterance.phrases[first][0], utterance.phrases[last][1]
            audio = utterance.audio[start - MARGIN : stop + MARGIN]
            if not (file := CACHE / hashlib.sha256(audio.tobytes()).hexdigest()).exists():
                whisper = whisper or Whisper("base")
                file.write_text((await whisper.transcribe(Clip(audio, "en"))).text, "utf-8")
            texts[utterance, first, last] = file.read_text("utf-8")
    if whisper:
        await whisper.aclose()
    return texts


class Recogniser(Loopback):
    """It finds an upload, however resampled or coded, in the utterances that are being `spoken`."""

    def __init__(self, utterances, texts, delay_s):
        self.spoken = []
        self.finished = set()
        """The utterances whose last phrase it has answered for."""
        self.requests = 0
        self._utterances, self._texts, self._delay_s = utterances, texts, delay_s

    def routes(self):
        return [web.post("/v1/audio/transcriptions", self._transcribe)]

    def words(self, utterance, start, stop):
        phrases = utterance.phrases
        heard = [i for i, (a, b) in enumerate(phrases) if a + SLACK < stop and start < b - SLACK]
        if not heard:
            return ""
        text = self._texts[utterance, heard[0], heard[-1]]
        if (missing := phrases[heard[-1]][1] - stop) > SLACK:
            # A clip that stops inside a phrase loses its share of the words, and at least one.
            share = 1 - missing / sum(phrases[i][1] - phrases[i][0] for i in heard)
            kept = text.split()[: int(share * len(text.split()))]
            text = " ".join(kept).rstrip(",.?!") + "." if kept else ""
        # The number has the chat stand-in give every entrant the same reply.
        return text and f"#{FIRST_REPLY + self._utterances.index(utterance)} {text}"

    async def _transcribe(self, request):
        due = time.monotonic() + self._delay_s
        self.requests += 1
        with (await request.post())["file"].file as file:
            text, ended = await asyncio.to_thread(self._hear, file.read(), list(self.spoken))
        await asyncio.sleep(due - time.monotonic())
        self.finished |= ended
        return web.json_response({"text": text})

    def _hear(self, upload, spoken):
        clip = decoded(io.BytesIO(upload), format="wav")
        if not spoken:
            return "", set()
        found = {each: _match(clip, each.audio[: each.phrases[-1][1] + RATE]) for each in spoken}
        utterance = max(found, key=found.get)
        start, stop = found[utterance][1], found[utterance][1] + len(clip)
        ended = {utterance} if stop > sum(utterance.phrases[-1]) / 2 else set()
        return self.words(utterance, start, stop), ended


def _match(clip, audio):
    """The best normalised correlation, and the sample of `audio` at which `clip` then starts."""
    clip, audio = (
        each[: len(each) // THINNING * THINNING].reshape(-1, THINNING).sum(axis=1)
        for each in (clip, audio)
    )
    audio = np.pad(audio, len(clip))
    size = 1 << len(audio).bit_length()
    products = np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(clip, size).conj())
    energy = np.cumsum(np.square(audio, dtype=float))
    energy = energy[len(clip) :] - energy[: -len(clip)]
    scores = products[: len(energy)] / np.sqrt(energy + 1)
    return scores.max(), (int(scores.argmax()) - len(clip)) * THINNING
