"""Ends a reply that has begun to repeat itself, and leaves the repeats unsaid.

A sentence that has been said already waits. If new words follow, it was a refrain and is said.
"""

import re
from dataclasses import replace

from voice_companion.core.text.characters import is_spaced, weight
from voice_companion.core.text.sentences import Chunk

REMEMBERED_CHARS = 3000
ROUNDS = 4
"""Fewer repeats than this may be meant, as the rounds of a breathing exercise are."""
# Lengths by `weight`, of the letters and digits that have been repeated without a break.
SHORTEST_LOOP = 30
LONG_LOOP = 240
LAST_LOOP = 160
"""At the reply's end, where the model's limit may have cut a long loop short."""
RUN_CHARS = 40
"""Within a sentence, the same few words over and over for this long are a loop."""

_UNCOUNTED = re.compile(r"[\W_]+")
_RUN = re.compile(r"(.{1,40}?)\1{5,}")
_CLAUSE_ENDS = tuple(",;:—，；：")


class Loops:
    """Takes text and the chunks that end it, and gives out those that may be said."""

    def __init__(self) -> None:
        self.ended = False
        self._said = "\n"
        """The letters and digits of the chunks so far, a sentence to a line."""
        self._text = ""
        self._is_new = self._runs_on = False
        self._held: list[str | Chunk] = []
        self._repeats: list[str] = []
        self._repeated = 0

    def feed(self, part: str | Chunk) -> list[str | Chunk]:
        if self.ended:
            return []
        return self._end_chunk(part) if isinstance(part, Chunk) else self._add(part)

    def close(self) -> list[str | Chunk]:
        return [] if self.ended or self._repeated >= LAST_LOOP else self._release()

    def _add(self, text: str) -> list[str | Chunk]:
        if self._runs_on:
            return []
        known = len(self._text)
        self._text += text
        if self._is_new and len(self._text) <= RUN_CHARS:
            return [text]
        for end in range(max(known, RUN_CHARS), len(self._text)):
            one_word = " " not in self._text[end - RUN_CHARS : end]
            if (one_word or not is_spaced(self._text[end])) and _ends_in_a_run(self._text[:end]):
                self._text, self._runs_on = self._text[:end], True
                break
        self._held.append(self._text[known:])
        self._is_new = self._is_new or f"\n{_key(self._text)}" not in self._said
        return self._release() if self._is_new else []

    def _end_chunk(self, chunk: Chunk) -> list[str | Chunk]:
        if self._runs_on:
            self.ended = True
            return [replace(chunk, text=self._text.strip())] if self._is_new else []
        key, is_new = _key(chunk.text), self._is_new
        self._text, self._is_new = "", False
        if is_new:
            ending = "" if chunk.text.endswith(_CLAUSE_ENDS) else "\n"
            self._said = (self._said + key + ending)[-REMEMBERED_CHARS:]
            return [chunk]
        self._held.append(chunk)
        self._repeats.append(key)
        self._repeated += weight(key)
        self.ended = self._repeated >= SHORTEST_LOOP and self._goes_round()
        return []

    def _goes_round(self) -> bool:
        *earlier, last = repeats = self._repeats
        if last not in earlier:
            return False
        period = earlier[::-1].index(last) + 1
        cycles = repeats[-period * ROUNDS :] == repeats[-period:] * ROUNDS
        return cycles or self._repeated >= LONG_LOOP

    def _release(self) -> list[str | Chunk]:
        held, self._held, self._repeated = self._held, [], 0
        self._repeats.clear()
        return [part for part in held if part]


def _key(text: str) -> str:
    # Not `lower`, which gives a final sigma another form than it has within a word.
    return _UNCOUNTED.sub("", text).casefold()


def _ends_in_a_run(text: str) -> bool:
    match = _RUN.match(text[::-1])
    return match is not None and len(match[0]) >= RUN_CHARS and any(map(str.isalpha, match[1]))
