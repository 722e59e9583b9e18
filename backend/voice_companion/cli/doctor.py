"""`companion doctor`: uses each configured part once, and measures the model."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing
from functools import partial
from statistics import median

import numpy as np
import soxr

from voice_companion.core import prompt
from voice_companion.core.emotion import Emotion, Feeling
from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.core.ports.hearing import RATE, Clip
from voice_companion.core.speech import SAMPLE_RATE
from voice_companion.core.tact import Tact
from voice_companion.engines.cluster import open_cluster
from voice_companion.session.reply_reader import Manner
from voice_companion.settings import Settings
from voice_companion.wiring.engines import (
    open_llm_service,
    open_synthesizer,
    open_transcriber,
    personas_of,
)
from voice_companion.wiring.node import open_store

LINE = "It is good to hear from you today."
MESSAGES = (
    "We are having a baby!",
    "My grandmother passed away last night.",
    "What is the tallest mountain in Africa?",
    "Someone stole my bike again.",
    "I'm nervous about tomorrow's exam.",
    "I just saw a fox on the bus.",
    "Do you think people can really change?",
    "I finally finished painting the kitchen.",
    "You got my name wrong.",
    "I can't sleep.",
    "Flarp the wibble, twice.",
    "Good morning!",
)


class Doctor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._spoken = b""

    def checks(self) -> dict[str, Callable[[], Awaitable[str]]]:
        settings = self._settings
        checks: dict[str, Callable[[], Awaitable[str]]] = {"personas": self._personas}
        checks["store"] = self._store
        if settings.redis_url:
            checks["redis"] = self._redis
        for name, prefix in (("voice", "tts"), ("second voice", "tts_fallback")):
            if getattr(settings, prefix) != "none":
                checks[name] = partial(self._voice, _alone(settings, "tts", prefix))
        if settings.stt != "none":
            checks["listening"] = self._listening
        checks["memory"] = self._memory
        checks["model"] = partial(self._model, _alone(settings, "llm", "llm"))
        if settings.llm_fallback_base_url:
            checks["second model"] = partial(self._model, _alone(settings, "llm", "llm_fallback"))
        return checks

    async def _personas(self) -> str:
        return ", ".join(personas_of(self._settings))

    async def _store(self) -> str:
        database = await open_store(self._settings)
        await database.close()
        return str(database.engine.url.database) if database.is_sqlite else "PostgreSQL"

    async def _redis(self) -> str:
        await (await open_cluster(self._settings)).aclose()
        return "answers"

    async def _voice(self, settings: Settings) -> str:
        persona = personas_of(settings)[settings.persona]
        async with AsyncExitStack() as stack:
            synthesizer = await open_synthesizer(settings, stack)
            assert synthesizer
            began = time.monotonic()
            pieces = [p async for p in synthesizer.speak(LINE, Emotion.FRIENDLY, persona, "en")]
            took_s = time.monotonic() - began
        self._spoken = b"".join(piece for piece in pieces if isinstance(piece, bytes))
        length_s = len(self._spoken) / 2 / SAMPLE_RATE
        return f"{settings.tts} made {length_s:.1f} s of speech in {took_s:.2f} s"

    async def _listening(self) -> str:
        sound = np.frombuffer(self._spoken or bytes(2 * SAMPLE_RATE), "<i2") / np.float32(32768)
        async with AsyncExitStack() as stack:
            transcriber = await open_transcriber(self._settings, stack)
            assert transcriber
            began = time.monotonic()
            heard = await transcriber.transcribe(
                Clip(soxr.resample(sound, SAMPLE_RATE, RATE), "en")
            )
            if self._spoken and not heard.text:
                raise Fault("stt_failed", "It heard no words in the voice's speech.")
            return f"{self._settings.stt} heard {heard.text!r} in {time.monotonic() - began:.2f} s"

    async def _memory(self) -> str:
        from voice_companion.engines.embeddings import load_embedder

        embedder = await load_embedder()
        return f"the embedding model gives {len(embedder.embed(LINE))} dimensions"

    async def _model(self, settings: Settings) -> str:
        persona = personas_of(settings)[settings.persona]
        system = prompt.system(persona, settings.language, settings.prompt_budget)
        feelings, emotion_s, chunk_s = [], [], []
        async with open_llm_service(settings) as llm:
            await llm.model.warm(ChatRequest(prompt.messages(system, [("user", "")])))
            for text in MESSAGES:
                tact, began = Tact.for_text(text), time.monotonic()
                request = ChatRequest(prompt.messages(system, [("user", text)]), tact.emotions)
                manner = Manner(persona.name, tact, message=text)
                async with aclosing(llm.reply(request, manner)) as parts:
                    async for part in parts:
                        if not isinstance(part, Feeling):
                            chunk_s.append(time.monotonic() - began)
                            break
                        feelings.append(part)
                        emotion_s.append(time.monotonic() - began)
        tagged = sum(feeling.source in ("tag", "alias") for feeling in feelings)
        spread = Counter(feeling.emotion for feeling in feelings).most_common()
        return (
            f"{settings.llm_model or 'the embedded default'}\n"
            f"tag rate: {tagged} of {len(MESSAGES)} replies\n"
            f"emotions: {', '.join(f'{emotion} {count}' for emotion, count in spread)}\n"
            f"median latency: emotion {median(emotion_s):.2f} s, "
            f"first chunk {median(chunk_s):.2f} s"
        )


async def doctor(settings: Settings) -> int:
    failures = 0
    for name, check in Doctor(settings).checks().items():
        try:
            verdict, report = "ok", await check()
        except (Fault, StartupError) as error:
            verdict, report, failures = "FAILED", str(error), failures + 1
        print(f"{verdict:7}{name:14}" + report.replace("\n", "\n" + " " * 21), flush=True)
    return int(failures > 0)


def _alone(settings: Settings, kind: str, prefix: str) -> Settings:
    """With the engine at `prefix` as the only one of its kind, so that no other covers for it."""
    moved = {
        kind + name.removeprefix(prefix): value
        for name, value in settings
        if prefix != kind and name.startswith(prefix)
    }
    return settings.model_copy(
        update=moved | {"tts_fallback": "none", "llm_fallback_base_url": None}
    )
