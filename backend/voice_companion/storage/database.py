"""SQLite or PostgreSQL, with each transaction run off the event loop."""

import asyncio
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from loguru import logger
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from voice_companion import priority, telemetry
from voice_companion.core.errors import Fault, StartupError
from voice_companion.logs import describe
from voice_companion.storage.failures import Failure, Sighting, cause_of, failure_of
from voice_companion.storage.syncing import LogSyncer

FILE_NAME = "companion.db"
DEADLINE_S = 10
REWRITE_S = 600
SQLITE_READERS = 3
POSTGRES_CONNECTIONS = 8
POSTGRES_SYNCING = 4
"""Further connections, for commits that wait for the disk, so that those hold up no other."""
MAX_WAITING = 2000
LOCK_MS = DEADLINE_S * 1000 // 2
SCRUB_LOCK_MS, SCRUB_PAUSE_S = 100, 0.25
"""Emptying the log waits for readers, such as a backup, while all writers wait for it."""
CHECKPOINT_WRITES, CHECKPOINT_PAGES = 100, 4000
"""A checkpoint syncs on the writer. It is made when idle, or else once the log is this long."""

# Each lasts for one transaction, so a pooler may hand the connection on.
_UNSYNCED = "SET LOCAL synchronous_commit = off"
_SYNCED = (
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)

T = TypeVar("T")


def locate(database_url: str | None, data_dir: Path) -> URL:
    """Where the store is, given the two settings that can say so."""
    if database_url is None:
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            (data_dir / FILE_NAME).touch(mode=0o600)
        except OSError as error:
            raise StartupError(f"COMPANION_DATA_DIR: {data_dir}: {error.strerror}") from None
        return URL.create("sqlite", database=str(data_dir / FILE_NAME))
    try:
        url = make_url(database_url)
    except (ArgumentError, ValueError):
        raise StartupError("COMPANION_DATABASE_URL: is not a database URL") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database:
        return url.set(drivername="sqlite")
    raise StartupError("COMPANION_DATABASE_URL: must start with postgresql:// or sqlite:///")


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.failures: dict[Failure, Sighting] = {}
        """The latest of each kind."""
        self._waiting = self._writes = 0
        self._long_readers: list[Callable[[], None]] = []
        self._log: LogSyncer | None = None
        self.shelf = Path(f"{url.database}-prompts") if self.is_sqlite else None
        """A folder for what a model has read of the rows. Any deletion removes it."""
        if self.is_sqlite:
            self.engine = _sqlite_engine(url)
            # SQLite takes one writer at a time; a queue is fairer than its lock's retries.
            self._writers = self._syncing = ThreadPoolExecutor(1, "db-write")
            self._log = LogSyncer(Path(str(url.database)))
            self._readers = ThreadPoolExecutor(SQLITE_READERS, "db-read")
        else:
            self.engine = _postgres_engine(url)
            self._writers = self._readers = ThreadPoolExecutor(POSTGRES_CONNECTIONS, "db")
            self._syncing = ThreadPoolExecutor(POSTGRES_SYNCING, "db-sync")

    async def read(self, work: Callable[[Connection], T], deadline_s: float = DEADLINE_S) -> T:
        def run() -> T:
            with self.engine.connect() as connection:
                return work(connection)

        async with priority.step():
            return await self._submit(self._readers, run, deadline_s)

    async def write(
        self,
        work: Callable[[Connection], T],
        deadline_s: float = DEADLINE_S,
        *,
        synced: bool = True,
    ) -> T:
        """Run `work` in one transaction. Keep it short: on SQLite, live turns wait behind it.

        Work that misses its deadline is rolled back, so a caller that was refused stored nothing.
        It returns once this write and all before it are on disk. One that a reply waits for is not
        `synced`, and gets there with the next that is.
        """
        # A thread cannot be stopped, so the commit and the deadline race for this.
        wins = partial(threading.Lock().acquire, blocking=False)

        def run() -> T:
            with self.engine.begin() as connection:
                if self.is_sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                else:
                    connection.exec_driver_sql(_SYNCED if synced else _UNSYNCED)
                result = work(connection)
                if not wins():
                    raise TimeoutError
                return result

        async with priority.step():
            pool = self._syncing if synced else self._writers
            done = await self._submit(pool, run, deadline_s, wins)
        self._writes += 1
        if synced:
            await self._sync()
        return done

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that takes `on_conflict_…` clauses."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    async def scrub(self, *, rewrite: bool = False) -> None:
        """Take deleted text out of SQLite's write-ahead log; its pages are zeroed as they go.

        Rows that SQLite once moved leave copies, which only a rewrite of the file removes.
        """
        if not self.is_sqlite:
            return
        await self.remove_shelf()
        if rewrite:
            await self._submit(self._writers, partial(self._execute, "VACUUM"), REWRITE_S)
        await self._empty_log(REWRITE_S if rewrite else DEADLINE_S)
        await self._sync()

    async def remove_shelf(self) -> None:
        if self.shelf:
            await asyncio.to_thread(shutil.rmtree, self.shelf, ignore_errors=True)

    async def checkpoint_if_due(self) -> bool:
        if is_due := self.is_sqlite and self._writes >= CHECKPOINT_WRITES:
            checkpoint = partial(self._execute, "PRAGMA wal_checkpoint(PASSIVE)")
            await self._submit(self._writers, checkpoint, DEADLINE_S)
            self._writes = 0
        return is_due

    @contextmanager
    def giving_way(self, stop: Callable[[], None]) -> Iterator[None]:
        """For a long read that is to `stop` when the log has to be emptied."""
        self._long_readers.append(stop)
        try:
            yield
        finally:
            self._long_readers.remove(stop)

    def note(self, failure: Failure, cause: str) -> None:
        self.failures[failure] = Sighting(cause, time.monotonic())

    async def close(self) -> None:
        for pool in (self._writers, self._syncing, self._readers):
            await asyncio.to_thread(pool.shutdown)
        if self._log:
            await asyncio.to_thread(self._log.close)
        await asyncio.to_thread(self.engine.dispose)

    async def _sync(self) -> None:
        if self._log is None:
            return
        if self._log.failure:
            await self._empty_log(DEADLINE_S)
        with self._explained():
            async with asyncio.timeout(DEADLINE_S):
                await asyncio.shield(asyncio.wrap_future(self._log.soon()))

    async def _empty_log(self, deadline_s: float) -> None:
        def run() -> bool:
            with self.engine.connect() as connection:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={SCRUB_LOCK_MS}")
                try:
                    is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout={LOCK_MS}")
            if self._log and not is_busy:
                self._log.failure = None
            return not is_busy

        give_up_at = time.monotonic() + DEADLINE_S
        while not await self._submit(self._writers, run, deadline_s):
            if time.monotonic() > give_up_at:
                raise Fault("unavailable", "The database is busy. Try again.", retry_after_s=1)
            for stop in self._long_readers:
                stop()
            await asyncio.sleep(SCRUB_PAUSE_S)

    def _execute(self, statement: str) -> None:
        with self.engine.connect() as connection:
            connection.exec_driver_sql(statement).close()

    async def _submit(
        self,
        pool: ThreadPoolExecutor,
        run: Callable[[], T],
        deadline_s: float,
        call_off: Callable[[], bool] = lambda: True,
    ) -> T:
        if self._waiting >= MAX_WAITING:
            raise Fault("overloaded", "The database is too far behind.", retry_after_s=2)
        self._waiting += 1
        try:
            with self._explained():
                running = pool.submit(run)
                try:
                    return await _within(deadline_s, running)
                except TimeoutError:
                    if call_off():
                        raise
                    # It is already committing.
                    return await _within(deadline_s, running)
        finally:
            self._waiting -= 1

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, OSError) as error:
            if (failure := failure_of(error)) is Failure.REFUSED:
                telemetry.engine_failed("database", "internal")
                logger.error("The database refused a statement: {}", describe(error))
                raise Fault("internal", "The database refused it; the log says why.") from None
            self.note(failure, cause_of(error))
            telemetry.engine_failed("database", "unavailable")
            logger.error("The database failed: {}", cause_of(error))
            raise Fault("unavailable", "The database is not available.", retry_after_s=2) from None


