"""Finds the mark by which a model reports a crisis, and takes it out of the text."""

import re
from typing import Never

from voice_companion.core.text.characters import GAP
from voice_companion.core.text.scanner import Phrases, Scanner, among

_NAME = "CRISIS"
CRISIS_MARK = f"[{_NAME}]"

_SQUARE, _OTHER = "[【［", "(（<{"
_CLOSERS = "]】］)）>}"
_TRIGGER = re.compile(rf"[{re.escape(_SQUARE + _OTHER)}]|(?<![A-Za-z])C")
_NAMES = Phrases([_NAME, _NAME.lower(), _NAME.title(), "危机", "危機"])
_SHOUTED = Phrases([_NAME])
_OPENING = re.compile(rf"[{re.escape(_SQUARE + _OTHER)} */]*")
_PADDING = re.compile(r"[ *!/]*")
_REMARK = re.compile(rf"[^{re.escape(_CLOSERS)}\n]*")
_IN_A_TAG = re.compile(r"\[[^\]\n]*\Z")
_LINE_START = re.compile(rf"(?:^|[\n\]])[ *{GAP}]*\Z")


class CrisisMarkFinder(Scanner[Never]):
    """A "(crisis)" that explains a word is speech, and so is "[Crisis Text Line]"."""

    def __init__(self) -> None:
        super().__init__()
        self.found = False

    def awaited(self) -> re.Pattern[str] | None:
        return _TRIGGER

    def step(self) -> None:
        if self.copy_until(_TRIGGER):
            return
        if end := self._bare() if self.text[self.at] == "C" else self._bracketed():
            self.found = True
            self.replace(end, "" if _IN_A_TAG.search(self.before) else GAP)
        else:
            self.copy(self.at + 1)

    def _bracketed(self) -> int:
        """Where the mark ends, or 0."""
        opening = self.run(_OPENING, self.at, 4)
        start = self.at + len(opening)
        name = self.phrase(_NAMES if opening[0] in _SQUARE else _SHOUTED, start)
        if not name:
            rest = self.text[start : start + len(_NAME)]
            cut_off = len(rest) > 1 and _NAME.startswith(rest)
            return start + len(rest) if cut_off else 0
        end = start + len(name)
        if among(self.peek(end), ":："):
            end += len(self.run(_REMARK, end, 80))
        end += len(self.run(_PADDING, end, 3))
        if not among(self.peek(end), _CLOSERS):
            unclosed = name == _NAME and opening[0] in _SQUARE and self.text[end - 1] == " "
            return end if unclosed or self.peek(end) in "\n" else 0
        end += 1
        for _ in range(len(opening.strip(" */")) - 1):
            end += among(self.peek(end), _CLOSERS)
        return end

    def _bare(self) -> int:
        """The name within the emotion's tag, or as a line or a label of its own."""
        in_a_tag = _IN_A_TAG.search(self.before)
        if not (in_a_tag or _LINE_START.search(self.before)) or not self.phrase(_SHOUTED, self.at):
            return 0
        end = self.at + len(_NAME)
        if in_a_tag:
            return end if self.peek(end) in "]," else 0
        if among(self.peek(end), ":]"):
            return end + 1
        return end if self.peek(end + len(self.run(_PADDING, end, 3))) in "\n" else 0
