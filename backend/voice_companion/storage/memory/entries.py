"""The search index as it is stored. Statements on a turn's path are built once."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from sqlalchemy import (
    Connection,
    Row,
    bindparam,
    delete,
    desc,
    exists,
    false,
    func,
    literal,
    null,
    select,
    update,
)

from voice_companion.core.memory.archive import Preferences
from voice_companion.core.memory.memories import (
    Entry,
    Item,
    Recalled,
    Said,
    Viewpoint,
    entry_of,
    id_of_message,
)
from voice_companion.core.memory.provenance import Source
from voice_companion.core.ports.memory import Changes, Version
from voice_companion.storage.database import Database
from voice_companion.storage.memory import rows
from voice_companion.storage.memory.rows import c, e, f, m
from voice_companion.storage.memory.tables import (
    UNEMBEDDED,
    UNINDEXED,
    entries,
    facts,
    follow_ups,
    outdated,
    users,
)
from voice_companion.storage.paging import Query
from voice_companion.storage.tables import REMEMBERED, REMEMBERED_TEXT, conversations, messages

PAGE = 4000
INDEX_BATCH = 250
EVENTS_AHEAD = 20
LONGEST_SUCCESSION = 50

p = follow_ups.c

_MINE = m.user_id == bindparam("user")
_LISTED = bindparam("listed", expanding=True, type_=m.key.type)
_IDS = bindparam("ids", expanding=True, type_=m.id.type)
_NEWER = (
    select(*(entries.c[name] for name in Entry._fields), e.revision)
    .where(e.user_id == bindparam("user"), e.revision > bindparam("after"))
    .order_by(e.revision)
    .limit(PAGE)
)
_NAMED = select(m.conversation, m.key).where(_MINE, m.id.in_(_IDS))
_WAITING = select(m.key).where(_MINE, UNINDEXED).order_by(m.key.desc()).limit(INDEX_BATCH)
_WAITING_SAID = rows.SAID.where(_MINE, UNINDEXED).order_by(m.key.desc()).limit(INDEX_BATCH)
_CURRENT = (
    select(m.key, REMEMBERED_TEXT, REMEMBERED.label("is_remembered"))
    .where(m.key.in_(_LISTED), UNINDEXED)
    .with_for_update()
)
_INDEXED = update(messages).where(m.key.in_(_LISTED)).values(indexed=True)
_TEXTS = select(e.ref, func.coalesce(f.text, m.remembered, m.text)).select_from(
    entries.outerjoin(facts, e.fact == f.key).outerjoin(messages, e.message == m.key)
)
_UNEMBEDDED = _TEXTS.where(e.user_id == bindparam("user"), UNEMBEDDED).order_by(e.said_at.desc())
_TEXTS_OF = _TEXTS.where(e.ref.in_(_LISTED))
_SET_VECTOR = update(entries).where(e.ref == bindparam("of"))
_MESSAGES = (
    select(messages, c.id.label("conversation_id"), outdated.c.by, outdated.c.sentences)
    .select_from(messages.join(conversations).outerjoin(outdated))
    .where(m.key.in_(_LISTED), REMEMBERED)
)
_FACTS_BY_KEY = rows.FACTS.where(f.key.in_(_LISTED))
_FACTS_BY_ID = rows.FACTS.where(f.user_id == bindparam("user"), f.id.in_(_IDS))
_successor = facts.alias().c
_AHEAD = (
    select(p.id, p.text, p.due_at, p.persona)
    .where(p.user_id == bindparam("user"), p.due_at > bindparam("now"))
    .order_by(p.due_at)
    .limit(EVENTS_AHEAD)
)


class SqlEntries:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def changes(self, user: str, since: Version, in_prompt: Collection[str]) -> Changes:
        def work(db: Connection) -> Changes:
            shown = _keys_of(db, user, in_prompt)
            behind = not shown.issuperset(db.scalars(_WAITING, {"user": user}))
            if (row := db.execute(rows.USER, {"user": user}).first()) is None:
                return Changes(Version(0, 0), [], False, shown, behind, None, [])
            after = since.revision if since.epoch == row.epoch else 0
            found: Sequence[Any] = ()
            if after < row.revision:
                found = db.execute(_NEWER, {"user": user, "after": after}).all()
            more = len(found) == PAGE
            reached = found[-1].revision if found else after
            version = Version(row.epoch, reached if more else max(reached, row.revision))
            timezone = Preferences.model_validate(row.preferences or {}).timezone
            new = [Entry._make(entry[:-1]) for entry in found]
            ahead = [
                Recalled(name, text, due_at, "follow_up", persona, 0, (Source(name, text),))
                for name, text, due_at, persona in db.execute(
                    _AHEAD, {"user": user, "now": time.time()}
                )
            ]
            return Changes(version, new, more, shown, behind, timezone, ahead)

        return await self._db.read(work)

    async def epoch(self, user: str) -> int:
        row = await self._db.read(lambda db: db.execute(rows.USER, {"user": user}).first())
        return int(row.epoch) if row else 0

    async def index(self, user: str) -> bool:
        def read(db: Connection) -> dict[int, tuple[str, Entry]]:
            waiting = [Said(*row) for row in db.execute(_WAITING_SAID, {"user": user})]
            return {said.key: (said.text, entry_of(said.key, said.key, said)) for said in waiting}

        if made := await self._db.read(read):
            await self._db.write(partial(_index, user=user, made=made), synced=False)
        return len(made) == INDEX_BATCH

    async def unembedded(self, user: str, limit: int) -> Mapping[int, str]:
        query = _UNEMBEDDED.limit(limit)
        return await self._db.read(lambda db: dict(db.execute(query, {"user": user}).all()))

    async def set_vectors(self, user: str, vectors: Mapping[int, tuple[str, bytes]]) -> None:
        def work(db: Connection) -> None:
            if rows.lock_existing(db, user) is None:
                return
            texts = db.execute(_TEXTS_OF, {"listed": list(vectors)})
            if refs := [ref for ref, text in texts if text == vectors[ref][0]]:
                numbered = zip(refs, rows.revisions(db, user, len(refs)), strict=True)
                values = [{"of": r, "vector": vectors[r][1], "revision": n} for r, n in numbered]
                db.execute(_SET_VECTOR, values)

        await self._db.write(work, synced=False)

    async def items(
        self, user: str, refs: Collection[int], viewpoint: Viewpoint
    ) -> dict[int, Item]:
        def work(db: Connection) -> dict[int, Item]:
            found: dict[int, Item] = {}
            # The owner is checked here: in the query, SQLite would search by it instead of by key.
            if keys := [-ref for ref in refs if ref < 0]:
                for row in db.execute(_FACTS_BY_KEY, {"listed": keys}).all():
                    if row.user_id == user:
                        newer = _current(db, user, [row.replaced_by], viewpoint)
                        found[-row.key] = replace(rows.fact_item(row), overruled_by=newer)
            if keys := [ref for ref in refs if ref > 0]:
                said = db.execute(_MESSAGES, {"listed": keys}).all()
                found |= {row.key: _item(db, row, viewpoint) for row in said if row.user_id == user}
            return found

        return await self._db.read(work)

    async def notes(
        self, user: str, viewpoint: Viewpoint, limit: int, offset: int = 0
    ) -> list[Item]:
        known: Query = current_facts(user, viewpoint).with_only_columns(
            *(
                f.id.label("name"),
                f.text,
                f.created_at.label("said_at"),
                literal("fact"),
                f.message,
            ),
            *(m.id, c.id, f.persona, (-f.key).label("ref"), f.corrected, null()),
        )
        planned = _upcoming(user, viewpoint).add_columns(literal(0), false(), p.due_at)
        both = known.union_all(planned).order_by(desc("said_at"), "ref", "name")
        page = both.limit(limit).offset(offset)
        return await self._db.read(lambda db: list(map(_note, db.execute(page))))


def current_facts(user: str, viewpoint: Viewpoint) -> Query:
    replaced = exists().where(
        _successor.user_id == user,
        _successor.id == f.replaced_by,
        rows.known_to(viewpoint, _successor.persona),
    )
    if viewpoint.persona is None and not viewpoint.shared:
        # The user sees a fact for as long as some character holds it true.
        replaced = replaced.where(_successor.persona.is_(None) | (_successor.persona == f.persona))
    return rows.FACTS.where(f.user_id == user, rows.known_to(viewpoint, f.persona), ~replaced)


def _note(row: Row[Any]) -> Item:
    *fields, due_at = cast(Sequence[Any], row)
    return replace(Item(*fields), due_at=due_at)


def upcoming(db: Connection, user: str, viewpoint: Viewpoint) -> list[Item]:
    return list(map(_note, db.execute(_upcoming(user, viewpoint).add_columns(p.due_at))))


def _upcoming(user: str, viewpoint: Viewpoint) -> Query:
    said_at = func.coalesce(m.created_at, p.due_at)
    return (
        select(p.id, p.text, said_at, literal("follow_up"), p.message, m.id, c.id, p.persona)
        .select_from(follow_ups.outerjoin(messages).outerjoin(conversations))
        .where(p.user_id == user, p.asked_at.is_(None), rows.known_to(viewpoint, p.persona))
    )


def _keys_of(db: Connection, user: str, ids: Collection[str]) -> set[int]:
    """Imported ids can recur across conversations; the prompt's is the one that has most."""
    found = db.execute(_NAMED, {"user": user, "ids": list(ids)}).all() if ids else []
    commonest = [of for of, _ in Counter(row.conversation for row in found).most_common(1)]
    return {key for of, key in found if of in commonest}


