"""All of a user's data, in the form that import takes.

It is read over as long as the client takes, while the user may talk and delete. So whatever names
a message is read after that message, and only if the message is older than the export.
"""

from array import array
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Row, Table, bindparam, func, select

from voice_companion.core.memory import archive
from voice_companion.core.memory.archive import Conversation, Message, Outdated, Place, moment
from voice_companion.core.memory.memories import message_key
from voice_companion.storage import persona_rows, pictures, shift_rows
from voice_companion.storage.memory import reminders, rows
from voice_companion.storage.memory.rows import c, f, m
from voice_companion.storage.memory.tables import facts, follow_ups, outdated, tombstones, topics
from voice_companion.storage.paging import Reader
from voice_companion.storage.spans import Span
from voice_companion.storage.tables import IS_MESSAGE, conversations, messages
from voice_companion.storage.tool_steps import exported

Note = TypeVar("Note", archive.Fact, archive.FollowUp)
p, t, o = follow_ups.c, topics.c, outdated.c

_PLACE = select(c.id.label("conversation_id"), m.id.label("message_id")).select_from(messages)
_PLACE_OF = _PLACE.join(conversations).where(m.key == bindparam("of"))
_CONVERSATION = select(conversations).where(c.key == bindparam("of"))
_SAID = select(messages, o.by, o.sentences).outerjoin(outdated)
_TOPICS = select(
    t.title,
    select(m.id).where(m.key == t.first).scalar_subquery().label("first_message_id"),
    select(m.id).where(m.key == t.last).scalar_subquery().label("last_message_id"),
)


class Export:
    def __init__(self, reader: Reader, user: str) -> None:
        self._reader, self._user = reader, user
        self._newest = 0

    def parts(self) -> Iterator[bytes]:
        reader, user = self._reader, self._user
        self._newest = reader.db.scalar(select(func.max(m.key)).where(m.user_id == user)) or 0
        owner = reader.first(rows.USER, user=user)
        chosen = archive.Preferences(**owner.preferences) if owner and owner.preferences else None
        yield b'{"version":1,"preferences":%b,"conversations":[' % to_json(chosen)
        comma = b""
        for key in reader.keys(select(c.key).where(c.user_id == user).order_by(c.key)):
            if row := reader.first(_CONVERSATION, of=key):
                yield comma
                yield from self._conversation(row)
                comma = b","
        yield b"]"
        yield from _list("facts", self._facts())
        yield from _list("follow_ups", self._follow_ups())
        yield from _list("reminders", iter(reminders.exported(reader.db, user)), optional=True)
        yield from _list("personas", persona_rows.exported(reader, user), optional=True)
        buried = select(tombstones.c.id).filter_by(user_id=user, conversation_id="")
        forgotten = (row.id for row in reader.rows(buried, tombstones.c.id))
        yield from _list("forgotten", forgotten, optional=True)
        yield b"}"

    def _conversation(self, of: Row[Any]) -> Iterator[bytes]:
        head = Conversation.model_construct(**_fields(of), messages=[])
        yield to_json(head, exclude={"messages", "topics", "notices"})[:-1]
        span = Span(of.key, 0, self._newest)
        said = span.rows(self._reader, _SAID.where(IS_MESSAGE))
        yield from _list("messages", (self._message(row, of.persona) for row in said))
        titled = _TOPICS.where(t.conversation == of.key, t.last <= self._newest)
        titles = (archive.Topic(**row._asdict()) for row in self._reader.rows(titled, t.first))
        yield from _list("topics", titles)
        notices = (
            archive.Notice(**_fields(row) | {"kind": row.data["kind"]}, after_message_id=after)
            for row, after in span.notices(self._reader)
        )
        yield from _list("notices", notices, optional=True)
        yield b"}"

    def _message(self, row: Row[Any], usual_persona: str | None) -> bytes:
        db = self._reader.db
        sources: list[str | Place] = [s for s in row.sources or () if not message_key(s)]
        places = (self._place(message_key(source)) for source in row.sources or ())
        sources += [Place(**place) for place in places if place]
        stale = None
        if row.by:
            learned = select(f.id).where(self._exported(facts), ~f.corrected, f.id.in_(row.by))
            by = sorted(db.scalars(learned))
            stale = Outdated(by=by, sentences=row.sentences) if by else None
        more = {"sources": sources, "outdated": stale, "images": pictures.exported(db, row)}
        calls, emotions = exported(row.tool_steps), shift_rows.exported(row.shifts)
        message = Message(**_fields(row) | more, tool_calls=calls, emotions=emotions)
        return to_json(message, exclude={"persona"} if row.persona == usual_persona else None)

    def _facts(self) -> Iterator[archive.Fact]:
        last_before = self._reader.db.scalar(select(func.max(f.key)).where(f.user_id == self._user))
        written = array("q")
        for row in self._reader.rows(select(facts).where(self._exported(facts)), f.key):
            # A fact that is corrected meanwhile comes again, under a new key.
            if row.key <= (last_before or 0) or hash(row.id) not in written:
                written.append(hash(row.id))
                yield from self._note(archive.Fact, row)

    def _follow_ups(self) -> Iterator[archive.FollowUp]:
        for row in self._reader.rows(select(follow_ups).where(self._exported(follow_ups)), p.id):
            yield from self._note(archive.FollowUp, row)

    def _note(self, kind: type[Note], row: Row[Any]) -> Iterator[Note]:
        """Nothing, if its message has been deleted since the row was read."""
        if (place := self._place(row.message)) or not row.message:
            yield kind(**_fields(row), **place)

    def _exported(self, notes: Table) -> ColumnElement[bool]:
        return (notes.c.user_id == self._user) & (func.coalesce(notes.c.message, 0) <= self._newest)

    def _place(self, key: int | None) -> dict[str, Any]:
        found = self._reader.first(_PLACE_OF, of=key) if key else None
        return found._asdict() if found else {}


def _list(name: str, members: Iterator[object], *, optional: bool = False) -> Iterator[bytes]:
    """A further field of an object. An optional one is left out if it is empty."""
    before = opening = b',"%b":[' % name.encode()
    for member in members:
        yield before + (member if isinstance(member, bytes) else to_json(member))
        before = b","
    if before != opening:
        yield b"]"
    elif not optional:
        yield opening + b"]"


def _fields(row: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    named = row._asdict().items()
    return {k: moment(v) if k.endswith("_at") and v is not None else v for k, v in named}
