"""Chat models. Only a selected one is imported."""

import asyncio
from pathlib import Path

from voice_companion.core.ports.chat import ChatEngine
from voice_companion.engines import extras
from voice_companion.settings import Settings


async def open_models(settings: Settings, shelf: Path | None = None) -> list[ChatEngine]:
    """The first model and the optional second, ready to answer. Raises `StartupError`."""
    extras.require(*extras.for_chat(settings))
    models: list[ChatEngine] = []
    if settings.embedded:
        from voice_companion.engines.llm.embedded import open_embedded

        models.append(await open_embedded(settings, shelf))
    try:
        for prefix in ("llm", "llm_fallback"):
            if getattr(settings, f"{prefix}_base_url"):
                from voice_companion.engines.llm.remote import RemoteModel

                models.append(remote := RemoteModel(settings, prefix))
                await remote.probe()
                if len(models) == 1:
                    await remote.ollama.wait()
    except BaseException:
        for model in models:
            await model.aclose()
        raise
    return models


async def loads_from_disk(settings: Settings) -> bool:
    """Whether the first model is embedded, and known to need no download."""
    if not settings.embedded:
        return False
    from voice_companion.engines.llm.model_file import DEFAULT_MODEL, is_on_disk

    return await asyncio.to_thread(is_on_disk, settings.llm_model or DEFAULT_MODEL)
