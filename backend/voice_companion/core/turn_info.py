"""What a hook or a tool is told of the turn that it serves."""

from dataclasses import dataclass

from voice_companion.core.history import Role
from voice_companion.core.identity import Identity


@dataclass(frozen=True, slots=True)
class TurnInfo:
    user: str
    persona: str
    text: str
    """What the user wrote or said; empty when the character speaks first."""
    conversation_id: str
    request_id: str | None
    identity: Identity
    timezone: str | None = None
    """An IANA name, if the client gave a zone."""
    language: str = "en"
    images: tuple[str, ...] = ()
    """The ids of the message's pictures."""
    instructions: str = ""
    """What a Realtime client has added to the persona."""
    earlier: tuple[tuple[Role, str], ...] = ()
    """The role and text of each message that such a client puts into history with this turn."""
