"""Keeps a second server off a SQLite store. The system frees the lock when its process dies."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL

from voice_companion.core.errors import StartupError

WAIT_S = 0.5
"""For a command that is only looking whether the store is served."""


@asynccontextmanager
async def owning(url: URL) -> AsyncIterator[None]:
    """Raises `StartupError` if another server has the store."""
    if url.get_backend_name() != "sqlite":
        yield
        return
    if (lock := await asyncio.to_thread(_take, url, WAIT_S)) is None:
        raise StartupError(
            f"{url.database}: another server is using this store. Stop it, give this one its own "
            "COMPANION_DATA_DIR, or join the two with COMPANION_REDIS_URL."
        )
    try:
        yield
    finally:
        lock.release()


async def is_served(url: URL) -> bool:
    if url.get_backend_name() != "sqlite":
        return False
    if lock := await asyncio.to_thread(_take, url, 0):
        lock.release()
    return lock is None


def _take(url: URL, wait_s: float) -> FileLock | None:
    store = Path(str(url.database)).resolve()
    lock = FileLock(f"{store}.lock", mode=0o600, thread_local=False)
    try:
        # The lock would make the folder of a mistyped path.
        store.parent.stat()
        lock.acquire(wait_s)
    except Timeout:
        return None
    except OSError as error:
        raise StartupError(f"{url.database}: could not open the store ({error.strerror})") from None
    return lock
