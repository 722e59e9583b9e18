"""Puts what was written on the disk itself, where it outlasts a power cut."""

import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path


def sync_file(path: Path) -> None:
    """Blocks. Not for a database that this process has open: closing a file drops its locks."""
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        if sys.platform == "darwin":
            import fcntl

            # There, fsync stops at the drive's cache.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        elif sys.platform == "win32":
            os.fsync(descriptor)
        else:
            os.fdatasync(descriptor)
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
        self.thread = ThreadPoolExecutor(1, "db-sync")
        self._log = Path(f"{database.resolve()}-wal")
        self._next: Future[None] | None = None

    def soon(self) -> Future[None]:
        """A sync that begins after now. All who ask before it begins share it."""
        if self._next is None or self._next.running() or self._next.done():
            self._next = self.thread.submit(self._sync)
        return self._next

    def _sync(self) -> None:
        if failure := self.failure:
            raise OSError(failure.errno, failure.strerror)
        try:
            sync_file(self._log)
        except OSError as error:
            self.failure = error
            raise
