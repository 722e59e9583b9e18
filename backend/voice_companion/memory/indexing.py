"""Makes new messages and facts searchable: by words at once, and by meaning soon after."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from voice_companion import priority
from voice_companion.core.memory.memories import pack
from voice_companion.core.ports.memory import Embedder, Lease, MemoryStore
from voice_companion.memory import jobs

BATCH = 128
STRIDE = 8
"""How many texts are embedded between two looks at whether a live turn needs the processor."""
THREADS = 2
OTHER_NODE_POLL_S = 0.05


class Indexer:
    def __init__(
        self,
        store: MemoryStore,
        embedder: Embedder,
        asked: Callable[[str], Mapping[str, bytes]],
        give_way: Callable[[], Awaitable[None]],
    ) -> None:
        """`asked` gives the vectors that a user's turns have made already."""
        self._asked = asked
        self._store = store
        self._embedder = embedder
        self._give_way = give_way
        self._pool = ThreadPoolExecutor(THREADS, "memory-embed")

    async def step(self, waited_s: float = 0) -> set[str]:
        """A batch for each user who has any waiting. Returns the users whose entries changed."""
        for user in (changed := set(await self._store.jobs.unindexed_users(waited_s))):
            await self._store.entries.index(user)
        for user in await self._store.jobs.due("embed"):
            if await self._embed_some(user, threads=1):
                changed.add(user)
        return changed

    async def finish(self, user: str, within_s: float) -> bool:
        """Index all of a user's messages. False if some still lack a vector after that time."""
        while await self._store.entries.index(user):
            pass
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                while await self._store.entries.unembedded(user, 1):
                    if not await self._embed_some(user, THREADS):
                        await asyncio.sleep(OTHER_NODE_POLL_S)
                return True
        return False

    async def _embed_some(self, user: str, threads: int) -> bool:
        def embed(texts: list[str]) -> list[bytes]:
            return [pack(self._embedder.embed(text)) for text in texts]

        async def work(_: Lease) -> None:
            waiting = await self._store.entries.unembedded(user, BATCH)
            vectors = dict(self._asked(user))
            texts = [text for text in dict.fromkeys(waiting.values()) if text not in vectors]
            loop = asyncio.get_running_loop()
            for start in range(0, len(texts), STRIDE * threads):
                await self._give_way()
                shares = [
                    texts[start + n : start + STRIDE * threads : threads] for n in range(threads)
                ]
                async with priority.step():
                    running = (loop.run_in_executor(self._pool, embed, share) for share in shares)
                    embedded = await asyncio.gather(*running)
                for share, made in zip(shares, embedded, strict=True):
                    vectors.update(zip(share, made, strict=True))
            if found := {ref: (text, vectors[text]) for ref, text in waiting.items()}:
                await self._store.entries.set_vectors(user, found)

        return await jobs.leased(self._store.jobs, "embed", user, work)
