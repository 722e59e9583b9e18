"""Which emotions suit what the user has just said."""

from enum import Enum, auto

from voice_companion.core.crisis import is_crisis
from voice_companion.core.emotion import CHEERFUL, Emotion, Feeling
from voice_companion.core.ports.emotion import News
from voice_companion.core.ports.risk import Risk

_CARING = (Emotion.GENTLE, Emotion.WORRIED, Emotion.SAD, Emotion.SORRY, Emotion.ENCOURAGING)


class Tact(Enum):
    UNREAD = auto()
    """No crisis. Whether the message is bad news has not been asked yet."""
    USUAL = auto()
    GREETING = auto()
    BAD_NEWS = auto()
    MIXED_NEWS = auto()
    CRISIS = auto()

    @classmethod
    def for_text(cls, text: str, risk: Risk | None = None) -> "Tact":
        """Where no model has judged the `risk`, the patterns for plain statements do."""
        return cls.CRISIS if (is_crisis(text) if risk is None else risk) else cls.UNREAD

    @classmethod
    def for_news(cls, news: News) -> "Tact":
        by_news = {News.FINE: cls.USUAL, News.BAD: cls.BAD_NEWS, News.MIXED: cls.MIXED_NEWS}
        return by_news[news]

    @property
    def emotions(self) -> tuple[Emotion, ...]:
        """What a grammar offers the model."""
        if self is Tact.CRISIS:
            return _CARING
        if self is Tact.GREETING:
            return (Emotion.FRIENDLY, Emotion.HAPPY, Emotion.EXCITED, Emotion.GENTLE)
        is_bad = self in (Tact.BAD_NEWS, Tact.MIXED_NEWS)
        return tuple(e for e in Emotion if not (is_bad and e in CHEERFUL))

    @property
    def fallback(self) -> Feeling:
        """For a reply that shows no emotion."""
        usual = {Tact.GREETING: Emotion.FRIENDLY, Tact.CRISIS: Emotion.GENTLE}
        return Feeling(usual.get(self, Emotion.NEUTRAL), "default")

    def temper(self, feeling: Feeling) -> Feeling:
        """Only in a crisis is the model's own tag overruled."""
        if self is Tact.CRISIS and feeling.emotion in (*CHEERFUL, Emotion.ANGRY):
            return self.fallback
        if self is Tact.CRISIS and feeling.own:
            # Whoever wrote the persona chose its name, its face and its voice.
            return Feeling(feeling.emotion, feeling.source, intensity=feeling.intensity)
        return feeling
