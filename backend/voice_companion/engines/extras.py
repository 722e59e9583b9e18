"""The local engines, whose packages are optional."""

from dataclasses import dataclass
from importlib.util import find_spec

from voice_companion.core.errors import StartupError
from voice_companion.settings import Settings


@dataclass(frozen=True, slots=True)
class Extra:
    name: str
    engine: str
    modules: tuple[str, ...]
    hosted: str
    """The setting that selects a hosted engine in its place."""


LLAMA = Extra("llama", "llama.cpp", ("xllamacpp", "gguf", "py3langid"), "COMPANION_LLM_BASE_URL")
VOICES = {"piper": "Piper", "kokoro": "Kokoro"}
VOICE_MODULES = ("piper", "pypinyin", "rjieba")
WHISPER = Extra("whisper", "Whisper", ("faster_whisper",), "COMPANION_STT=openai")


def for_chat(settings: Settings) -> list[Extra]:
    return [LLAMA] if settings.embedded else []


def for_voices(settings: Settings) -> list[Extra]:
    chosen = {"COMPANION_TTS": settings.tts, "COMPANION_TTS_FALLBACK": settings.tts_fallback}
    return [
        Extra(name, VOICES[name], VOICE_MODULES, f"{setting}=edge")
        for setting, name in chosen.items()
        if name in VOICES and settings.tts != "none"
    ][:1]


def for_listening(settings: Settings) -> list[Extra]:
    return [WHISPER] if settings.stt == "whisper" else []


def require(*extras: Extra) -> None:
    """Raises one `StartupError` for all that are missing. Imports and downloads nothing."""
    if missing := [extra for extra in extras if not all(map(find_spec, extra.modules))]:
        names = ",".join(extra.name for extra in missing)
        # A command with the project's bare name would fetch whoever holds it in a registry.
        raise StartupError(
            f"not installed: {', '.join(extra.engine for extra in missing)}. "
            f'Install again with [{names}] (in the checkout: pip install ".[{names}]"), '
            f"or use hosted engines: set {', '.join(extra.hosted for extra in missing)}"
        )
