"""Search over a user's messages and facts, from an index that this node keeps in memory."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar
from weakref import WeakValueDictionary

import numpy as np

from voice_companion import priority
from voice_companion.core.memory import dates, profile, relevance, selection
from voice_companion.core.memory.index import Floats, Index
from voice_companion.core.memory.memories import (
    INDEXED_CHARS,
    Item,
    Recalled,
    Remembered,
    Viewpoint,
    pack,
)
from voice_companion.core.memory.ranking import Hit, Query, rank
from voice_companion.core.memory.succession import successors
from voice_companion.core.ports.memory import Changes, Embedder, Entries, Version

CACHE_BYTES = 128 << 20
CACHE_USERS = 2000
TURN_CANDIDATES = 16
SEARCH_PAGE = 8
ASKED_KEPT = 8

T = TypeVar("T")


@dataclass(slots=True)
class _Profile:
    """The last one that was made. Making it costs more than a search."""

    made_for: object = None
    facts: Sequence[Recalled] = ()
    later: Mapping[int, Sequence[int]] = field(default_factory=dict)
    lines: Sequence[Recalled] = ()
    checked_for: object = None


@dataclass(slots=True)
class _Copy:
    index: Index = field(default_factory=Index)
    version: Version = field(default_factory=lambda: Version(0, 0))
    nbytes: int = 0
    has_facts: bool = False
    last_key: int = 0
    profile: _Profile = field(default_factory=_Profile)
    asked: dict[str, bytes] = field(default_factory=dict)
    """The vectors of the last turns' messages, which are yet to be indexed."""

    def note(self, text: str, vector: Floats) -> None:
        self.asked[text] = pack(vector)
        if len(self.asked) > ASKED_KEPT:
            del self.asked[next(iter(self.asked))]

    def apply(self, since: Version, changes: Changes) -> bool:
        """False if another search has moved this copy on meanwhile."""
        if since != self.version:
            return changes.version == self.version
        if changes.version.epoch != since.epoch:
            self.index, self.asked, self.profile = Index(), {}, _Profile()
        self.index.add(changes.entries)
        refs = self.index.columns["ref"]
        self.has_facts, self.last_key = bool(refs.min(initial=0)), int(refs.max(initial=0))
        self.version, self.nbytes = changes.version, self.index.nbytes
        return True


