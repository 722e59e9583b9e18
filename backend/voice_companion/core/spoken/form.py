"""A chunk as a person would say it, for a voice that reads only words."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from voice_companion.core.language import primary
from voice_companion.core.spoken import chinese, english
from voice_companion.core.spoken.rules import Rewrite
from voice_companion.core.voice.spoken_language import language_of

_RULES = {"en": (english.RULES, english.TRIGGERS), "zh": (chinese.RULES, chinese.TRIGGERS)}
# One character for one, so that places in the text stay as they are.
_NARROW = str.maketrans("０１２３４５６７８９％＄＋－／＝．‑\xa0\u202f", "0123456789%$+-/=.-  ")
_WIDE_COLON = re.compile(r"(?<=\d)：(?=\d)")


@dataclass(frozen=True, slots=True)
class Spoken:
    """What is said, and where each part of it stands in what is written."""

    text: str
    starts: tuple[int, ...] = ()
    """Where the words of each rewrite start in `text`."""
    rewrites: tuple[Rewrite, ...] = ()

    def written(self, start: int, end: int) -> tuple[int, int]:
        """The place in the written text of `text[start:end]`."""
        return self._origin(start)[0], self._origin(end - 1)[1]

    def _origin(self, at: int) -> tuple[int, int]:
        if index := bisect_right(self.starts, at):
            rewrite = self.rewrites[index - 1]
            past = at - self.starts[index - 1] - len(rewrite.words)
            if past < 0:
                return rewrite.start, rewrite.end
            at = rewrite.end + past
        return at, at + 1


def spoken(text: str, language: str) -> Spoken:
    if language not in _RULES:
        return Spoken(text)
    rules, triggers = _RULES[language]
    said, at = "", 0
    starts: list[int] = []
    rewrites: list[Rewrite] = []
    for found in rules.rewrites(_WIDE_COLON.sub(":", text.translate(_NARROW)), triggers):
        said += text[at : found.start]
        words, at = found.words, found.end
        if language == "en":
            words = " " * said[-1:].isalnum() + words + " " * text[at : at + 1].isalnum()
        starts.append(len(said))
        rewrites.append(Rewrite(found.start, at, words))
        said += words
    return Spoken(said + text[at:], tuple(starts), tuple(rewrites))


def spoken_form(text: str, language: str) -> str:
    """The words that a local voice is asked to say for `text`.

    `language` is a code such as `en` or `zh-CN`, or `auto`. Text in any language but English and
    Chinese comes back as it is. Raises `ValueError` for a `language` that is no code.
    """
    try:
        code = primary(language)
    except ValueError as error:
        raise ValueError(f"The language {language!r} {error}.") from None
    return spoken(text, language_of(text, code) if code == "auto" else code).text
