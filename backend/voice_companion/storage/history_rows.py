"""Turns rows of messages into history. Its statements are on a turn's path, and built once."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, Label, bindparam, case, select, type_coerce

from voice_companion.core.emotion import Emotion
from voice_companion.core.history import Message, Strategy
from voice_companion.core.memory.memories import Viewpoint
from voice_companion.storage import pictures, shift_rows, tool_steps
from voice_companion.storage.memory.sources import REMOVED_AT
from voice_companion.storage.tables import IS_MESSAGE, REMEMBERED, REMEMBERED_TEXT
from voice_companion.storage.turns import AnyRow, m

WINDOW_CHARS_PER_MESSAGE, LEAST_WINDOW_CHARS = 200, 500_000
"""Several times what fits in the prompt. Imported messages can be far longer than any turn's."""


def _while_whole(column: Column[object]) -> Label[object]:
    """For what leaves the prompt when any part of its message is forgotten."""
    return type_coerce(case((~m.forgotten, column)), column.type).label(column.name)


_MESSAGES = select(
    m.key,
    m.role,
    REMEMBERED_TEXT,
    m.emotion,
    m.created_at,
    m.id,
    m.status,
    m.own_emotion,
    m.persona,
    _while_whole(m.data),
    _while_whole(m.shifts),
    m.tool_steps,
).where(m.conversation == bindparam("of"), IS_MESSAGE)
_WINDOW = _MESSAGES.where(m.key >= bindparam("start"), REMEMBERED).limit(bindparam("most"))
_WINDOWS = {"last": _WINDOW.order_by(m.key.desc()), "first": _WINDOW.order_by(m.key)}
_QUESTION = (
    _MESSAGES.add_columns(m.forgotten).where(m.role == "user").order_by(m.key.desc()).limit(1)
)


def window(
    db: Connection, conversation: AnyRow, strategy: Strategy, *, most: int, shared: bool
) -> list[Message]:
    """The messages that a prompt may hold, oldest first."""
    start = conversation.window_start if strategy == "last" else 0
    at = {"of": conversation.key, "start": start, "most": most}
    knows = Viewpoint(conversation.persona, shared).knows
    rows, room = [], max(LEAST_WINDOW_CHARS, most * WINDOW_CHARS_PER_MESSAGE)
    with db.execute(_WINDOWS[strategy], at) as found:
        for row in found:
            if knows(row.persona, row.role):
                rows.append(row)
                if (room := room - len(row.text)) < 0:
                    break
    return _messages(db, conversation.key, rows[::-1] if strategy == "last" else rows)


def last_question(db: Connection, conversation: int) -> Message | None:
    row = db.execute(_QUESTION, {"of": conversation}).first()
    return _messages(db, conversation, [row])[0] if row and not row.forgotten else None


def message_of(row: AnyRow, removed_at: float = 0) -> Message:
    emotion = Emotion(row.emotion) if row.emotion else None
    return Message(
        row.key,
        row.role,
        row.text,
        emotion,
        row.created_at,
        row.id,
        row.status,
        row.own_emotion,
        pictures.ids_of(row),
        tool_steps.read(row.tool_steps, removed_at),
        tuple(shift_rows.read(row.shifts)),
    )


def _messages(db: Connection, conversation: int, rows: Sequence[AnyRow]) -> list[Message]:
    has_calls = any(row.tool_steps for row in rows)
    removed_at = db.scalar(REMOVED_AT, {"of": conversation}) if has_calls else None
    return [message_of(row, removed_at or 0) for row in rows]
