"""Finds waiting work, and leases it so that one node does it. A lease need not be on disk."""

import time
import uuid

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, exists, select, update

from voice_companion.core.ports.memory import Job, Lease
from voice_companion.storage.database import Database
from voice_companion.storage.memory import rows
from voice_companion.storage.memory.rows import m, u
from voice_companion.storage.memory.tables import (
    UNEMBEDDED,
    UNINDEXED,
    UNLEARNED,
    UNSUMMARIZED,
    entries,
    jobs,
    users,
)
from voice_companion.storage.tables import conversations, messages

USERS_AT_ONCE = 200

j = jobs.c

_WAITING: dict[Job, tuple[Table, ColumnElement[bool]]] = {
    "embed": (entries, UNEMBEDDED),
    "learn": (messages, UNLEARNED),
    "summarize": (conversations, UNSUMMARIZED),
}
_UNINDEXED_USERS = select(m.user_id).where(UNINDEXED).distinct().limit(USERS_AT_ONCE)
_OVERDUE_USERS = _UNINDEXED_USERS.where(m.created_at <= bindparam("before"))
_DUE = {
    job: select(u.user_id)
    .where(
        u.user_id.in_(select(table.c.user_id).where(waits)),
        u.active_at <= bindparam("quiet_since"),
        ~exists().where(j.user_id == u.user_id, j.job == job, j.until > bindparam("now")),
    )
    .select_from(users)
    .order_by(u.active_at.desc())
    .limit(USERS_AT_ONCE)
    for job, (table, waits) in _WAITING.items()
}
# Indexing is what notes that a user has spoken, so until then they only seem to be quiet.
_DUE["learn"] = _DUE["learn"].where(u.user_id.not_in(select(m.user_id).where(UNINDEXED)))


class SqlJobs:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def unindexed_users(self, waited_s: float = 0) -> list[str]:
        query, before = _OVERDUE_USERS if waited_s else _UNINDEXED_USERS, time.time() - waited_s
        return await self._db.read(lambda db: list(db.scalars(query, {"before": before})))

    async def due(self, job: Job, quiet_s: float = 0) -> list[str]:
        times = {"now": time.time(), "quiet_since": time.time() - quiet_s}
        return await self._db.read(lambda db: list(db.scalars(_DUE[job], times)))

    async def claim(self, job: Job, user: str, seconds: float) -> Lease | None:
        now, token = time.time(), uuid.uuid4().hex
        held = {"token": token, "until": now + seconds}
        taking = self._db.insert(jobs).values(held | {"user_id": user, "job": job})
        if_free = taking.on_conflict_do_update(
            index_elements=[j.user_id, j.job], set_=held, where=j.until <= now
        ).returning(j.failures)

        def work(db: Connection) -> Lease | None:
            failures = db.scalar(if_free) if rows.lock_existing(db, user) else None
            return None if failures is None else Lease(job, user, token, failures)

        return await self._db.write(work, synced=False)

    async def renew(self, lease: Lease, seconds: float) -> None:
        longer = update(jobs).where(_held(lease)).values(until=time.time() + seconds)
        await self._db.write(lambda db: db.execute(longer).rowcount, synced=False)

    async def release(self, lease: Lease, retry_in_s: float | None = None) -> None:
        later = update(jobs).values(until=time.time() + (retry_in_s or 0), failures=j.failures + 1)
        ended = (delete(jobs) if retry_in_s is None else later).where(_held(lease))
        await self._db.write(lambda db: db.execute(ended).rowcount, synced=False)


def _held(lease: Lease) -> ColumnElement[bool]:
    return (j.user_id == lease.user) & (j.job == lease.job) & (j.token == lease.token)
