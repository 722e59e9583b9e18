"""Opens the chat model, the voice, the recogniser and the checks that the settings name."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from voice_companion.core.errors import StartupError
from voice_companion.core.persona import Persona
from voice_companion.core.ports.chat import ChatEngine
from voice_companion.core.ports.hearing import RecogniserEngine
from voice_companion.core.ports.risk import RiskClassifier
from voice_companion.core.ports.screen import ReplyScreen
from voice_companion.core.ports.voice import VoiceEngine
from voice_companion.engines.classifiers.emotion import open_classifier
from voice_companion.engines.llm import loads_from_disk, open_models
from voice_companion.engines.own import OwnChat, OwnRecogniser, OwnVoice
from voice_companion.engines.stt import open_recogniser
from voice_companion.engines.tts import open_voices
from voice_companion.personas import load_personas
from voice_companion.ports import ChatModel, Recogniser, Voice
from voice_companion.session.failover import Failover
from voice_companion.session.hearing.transcriber import Transcriber
from voice_companion.session.llm_service import LLMService
from voice_companion.session.synthesizer import Synthesizer
from voice_companion.settings import REMOTE_HISTORY_TOKENS, Settings


@asynccontextmanager
async def open_llm_service(settings: Settings) -> AsyncIterator[LLMService]:
    persona = personas_of(settings)[settings.persona]
    async with AsyncExitStack() as stack:
        yield await open_llm(settings, stack, persona)


def personas_of(settings: Settings) -> dict[str, Persona]:
    personas = load_personas(settings.personas_folder)
    if settings.persona not in personas:
        raise StartupError(f"COMPANION_PERSONA: must be one of {', '.join(personas)}")
    return personas


async def open_llm(
    settings: Settings,
    stack: AsyncExitStack,
    persona: Persona,
    own: Sequence[ChatModel] = (),
    shelf: Path | None = None,
    *,
    serves: bool = False,
) -> LLMService:
    adapted = [OwnChat(model, settings.llm_timeout_s, settings.reply_tokens) for model in own]
    models: Sequence[ChatEngine] = adapted or await open_models(settings, shelf)
    for model in models:
        stack.push_async_callback(model.aclose)
    failover = Failover(
        "llm",
        models,
        late_after_s=settings.failover_after_s,
        cooldown_s=settings.failover_cooldown_s,
    )
    budget = (settings.history_tokens or REMOTE_HISTORY_TOKENS) if own else settings.prompt_budget
    return LLMService(
        failover, persona, budget, await open_classifier(encodes=serves or models[0].local)
    )


async def head_start(
    settings: Settings,
    stack: AsyncExitStack,
    opening: Callable[[], Coroutine[None, None, LLMService]],
) -> asyncio.Task[LLMService] | None:
    """Loads the embedded model beside the other engines.

    A download comes last instead, so that a mistake in another setting is told without that wait.
    """
    if not await loads_from_disk(settings):
        return None
    from voice_companion.engines.embeddings import load_embedder

    async def give_up() -> None:
        loading.cancel()
        await asyncio.gather(loading, return_exceptions=True)

    # It shares libraries with the voice, and two threads must not import one at once.
    await load_embedder()
    loading = asyncio.create_task(opening())
    stack.push_async_callback(give_up)
    return loading


async def open_synthesizer(
    settings: Settings, stack: AsyncExitStack, own: Sequence[Voice] = ()
) -> Synthesizer | None:
    voices: Sequence[VoiceEngine] = [*map(OwnVoice, own)] or await open_voices(settings)
    for voice in voices:
        stack.push_async_callback(voice.aclose)
    if not voices:
        return None
    return Synthesizer(
        voices,
        timeout_s=settings.tts_timeout_s,
        failover_after_s=settings.failover_after_s,
        cooldown_s=settings.failover_cooldown_s,
    )


async def open_transcriber(
    settings: Settings, stack: AsyncExitStack, own: Sequence[Recogniser] = ()
) -> Transcriber | None:
    if not own and settings.stt == "none":
        return None
    recognisers: list[RecogniserEngine] = [*map(OwnRecogniser, own)]
    if not own:
        recognisers.append(await open_recogniser(settings))
        stack.push_async_callback(recognisers[0].aclose)
    from voice_companion.engines.vad import Silero

    return Transcriber(
        recognisers,
        (await asyncio.to_thread(Silero)).detector,
        failover_after_s=settings.failover_after_s,
        cooldown_s=settings.failover_cooldown_s,
    )


async def open_risk_classifier(stack: AsyncExitStack) -> RiskClassifier:
    from voice_companion.engines.classifiers.risk import LearnedRisk, load_model
    from voice_companion.engines.embeddings import load_embedder

    classifier = LearnedRisk(await asyncio.to_thread(load_model, await load_embedder()))
    stack.push_async_callback(classifier.aclose)
    return classifier


async def open_screen() -> ReplyScreen:
    from voice_companion.engines.classifiers.screen import load_screen
    from voice_companion.engines.embeddings import load_embedder

    return await asyncio.to_thread(load_screen, await load_embedder())
