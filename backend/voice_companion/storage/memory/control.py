"""The user's own changes to their memory: forget, correct, delete and erase."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from weakref import WeakValueDictionary

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from voice_companion.core.memory.memories import Item, Viewpoint, message_key, new_id, version_id
from voice_companion.core.memory.paraphrases import Embed
from voice_companion.storage.database import Database
from voice_companion.storage.memory import rows
from voice_companion.storage.memory.entries import upcoming
from voice_companion.storage.memory.removal import bury, remove
from voice_companion.storage.memory.rows import c, f, m
from voice_companion.storage.memory.tables import (
    facts,
    follow_ups,
    jobs,
    outdated,
    tombstones,
    users,
)
from voice_companion.storage.memory.tracing import Kept, Plan, Tracer, notes_of
from voice_companion.storage.reminder_tables import cues, reminders
from voice_companion.storage.tables import (
    IS_MESSAGE,
    REMEMBERED,
    REMEMBERED_TEXT,
    client_secrets,
    conversations,
    messages,
    personas,
    pictures,
    turns,
)

REST_AFTER_REWRITE = 9
"""Times the length of a rewrite, so that erasing holds up writers a tenth of the time at most."""

p = follow_ups.c


class SqlControl:
    def __init__(self, database: Database, *, shared: bool) -> None:
        self._db = database
        self._shared = shared
        # Two removals that cut one message must not both start from its whole text.
        self._removing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._rewriting = asyncio.Lock()
        self._rewrites_begun = self._rewrites_done = 0
        self._rested_at = 0.0

    async def forget(self, user: str, memory_id: str, embed: Embed | None = None) -> bool:
        async with self._one_removal(user):
            if target := await self._db.read(partial(_find, user=user, memory_id=memory_id)):
                await self._forget(user, target, Viewpoint(), embed)
        return target is not None

    async def forget_again(self, user: str, target: Kept, after: int) -> None:
        """Take something that was forgotten here out of the messages that an import added."""
        trace = partial(
            Tracer(user, after).forgetting,
            target=target,
            viewpoint=Viewpoint(target.persona, self._shared),
        )
        async with self._one_removal(user):
            await remove(self._db, user, trace)

    async def correct(
        self, user: str, memory_id: str, text: str, embed: Embed | None = None
    ) -> Item | None:
        """Those who are given the new text forget the old one."""
        name = new_id() if message_key(memory_id) else memory_id
        named = (p.user_id == user) & (p.id == name)

        def read(db: Connection) -> Item | None:
            if row := db.execute(rows.FACTS.where(f.user_id == user, f.id == name)).first():
                return rows.fact_item(row)
            return next((note for note in upcoming(db, user, Viewpoint()) if note.id == name), None)

        def put(db: Connection, target: Kept) -> None:
            source = db.scalar(select(m.key).where(m.key == target.message))
            if target.message and not source:
                return
            again = tombstones.c.id == version_id(name, text)
            db.execute(delete(tombstones).where(tombstones.c.user_id == user, again))
            if event:
                db.execute(insert(follow_ups), event._asdict() | {"text": text})
            else:
                note = {"id": name, "text": text, "message": source, "persona": target.persona}
                rows.add_fact(db, user, **note, corrected=True, created_at=time.time())

        async with self._one_removal(user):
            if not (target := await self._db.read(partial(_find, user=user, memory_id=memory_id))):
                return None
            event = await self._db.read(
                lambda db: db.execute(select(follow_ups).where(named)).first()
            )
            viewpoint = Viewpoint(target.persona, self._shared)
            await self._forget(user, target, viewpoint, embed, partial(put, target=target), name)
        return await self._db.read(read)

    async def delete_conversation(self, user: str, conversation_id: str) -> bool:
        named = select(c.key).where(c.user_id == user, c.id == conversation_id)
        buried = (tombstones.c.user_id == user) & (tombstones.c.conversation_id == conversation_id)

        def finish(db: Connection) -> None:
            db.execute(delete(conversations).where(c.key == of))
            db.execute(delete(tombstones).where(buried))

        if (of := await self._db.read(lambda db: db.scalar(named))) is None:
            return False
        await self._delete(user, m.conversation == of, finish, whole=True)
        return True

    async def delete_message(self, user: str, conversation_id: str, message_id: str) -> bool:
        named = select(m.key).join(conversations).where(c.id == conversation_id, IS_MESSAGE)
        named = named.where(m.user_id == user, m.id == message_id)

        def finish(db: Connection) -> None:
            bury(db, user, [message_id], conversation_id)

        if (key := await self._db.read(lambda db: db.scalar(named))) is None:
            return False
        await self._db.write(partial(_close_turn, reply=key))
        await self._delete(user, m.key == key, finish, whole=False)
        return True

    async def erase(self, user: str) -> None:
        def finish(db: Connection) -> None:
            for table in (reminders, cues, pictures, personas, client_secrets):
                db.execute(delete(table).where(table.c.user_id == user))
            for table in (conversations, facts, follow_ups, outdated, jobs, tombstones, users):
                db.execute(delete(table).where(table.c.user_id == user))

        def begin(db: Connection) -> None:
            rows.lock(db, user)
            db.execute(rows.UPDATE_USER, {"user": user, "life": rows.drawn_number()})

        await self._db.write(begin)
        await self._delete_rows(user, m.user_id == user, finish)
        await self._rewrite()

    async def _forget(
        self,
        user: str,
        target: Kept,
        viewpoint: Viewpoint,
        embed: Embed | None,
        replace: Callable[[Connection], None] | None = None,
        by: str = "",
    ) -> None:
        def finish(db: Connection, plan: Plan) -> None:
            bury(db, user, plan.buried)
            if replace:
                replace(db)

        trace = partial(Tracer(user, embed=embed).forgetting, target=target, viewpoint=viewpoint)
        await remove(self._db, user, trace, finish, partial(trace, spare=by))

    async def _delete(
        self,
        user: str,
        which: ColumnElement[bool],
        finish: Callable[[Connection], None],
        *,
        whole: bool,
    ) -> None:
        async with self._one_removal(user):
            await remove(self._db, user, partial(Tracer(user).deleting, which=which, whole=whole))
            await self._delete_rows(user, which, finish)
        await self._db.scrub()

    def _one_removal(self, user: str) -> asyncio.Lock:
        return self._removing.setdefault(user, asyncio.Lock())

    async def _rewrite(self) -> None:
        """Erasures that wait together share one."""
        too_early = self._rewrites_begun
        async with self._rewriting:
            if self._rewrites_done > too_early:
                return
            await asyncio.sleep(self._rested_at - time.monotonic())
            self._rewrites_begun += 1
            began = time.monotonic()
            await self._db.scrub(rewrite=True)
            self._rewrites_done = self._rewrites_begun
            self._rested_at = time.monotonic() + REST_AFTER_REWRITE * (time.monotonic() - began)

    async def _delete_rows(
        self, user: str, which: ColumnElement[bool], finish: Callable[[Connection], None]
    ) -> None:
        """In many short transactions, so that other users' turns go on between them."""
        some = select(m.key).where(which).limit(rows.BATCH)

        def work(db: Connection) -> bool:
            # Without a row, the user was erased meanwhile.
            if not rows.lock_existing(db, user):
                return False
            rows.end_epoch(db, user)
            if db.execute(delete(messages).where(m.key.in_(some))).rowcount == rows.BATCH:
                return True
            finish(db)
            return False

        while await self._db.write(work):
            pass


def _find(db: Connection, user: str, memory_id: str) -> Kept | None:
    if (key := message_key(memory_id)) is None:
        return next((note for note in notes_of(db, user) if note.id == memory_id), None)
    said = select(REMEMBERED_TEXT, m.key, m.persona, m.role).where(m.key == key, m.user_id == user)
    row = db.execute(said.where(REMEMBERED)).first()
    return Kept(memory_id, *row) if row else None


def _close_turn(db: Connection, reply: int) -> None:
    """Otherwise its next sentence, an interruption or a resume would store the reply again."""
    place = select(m.conversation, m.turn).where(m.key == reply, m.role == "assistant")
    if row := db.execute(place).first():
        is_latest = (c.key == row.conversation) & (c.last_turn == row.turn)
        db.execute(update(conversations).where(is_latest).values(playing=None))
        its = (turns.c.conversation == row.conversation) & (turns.c.number == row.turn)
        closed = {"status": "interrupted", "chunks": None, "resume_by": None, "settle_at": None}
        db.execute(update(turns).where(its).values(closed | {"node": ""}))
