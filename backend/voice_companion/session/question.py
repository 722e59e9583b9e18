"""The message that a turn answers, with all that goes with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from voice_companion.core import prompt
from voice_companion.core.care.reading import Reading
from voice_companion.core.tact import Tact
from voice_companion.core.tools import ToolSpec, ToolStep


@dataclass(frozen=True, slots=True)
class Question:
    """What a prompt ends on."""

    text: str
    tact: Tact = Tact.USUAL
    client_context: str = ""
    app_context: str = ""
    message_id: str = ""
    alone: bool = False
    """Nothing that the user said earlier may stand in the prompt."""
    reading: Reading = field(default_factory=Reading)
    tools: Sequence[ToolSpec] = ()
    steps: Sequence[ToolStep] = ()
    """The calls that it has led to so far."""
    images: tuple[str, ...] = ()

    @property
    def content(self) -> str:
        return prompt.showing(self.text, self.images)

    @property
    def context(self) -> list[str]:
        notes = (
            self.app_context and prompt.app_context(self.app_context),
            self.client_context and prompt.client_context(self.client_context),
        )
        return list(filter(None, notes))
