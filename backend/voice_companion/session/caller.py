"""Who is on a connection, and whom they talk to."""

from dataclasses import dataclass

from voice_companion.core.commands import SessionOptions, TurnRequest
from voice_companion.core.identity import Identity
from voice_companion.core.language import has_chinese
from voice_companion.core.persona import Persona
from voice_companion.core.ports.store import Address
from voice_companion.core.turn_info import TurnInfo


@dataclass(slots=True)
class Caller:
    identity: Identity
    address: Address
    options: SessionOptions
    """The only field that changes."""
    persona_id: str
    persona: Persona
    language: str

    def language_for(self, text: str) -> str:
        """For the server's own words, given something that the user said."""
        if has_chinese(text):
            return "zh"
        if self.language != "auto":
            return self.language
        return "zh" if self.options.reads_chinese and not text else "en"

    @property
    def traced_as(self) -> tuple[str, str | None]:
        """Its conversation and character. The name of a user's own is the user's text."""
        return self.address.conversation, None if self.persona.by_user else self.persona_id

    def turn_info(self, request: TurnRequest) -> TurnInfo:
        return TurnInfo(
            self.address.user,
            self.persona_id,
            request.text,
            self.address.conversation,
            request.id,
            self.identity,
            self.options.timezone,
            self.language_for(request.text),
            request.images,
            self.options.instructions,
            request.earlier,
        )
