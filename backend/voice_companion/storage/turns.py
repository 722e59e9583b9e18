"""Writes a turn's progress and its reply. Statements on a turn's path are built once."""

import time
import uuid
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, exists, insert, select, update

from voice_companion.core import language
from voice_companion.core.errors import Fault
from voice_companion.core.history import Message, Status
from voice_companion.core.memory.memories import Said
from voice_companion.core.ports.store import TurnKey, TurnRecord
from voice_companion.storage import shift_rows
from voice_companion.storage.memory import removal, rows, sources
from voice_companion.storage.tables import IS_MESSAGE, NOT_TALK, conversations, messages, turns

ABANDONED_AFTER_S = 900
"""A turn still running by then has lost its node."""
LINGER_S = 5
"""A parked turn's chunks stay at least this long, for a client that is already waiting."""

AnyRow = Row[*tuple[Any, ...]]
c, m, t = conversations.c, messages.c, turns.c

THIS_TURN = (t.conversation == bindparam("of")) & (t.number == bindparam("n"))
TURN = select(turns).where(THIS_TURN)
UPDATE_TURN = update(turns).where(THIS_TURN)
REPLY = (m.conversation == bindparam("of")) & (m.turn == bindparam("n")) & (m.role == "assistant")

_LOCK_IF_LATEST = (
    update(conversations)
    .where(c.key == bindparam("of"), c.last_turn == bindparam("n"))
    .returning(c.user_id, c.id, c.persona)
)
_OWN = (t.node == bindparam("owner")) & (t.status == "running")
# Any node may learn that a finished or dropped reply was cut short, as its client may have moved.
_OVER = t.status.in_(("completed", "failed")) | t.resume_by.is_not(None)
_WHAT_STAYS = (t.answers, t.emotion, t.own_emotion, t.shifts, t.sources, t.verified_for)
_SAVE_OWN = UPDATE_TURN.where(_OWN).returning(*_WHAT_STAYS)
_SAVE_OWN_OR_OVER = UPDATE_TURN.where(_OWN | _OVER).returning(*_WHAT_STAYS)
_CUT_HERE = (t.node == bindparam("owner")) & (t.status == "interrupted")
_AMEND = UPDATE_TURN.where(_CUT_HERE | _OVER).returning(*_WHAT_STAYS)
_STORED_REPLY = select(m.status, m.text).where(REPLY)
_UPDATE_REPLY = update(messages).where(REPLY)
_DELETE_REPLY = delete(messages).where(REPLY)
_INSERT_MESSAGE = insert(messages)
_LATER = (m.conversation == bindparam("of")) & (m.key > bindparam("question")) & IS_MESSAGE
_SAID_UNASKED = exists().where(
    t.conversation == m.conversation, t.number == m.turn, t.answers.is_(None)
)
_REPLACED = rows.SAID.add_columns(m.id).where(_LATER, m.role == "assistant", ~_SAID_UNASKED)
_MARK_QUESTION = update(messages).where(m.key == bindparam("question")).values(indexed=m.indexed)
_HIDDEN = {"forgotten": True, "remembered": None, "learned": True}


class Saved(NamedTuple):
    user: str
    replaced: list[Said]
    """The earlier replies to the same message, which are now deleted."""


def add_item(db: Connection, conversation: int, user: str, values: dict[str, Any]) -> Message:
    now, public_id = time.time(), uuid.uuid4().hex
    place = {"conversation": conversation, "user_id": user, "id": public_id, "created_at": now}
    flags = {} if values.get("kind", "message") == "message" else NOT_TALK
    result = db.execute(_INSERT_MESSAGE, values | place | flags)
    assert result.inserted_primary_key
    key = result.inserted_primary_key[0]
    return Message(key, values["role"], values["text"], None, now, public_id)


def save(
    db: Connection, key: TurnKey, record: TurnRecord, node: str, *, amends: bool = False
) -> Saved | None:
    at, now = {"of": key.conversation, "n": key.number}, time.time()
    written = language.join(record.chunks or ()) or record.text
    # First, because a removal locks the user before the conversation too.
    removed_at = sources.last_removal(db, key.conversation) if written else 0
    playing = {"marks": record.marks, "began_at": now - record.played_ms / 1000}
    owner = db.execute(_LOCK_IF_LATEST, at | {"playing": playing if record.marks else None}).first()
    if owner is None:
        return None
    values = at | _columns(record, now) | {"owner": node}
    if written and record.sources:
        values |= sources.origin(db, key, record.sources, written, removed_at)
    saving = _SAVE_OWN_OR_OVER if record.status in ("interrupted", "failed") else _SAVE_OWN
    if (turn := db.execute(_AMEND if amends else saving, values).first()) is None:
        return None
    is_withheld = turn.verified_for not in (None, removed_at)
    replaced = _keep_reply(db, key, owner, turn, record, _HIDDEN if is_withheld else {})
    if record.status == "filtered":
        _hide_unanswered(db, key, turn.answers)
    return Saved(owner.user_id, replaced)


