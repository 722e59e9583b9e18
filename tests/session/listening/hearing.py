"""The configured recogniser behind the real speech detector, outside a server."""

from contextlib import AsyncExitStack

from voice_companion.settings import Settings
from voice_companion.wiring import engines


async def open_transcriber(**settings):
    """The caller closes it with `aclose`."""
    stack = AsyncExitStack()
    if transcriber := await engines.open_transcriber(Settings(**settings), stack):
        transcriber.aclose = stack.aclose
    return transcriber
