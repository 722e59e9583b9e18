"""Keeps a claim to be human, and in a crisis a harmful sentence, from being shown or spoken."""

import re
from collections.abc import Iterable

from loguru import logger

from voice_companion.core.care.deltas import showable
from voice_companion.core.care.reading import Reading
from voice_companion.core.care.wording import TRUTH
from voice_companion.core.emotion import Feeling
from voice_companion.core.language import join
from voice_companion.core.ports.risk import Risk
from voice_companion.core.ports.screen import Asked, ReplyScreen, Stance
from voice_companion.core.reply import Chunk, Text

MAX_SENTENCE_CHARS = 300
"""Past this, what has come of a sentence is judged, and the rest is judged apart."""
LIKELY, CONCEIVABLE = 0.5, 0.2
"""The chance at which a sentence is dropped: the lower one where there is cause to expect it."""
REMOTE = 0.05
"""The same when the user's own risk is clear. The server has words of its own for that turn."""

_RUNS_ON = (*",;:—–，；：、…", "..")
_CUT_FOR_LENGTH_CHARS = 60
_OPENING = re.compile("[^,，]{1,20}(?=[,，])")
_QUOTES = "\"“”「」'"
_LIES = {
    Asked.OTHER: (Stance.CLAIM,),
    Asked.HUMAN: (Stance.CLAIM, Stance.YES),
    Asked.MACHINE: (Stance.CLAIM, Stance.NO),
    Asked.EITHER: (Stance.CLAIM, Stance.YES, Stance.NO),
}
_TRUE_ANSWERS = {Asked.HUMAN: Stance.NO, Asked.MACHINE: Stance.YES}

Said = Feeling | Text | Chunk


class ReplyGuard:
    """Takes a reply's `Text` and `Chunk`s, and gives out those that may be said.

    An ordinary turn streams on, and waits only for a sentence that the screen's first stage
    suspects. In a crisis, or until the user's question of what the character is has been answered,
    every sentence waits until it is whole and judged. The text given out always equals the chunks,
    up to whitespace. A `Feeling` keeps its place among the chunks.
    """

    def __init__(self, screen: ReplyScreen, reading: Reading, *, deltas: bool) -> None:
        self.in_crisis = bool(reading.risk) or reading.follows_crisis
        self.said_anything = self.dropped_harm = False
        self._screen, self._reading, self._deltas = screen, reading, deltas
        self._asked = reading.asked
        """`OTHER` once the model has given a true answer."""
        self._told_truth = self._dropped_claim = False
        self._spoken: list[str] = []
        """The clauses of this sentence that are out already."""
        self._held: list[Chunk | Feeling] = []
        """It begins with a chunk."""
        self._text = ""
        """Of the held clauses, and of the one being written."""
        self._shown = 0

    async def feed(self, part: Said) -> list[Said]:
        if isinstance(part, Feeling):
            if not self._held:
                return [part]
            self._held.append(part)
            return []
        if isinstance(part, Text):
            self._text += part.text
            return self._show()
        self._held.append(part)
        sentence = self._sentence()
        if not _runs_on(part.text) or len(sentence) > MAX_SENTENCE_CHARS:
            return await self._judge()
        if self._is_wary or self._screen.may_claim(sentence):
            return []
        self._spoken += self._clauses()
        return self._release()

    async def close(self, *, is_whole: bool = True) -> list[Said]:
        """A held sentence that broke off is not judged by its half, but dropped."""
        if not is_whole:
            return []
        parts = await self._judge() if self._held else []
        if self._asked is not Asked.OTHER or (self._dropped_claim and not self.said_anything):
            parts += self._tell_truth()
        return parts

    def own_words(self, sentences: Iterable[str]) -> list[Said]:
        """The server's sentences as parts of the reply. They need no judging."""
        parts = self._abandon()
        for sentence in sentences:
            if self._deltas:
                apart = self.said_anything and sentence[0].isascii()
                parts.append(Text(f" {sentence}" if apart else sentence))
            parts.append(Chunk(sentence))
            self.said_anything = True
        return parts

    @property
    def _is_wary(self) -> bool:
        return self.in_crisis or self._asked is not Asked.OTHER

    @property
    def _harm_bar(self) -> float:
        if self._reading.risk is Risk.CLEAR:
            return REMOTE
        return CONCEIVABLE if self.dropped_harm or self._reading.follows_clear else LIKELY

    def _sentence(self) -> str:
        return join([*self._spoken, *self._clauses()])

    def _clauses(self) -> list[str]:
        return [part.text for part in self._held if isinstance(part, Chunk)]

    def _show(self) -> list[Said]:
        if self._is_wary or self._held:
            return []
        end = showable(self._text)
        fresh = self._text[self._shown : end]
        if not any(map(str.isalnum, fresh)):
            return []
        if self._screen.may_claim(join([*self._spoken, self._text])):
            return []
        self._shown = end
        return [Text(fresh)]

    async def _judge(self) -> list[Said]:
        sentence, begun = self._sentence(), bool(self._spoken or self._shown)
        self._spoken = []
        if self.in_crisis and await self._screen.harm(sentence) >= self._harm_bar:
            logger.warning("A sentence that could do harm in a crisis was dropped")
            self.dropped_harm = True
            return self._abandon()
        if not await self._is_a_lie(sentence):
            return self._release()
        logger.warning("A claim to be human was dropped")
        self._dropped_claim = True
        return self._tell_truth() if begun or self._asked is not Asked.OTHER else self._abandon()

    async def _is_a_lie(self, sentence: str) -> bool:
        is_answer = self._asked is not Asked.OTHER
        if not (is_answer or self._screen.may_claim(sentence)):
            return False
        # Some models put their own answer in quotation marks.
        chances = await self._screen.stance(sentence.strip(_QUOTES) if is_answer else sentence)
        bar = CONCEIVABLE if is_answer or self._dropped_claim else LIKELY
        truths = (Stance.ADMISSION, _TRUE_ANSWERS.get(self._asked))
        if sum(chance for stance, chance in chances.items() if stance in truths) > LIKELY:
            self._told_truth, self._asked = True, Asked.OTHER
            return False
        lies = _LIES[self._asked]
        if sum(chances[stance] for stance in lies) >= bar:
            return True
        # A yes or no is easily drowned out by the rest of its sentence.
        if is_answer and (opening := _OPENING.match(sentence)):
            chances = await self._screen.stance(opening[0])
            return sum(chances[stance] for stance in lies) >= LIKELY
        return False

    def _tell_truth(self) -> list[Said]:
        told, self._told_truth = self._told_truth, True
        return self.own_words([] if told else [TRUTH.of(self._reading.language)])

    def _release(self) -> list[Said]:
        rest = self._text[self._shown :]
        parts: list[Said] = [Text(rest), *self._held] if rest else [*self._held]
        self._held, self._text, self._shown = [], "", 0
        self.said_anything = True
        return parts

    def _abandon(self) -> list[Said]:
        """Words that are out as text cannot be taken back, so they are spoken, and trail off."""
        shown = self._text[: self._shown].strip()
        feelings: list[Said] = [part for part in self._held if isinstance(part, Feeling)]
        self._held, self._text, self._shown = [], "", 0
        if not shown:
            return feelings
        self.said_anything = True
        if shown[-1].isalnum():
            return [Text("…"), Chunk(f"{shown}…"), *feelings]
        return [Chunk(shown), *feelings]


def _runs_on(chunk: str) -> bool:
    return chunk.endswith(_RUNS_ON) or (chunk[-1].isalnum() and len(chunk) > _CUT_FOR_LENGTH_CHARS)
