"""Has the model get ready for a conversation's next turn."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from voice_companion.core.errors import Fault
from voice_companion.core.history import History
from voice_companion.core.ports.store import Address
from voice_companion.core.tools import ToolSpec
from voice_companion.session.prompts.prompt_builder import PromptBuilder
from voice_companion.session.services import Services

SUMMING_UP_S = 2
"""By then, the summary covers what a trim dropped."""
RECONNECTING_S = 1
"""A message that waited through a restart comes by then, and finds the last exchange still read."""


async def read_ahead(
    services: Services,
    address: Address,
    prompts: PromptBuilder,
    history: History | None,
    tools: Sequence[ToolSpec],
) -> None:
    """Without `history`, it takes the stored one. Never fails."""
    model = services.llm.model

    async def read_and_trim(given: History | None) -> bool:
        talk = given or await services.store.history(address, services.settings.history_strategy)
        built = await prompts.ahead(talk, tools)
        await prompts.keep(built)
        await model.warm(await services.sight.show(built.request, sees=False, live=False))
        prompts.profiles.end_reading()
        return built.trimmed_to is not None

    if model.resumes(address):
        await asyncio.sleep(RECONNECTING_S)
    with suppress(Fault):
        if not model.reads_ahead:
            await model.warm(prompts.opening())
        elif await read_and_trim(history) and services.memory:
            await asyncio.sleep(SUMMING_UP_S)
            await read_and_trim(None)