def save_for_done(db: Connection, key: TurnKey, record: TurnRecord, node: str) -> Saved | None:
    """Raises `Fault` where the client would be told of a turn that the store does not hold."""
    if saved := save(db, key, record, node):
        return saved
    last_turn = db.scalar(select(c.last_turn).where(c.key == key.conversation))
    # PostgreSQL syncs only for a transaction that has written, and the input is yet to be synced.
    at = {"of": key.conversation, "n": key.number}
    is_there = db.execute(UPDATE_TURN.values(node=t.node), at).rowcount
    was_deleted = last_turn is None and key.number > 1
    if not (is_there or was_deleted or db.dialect.name == "sqlite"):
        # A crash of PostgreSQL takes back its last unsynced commits, while this node runs on.
        raise Fault("unavailable", "The database no longer has this turn.")
    if record.status == "completed" and (last_turn or 0) > key.number:
        raise Fault("unavailable", "The conversation has moved on, on another server.")
    return None


def amend(db: Connection, key: TurnKey, record: TurnRecord, node: str) -> Saved | None:
    """Once a later turn has begun, a reply can only lose words."""
    at = {"of": key.conversation, "n": key.number}
    if saved := save(db, key, record, node, amends=True):
        if record.text and (question := db.execute(TURN, at).one().answers):
            db.execute(_MARK_QUESTION, {"question": question, "status": "completed"})
        return saved
    if (before := db.execute(_STORED_REPLY, at).first()) and record.text in before.text:
        owner = db.execute(select(conversations).where(c.key == key.conversation)).one()
        _keep_reply(db, key, owner, db.execute(TURN, at).one(), record, {})
    return None


def settle(db: Connection, turn: AnyRow) -> None:
    """Close a turn for good. History already holds what was heard of it."""
    closed: dict[str, Any] = {"chunks": None, "resume_by": None, "settle_at": None}
    if turn.status in ("running", "parked"):
        closed["status"] = "interrupted"
        _mark_unanswered(db, turn.conversation, turn.answers, "interrupted")
    db.execute(UPDATE_TURN, {"of": turn.conversation, "n": turn.number} | closed)


def _columns(record: TurnRecord, now: float) -> dict[str, Any]:
    resume_by = None if record.resumable_for_s is None else now + record.resumable_for_s
    settle_at = resume_by and max(resume_by, now + LINGER_S)
    values: dict[str, Any] = {
        "status": record.status,
        "chunks": None if record.chunks is None else list(record.chunks),
        "resume_by": resume_by,
        "settle_at": now + ABANDONED_AFTER_S if record.status == "running" else settle_at,
    }
    if record.feeling:
        values |= {"emotion": record.feeling.emotion.value, "source": record.feeling.source}
        values |= {"own_emotion": record.feeling.own or None, "intensity": record.feeling.intensity}
    if record.shifts:
        values["shifts"] = shift_rows.written(record.shifts)
    return values


def _keep_reply(
    db: Connection,
    key: TurnKey,
    owner: AnyRow,
    turn: AnyRow,
    record: TurnRecord,
    flags: dict[str, Any],
) -> list[Said]:
    """`flags` go with any new words. Returns the replies that it replaces."""
    at, stored_as = {"of": key.conversation, "n": key.number}, _message_status(record)
    before = db.execute(_STORED_REPLY, at).first()
    is_open = record.status in ("running", "parked")
    if is_open and ((before and before.status == "completed") or not record.text):
        # Sending a finished reply again takes nothing back.
        return []
    shifts = shift_rows.of_reply(turn.shifts, record.text, turn.emotion, turn.own_emotion)
    reply = {"text": record.text, "status": stored_as, "shifts": shifts}
    new = flags | {"sources": turn.sources}
    if not record.text:
        db.execute(_DELETE_REPLY, at)
        _mark_unanswered(db, key.conversation, turn.answers, stored_as)
    elif before:
        db.execute(_UPDATE_REPLY, at | reply | ({} if before.text.startswith(record.text) else new))
    else:
        replaced = _delete_replaced(db, key, owner, turn.answers) if turn.answers else []
        new |= {"role": "assistant", "turn": key.number, "emotion": turn.emotion}
        new |= {"own_emotion": turn.own_emotion, "persona": owner.persona}
        add_item(db, key.conversation, owner.user_id, reply | new)
        return replaced
    return []


def _delete_replaced(db: Connection, key: TurnKey, owner: AnyRow, question: int) -> list[Said]:
    if old := db.execute(_REPLACED, {"of": key.conversation, "question": question}).all():
        removal.clear_digests(db, keys := [row.key for row in old])
        removal.bury(db, owner.user_id, [row.id for row in old], owner.id)
        db.execute(delete(messages).where(m.key.in_(keys)))
    return [Said(*row[:-1]) for row in old]


def _message_status(record: TurnRecord) -> Status:
    match record.status:
        case "completed":
            return "completed"
        case "failed" | "filtered":
            return "failed"
    return "interrupted"


def _mark_unanswered(db: Connection, of: int, question: int | None, status: Status) -> None:
    at = {"of": of, "question": question}
    if question is not None and not db.scalar(select(exists().where(_LATER)), at):
        db.execute(_MARK_QUESTION, {"question": question, "status": status})


def _hide_unanswered(db: Connection, key: TurnKey, question: int | None) -> None:
    """All that the filter has never let pass: this turn, and unanswered messages before it.

    A message that was answered before, and is only being answered again, has passed.
    """
    here = (m.conversation == key.conversation) & IS_MESSAGE
    passed = select(m.key).where(here, m.role == "assistant", m.turn.is_distinct_from(key.number))
    last_passed = db.scalar(passed.order_by(m.key.desc()).limit(1)) or 0
    suspect = m.key > last_passed if question is not None else m.turn == key.number
    db.execute(update(messages).where(here, suspect).values(_HIDDEN))
