"""Holds a client's configuration against what this server has."""

from voice_companion.session.services import Services
from voice_companion.session.tools.client_tools import check_names
from voice_companion.transports.realtime import audio
from voice_companion.transports.realtime.config import SessionConfig


async def prepared(services: Services, config: SessionConfig) -> SessionConfig:
    """Raises `Fault` if it cannot be served."""
    check_names([tool.spec() for tool in config.tools], services.tools)
    await audio.load(config.audio.input.format.type)
    await audio.load(config.audio.output.format.type)
    return config


async def persona_named(services: Services, user: str, model: str | None) -> str | None:
    """None for any other name, such as that of one of OpenAI's models."""
    name = (model or "").lower()
    return name if name and await services.persona(user, name) else None
