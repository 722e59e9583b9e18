"""The one definition of the emotions, shared by prompt, parser, grammar and protocol."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal


class Emotion(StrEnum):
    NEUTRAL = "neutral"
    HAPPY = "happy"
    SAD = "sad"
    EXCITED = "excited"
    ANGRY = "angry"
    SURPRISED = "surprised"
    THOUGHTFUL = "thoughtful"
    ENCOURAGING = "encouraging"
    CONFUSED = "confused"
    WORRIED = "worried"
    SATISFIED = "satisfied"
    FRIENDLY = "friendly"
    SORRY = "sorry"
    GENTLE = "gentle"


Source = Literal["tag", "alias", "inferred", "default"]

BUILT_IN = frozenset(Emotion)
CHEERFUL = frozenset({Emotion.HAPPY, Emotion.EXCITED, Emotion.SATISFIED})
"""The emotions that must not answer bad news."""
GROUPS = {
    "joy": (
        *(Emotion.HAPPY, Emotion.EXCITED, Emotion.SATISFIED),
        *(Emotion.ENCOURAGING, Emotion.FRIENDLY, Emotion.GENTLE),
    ),
    "sadness": (Emotion.SAD, Emotion.SORRY),
    "anger": (Emotion.ANGRY,),
    "fear": (Emotion.WORRIED,),
    "surprise": (Emotion.SURPRISED, Emotion.CONFUSED),
    "neutral": (Emotion.NEUTRAL, Emotion.THOUGHTFUL),
}
TAG_OPENING = "[EMOTION:"
USUAL_INTENSITY = 0.7
"""That of a plain tag, with room above and below it."""


@dataclass(frozen=True, slots=True)
class Feeling:
    """The emotion of a reply or of one of its sentences, and how it was found."""

    emotion: Emotion
    source: Source
    own: str = ""
    """The name of an emotion of the persona's own, whose base `emotion` is."""
    written: str = field(default="", compare=False)
    """What stood in the tag."""
    intensity: float = USUAL_INTENSITY
    """From 0 to 1."""

    @property
    def name(self) -> str:
        return self.own or self.written or self.emotion.value

    def shows_as(self, other: "Feeling") -> bool:
        """Whether the two have one face and one voice, however each was found."""
        is_same = self.emotion == other.emotion and self.own == other.own
        return is_same and self.intensity == other.intensity


NO_FEELING = Feeling(Emotion.NEUTRAL, "default")


def tag(name: str) -> str:
    return f"{TAG_OPENING}{name}]"
