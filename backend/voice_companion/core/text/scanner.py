"""The base of the text stages, which makes their output independent of how input is cut."""

import re
from collections.abc import Iterable
from typing import Generic, TypeVar

Event = TypeVar("Event")

CONTEXT_CHARS = 40
"""How far back a stage may look."""


class Undecided(Exception):
    """The answer depends on text that has not arrived."""


class Phrases:
    """Fixed strings that can be recognised while they are still arriving."""

    def __init__(self, phrases: Iterable[str]) -> None:
        ordered = sorted(phrases, key=len, reverse=True)
        self.all = frozenset(ordered)
        self.longest = len(ordered[0])
        self.prefixes = {phrase[:end] for phrase in ordered for end in range(len(phrase))}
        self.pattern = re.compile("|".join(map(re.escape, ordered)))


class Scanner(Generic[Event]):
    """Works through a stream in steps, and repeats a step that ran out of input.

    A step looks ahead only through `peek`, `run`, `phrase` and `find`, which are bounded and never
    guess, and changes state only after its last look. So held text is bounded, time is linear, and
    every way of cutting the input gives the same output.
    """

    def __init__(self) -> None:
        self.text = ""
        self.at = 0
        self.before = ""
        """The end of the output so far."""
        self._final = False
        self._out: list[str | Event] = []

    def feed(self, piece: str, *, final: bool = False) -> list[str | Event]:
        """With `final`, settles all that is held as if the input ended here."""
        if not (piece or final):
            return []
        holds = self.at < len(self.text)
        if self.at > CONTEXT_CHARS:
            self.text, self.at = self.text[self.at - CONTEXT_CHARS :], CONTEXT_CHARS
        self.text += piece
        if not holds and (trigger := self.awaited()) and not trigger.search(self.text, self.at):
            self.at, self.before = len(self.text), (self.before + piece)[-CONTEXT_CHARS:]
            return [piece] if piece else []
        self._final = final
        out = self._out = []
        try:
            while self.at < len(self.text):
                self.step()
        except Undecided:
            pass
        return out

    def awaited(self) -> re.Pattern[str] | None:
        """If `step` would now only copy text up to a trigger, that trigger. It saves the steps."""
        return None

    def step(self) -> None:
        """Moves `at` forward, or changes state so that the next step will."""
        raise NotImplementedError

    def peek(self, index: int) -> str:
        """The character at `index`, or nothing past the end of the input."""
        if index >= len(self.text) and not self._final:
            raise Undecided
        return self.text[index : index + 1]

    def run(self, characters: re.Pattern[str], index: int, limit: int) -> str:
        """The text at `index` that fits `characters`, a pattern of the form `[...]*`."""
        match = characters.match(self.text, index, index + limit)
        found = match[0] if match else ""
        if len(found) < limit:
            self.peek(index + len(found))
        return found

    def phrase(self, phrases: Phrases, index: int) -> str:
        """The longest of `phrases` that stands at `index`, or nothing."""
        window = self.text[index : index + phrases.longest]
        if window in phrases.prefixes and not self._final:
            raise Undecided
        match = phrases.pattern.match(window)
        return match[0] if match else ""

    def find(self, pattern: re.Pattern[str], index: int, limit: int) -> re.Match[str] | None:
        """The first match within `limit` of `index`. More text must not be able to lengthen one."""
        match = pattern.search(self.text, index, index + limit)
        if not match:
            self.peek(index + limit - 1)
        return match

    def copy_until(self, trigger: re.Pattern[str]) -> bool:
        """Passes on the text before the next trigger. False if one stands right here."""
        match = trigger.search(self.text, self.at)
        end = match.start() if match else len(self.text)
        if end == self.at:
            return False
        self.copy(end)
        return True

    def copy(self, end: int) -> None:
        self.replace(end, self.text[self.at : end])

    def replace(self, end: int, text: str = "") -> None:
        """Consumes the input up to `end`, and passes on `text` in its place."""
        self.at = end
        if text:
            self._out.append(text)
            self.before = (self.before + text)[-CONTEXT_CHARS:]

    def emit(self, event: Event) -> None:
        self._out.append(event)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def among(character: str, characters: str) -> bool:
    """Like `in`, but false for the nothing that `peek` gives at the end."""
    return character != "" and character in characters
