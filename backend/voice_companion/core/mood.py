"""Follows a reply's emotion from chunk to chunk: by its tags, and else by its words."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from voice_companion.core import language
from voice_companion.core.emotion import CHEERFUL, GROUPS, NO_FEELING, Emotion, Feeling
from voice_companion.core.ports.emotion import EmotionClassifier, Odds
from voice_companion.core.reply import Chunk, Tag
from voice_companion.core.tact import Tact
from voice_companion.core.text.synonyms import DEGREES, NAMES

DARK = frozenset({Emotion.SAD, Emotion.SORRY, Emotion.WORRIED, Emotion.ANGRY})
CLEAR = {DARK: 0.65, CHEERFUL: 0.6}
"""The chance at which a sentence is clearly on that side."""
CLEARLY_ANGRY = 0.85
"""Praise and sarcasm share their words, and anger is the worse face to get wrong."""
_AT_HOME = {
    # Comfort speaks of sad things, and is not sad.
    DARK: DARK | {Emotion.GENTLE, Emotion.ENCOURAGING},
    CHEERFUL: CHEERFUL | {Emotion.FRIENDLY, Emotion.ENCOURAGING, Emotion.SURPRISED},
}
"""The emotions in which a sentence of that side can be said as it is."""
MOST_CHUNKS_READ = 4
"""For the opening emotion, of those that have come at once."""


def likeliest(odds: Odds) -> Emotion:
    """The group comes first, or one that has many names would lose to any that has one."""
    group = max(GROUPS.values(), key=lambda emotions: _chance(odds, emotions))
    return max(group, key=odds.__getitem__)


class Mood:
    """One for each reply. Every feeling that it gives has passed the `tact`."""

    def __init__(
        self,
        classifier: EmotionClassifier,
        tact: Tact,
        own_emotions: Mapping[str, Emotion],
        *,
        message: str = "",
        any_name: bool = True,
    ) -> None:
        """The reply answers `message`. With `any_name`, an unknown word in a tag is passed on."""
        self.tact = tact
        self.feeling = NO_FEELING
        self._classifier, self._own, self._any_name = classifier, own_emotions, any_name
        self._message = message
        self._is_chosen = False
        """The feeling was chosen for the chunk that comes next."""

    async def read_news(self) -> None:
        if self.tact is Tact.UNREAD:
            self.tact = Tact.for_news(await self._classifier.news(self._message))

    def open_with(self, tag: Tag) -> Feeling:
        # After mixed news a grammar has kept the tag from cheer, whatever the first words are.
        self._is_chosen = self.tact is not Tact.MIXED_NEWS
        return self._feel(self._of_tag(tag))

    async def open_untagged(self, chunks: Sequence[str]) -> Feeling:
        """From all the text that has come, as far as its first turn."""
        self._is_chosen = True
        if self.tact is Tact.GREETING:
            return self._feel(self.tact.fallback)
        odds = self._classifier.odds(language.join(self._before_turn(chunks[:MOST_CHUNKS_READ])))
        emotion = likeliest(odds)
        if emotion is not Emotion.NEUTRAL and await self._suits(emotion, odds):
            return self._feel(_inferred(emotion, odds))
        # A condolence is full of warm words.
        is_warm = emotion in CHEERFUL
        return self._feel(_inferred(Emotion.GENTLE, odds) if is_warm else self.tact.fallback)

    def carry_on(self, feeling: Feeling) -> Feeling:
        """From an earlier step of the same turn."""
        return self._feel(feeling)

    async def follow(self, chunk: Chunk) -> Feeling | None:
        """The chunk's feeling, if it is another than the one before."""
        before, is_chosen, self._is_chosen = self.feeling, self._is_chosen, False
        tagged = self._of_tag(chunk.tag) if chunk.tag else None
        if tagged and tagged.source != "default":
            self._feel(tagged)
        else:
            # The tact may have changed since.
            self._feel(before if is_chosen else await self._turned(chunk.text) or before)
        return None if self.feeling == before else self.feeling

    def _feel(self, feeling: Feeling) -> Feeling:
        self.feeling = self.tact.temper(feeling)
        return self.feeling

    def _of_tag(self, tag: Tag) -> Feeling:
        own = next((w for w in re.findall(r"[\w-]+", tag.name.lower()) if w not in DEGREES), "")
        # It reaches the client, so it must not carry what a screen or a hook would have dropped.
        is_name = tag.name.lower() in NAMES or (self._any_name and tag.name.isalpha())
        written = tag.name if is_name else ""
        if base := self._own.get(own):
            feeling = Feeling(base, "tag", own)
        elif tag.emotion:
            feeling = Feeling(tag.emotion, tag.source, written=written)
        else:
            return replace(NO_FEELING, written=written)
        if tag.intensity is None:
            return feeling
        return replace(feeling, intensity=round(tag.intensity, 2))

    async def _turned(self, words: str) -> Feeling | None:
        side = _side_of(odds := self._classifier.odds(words))
        if not side or self.feeling.emotion in _AT_HOME[side]:
            return None
        emotion = max(side, key=odds.__getitem__)
        return _inferred(emotion, odds) if await self._suits(emotion, odds) else None

    def _before_turn(self, chunks: Sequence[str]) -> Sequence[str]:
        if len(chunks) > 1 and (first := _side_of(self._classifier.odds(chunks[0]))):
            for at, words in enumerate(chunks[1:], 1):
                if _side_of(self._classifier.odds(words)) not in (None, first):
                    return chunks[:at]
        return chunks

    async def _suits(self, inferred: Emotion, odds: Odds) -> bool:
        if inferred in CHEERFUL:
            await self.read_news()
            if self.tact is Tact.MIXED_NEWS:
                return _side_of(odds) is CHEERFUL
        return self.tact is Tact.GREETING or inferred in self.tact.emotions


def _chance(odds: Odds, emotions: Collection[Emotion]) -> float:
    return sum(map(odds.__getitem__, emotions))


def _side_of(odds: Odds) -> frozenset[Emotion] | None:
    side = next((side for side, bar in CLEAR.items() if _chance(odds, side) >= bar), None)
    is_angry = side is DARK and max(DARK, key=odds.__getitem__) is Emotion.ANGRY
    return None if is_angry and _chance(odds, DARK) < CLEARLY_ANGRY else side


def _inferred(emotion: Emotion, odds: Odds) -> Feeling:
    """The surer the words, the more it shows."""
    group = next(group for group in GROUPS.values() if emotion in group)
    return Feeling(emotion, "inferred", intensity=round(0.3 + 0.5 * _chance(odds, group), 1))
