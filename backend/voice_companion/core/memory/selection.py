"""Turns ranked hits into a search's results, or into the few lines that a turn is given."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from voice_companion.core import language
from voice_companion.core.memory import facts, words
from voice_companion.core.memory.memories import INDEXED_CHARS, Item, Recalled, id_of_message
from voice_companion.core.memory.pieces import pieces
from voice_companion.core.memory.provenance import Source, words_of
from voice_companion.core.memory.ranking import ASSISTANT, Hit, Match, Query

EXCERPT_CHARS, AROUND_CHARS = 140, 80
SHORT_ANSWER_TERMS = 4
# The more of the query's words a memory has, the less close in meaning it need be.
COSINE_SAVED_BY_WORDS, COVERAGE_ALONE = 0.5, 0.3
BARS = 0.36, 0.08, 0.52
"""Lowest, rise for each tenfold, highest: the best of many unrelated texts is closer by chance."""
ASKED_BARS = 0.24, 0.12, 0.48
"""The same three for a question about what one of the two said, which shares few words with it."""
BEHIND_THE_BEST = 0.25

_WHAT_IS_KNOWN = re.compile(
    r"\b(?:know|remember|recall) (?:\w+ )?about me\b|\bwho am i\W*$"
    r"|(?:记得|知道|了解)(?:关于)?我的?(?:什么|哪些|多少|吗)|我是谁\W*$",
    re.IGNORECASE,
)


class _Offer(NamedTuple):
    item: Item
    text: str
    margin: float
    question: Item | None = None


def is_small_talk(text: str) -> bool:
    terms = words.terms(text[:INDEXED_CHARS])
    is_empty = all(term in words.SMALL_TALK or _spans_words(term) for term in terms)
    return is_empty and not asks_what_is_known(text)


def asks_what_is_known(text: str) -> bool:
    return _WHAT_IS_KNOWN.search(text) is not None


class SearchResults:
    """A fact stands for its message, and comes before any message that it overrules."""

    def __init__(self, limit: int) -> None:
        self.room = limit
        self._chosen: set[str] = set()
        self._first_from: dict[int | None, Item] = {}

    def feed(self, ranked: Iterable[Item]) -> list[Item]:
        """The next results. No text is kept."""
        results = []
        for item in ranked:
            for shown in item.overruled_by if _is_void(item) else (*item.overruled_by, item):
                bare = replace(shown, text="", message_text="", overruled_by=())
                first = self._first_from.setdefault(shown.message, bare)
                is_new = first is bare or not _same_source(shown, first)
                if is_new and self.room and shown.id not in self._chosen:
                    self._chosen.add(shown.id)
                    self.room -= 1
                    results.append(shown)
        return results


def for_turn(
    query: Query, hits: Sequence[Hit], items: Mapping[int, Item], skip: Collection[int], limit: int
) -> list[Recalled]:
    offers = [offer for hit in hits for offer in _offers(query, hit, items)]
    offers = [offer for offer in offers if offer.item.corrected or offer.item.message not in skip]
    if query.speaker != ASSISTANT:
        # The companion may have made it up, so its words come only where the user's are lacking.
        offers = [offer for offer in offers if offer.item.kind != "assistant"] or offers
    enough = max((offer.margin for offer in offers), default=0) - BEHIND_THE_BEST
    chosen: list[Recalled] = []
    sources: list[Item] = []
    known = set(query.terms)
    for item, text, margin, question in offers:
        if margin < enough or any(_same_source(item, other) for other in sources):
            continue
        terms = set(words.terms(text))
        # "Am I vegetarian?" is answered in its own words; a second "I am vegetarian" adds nothing.
        if not terms or (chosen and terms <= known):
            continue
        known |= terms
        sources.append(item)
        line = _line(item, text)
        asked = [Source(question.id, question.text)] if question else []
        chosen.append(replace(line, sources=(*line.sources, *asked)))
    return chosen[:limit]


def standing(chosen: Sequence[Item]) -> list[Recalled]:
    """Facts that are given whatever the user says. Of those that say the same, the first."""
    lines: dict[facts.Gist, Recalled] = {}
    for item in chosen:
        for fact in item.overruled_by or [item]:
            lines.setdefault(facts.Gist.of(fact.text), _line(fact, _in_context(fact)))
    return list(lines.values())


def with_later(
    lines: Sequence[Recalled], later: Mapping[int, Sequence[int]], items: Mapping[int, Item]
) -> list[Recalled]:
    """Each line with what came after it."""
    return [
        _followed(line, [items[ref] for ref in later.get(line.ref, ()) if ref in items])
        for line in lines
    ]


def _followed(line: Recalled, later: Sequence[Item]) -> Recalled:
    """A fact stands for its message."""
    noted = {item.message for item in later if item.kind == "fact"}
    lines = standing([item for item in later if item.kind == "fact"])
    for item in later:
        if item.kind != "fact" and item.message not in noted:
            sentences = enumerate(words.sentences(item.text[:INDEXED_CHARS]))
            told = [words.statement(s) for at, s in sentences if at not in item.stale]
            if text := _excerpt(words.terms(line.text), list(filter(None, told))):
                lines.append(_line(item, text))
    return replace(line, later=tuple(one for one in lines if one.id != line.id))


def _line(item: Item, text: str) -> Recalled:
    sources = [Source(item.id, item.text)]
    if item.message and item.kind == "fact" and not words_of(text) <= words_of(item.text):
        sources.append(Source(id_of_message(item.message), item.message_text))
    return Recalled(item.id, text, item.said_at, item.kind, item.persona, item.ref, tuple(sources))


def _in_context(fact: Item) -> str:
    return in_context(fact.text, "" if fact.corrected else fact.message_text)


def in_context(fact: str, message: str) -> str:
    """With the words around it, which may show that it was a joke, or someone else's words.

    Other facts are left out: each has its own place, with what came after it.
    """
    sentences = words.sentences(message[:INDEXED_CHARS])
    parts = [part for one in sentences for part in pieces(words.statement(one))]
    own = next((part for part in parts if facts.says(part, fact)), None)
    if own is None:
        return _excerpt((), words.sentences(fact))
    at = parts.index(own)
    before, after = (
        [part for part in side if not facts.stated(part) and _width([part]) <= AROUND_CHARS]
        for side in (parts[:at][-1:], parts[at + 1 :][:1])
    )
    return _excerpt(words.terms(own), [*before, own, *after])


def _is_void(item: Item) -> bool:
    is_whole = item.kind == "fact" or len(item.stale) >= len(words.sentences(item.text))
    return bool(item.overruled_by) and is_whole


def _offers(query: Query, hit: Hit, items: Mapping[int, Item]) -> Iterator[_Offer]:
    item, margin = items[hit.ref], _margin(query, hit.match)
    as_answer = _margin(query, hit.question[1]) if hit.question else -math.inf
    is_dated = hit.in_period and query.asks and item.kind != "assistant"
    if max(margin, as_answer) < 0 and not is_dated:
        return
    sentences = words.sentences(item.text[:INDEXED_CHARS])
    current = (sentence for at, sentence in enumerate(sentences) if at not in item.stale)
    told = list(filter(None, map(words.statement, current)))
    is_short = (
        item.kind == "user" and len(words.terms(item.text[:EXCERPT_CHARS])) <= SHORT_ANSWER_TERMS
    )
    if is_short and told and hit.question and as_answer > max(margin, 0):
        asked = words.sentences(items[hit.question[0]].text[:INDEXED_CHARS])
        question = _excerpt(query.terms, list(filter(words.is_question, asked))[-1:])
        text = f"{_excerpt(query.terms, told)} (asked: {question})"
        yield _Offer(item, text, as_answer, items[hit.question[0]])
    elif margin >= 0 or is_dated:
        is_beside_the_point = item.stale and set(query.terms).isdisjoint(
            words.terms(" ".join(told))
        )
        if is_beside_the_point or _is_void(item):
            yield from (_Offer(fact, _in_context(fact), margin) for fact in item.overruled_by)
        elif item.kind == "fact":
            yield _Offer(item, _in_context(item), margin)
        elif not is_small_talk(text := _excerpt(query.terms, told)):
            yield _Offer(item, text, margin)


def _margin(query: Query, match: Match) -> float:
    """How far a match lies above the bar of relevance."""
    if math.isnan(match.cosine):
        return match.coverage - COVERAGE_ALONE
    lowest, per_tenfold, highest = ASKED_BARS if query.asks and query.speaker is not None else BARS
    bar = min(lowest + per_tenfold * math.log10(max(match.rivals / 50, 1)), highest)
    return match.cosine + COSINE_SAVED_BY_WORDS * match.coverage - bar


def _excerpt(terms: Collection[str], sentences: Sequence[str]) -> str:
    """The sentence with most of these terms, and as much around it as fits."""
    if not sentences:
        return ""
    shared = [len(set(terms).intersection(words.terms(s))) for s in sentences]
    start = shared.index(max(shared))
    end = start + 1
    while end < len(sentences) and _width(sentences[start : end + 1]) <= EXCERPT_CHARS:
        end += 1
    while start and _width(sentences[start - 1 : end]) <= EXCERPT_CHARS:
        start -= 1
    text = language.join(sentences[start:end])
    if len(text) <= 2 * EXCERPT_CHARS:
        return text
    bits = re.split(r"(?<=[,，、 ])", text)
    at = next((n for n, p in enumerate(bits) if set(terms) & set(words.terms(p))), 0)
    return "".join(bits[max(at - 8, 0) :])[: 2 * EXCERPT_CHARS].rstrip() + "…"


def _width(sentences: Sequence[str]) -> int:
    return sum(len(sentence.encode()) + 1 for sentence in sentences)


def _spans_words(term: str) -> bool:
    return len(term) == 2 and not words.is_solid(term)


def _same_source(one: Item, other: Item) -> bool:
    both_facts = one.kind == other.kind == "fact"
    return one.id == other.id or (not both_facts and one.message == other.message)
