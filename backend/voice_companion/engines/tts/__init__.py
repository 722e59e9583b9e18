"""Speech engines. Only a selected one is imported."""

import asyncio

from voice_companion.core.ports.voice import FetchingEngine, VoiceEngine
from voice_companion.engines import extras
from voice_companion.engines.tts.choice import Choice
from voice_companion.settings import Settings


async def open_voices(settings: Settings) -> list[VoiceEngine]:
    """The first voice and the optional second, ready to speak. Raises `StartupError`."""
    extras.require(*extras.for_voices(settings))
    voices: list[VoiceEngine] = []
    try:
        for prefix in ("tts", "tts_fallback"):
            if (engine := getattr(settings, prefix)) == "none":
                break
            is_last = prefix != "tts" or settings.tts_fallback == "none"
            voices.append(await _open(engine, Choice.of(settings, prefix), is_last=is_last))
    except BaseException:
        for voice in voices:
            await voice.aclose()
        raise
    return voices


async def _open(engine: str, choice: Choice, *, is_last: bool) -> VoiceEngine:
    voice = await asyncio.to_thread(_load, engine, choice, is_last)
    if isinstance(voice, FetchingEngine):
        try:
            await voice.start()
        except BaseException:
            await voice.aclose()
            raise
    return voice


def _load(engine: str, choice: Choice, is_last: bool) -> VoiceEngine:
    if engine == "openai":
        from voice_companion.engines.tts.remote import RemoteVoice

        return RemoteVoice(choice)
    if engine == "edge":
        from voice_companion.engines.tts.edge import EdgeVoice

        return EdgeVoice(choice)
    if engine == "kokoro":
        from voice_companion.engines.tts.kokoro import KokoroVoices

        return KokoroVoices(choice)
    from voice_companion.engines.tts.piper_and_kokoro import PiperAndKokoro

    # A second engine that the operator has named gets the languages that Piper lacks.
    return PiperAndKokoro(choice, fills_in=is_last)
