"""Puts what was written on the disk itself, where it outlasts a power cut."""

import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

_MODE = os.O_RDWR if sys.platform == "win32" else os.O_RDONLY


def sync(descriptor: int) -> None:
    """Blocks."""
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's cache.
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    elif sys.platform == "win32":
        os.fsync(descriptor)
    else:
        os.fdatasync(descriptor)


def sync_file(path: Path) -> None:
    """Not for a database that this process has open: closing a file drops its locks."""
    descriptor = os.open(path, _MODE)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(path: Path) -> None:
    """The names in it. Windows has no such call."""
    if sys.platform != "win32":
        sync_file(path)


class LogSyncer:
    """Syncs SQLite's write-ahead log, which holds no locks, on a thread of its own.

    SQLite's `synchronous=FULL` would make each commit wait for the disk on the one writer, and
    every user's next turn behind it.
    """

    def __init__(self, database: Path) -> None:
        self.failure: OSError | None = None
        """After one, the system may skip the pages that it lost and report success. So every
        sync fails until the log has been emptied, and this cleared."""
        self._thread = ThreadPoolExecutor(1, "db-sync")
        self._log = Path(f"{database.resolve()}-wal")
        self._next: Future[None] | None = None
        self._descriptor: int | None = None

    def soon(self) -> Future[None]:
        """A sync that begins after now. All who ask before it begins share it."""
        if self._next is None or self._next.running() or self._next.done():
            self._next = self._thread.submit(self._sync)
        return self._next

    def close(self) -> None:
        """Blocks."""
        self._thread.shutdown()
        self._let_go()

    def _sync(self) -> None:
        if failure := self.failure:
            raise OSError(failure.errno, failure.strerror)
        try:
            sync(self._opened())
        except OSError as error:
            self.failure = error
            raise

    def _opened(self) -> int:
        """It stays open, so that turns still end while sockets take up every descriptor."""
        named = self._log.stat()
        if self._descriptor is None or not os.path.samestat(named, os.fstat(self._descriptor)):
            self._let_go()
            self._descriptor = os.open(self._log, _MODE)
        return self._descriptor

    def _let_go(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)
