"""What a conversation is told, once, about a language that has no voice."""

from collections import OrderedDict
from collections.abc import Hashable

from voice_companion.core.errors import Fault
from voice_companion.core.language import name_of

REMEMBERED = 10_000


class MissingVoice(Fault):
    def __init__(self, language: str, engine: str, outlook: str | None) -> None:
        """`outlook` says how a voice that is on its way stands."""
        super().__init__("no_voice", _advice(language, engine, outlook))
        self.language = language


class Reports:
    """Which conversations know of which missing voice. The longest silent are forgotten."""

    def __init__(self) -> None:
        self._told: OrderedDict[tuple[Hashable, str], None] = OrderedDict()

    def is_repeat(self, conversation: Hashable, fault: Fault) -> bool:
        """Ask as the fault is about to be sent: from then on it counts as told."""
        if not isinstance(fault, MissingVoice):
            return False
        key = (conversation, fault.language)
        was_told = key in self._told
        self._told[key] = None
        self._told.move_to_end(key)
        if len(self._told) > REMEMBERED:
            self._told.popitem(last=False)
        return was_told


def _advice(language: str, engine: str, outlook: str | None) -> str:
    if language == "und":
        return "No voice reads this language: name the conversation's language and set its voice."
    name, setting = name_of(language), f"COMPANION_TTS_VOICE_{language.upper()}"
    if outlook:
        return f"No voice speaks {name} yet. {outlook} To have one from the start, set {setting}."
    if engine == "kokoro":
        return f"Kokoro does not speak {name}: set COMPANION_TTS_FALLBACK to an engine that does."
    other = ", or use COMPANION_TTS=edge" if engine == "piper" else ""
    return f"No voice speaks {name}: set {setting} to a voice for {engine}{other}."
