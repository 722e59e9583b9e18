"""Who the companion is."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from voice_companion.core.emotion import BUILT_IN, Emotion, Feeling
from voice_companion.core.language import LanguageTag

MAX_NAME_CHARS = 100
MAX_CHARACTER_CHARS = 50_000
MAX_GREETING_CHARS = 2000
MAX_OWN_EMOTIONS = 12
MAX_LORE_ENTRIES, MAX_LORE_KEYS, MAX_LORE_CHARS = 1000, 5000, 250_000
MAX_KEY_CHARS = 100
MAX_SCAN_DEPTH = 50
MOST_FIELDS = 50
USER_PERSONA_ID = "^my-[0-9a-f]{16}$"
VOICE_KEYS = ("piper", "kokoro", "edge", "openai", "own", "any")

ReplyLength = Literal["short", "medium", "long"]
STRETCH: dict[ReplyLength, int] = {"short": 1, "medium": 2, "long": 4}
"""How many times a model's usual token limit a reply may take."""

_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_EMOTION_NAME = re.compile(r"[^\W\d_]+(?:[_-][^\W\d_]+)*")


def _printable(text: object) -> object:
    """Cards come from strangers, and their words reach terminals."""
    return _CONTROLS.sub("", text) if isinstance(text, str) else text


def _emotion_name(name: str) -> str:
    """It goes into grammars and tags as it is."""
    if len(name) > 20 or not _EMOTION_NAME.fullmatch(name):
        raise ValueError("must be one word of up to 20 letters")
    return name.lower()


Printable = BeforeValidator(_printable)
VoiceName = Annotated[str, StringConstraints(min_length=1, max_length=500)]
EmotionName = Annotated[str, AfterValidator(_emotion_name)]
Key = Annotated[str, StringConstraints(min_length=1, max_length=MAX_KEY_CHARS), Printable]
Keys = Annotated[tuple[Key, ...], Field(max_length=MAX_LORE_KEYS, fail_fast=True)]
ScanDepth = Annotated[int, Field(ge=0, le=MAX_SCAN_DEPTH)]
Rank = Annotated[float, Field(allow_inf_nan=False)]


class _Fields(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _few(cls, fields: object) -> object:
        """An error for each of a million fields would take seconds."""
        if isinstance(fields, dict) and len(fields) > MOST_FIELDS:
            raise ValueError("has too many fields")
        return fields


class EmotionStyle(_Fields):
    """Replaces parts of one emotion's usual delivery. The numbers are factors; 1 is unchanged."""

    base: Emotion | None = None
    """Only an emotion of the persona's own has one."""
    rate: float | None = Field(None, ge=0.5, le=2)
    pitch: float | None = Field(None, ge=0.7, le=1.4)
    volume: float | None = Field(None, ge=0.1, le=1.5)
    instructions: str | None = Field(None, max_length=500)

    @property
    def delivery(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True, exclude={"base"})


class LoreEntry(_Fields):
    content: Annotated[str, Field(min_length=1, max_length=MAX_CHARACTER_CHARS), Printable]
    keys: Keys = ()
    secondary_keys: Keys = ()
    """One of these must be said as well."""
    exclude_keys: Keys = ()
    constant: bool = False
    case_sensitive: bool = False
    scan_depth: ScanDepth | None = None
    order: Rank = 0
    """The lowest stands first in the prompt."""
    priority: Rank | None = None
    """The highest is the last to be left out. Without it, `order` counts."""

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if not (self.constant or self.keys):
            raise ValueError("needs keys, or constant = true")
        return self


class Lorebook(_Fields):
    scan_depth: ScanDepth = 2
    """How many of the latest messages are searched for keys, the new one included."""
    token_budget: int | None = Field(None, ge=1, le=10**9)
    recursive: bool = False
    entries: tuple[LoreEntry, ...] = Field((), max_length=MAX_LORE_ENTRIES, fail_fast=True)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        keys = [key for e in self.entries for key in (*e.keys, *e.secondary_keys, *e.exclude_keys)]
        if len(keys) > MAX_LORE_KEYS:
            raise ValueError(f"may have {MAX_LORE_KEYS:,} keys in all")
        if sum(map(len, keys)) + sum(len(e.content) for e in self.entries) > MAX_LORE_CHARS:
            raise ValueError(f"may have {MAX_LORE_CHARS:,} characters in all")
        return self


class Persona(_Fields):
    by_user: ClassVar[bool] = False

    name: Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS), Printable]
    character: Annotated[str, Field(min_length=1, max_length=MAX_CHARACTER_CHARS), Printable]
    """Follows "You are NAME, " if it starts with a lower-case letter; else its own sentences."""
    language: LanguageTag = "auto"
    voice: dict[str, VoiceName] = {}
    """By engine, or under `any` for all; it speaks the chunks in the persona's language."""
    greeting: Annotated[str, Field(max_length=MAX_GREETING_CHARS), Printable] = ""
    """Said when the model fails to greet."""
    fixed_greeting: bool = False
    """A new conversation opens with `greeting`, and the model is not asked."""
    reply_length: ReplyLength = "short"
    emotions: dict[EmotionName, EmotionStyle] = {}
    lorebook: Lorebook = Lorebook()

    @property
    def own_emotions(self) -> dict[str, Emotion]:
        """Each with its base."""
        return {name: style.base for name, style in self.emotions.items() if style.base}

    def sounding(self, feeling: Feeling | None) -> Self:
        """With an emotion of its own laid over the base, which is all that a voice knows."""
        if not (feeling and (own := self.emotions.get(feeling.own))):
            return self
        style = self.emotions.get(feeling.emotion, EmotionStyle()).model_copy(update=own.delivery)
        return self.model_copy(update={"emotions": {feeling.emotion: style}})

    @field_validator("name")
    @classmethod
    def _one_line(cls, name: str) -> str:
        return " ".join(name.split())

    @field_validator("voice", mode="before")
    @classmethod
    def _by_engine(cls, voice: object) -> object:
        if isinstance(voice, str):
            return {"any": voice} if voice.strip() else {}
        if not isinstance(voice, dict):
            raise ValueError("must be a voice's name, or a table of names by engine")
        for engine in voice:
            if engine not in VOICE_KEYS:
                raise ValueError(f"{engine[:20]!r} is not one of {', '.join(VOICE_KEYS)}")
        return voice

    @field_validator("emotions", mode="before")
    @classmethod
    def _base_alone(cls, emotions: object) -> object:
        """`shy = "gentle"` is short for a table with only a base."""
        if not isinstance(emotions, dict):
            return emotions
        if len(emotions) > MOST_FIELDS:
            raise ValueError(f"at most {MAX_OWN_EMOTIONS} may be the persona's own")
        return {k: {"base": v} if isinstance(v, str) else v for k, v in emotions.items()}

    @field_validator("emotions")
    @classmethod
    def _based(cls, emotions: dict[str, EmotionStyle]) -> dict[str, EmotionStyle]:
        for name, style in emotions.items():
            if name in BUILT_IN and style.base:
                raise ValueError(f"{name} is built in, so it takes no base")
            if name not in BUILT_IN and not style.base:
                raise ValueError(f"{name} needs a base, which is one of {', '.join(Emotion)}")
        if len(emotions.keys() - BUILT_IN) > MAX_OWN_EMOTIONS:
            raise ValueError(f"at most {MAX_OWN_EMOTIONS} may be the persona's own")
        return emotions


class UserPersona(Persona):
    """One that a user made. Its words have no more authority than a message of theirs."""

    by_user: ClassVar[bool] = True

    fixed_greeting: bool = True
