"""Ends a reply where the model goes on to write the user's lines as well as its own."""

import re
from typing import Never

from voice_companion.core.text import speakers
from voice_companion.core.text.characters import GAP
from voice_companion.core.text.scanner import Phrases, Scanner, among

LINE_CHARS = 300
"""How much of a labelled line is read to see whose line comes next."""

_TRIGGER = re.compile(rf"\n|(?:(?<=[.!?。！？{GAP}])|(?<=[.!?。！？{GAP}] ))[UH用]")
_BLANK = re.compile(f"[ \n{GAP}]*")
_LABEL = re.compile(rf"[\w \[\]【】<>{{}}()（）{GAP}]*")
_NAME = re.compile(r"[\W_]*(\w+(?: \w+)?) ?(?:[(（].*)?[\W_]*")
_LINE = re.compile(r"[^\n]*")
_WITHIN_A_LINE = Phrases(["User:", "USER:", "Human:", "用户：", "用户:"])


class Script(Scanner[Never]):
    """Labelled lines that a colon introduces, or that a third party answers, are an example."""

    def __init__(self, speaker: str = "") -> None:
        super().__init__()
        self._speakers = speakers.names(speaker)
        self._line_start = True
        self._said = self._is_example = self.ended = False

    def awaited(self) -> re.Pattern[str] | None:
        return _TRIGGER if self._said and not (self._line_start or self.ended) else None

    def step(self) -> None:
        character = self.text[self.at]
        if self.ended:
            self.at = len(self.text)
        elif character == "\n" or (self._line_start and character in f" {GAP}"):
            self._line_start = True
            self.copy(self.at + 1)
        elif self._line_start:
            self._begin_line()
            self._line_start = False
        else:
            self._said = True
            if self.copy_until(_TRIGGER):
                return
            if not self._is_example and self.phrase(_WITHIN_A_LINE, self.at):
                self._end()
            else:
                self.copy(self.at + 1)

    def _end(self) -> None:
        self.ended = True
        self.replace(self.at, "\n")

    def _begin_line(self) -> None:
        if self._is_example or not (self._said or self.phrase(speakers.LISTENER_LABELS, self.at)):
            return
        name, start = self._label(self.at)
        if not name:
            return
        if name in self._speakers:
            self.at = start
        elif self.before.rstrip(f" \n{GAP}").endswith((":", "：")):
            self._is_example = True
        else:
            self._judge(name, start)

    def _judge(self, name: str, start: int) -> None:
        """By whose line comes after the one that `name` labels."""
        start += len(self.run(_BLANK, start, 4))
        end = start + len(self.run(_LINE, start, LINE_CHARS))
        after, reply = "", end
        if self.peek(end) == "\n":
            after, reply = self._label(end + len(self.run(_BLANK, end, 8)))
        answered = after in self._speakers
        unanswered = name in speakers.LISTENERS and after in ("", name)
        if not (answered or unanswered or name in speakers.USERS):
            self._is_example = bool(after)
        elif self._said:
            self._end()
        elif self.peek(end) == "\n":
            # The model has repeated the user's message before its answer.
            self.at = reply if answered else end

    def _label(self, start: int) -> tuple[str, int]:
        """The name in a label such as "User:" or "[Sam]:", and where the label ends."""
        written = self.run(_LABEL, start, 28)
        end = start + len(written)
        match = _NAME.fullmatch(written)
        name = match[1].lower() if match and not match[1][-1].isdigit() else ""
        if among(self.peek(end), ":："):
            return name, end + 1
        heading = name in speakers.USERS and self.peek(end) == "\n"
        return name if heading else "", end