async def _within(deadline_s: float, running: Future[T]) -> T:
    async with asyncio.timeout(deadline_s):
        return await asyncio.wrap_future(running)


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url,
        hide_parameters=True,
        pool_size=SQLITE_READERS + 1,
        connect_args={"isolation_level": None, "timeout": LOCK_MS / 1000},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.executescript(
            "PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA synchronous=NORMAL;"
            f"PRAGMA wal_autocheckpoint={CHECKPOINT_PAGES}; PRAGMA fullfsync=ON;"
        )

    return engine


def _postgres_engine(url: URL) -> Engine:
    engine = create_engine(
        url,
        hide_parameters=True,
        pool_size=POSTGRES_CONNECTIONS + POSTGRES_SYNCING,
        pool_pre_ping=True,
        connect_args={
            "connect_timeout": 3,
            "tcp_user_timeout": DEADLINE_S * 1000,
            # Behind a transaction pooler, the next transaction runs in another session.
            "prepare_threshold": None,
        },
    )

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def replace_nul(_db: Any, _cursor: Any, statement: str, values: Any, *_: Any) -> Any:
        return statement, _without_nul(values)

    return engine


def _without_nul(values: Any) -> Any:
    """PostgreSQL's text cannot hold one. If it were dropped, one name could become another."""
    if isinstance(values, list):
        return [_without_nul(row) for row in values]
    if isinstance(values, dict):
        return {
            k: v.replace("\0", "\ufffd") if isinstance(v, str) else v for k, v in values.items()
        }
    return values
