"""Chat models. Only a selected one is imported."""

import asyncio

from voice_companion.core.ports.chat import ChatEngine
from voice_companion.engines import extras
from voice_companion.settings import Settings


async def open_models(settings: Settings) -> list[ChatEngine]:
    """The first model and the optional second, ready to answer. Raises `StartupError`."""
    extras.require(*extras.for_chat(settings))
    models: list[ChatEngine] = []
    if settings.embedded:
        from voice_companion.engines.llm.chooser import open_chooser
        from voice_companion.engines.llm.embedded import EmbeddedModel
        from voice_companion.engines.llm.llama import start

        chooser = await open_chooser()
        models.append(EmbeddedModel(await asyncio.to_thread(start, settings), settings, chooser))
    for prefix in ("llm", "llm_fallback"):
        if getattr(settings, f"{prefix}_base_url"):
            from voice_companion.engines.llm.remote import RemoteModel

            models.append(remote := RemoteModel(settings, prefix))
            await remote.probe()
            if len(models) == 1:
                await remote.ollama.wait()
    return models
