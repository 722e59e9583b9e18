"""Long-term memory as a conversation sees it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from functools import partial

from loguru import logger

from voice_companion.cancellation import stop_signal
from voice_companion.core.errors import Fault
from voice_companion.core.memory import dates
from voice_companion.core.memory.memories import FollowUp, Item, Remembered, Viewpoint
from voice_companion.core.ports.chat import BackgroundModel
from voice_companion.core.ports.memory import Embedder, MemoryStore, Outcome
from voice_companion.memory import jobs
from voice_companion.memory.indexing import Indexer
from voice_companion.memory.learning import Learner
from voice_companion.memory.search import Search

RECALL_DEADLINE_S = 2
IMPORT_WAIT_S = 120
POLL_S = 2
GATHER_S = 30
"""On a busy node a user's messages are indexed together, once the first has waited this long.

Until then they are in the prompt, and a search that needs them indexes them at once.
"""
GIVE_WAY_S = 1
"""A busy node is never idle, so background work waits no longer than this at a time."""


class Memory:
    """What a turn calls never fails it: without the store, the turn goes on without memory."""

    def __init__(
        self,
        store: MemoryStore,
        embedder: Embedder,
        model: BackgroundModel,
        *,
        learn_after_s: float,
        small_model: bool,
        idle: Callable[[], Awaitable[None]],
        is_idle: Callable[[], bool] = lambda: True,
    ) -> None:
        self._store = store
        self._embed = embedder.embed
        self._idle, self._is_idle = idle, is_idle
        self._shares_processor = small_model
        self._learn_poll_s = min(POLL_S, learn_after_s / 2)
        self._new_text, self._new_trim = asyncio.Event(), asyncio.Event()
        self._search = Search(store.entries, embedder)
        self._indexer = Indexer(store, embedder, self._search.asked, self._give_way)
        self._learner = Learner(
            store,
            model,
            quiet_s=learn_after_s,
            small_model=small_model,
            give_way=self._give_way,
            on_learned=self.noticed,
        )

    async def recall(
        self, user: str, persona: str, text: str, *, skip: Collection[str] = (), limit: int
    ) -> Remembered:
        """What a character knows for a reply to `text`. `skip` has the prompt's message ids."""
        try:
            async with asyncio.timeout(RECALL_DEADLINE_S):
                return await self._search.for_turn(user, self._as(persona), text, skip, limit)
        except (Fault, TimeoutError) as error:
            logger.warning("This turn goes without memories: {}", str(error) or "recall was late")
            return Remembered()

    async def epoch(self, user: str) -> int | None:
        """While it stays the same, the user has removed nothing. None if it cannot be read."""
        with contextlib.suppress(Fault):
            return await self._store.entries.epoch(user)
        return None

    async def prepare(self, user: str) -> None:
        """Load a user's index ahead of their first turn."""
        with contextlib.suppress(Fault):
            await self._search.load(user)
        self._new_text.set()

    def noticed(self, user: str) -> None:
        """Something was stored for this user. Without this, polling finds it a little later."""
        if self._is_idle():
            self._new_text.set()

    async def due_follow_up(
        self, user: str, persona: str, *, unasked: bool = False
    ) -> FollowUp | None:
        """An event to ask about. No other greeting gets it until it is settled."""
        with contextlib.suppress(Fault):
            return await self._store.follow_ups.claim(
                user, self._as(persona), time.time(), unasked=unasked
            )
        return None

    async def settle_follow_up(self, user: str, follow_up_id: str, outcome: Outcome) -> None:
        with contextlib.suppress(Fault):
            await self._store.follow_ups.settle(user, follow_up_id, time.time(), outcome)

    async def remember_timezone(self, user: str, timezone: str | None) -> None:
        """It decides when "Friday" is over, and when the quiet hours are."""
        with contextlib.suppress(Fault, ValueError):
            dates.zone_of(timezone)
            if timezone and timezone != (await self._store.follow_ups.preferences(user)).timezone:
                await self._store.follow_ups.prefer(user, {"timezone": timezone})

    def search(
        self, user: str, text: str, limit: int, *, relevant: bool = False
    ) -> AsyncIterator[list[Item]]:
        """The best facts and messages, in pages: however weak, or only the `relevant` ones."""
        return self._search.best(user, self._as(None), text, limit, relevant)

    async def notes(self, user: str, limit: int, offset: int = 0) -> list[Item]:
        return await self._store.entries.notes(user, self._as(None), limit, offset)

    async def forget(self, user: str, memory_id: str) -> bool:
        if found := await self._store.control.forget(user, memory_id, self._embed):
            self.invalidate(user)
        return found

    async def correct(self, user: str, memory_id: str, text: str) -> Item | None:
        if corrected := await self._store.control.correct(user, memory_id, text, self._embed):
            await self._indexer.finish(user, RECALL_DEADLINE_S)
        return corrected

    async def absorb(self, user: str) -> bool:
        """Make an import searchable. False if part of it is so far found only by its words."""
        complete = await self._indexer.finish(user, IMPORT_WAIT_S)
        await self._search.load(user)
        return complete

    def invalidate(self, user: str) -> None:
        """Let go of what this node holds of a user. Other nodes find out at their next search."""
        self._search.drop(user)

    async def run(self) -> None:
        """The background jobs, until cancelled."""
        index, learn, summarize = self.steps()
        repeat = partial(jobs.forever, is_stopping=stop_signal())
        async with asyncio.TaskGroup() as group:
            group.create_task(repeat("Indexing", index, POLL_S, self._new_text))
            group.create_task(repeat("Learning", learn, self._learn_poll_s))
            group.create_task(repeat("Summing up", summarize, POLL_S, self._new_trim))

    def steps(self) -> tuple[Callable[[], Awaitable[bool]], ...]:
        """One round of each background job. It says whether it found work."""
        return self._index, self._learner.learn, self._learner.summarize

    def _as(self, persona: str | None) -> Viewpoint:
        return Viewpoint(persona, self._store.shared)

    async def _index(self) -> bool:
        changed = await self._indexer.step(0 if self._is_idle() else GATHER_S)
        for user in filter(self._search.holds, changed):
            # Now, so that the user's next turn finds nothing left to do.
            await self._search.load(user)
        if changed:
            self._new_trim.set()
        return bool(changed)

    async def _give_way(self) -> None:
        if self._shares_processor:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(GIVE_WAY_S):
                    await self._idle()
