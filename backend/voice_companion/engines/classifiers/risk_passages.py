"""Cuts messages into the passages that the risk model reads, and hashes their n-grams.

Case and punctuation are dropped, so that speech reads the same as typing.
"""

import re
from collections.abc import Sequence
from itertools import chain, groupby, pairwise
from zlib import crc32

from voice_companion.core.language import HAN, has_chinese
from voice_companion.core.ports.risk import EARLIER_MESSAGES
from voice_companion.core.spelling import tokens

Passage = tuple[str, ...]
"""Words. A Chinese character counts as one."""

BUCKETS = 2**18
END_CHARS = 4000
PASSAGE_WORDS = 56
WINDOW_WORDS = 16
WHOLE_SENTENCE_WORDS = 20
FOLLOWING_WORDS = 24
EARLIER_CHARS = 300
STEM_LETTERS = 4

_STOPS = frozenset(".;!?")
_SPACE_IN_CHINESE = re.compile(f"(?<=[{HAN}]) (?=[{HAN}])")


def ends(text: str) -> str:
    """Of a text past the limit, the start and the end."""
    return text if len(text) <= 2 * END_CHARS else f"{text[:END_CHARS]}\n{text[-END_CHARS:]}"


def sentences(text: str) -> list[Passage]:
    found = tokens(text.replace("\n", ";"))
    runs = groupby((word for word in found if word != ","), _STOPS.__contains__)
    return [tuple(run) for is_stop, run in runs if not is_stop]


def joined(parts: Sequence[Passage]) -> Passage:
    return tuple(chain(*parts))


def words(text: str) -> Passage:
    return joined(sentences(text))


def passages(parts: Sequence[Passage]) -> list[Passage]:
    """The whole if it is short, each sentence, each pair, and windows on a long sentence."""
    runs = [joined(parts), *map(joined, pairwise(parts)), *parts]
    found = [passage for passage in runs if 0 < len(passage) <= PASSAGE_WORDS]
    for part in parts:
        if len(part) > WHOLE_SENTENCE_WORDS:
            last = len(part) - WINDOW_WORDS
            starts = (*range(0, last, WINDOW_WORDS // 2), last)
            found += [part[start : start + WINDOW_WORDS] for start in starts]
    return list(dict.fromkeys(found))


def contexts(earlier: Sequence[str], last: Passage) -> list[Passage]:
    """The words that lead up to `last`, from one message back, from two, and so on."""
    if not 0 < len(last) <= FOLLOWING_WORDS:
        return []
    found: list[Passage] = [()]
    for text in reversed(earlier[-EARLIER_MESSAGES:]):
        found.append((words(text[-EARLIER_CHARS:]) + found[-1])[len(last) - PASSAGE_WORDS :])
    return [context for context in dict.fromkeys(found) if context]


def spelled(passage: Passage) -> str:
    return _SPACE_IN_CHINESE.sub("", " ".join(passage))


def buckets(passage: Passage) -> list[int]:
    grams = {*passage, *(word[:STEM_LETTERS] + "-" for word in passage if word.isascii())}
    grams.update(map(" ".join, pairwise(passage)))
    grams.update(map("_".join, zip(passage, passage[2:], strict=False)))
    return sorted({crc32(gram.encode()) % BUCKETS for gram in grams})


def share(count: int) -> float:
    """What each of a passage's `count` buckets weighs."""
    return float(count**-0.5)


def language_of(passage: Passage) -> int:
    """The row of the thresholds: 1 for Chinese, 0 for the rest."""
    return int(has_chinese("".join(passage)))
