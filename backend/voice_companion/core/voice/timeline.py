"""Captions and mouth shapes for one chunk, from whatever its engine can tell."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from voice_companion.core.language import HAN
from voice_companion.core.speech import BYTES_PER_MS, Mouth, Shape, Timeline, Word
from voice_companion.core.spoken.form import Spoken

Span = tuple[int, int]

STEP_MS = 40
QUIETEST_RMS = 100
SEARCH_CHARS = 60

_UNSPACED = f"{HAN}\u3040-\u30ff"
_OPENERS = "“‘（《「『【"
_CAPTION = re.compile(
    rf"[^\w\s]*[{_UNSPACED}][^\w\s{_OPENERS}]*"
    rf"|[{_OPENERS}]*[^\s{_UNSPACED}{_OPENERS}，。！？；、]+[，。！？；、]*[”’）》」』】]*"
    r"|\S"
)
_SYLLABLE = re.compile(rf"[aeiouyà-ü]+(?<![^aeiouy]e\b)|[^\W\d_a-zà-ü]|[{_UNSPACED}]")
_SPELT = re.compile(r"\b(?:[A-Z]{2,4}\b|(?:[A-Za-z]\.){2,})")
_SYMBOL = re.compile(r"[$€£¥%&@+=°]|(?<=\d)[.](?=\d)")
_DIGITS = re.compile(r"\d+(?:,\d{3})*")
_PAUSE = re.compile(r"(?<!\b[DM]r)(?<!\bMrs)(?<!\.[A-Za-z])[,.;:!?—…，。；：！？、]\W*$")


def spans(text: str) -> list[Span]:
    """Where each caption lies. Together they hold everything but the white space."""
    return [match.span() for match in _CAPTION.finditer(text)]


def estimate(text: str, duration_ms: int) -> tuple[Word, ...]:
    """The words, spread over the duration by how long each takes to say."""
    return tuple(_spread([text[a:b] for a, b in spans(text)], 0, duration_ms))


def cover(text: str, known: Iterable[Word], start_ms: int, end_ms: int) -> tuple[Word, ...]:
    """Captions for all of `text`, held to the times that an engine gave for some of its words.

    An engine's word may be part of a caption or span several, and one that is not in the text
    (a number spelt out) is passed over. Other captions share the time that is left between.
    """
    return _cover(text, _placed(text, known), start_ms, end_ms)


def as_written(timeline: Timeline, spoken: Spoken, text: str) -> Timeline:
    """The timeline of what was said for `text`, with the captions of `text` itself."""
    if not spoken.rewrites:
        return timeline
    known: dict[Span, Word] = {}
    for place, word in _placed(spoken.text, timeline.words):
        first = known.setdefault(origin := spoken.written(*place), word)
        known[origin] = Word(word.text, first.start_ms, word.end_ms)
    duration = timeline.duration_ms
    return Timeline(duration, _cover(text, known.items(), 0, duration), timeline.mouth)


def _placed(text: str, words: Iterable[Word]) -> Iterator[tuple[Span, Word]]:
    cursor = 0
    for word in words:
        if place := _find(text, word.text.strip(), cursor):
            cursor = place[1]
            yield place, word


def _cover(
    text: str, known: Iterable[tuple[Span, Word]], start_ms: int, end_ms: int
) -> tuple[Word, ...]:
    places = spans(text)
    captions = [text[a:b] for a, b in places]
    ends = [end for _, end in places]
    words: list[Word] = []
    clock = start_ms
    for place, word in known:
        first, last = bisect_right(ends, place[0]), bisect_right(ends, place[1] - 1)
        begin = min(max(word.start_ms, clock if words else 0), end_ms)
        end = min(max(word.end_ms, begin), end_ms)
        if last < len(words):
            words[-1] = Word(words[-1].text, words[-1].start_ms, end)
        else:
            words += _spread(captions[len(words) : first], min(clock, begin), begin)
            words += _spread(captions[len(words) : last + 1], begin, end)
        clock = end
    return (*words, *_spread(captions[len(words) :], clock, end_ms))


def from_loudness(text: str, pcm: bytes, known: Sequence[Word] = ()) -> Timeline:
    """The mouth follows the loudness, and words without a known time fill the part that sounds."""
    duration = len(pcm) // BYTES_PER_MS
    step = STEP_MS * BYTES_PER_MS // 2
    steps = np.frombuffer(pcm, "<i2", duration // STEP_MS * step).reshape(-1, step)
    thinned = steps[:, ::3].astype(np.float32)
    levels: list[float] = np.sqrt(np.vecdot(thinned, thinned) / thinned.shape[1]).tolist()
    loudest = max(levels, default=0)
    tenths = [round(10 * rms / loudest) if rms >= QUIETEST_RMS else 0 for rms in levels]
    mouth = [
        Mouth(at * STEP_MS, _shape_of(opening), opening / 10)
        for at, opening in enumerate(tenths)
        if not at or opening != tenths[at - 1]
    ]
    start, end = 0, duration
    if sounding := [at for at, opening in enumerate(tenths) if opening]:
        start, end = sounding[0] * STEP_MS, (sounding[-1] + 2) * STEP_MS
    end = min(duration, max([end, *(word.end_ms for word in known)]))
    return Timeline(duration, cover(text, known, start, end), settled(mouth, duration))


def settled(mouth: Iterable[Mouth], duration_ms: int) -> tuple[Mouth, ...]:
    """Without repeats or shapes that last no time, and ending at rest."""
    kept: list[Mouth] = []
    for shape in (*mouth, Mouth(duration_ms, "rest", 0.0)):
        if kept and kept[-1].start_ms >= shape.start_ms:
            kept.pop()
        if not kept or (kept[-1].shape, kept[-1].open) != (shape.shape, shape.open):
            kept.append(shape)
    return tuple(kept)


def moved(word: Word, by_ms: int) -> Word:
    return Word(word.text, max(0, word.start_ms + by_ms), max(0, word.end_ms + by_ms))


def joined(text: str, parts: Sequence[Timeline], skip_ms: int = 0) -> Timeline:
    """One timeline for all of `text`, said in these parts, less `skip_ms` at its start."""
    words: list[Word] = []
    mouth: list[Mouth] = []
    at = -skip_ms
    for part in parts:
        words += [moved(word, at) for word in part.words]
        mouth += [Mouth(max(0, m.start_ms + at), m.shape, m.open) for m in part.mouth]
        at += part.duration_ms
    return Timeline(at, cover(text, words, 0, at), settled(mouth, at))


def _shape_of(tenths_open: int) -> Shape:
    return "rest" if tenths_open == 0 else "ih" if tenths_open < 4 else "aa"


def _find(text: str, word: str, start: int) -> Span | None:
    """The word's next place nearby, unless that is inside a longer word."""
    limit = start + SEARCH_CHARS + len(word)
    at = text.find(word, start, limit) if word else -1
    while at > start and (pair := text[at - 1 : at + 1]).isascii() and pair.isalnum():
        at = text.find(word, at + 1, limit)
    return None if at < 0 else (at, at + len(word))


def _spread(captions: Sequence[str], start_ms: int, end_ms: int) -> list[Word]:
    if len(captions) <= 1:
        return [Word(caption, start_ms, end_ms) for caption in captions]
    beats = [0.0]
    for caption in captions:
        beats += [_beats(caption), 1.2 if _PAUSE.search(caption) else 0.0]
    marks = list(accumulate(beats[:-1]))
    times = [start_ms + round((end_ms - start_ms) * mark / marks[-1]) for mark in marks]
    return list(map(Word, captions, times[::2], times[1::2]))


def _beats(caption: str) -> float:
    """Roughly its length in syllables as it is said: `$1,200` is longer than `through`."""
    letters = sum(map(str.isalpha, caption))
    if _SPELT.search(caption):
        return 1.0 * letters
    beats = 0.55 * len(_SYLLABLE.findall(caption.lower())) + 0.15 * letters
    if letters < len(caption):
        beats += 1.7 * len(_SYMBOL.findall(caption))
        for number in _DIGITS.findall(caption):
            beats += 2.3 * sum(digit not in "0," for digit in number) + (number[-1] == "0") - 1
    return max(beats, 0.5)