def _index(db: Connection, user: str, made: Mapping[int, tuple[str, Entry]]) -> None:
    if not db.execute(_WAITING, {"user": user}).first():
        return
    owner = rows.lock(db, user)
    current = db.execute(_CURRENT, {"listed": list(made)}).all()
    if not (current or owner.revision or owner.preferences or _has_talked(db, user)):
        # They were erased while this waited for the lock, which then made their row anew.
        db.execute(delete(users).where(users.c.user_id == user))
    same = [row for row in current if row.text == made[row.key][0]]
    if hidden := [row.key for row in same if not row.is_remembered]:
        db.execute(delete(entries).where(e.ref.in_(hidden)))
    rows.put_entries(db, user, [made[row.key][1] for row in same if row.is_remembered])
    db.execute(_INDEXED, {"listed": [row.key for row in same]})
    db.execute(rows.UPDATE_USER, {"user": user, "active_at": time.time()})


def _has_talked(db: Connection, user: str) -> bool:
    return bool(db.scalar(select(exists().where(c.user_id == user))))


def _current(
    db: Connection,
    user: str,
    ids: Iterable[str | None],
    viewpoint: Viewpoint,
    seen: Collection[str] = (),
) -> list[Item]:
    """These facts as far as they are known, or whatever has replaced them in turn."""
    wanted = [name for name in ids if name and name not in seen][:LONGEST_SUCCESSION]
    if not wanted or len(seen) > LONGEST_SUCCESSION:
        return []
    found = []
    for row in db.execute(_FACTS_BY_ID, {"user": user, "ids": wanted}).all():
        if viewpoint.knows(row.persona):
            newer = _current(db, user, [row.replaced_by], viewpoint, {*seen, row.id})
            found += newer or [rows.fact_item(row)]
    return found


def _item(db: Connection, row: Row[Any], viewpoint: Viewpoint) -> Item:
    newer = _current(db, row.user_id, row.by or (), viewpoint)
    return Item(
        *(id_of_message(row.key), row.remembered or row.text, row.created_at, row.role),
        *(row.key, row.id, row.conversation_id, row.persona, row.key),
        overruled_by=newer,
        stale=frozenset(row.sentences if newer else ()),
    )