class Search:
    """Every search first catches up with the database, so any node gives the same answer."""

    def __init__(self, entries: Entries, embedder: Embedder) -> None:
        self._entries = entries
        self._embedder = embedder
        self._headings: Floats | None = None
        self._empty: Floats | None = None
        self._copies: OrderedDict[str, _Copy] = OrderedDict()
        self._loaders: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # One thread touches the indexes, so they need no lock, even when a search is cancelled.
        self._ranker = ThreadPoolExecutor(1, "memory-rank")
        self._encoder = ThreadPoolExecutor(2, "memory-query")

    async def for_turn(
        self, user: str, viewpoint: Viewpoint, text: str, skip: Collection[str], limit: int
    ) -> Remembered:
        wants_all, recalled = selection.asks_what_is_known(text[:INDEXED_CHARS]), []
        if wants_all or selection.is_small_talk(text):
            copy, changes = await self._catch_up(user, skip)
        else:
            found = await self._find(user, viewpoint, text, TURN_CANDIDATES, skip, for_turn=True)
            copy, changes, query, hits, items = found
            recalled = selection.for_turn(query, hits, items, changes.in_prompt, limit)
        standing = await self._profile(user, viewpoint, copy, changes)
        if recalled:
            later = await self._successors(recalled, viewpoint, copy, changes)
            recalled = await self._with_later(user, viewpoint, recalled, later)
        ahead = [event for event in changes.ahead if viewpoint.knows(event.persona)]
        return Remembered(
            profile.with_events(standing, ahead), standing[:limit] if wants_all else recalled
        )

    async def best(
        self, user: str, viewpoint: Viewpoint, text: str, limit: int, relevant: bool
    ) -> AsyncIterator[list[Item]]:
        """A few at a time, as an imported message can be long."""
        # A fact and its message count once.
        *_, hits, items = await self._find(
            user, viewpoint, text, 2 * limit + 4, (), for_turn=False, relevant=relevant
        )
        results = selection.SearchResults(limit)
        for at in range(0, len(hits), SEARCH_PAGE):
            refs = [hit.ref for hit in hits[at : at + SEARCH_PAGE]]
            items = await self._items(user, refs, viewpoint) if at else items
            yield results.feed(items[ref] for ref in refs if ref in items)
            if not results.room:
                return

    async def load(self, user: str) -> None:
        if not (loading := self._loading(user)).locked():
            async with loading:
                await self._catch_up(user, ())

    def holds(self, user: str) -> bool:
        return user in self._copies

    def asked(self, user: str) -> Mapping[str, bytes]:
        return copy.asked if (copy := self._copies.get(user)) else {}

    def drop(self, user: str) -> None:
        self._copies.pop(user, None)

    def _meaning(self, text: str) -> Floats:
        if self._empty is None:
            self._empty = relevance.empty_directions(self._embedder.embed)
        return relevance.meaning(self._embedder.embed(text), self._empty)

    def _loading(self, user: str) -> asyncio.Lock:
        """So that many requests do not each read the same index. A turn never waits for it."""
        return self._loaders.setdefault(user, asyncio.Lock())

    async def _profile(
        self, user: str, viewpoint: Viewpoint, copy: _Copy, changes: Changes
    ) -> Sequence[Recalled]:
        if not copy.has_facts:
            return ()
        indexed = {key for key in changes.in_prompt if key <= copy.last_key}
        state = viewpoint, copy.version, len(copy.index), indexed
        if copy.profile.checked_for == state:
            return copy.profile.lines
        refs, newest = await self._on_ranker(self._choose, copy, viewpoint)
        last, made_for = copy.profile, (viewpoint, changes.version.epoch, refs, newest)
        if last.made_for != made_for:
            items = await self._items(user, refs, viewpoint)
            chosen = [items[ref] for ref in refs if ref in items]
            last = _Profile(made_for, await self._on_ranker(selection.standing, chosen))
        if last.facts:
            later = await self._successors(last.facts, viewpoint, copy, changes)
            if later != last.later or not last.lines:
                lines = await self._with_later(user, viewpoint, last.facts, later)
                last = _Profile(made_for, last.facts, later, lines)
        copy.profile, last.checked_for = last, state
        return last.lines

    def _choose(self, copy: _Copy, viewpoint: Viewpoint) -> tuple[list[int], int]:
        """Also the ref of the newest fact, which may replace any other."""
        if self._headings is None:
            self._headings = np.stack([self._embedder.embed(text) for text in profile.HEADINGS])
        newest = int(copy.index.columns["ref"].min(initial=0))
        return profile.choose(copy.index, viewpoint, self._headings) if newest else [], newest

    async def _successors(
        self, lines: Sequence[Recalled], viewpoint: Viewpoint, copy: _Copy, changes: Changes
    ) -> dict[int, list[int]]:
        texts = {line.ref: line.text for line in lines}
        return await self._on_ranker(
            lambda: successors(copy.index, texts, viewpoint, changes.in_prompt)
        )

    async def _with_later(
        self,
        user: str,
        viewpoint: Viewpoint,
        lines: Sequence[Recalled],
        later: Mapping[int, Sequence[int]],
    ) -> list[Recalled]:
        items = await self._items(user, set().union(*later.values()), viewpoint)
        return await self._on_ranker(selection.with_later, lines, later, items)

    async def _items(
        self, user: str, refs: Collection[int], viewpoint: Viewpoint
    ) -> dict[int, Item]:
        return await self._entries.items(user, refs, viewpoint) if refs else {}

    async def _find(
        self,
        user: str,
        viewpoint: Viewpoint,
        text: str,
        count: int,
        skip: Collection[str],
        *,
        for_turn: bool,
        relevant: bool = False,
    ) -> tuple[_Copy, Changes, Query, list[Hit], dict[int, Item]]:
        text = text[:INDEXED_CHARS]
        if for_turn:
            loop = asyncio.get_running_loop()
            encoding = loop.run_in_executor(self._encoder, self._embedder.embed, text)
            try:
                copy, changes = await self._catch_up(user, skip)
                copy.note(text, vector := await encoding)
            finally:
                encoding.cancel()
        else:
            embed = self._meaning if relevant else self._embedder.embed
            vector = await priority.in_thread(self._encoder, embed, text)
            async with self._loading(user):
                copy, changes = await self._catch_up(user, skip)
        now = datetime.now(dates.zone_of(changes.timezone))

        def ranked(gone: Collection[int]) -> tuple[Query, list[Hit]]:
            copy.index.remove(gone)
            query = Query.of(text, vector, now)
            return query, rank(
                copy.index, query, count, changes.in_prompt, viewpoint, for_turn=for_turn
            )

        gone: Collection[int] = ()
        while True:
            query, hits = await self._on_ranker(ranked, gone)
            hits = list(filter(relevance.is_relevant, hits)) if relevant else hits
            refs = {hit.ref for hit in (hits if for_turn else hits[:SEARCH_PAGE])}
            refs |= {hit.question[0] for hit in hits if hit.question and for_turn}
            # Text comes from the database, so a reply that was cut short gives only what was heard.
            items = await self._items(user, refs, viewpoint)
            if not (gone := refs - items.keys()):
                return copy, changes, query, hits, items

    async def _catch_up(self, user: str, skip: Collection[str]) -> tuple[_Copy, Changes]:
        copy = self._copies[user] = self._copies.get(user) or _Copy()
        self._copies.move_to_end(user)
        if len(self._copies) > CACHE_USERS:
            self._copies.popitem(last=False)
        may_index = True
        while True:
            since = copy.version
            changes = await self._entries.changes(user, since, skip)
            if changes.behind and may_index:
                may_index = False
                await self._entries.index(user)
                changes = await self._entries.changes(user, since, skip)
            if changes.version == since:
                return copy, changes
            applied = await self._on_ranker(copy.apply, since, changes)
            self._evict()
            if applied and not changes.more:
                return copy, changes

    def _evict(self) -> None:
        used = sum(copy.nbytes for copy in self._copies.values())
        while used > CACHE_BYTES and len(self._copies) > 1:
            used -= self._copies.popitem(last=False)[1].nbytes

    async def _on_ranker(self, work: Callable[..., T], *arguments: object) -> T:
        return await priority.in_thread(self._ranker, work, *arguments)
