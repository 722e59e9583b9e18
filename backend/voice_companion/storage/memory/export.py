"""All of a user's data, in the form that import takes."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from voice_companion.core.memory import archive
from voice_companion.core.memory.archive import (
    Conversation,
    Document,
    Message,
    Outdated,
    Place,
    moment,
)
from voice_companion.core.memory.memories import message_key
from voice_companion.storage import persona_rows, pictures, shift_rows
from voice_companion.storage.memory import reminders, rows
from voice_companion.storage.memory.rows import c, f, m
from voice_companion.storage.memory.tables import facts, follow_ups, outdated, tombstones, topics
from voice_companion.storage.tables import IS_MESSAGE, conversations, messages
from voice_companion.storage.tool_steps import exported

p, t, o = follow_ups.c, topics.c, outdated.c

_PLACE = select(c.id.label("conversation_id"), m.id.label("message_id")).select_from(messages)
_PLACE_OF = _PLACE.join(conversations).where(m.key == bindparam("of"))
_PAGE = (
    select(messages, o.by, o.sentences)
    .outerjoin(outdated)
    .where(m.conversation == bindparam("of"), m.key > bindparam("after"), IS_MESSAGE)
    .order_by(m.key)
    .limit(rows.BATCH)
)
_TOPICS = (
    select(
        t.title,
        select(m.id).where(m.key == t.first).scalar_subquery().label("first_message_id"),
        select(m.id).where(m.key == t.last).scalar_subquery().label("last_message_id"),
    )
    .where(t.conversation == bindparam("of"))
    .order_by(t.first)
)
_earlier = messages.alias().c
_NOTICES = (
    select(
        *(m.id, m.text, m.created_at, m.persona, m.data),
        select(_earlier.id)
        .where(_earlier.conversation == m.conversation, _earlier.key < m.key)
        .where(_earlier.kind == "message")
        .order_by(_earlier.key.desc())
        .limit(1)
        .scalar_subquery()
        .label("after_message_id"),
    )
    .where(m.conversation == bindparam("of"), m.kind == "notice")
    .order_by(m.key)
)


def export(db: Connection, user: str) -> bytes:
    """Notes are read before messages, so that talk going on meanwhile leaves none dangling."""
    known = db.execute(select(facts).where(f.user_id == user).order_by(f.key)).all()
    planned = db.execute(select(follow_ups).where(p.user_id == user).order_by(p.due_at, p.id)).all()
    owner = db.execute(rows.USER, {"user": user}).first()
    buried = select(tombstones.c.id).filter_by(user_id=user, conversation_id="")
    rest = Document.model_construct(
        version=1,
        conversations=[],
        facts=[archive.Fact(**_fields(row), **_place(db, row.message)) for row in known],
        follow_ups=[archive.FollowUp(**_fields(row), **_place(db, row.message)) for row in planned],
        reminders=reminders.exported(db, user),
        personas=persona_rows.exported(db, user),
        forgotten=tuple(sorted(db.scalars(buried))),
        preferences=archive.Preferences(**owner.preferences)
        if owner and owner.preferences
        else None,
    )
    opened = db.execute(select(conversations).where(c.user_id == user).order_by(c.key)).all()
    learned = {fact.id for fact in known if not fact.corrected}
    return archive.write(rest, ((_head(db, of), _messages(db, of.key, learned)) for of in opened))


def _head(db: Connection, row: Row[Any]) -> Conversation:
    titled = tuple(archive.Topic(**one._asdict()) for one in db.execute(_TOPICS, {"of": row.key}))
    kept = db.execute(_NOTICES, {"of": row.key})
    notices = tuple(archive.Notice(**_fields(one), kind=one.data["kind"]) for one in kept)
    return Conversation.model_construct(**_fields(row), topics=titled, notices=notices, messages=[])


def _messages(db: Connection, conversation: int, learned: set[str]) -> Iterator[Message]:
    after = 0
    while page := db.execute(_PAGE, {"of": conversation, "after": after}).all():
        after = page[-1].key
        for row in page:
            sources: list[str | Place] = [s for s in row.sources or () if not message_key(s)]
            places = (_place(db, message_key(source)) for source in row.sources or ())
            sources += [Place(**place) for place in places if place]
            by = sorted(learned.intersection(row.by or ()))
            stale = Outdated(by=by, sentences=row.sentences) if by else None
            more = {"sources": sources, "outdated": stale, "images": pictures.exported(db, row)}
            calls, emotions = exported(row.tool_steps), shift_rows.exported(row.shifts)
            yield Message(**_fields(row) | more, tool_calls=calls, emotions=emotions)


def _place(db: Connection, key: int | None) -> dict[str, Any]:
    found = db.execute(_PLACE_OF, {"of": key}).first() if key else None
    return found._asdict() if found else {}


def _fields(row: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    named = row._asdict().items()
    return {k: moment(v) if k.endswith("_at") and v is not None else v for k, v in named}
