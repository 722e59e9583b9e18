"""Finds out whether the store can keep a turn, by writing to it and by reading all of it."""

import asyncio
import secrets
import shutil
import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, delete, insert

from voice_companion.storage.database import Database
from voice_companion.storage.failures import Failure, failure_of
from voice_companion.storage.reminder_tables import cues

PROBE_EVERY_S = 5
ROOM_BYTES = 128 * 1024
"""More than a turn writes. A small write can still fit where a turn has just failed."""
SCAN_EVERY_S = 5
REST_PER_SCAN = 200
DAMAGE_LASTS_S = 60
"""On PostgreSQL, which is repaired without a word to its clients."""


def probe(db: Connection, size: int = 0) -> None:
    """A real write that leaves nothing: a cue that is taken back before anyone sees it."""
    name, padding = secrets.token_hex(), secrets.token_hex(size // 2)
    cue = {"id": name, "user_id": "", "context": "", "text": padding, "created_at": 0}
    db.execute(insert(cues), cue)
    db.execute(delete(cues).where(cues.c.id == name))


class StoreHealth:
    def __init__(self, database: Database) -> None:
        self._db, self._failures = database, database.failures
        self._path = Path(str(database.engine.url.database))
        self._probe_at = 0.0

    @property
    def trouble(self) -> str | None:
        """As last seen, by a check or by anyone's query."""
        if damage := self._failures.get(Failure.DAMAGED):
            return f"the store is damaged ({damage.cause})"
        if refusal := self._failures.get(Failure.UNWRITABLE):
            return f"the store cannot be written ({refusal.cause})"
        return None

    async def check(self, *, is_idle: bool) -> None:
        """Raises `Fault` if the store cannot be written."""
        now, damage = time.monotonic(), self._failures.get(Failure.DAMAGED)
        if damage and not self._db.is_sqlite and now - damage.at > DAMAGE_LASTS_S:
            del self._failures[Failure.DAMAGED]
        refusal = self._failures.get(Failure.UNWRITABLE)
        # SQLite syncs by itself in the first write after a checkpoint, so that is the probe.
        has_tidied = is_idle and await self._db.checkpoint_if_due()
        if not (has_tidied or refusal or now >= self._probe_at):
            return
        await self._db.write(partial(self._probe, size=ROOM_BYTES if refusal else 0))
        self._probe_at = now + PROBE_EVERY_S
        if refusal and self._failures.get(Failure.UNWRITABLE) is refusal:
            del self._failures[Failure.UNWRITABLE]

    async def scan(self) -> None:
        """Reads each page of a SQLite store over and over, with long rests, until cancelled."""
        while self._db.is_sqlite:
            began = time.monotonic()
            await self._scan()
            await asyncio.sleep(max(SCAN_EVERY_S, REST_PER_SCAN * (time.monotonic() - began)))

    def _probe(self, db: Connection, size: int) -> None:
        # The log is written over in place, so it takes writes for a while after the disk is full.
        if self._db.is_sqlite:
            disk = shutil.disk_usage(self._path)
            if disk.free < ROOM_BYTES < disk.total:
                raise OSError(0, "the disk is full")
        probe(db, size)

    async def _scan(self) -> None:
        known = self._failures.get(Failure.DAMAGED)
        try:
            # A query can meet damage in an index, which only the slow check finds.
            finding = await self._read_all("integrity_check" if known else "quick_check")
        except sqlite3.Error as error:
            if failure_of(error) is not Failure.DAMAGED:
                return
            finding = str(error)
        if finding != "ok":
            self._db.note(Failure.DAMAGED, known.cause if known else finding.splitlines()[-1])
        elif known and self._failures.get(Failure.DAMAGED) is known:
            del self._failures[Failure.DAMAGED]

    async def _read_all(self, pragma: str) -> str:
        """Through a new connection, whose cache hides nothing."""
        address = f"{self._path.absolute().as_uri()}?mode=ro"
        db = await asyncio.to_thread(sqlite3.connect, address, uri=True, check_same_thread=False)
        with closing(db), self._db.giving_way(db.interrupt):
            reading = asyncio.get_running_loop().run_in_executor(
                None, lambda: db.execute(f"PRAGMA {pragma}(1)").fetchall()
            )
            try:
                return str((await asyncio.shield(reading))[0][0])
            except asyncio.CancelledError:
                db.interrupt()
                await asyncio.gather(reading, return_exceptions=True)
                raise
