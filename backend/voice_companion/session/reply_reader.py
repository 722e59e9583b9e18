"""Reads a model's raw reply: finds how it opens, and holds it to its length."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from voice_companion.core.emotion import Emotion, Feeling
from voice_companion.core.reply import Chunk, ReplyParser, Tag, Text
from voice_companion.core.tact import Tact
from voice_companion.core.tools import ToolCall

SOFT_BYTES_PER_TOKEN = 2
"""Of `reply_tokens`: past this, the reply ends with the current sentence."""
HARD_BYTES_PER_TOKEN = 8
INTERJECTION_BYTES = 16
"""Up to here, as in "Oh no!", words do not count as a sentence."""
FASTEST_S_PER_BYTE = 0.05
_CLAUSE_ENDS = tuple(",;:—–，；：、")


@dataclass(frozen=True, slots=True)
class Marked:
    """The model reports a crisis."""


@dataclass(frozen=True, slots=True)
class Untagged:
    """In place of a leading tag: the chunks that have come, the last perhaps unfinished."""

    chunks: Sequence[str]


Part = Feeling | Text | Chunk | Marked | ToolCall
RawPart = Tag | Untagged | Text | Chunk | Marked


@dataclass(frozen=True, slots=True)
class Manner:
    """How to read one reply."""

    speaker: str = ""
    tact: Tact = Tact.USUAL
    deltas: bool = False
    first_clause_chars: int | None = 12
    most_sentences: int | None = None
    own_emotions: Mapping[str, Emotion] = field(default_factory=dict)
    tools: Sequence[str] = ()
    any_name: bool = True
    """Whether an unknown word in the tag is passed on."""
    may_be_empty: bool = False
    """The turn has had words already, before a tool call."""
    message: str = ""
    """The user's words, from which a tact that is `UNREAD` is read."""
    feeling: Feeling | None = None
    """That of an earlier step of the turn, which goes on if this one has no tag."""


class ReplyReader:
    """One for all of a reply's tries, each of which gives a `Tag` or `Untagged` first."""

    def __init__(self, manner: Manner) -> None:
        self._manner = manner
        self._is_marked = False
        self.may_be_empty = manner.may_be_empty
        self.said = False
        self.chunks = 0
        self.full = False
        self._spoken_at = 0.0

    def lead_s(self) -> float:
        """A client that shows text as it is written always wants it at once."""
        return 0.0 if self._manner.deltas else self._spoken_at - time.monotonic()

    def begin(self, reply_tokens: int) -> None:
        manner = self._manner
        self._parser = ReplyParser(
            first_clause_chars=manner.first_clause_chars, speaker=manner.speaker, tools=manner.tools
        )
        self._tokens, self._bytes, self._raw_chars = reply_tokens, 0, 0
        self._held: list[Text] = []
        self._has_opened = False
        self._sentences = self._sentence_began = 0

    def feed(self, piece: str) -> Iterator[RawPart]:
        # Reasoning is not spoken, so it has a wider bound than the reply.
        room = self._tokens * HARD_BYTES_PER_TOKEN * 8 - self._raw_chars
        self._raw_chars += len(piece)
        events = self._parser.feed(piece[:room])
        # Until the reply has begun, the mark may stand in reasoning that only weighs it.
        if events or self._has_opened:
            yield from self._mark()
        yield from self._read(events)
        if len(piece) >= room or self._parser.has_ended:
            yield from self.close()
            self.full = True

    def close(self) -> Iterator[RawPart]:
        if not self.full:
            events = self._parser.close()
            yield from self._mark()
            yield from self._read(events)

    def _mark(self) -> Iterator[RawPart]:
        if self._parser.marks_crisis and not self._is_marked:
            self._is_marked = True
            yield Marked()

    def _read(self, events: list[Tag | Text | Chunk]) -> Iterator[RawPart]:
        for at, event in enumerate(events):
            if self.full:
                return
            if isinstance(event, Tag):
                self._has_opened = True
                yield event
            elif isinstance(event, Chunk):
                if not self._has_opened:
                    self._has_opened = True
                    yield Untagged(_before_next_tag(events[at:]))
                yield from self._release()
                self._count(event)
                yield event
            elif self._manner.deltas:
                self._held.append(event)
                if self._has_opened and (self.said or any(map(str.isalnum, event.text))):
                    yield from self._release()

    def _release(self) -> list[Text]:
        self.said, held, self._held = True, self._held, []
        return held

    def _count(self, chunk: Chunk) -> None:
        self.chunks += 1
        self._bytes += (size := len(chunk.text.encode()))
        self._spoken_at = max(self._spoken_at, time.monotonic()) + size * FASTEST_S_PER_BYTE
        per_token = (
            HARD_BYTES_PER_TOKEN if chunk.text.endswith(_CLAUSE_ENDS) else SOFT_BYTES_PER_TOKEN
        )
        if per_token == SOFT_BYTES_PER_TOKEN:
            self._sentences += self._bytes - self._sentence_began > INTERJECTION_BYTES
            self._sentence_began = self._bytes
        is_said = self._sentences == self._manner.most_sentences
        self.full = is_said or self._bytes >= self._tokens * per_token


def _before_next_tag(events: Sequence[Tag | Text | Chunk]) -> list[str]:
    """The first event's chunk and those after it, the last perhaps unfinished."""
    chunks: list[str] = []
    for event in events:
        if isinstance(event, Chunk):
            if event.tag and chunks:
                return chunks
            chunks.append(event.text)
    return [*chunks, events[-1].text] if isinstance(events[-1], Text) else chunks
