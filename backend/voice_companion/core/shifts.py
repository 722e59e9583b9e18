"""Where in a reply's text each emotion begins, as history keeps it and a model reads it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from voice_companion.core import language
from voice_companion.core.emotion import NO_FEELING, TAG_OPENING, USUAL_INTENSITY, Feeling, tag

_LATER_TAG = re.compile(rf"\n{re.escape(TAG_OPENING)}[^]]*\]\n")


class Shift(NamedTuple):
    """The feeling holds from this character to the next shift."""

    start: int
    feeling: Feeling


def of_chunks(chunks: Sequence[str], feelings: Sequence[Feeling]) -> list[Shift]:
    """In the chunks' joined text."""
    shifts: list[Shift] = []
    for start, feeling in zip(_starts(chunks), feelings, strict=True):
        if not (shifts and shifts[-1].feeling.shows_as(feeling)):
            shifts.append(Shift(start, feeling))
    return shifts


def by_chunk(chunks: Sequence[str], shifts: Sequence[Shift]) -> list[Feeling]:
    return [
        next((shift.feeling for shift in reversed(shifts) if shift.start <= start), NO_FEELING)
        for start in _starts(chunks)
    ]


def passages(text: str, shifts: Sequence[Shift]) -> Iterator[tuple[str, Feeling]]:
    """The text in its runs of one feeling. Shifts past its end are left out."""
    ends = [*(shift.start for shift in shifts[1:]), len(text)]
    for (start, feeling), end in zip(shifts, ends, strict=False):
        if words := text[start:end].strip():
            yield words, feeling


def tagged(text: str, shifts: Sequence[Shift]) -> str:
    """As a model would have written it. A guessed intensity is not put into its mouth."""
    parts: list[str] = []
    before = None
    for words, feeling in [*passages(text, shifts)] or [(text, first) for _, first in shifts[:1]]:
        if feeling.source == "inferred":
            feeling = replace(feeling, intensity=USUAL_INTENSITY)
        amount = "" if feeling.intensity == USUAL_INTENSITY else f" {feeling.intensity:.2f}"
        mark = tag(f"{feeling.own or feeling.emotion}{amount}")
        parts += [words] if mark == before else [mark, words]
        before = mark
    return "\n".join(parts)


def without_later_tags(reply: str) -> str:
    """Of what `tagged` gave, for a model whose grammar would not let it write them."""
    return language.join(_LATER_TAG.split(reply))


def _starts(chunks: Sequence[str]) -> Iterator[int]:
    text, start = language.join(chunks), 0
    for chunk in chunks:
        yield (start := text.index(chunk, start))
        start += len(chunk)
