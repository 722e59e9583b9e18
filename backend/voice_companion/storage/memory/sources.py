"""Records where a reply came from, and checks that it is all still there."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from voice_companion.core.memory import provenance
from voice_companion.core.memory.memories import id_of_message, message_key
from voice_companion.core.memory.provenance import SUMMARY, Source
from voice_companion.core.ports.store import TurnKey
from voice_companion.storage.memory import rows
from voice_companion.storage.memory.rows import c, m, u
from voice_companion.storage.memory.tables import facts, follow_ups, users
from voice_companion.storage.tables import REMEMBERED, REMEMBERED_TEXT, conversations, turns

LONGEST_TURN_S = 3600
"""No prompt is this old when its reply is stored."""
NEVER = -1.0

REMOVED_AT = (
    select(u.removed_at)
    .join_from(users, conversations, u.user_id == c.user_id)
    .where(c.key == bindparam("of"))
)
_REMOVED_AT_LOCKED = REMOVED_AT.with_for_update(read=True, of=users)


def last_removal(db: Connection, conversation: int) -> float:
    """When its user last removed anything. They remove nothing more until this transaction ends."""
    return float(db.scalar(_REMOVED_AT_LOCKED, {"of": conversation}) or 0)


def origin(
    db: Connection, key: TurnKey, sources: Sequence[Source], reply: str, removed_at: float
) -> dict[str, Any]:
    """The turn's columns that say what its reply drew on, and whether that is all still there."""
    is_recent = removed_at > time.time() - LONGEST_TURN_S
    is_overtaken = is_recent and _is_overtaken(db, key, sources, reply)
    return {
        "sources": provenance.drawn_on(sources, reply) or None,
        "verified_for": NEVER if is_overtaken else removed_at,
    }


def _is_overtaken(db: Connection, key: TurnKey, sources: Sequence[Source], reply: str) -> bool:
    about = select(c.user_id, c.summary, turns.c.answers).join_from(conversations, turns)
    turn = db.execute(about.where(c.key == key.conversation, turns.c.number == key.number)).first()
    if turn is None:
        return True
    if turn.answers and db.scalar(select(m.forgotten).where(m.key == turn.answers)) is not False:
        return True
    now = {SUMMARY: turn.summary}
    for batch in rows.batches([source.id for source in sources]):
        keys = list(filter(None, map(message_key, batch)))
        said = db.execute(select(m.key, REMEMBERED_TEXT).where(m.key.in_(keys), REMEMBERED))
        now |= {id_of_message(number): text for number, text in said}
        for t in (facts.c, follow_ups.c):
            named = select(t.id, t.text).where(t.user_id == turn.user_id, t.id.in_(batch))
            now |= dict(db.execute(named).all())
    return provenance.is_overtaken(sources, now, reply)
