"""Carries out a removal in many short transactions, so that other users' turns go on between."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sqlalchemy import Connection, bindparam, delete, exists, select, update

from voice_companion.core.memory.excision import left_by_both
from voice_companion.core.memory.memories import Said, entry_of
from voice_companion.storage.database import Database
from voice_companion.storage.memory import rows
from voice_companion.storage.memory.rows import c, e, f, m
from voice_companion.storage.memory.tables import (
    entries,
    facts,
    follow_ups,
    outdated,
    tombstones,
    topics,
)
from voice_companion.storage.memory.tracing import Plan, Tracer
from voice_companion.storage.tables import REMEMBERED, conversations, messages

TRACE_DEADLINE_S = 120

p, t = follow_ups.c, topics.c

_CUT = update(messages).where(m.key == bindparam("of"), REMEMBERED).values(forgotten=True)


async def remove(
    database: Database,
    user: str,
    trace: Callable[[Connection], Plan],
    finish: Callable[[Connection, Plan], None] | None = None,
    trace_again: Callable[[Connection], Plan] | None = None,
) -> None:
    """`finish` runs in the transaction in which the notes go.

    It is traced twice: until the sources have left, replies and lessons can still draw on them.
    """

    def step(db: Connection, some: Mapping[int, str], plan: Plan | None = None) -> None:
        # Without a row, the user was erased meanwhile.
        if rows.lock_existing(db, user):
            rows.end_epoch(db, user)
            withhold(db, some)
            if plan:
                _change_notes(db, user, plan)
            if plan and finish:
                finish(db, plan)

    await database.remove_shelf()
    await database.write(lambda db: rows.lock(db, user))
    for is_first, read in ((True, trace), (False, trace_again or trace)):
        plan = await database.read(read, TRACE_DEADLINE_S)
        # Newest first: if this is cut short, what is left still leads to the rest.
        for keys in rows.batches(sorted(plan.messages.keys() - plan.last, reverse=True)):
            await database.write(partial(step, some={key: plan.messages[key] for key in keys}))
        last = {key: plan.messages[key] for key in plan.last & plan.messages.keys()}
        if is_first or last or plan.notes or plan.moved:
            await database.write(partial(step, some=last, plan=plan))
        finish = None


async def remove_echoes(database: Database, user: str, deleted: Sequence[Said]) -> None:
    """Of replies that have just been deleted. Few have any, and then the indexes stay valid."""

    def note_removal(db: Connection) -> None:
        if rows.lock_existing(db, user):
            db.execute(rows.UPDATE_USER, {"user": user, "removed_at": time.time()})

    await database.remove_shelf()
    await database.write(note_removal)
    trace = partial(Tracer(user, after=min(said.key for said in deleted)).missing, deleted=deleted)
    if (await database.read(trace, TRACE_DEADLINE_S)).messages:
        await remove(database, user, trace)


def withhold(db: Connection, left: Mapping[int, str]) -> None:
    """The messages stay whole in their transcripts. Only what is left goes anywhere else."""
    if not left:
        return
    clear_digests(db, list(left))
    # Another node may have cut a message since it was read.
    cut_before = select(m.key, m.remembered).where(m.key.in_(left), m.remembered.is_not(None))
    left = {**left, **{key: left_by_both(left[key], now) for key, now in db.execute(cut_before)}}
    gone = {"forgotten": True, "remembered": None, "indexed": True, "learned": True}
    db.execute(update(messages).where(m.key.in_([k for k in left if not left[k]])).values(gone))
    if cut := [{"of": key, "remembered": text} for key, text in left.items() if text]:
        db.execute(_CUT, cut)
    db.execute(delete(entries).where(e.ref.in_(left)))
    db.execute(delete(outdated).where(outdated.c.message.in_(left)))


def bury(db: Connection, user: str, ids: list[str], conversation_id: str = "") -> None:
    """No import brings these versions of notes back; with a conversation, these messages."""
    if ids:
        graves = [{"user_id": user, "conversation_id": conversation_id, "id": name} for name in ids]
        db.execute(rows.unless_there(db, tombstones), graves)


def clear_digests(db: Connection, keys: list[int]) -> None:
    """Summaries and topic titles come from the messages they cover. Summaries are made anew."""
    held: dict[int, list[int]] = defaultdict(list)
    for key, conversation in db.execute(select(m.key, m.conversation).where(m.key.in_(keys))):
        held[conversation].append(key)
    covered = exists().where(m.conversation == c.key, m.key.in_(keys), m.key < c.summarized_to)
    stale = update(conversations).where(c.key.in_(held), covered | (c.summarized_to == 0))
    db.execute(stale.values(summary="", summarized_to=0))
    near = (t.conversation.in_(held), t.first <= max(keys), t.last >= min(keys))
    spans = db.execute(select(t.conversation, t.first, t.last).where(*near))
    titles = [first for of, first, last in spans if any(first <= key <= last for key in held[of])]
    db.execute(delete(topics).where(t.first.in_(titles)))


def _change_notes(db: Connection, user: str, plan: Plan) -> None:
    for batch in rows.batches([name for name, text in plan.notes.items() if not text]):
        for table in (facts, follow_ups):
            db.execute(delete(table).where(table.c.user_id == user, table.c.id.in_(batch)))
    for name, text in plan.notes.items():
        if text:
            db.execute(update(follow_ups).where(p.user_id == user, p.id == name).values(text=text))
            _change_fact(db, user, name, {"text": text})
    for name, home in plan.moved.items():
        if db.scalar(select(exists().where(m.key == home.key))):
            place = {"message": home.key, "persona": home.persona, "created_at": home.said_at}
            _change_fact(db, user, name, place)


def _change_fact(db: Connection, user: str, name: str, values: Mapping[str, object]) -> None:
    changed = update(facts).where(f.user_id == user, f.id == name).values(dict(values))
    if row := db.execute(changed.returning(facts)).first():
        said = Said(row.key, 0, "fact", row.text, row.created_at, row.persona)
        rows.put_entries(db, user, [entry_of(-row.key, row.message, said)])
