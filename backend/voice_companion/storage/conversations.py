"""Conversations in SQL, as a session uses them. Statements on a turn's path are built once."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import (
    Connection,
    bindparam,
    case,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from voice_companion.core import language, shifts
from voice_companion.core.emotion import NO_FEELING, USUAL_INTENSITY, Emotion, Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.history import History, Message, NoticeKind, Role, Strategy
from voice_companion.core.playback import Mark
from voice_companion.core.ports.store import (
    Address,
    Begun,
    DuplicateRequestError,
    NewTurn,
    Opened,
    StepKey,
    StillPlaying,
    StoredTurn,
    TurnKey,
    TurnRecord,
)
from voice_companion.core.tools import ToolUse
from voice_companion.storage import history_rows, pictures, shift_rows, tool_steps
from voice_companion.storage import turns as turn_rows
from voice_companion.storage.database import Database
from voice_companion.storage.memory import removal
from voice_companion.storage.tables import (
    IS_MESSAGE,
    conversations,
    messages,
    turns,
)
from voice_companion.storage.turns import REPLY, TURN, UPDATE_TURN, AnyRow, add_item, c, m, t

HELD_BACK_MS = 30_000
"""How far behind real time a client's playback may be when it reconnects."""

_ADDRESSED = (c.user_id == bindparam("user")) & (c.id == bindparam("name"))
_CONVERSATION = select(conversations).where(_ADDRESSED)
_LAST_SEEN = select(func.max(c.updated_at)).where(c.user_id == bindparam("user"))
_REQUESTED = select(turns).where(
    t.conversation == bindparam("of"), t.request_id == bindparam("request")
)
_INSERT_TURN = insert(turns)


class SqlConversations:
    def __init__(
        self, database: Database, node: str, window: int = 500, *, shared: bool = False
    ) -> None:
        """`window` is the most messages that one prompt could hold.

        With `shared`, the characters share what the user said.
        """
        self._db = database
        self._node = node
        self._window = partial(history_rows.window, most=window, shared=shared)
        opening = database.insert(conversations)
        used = {
            "updated_at": opening.excluded.updated_at,
            "persona": func.coalesce(c.persona, opening.excluded.persona),
        }

        def upsert(changes: dict[str, Any]) -> Any:
            same = [c.user_id, c.id]
            return opening.on_conflict_do_update(index_elements=same, set_=changes).returning(
                conversations
            )

        self._touch = upsert(used)
        self._next_turn = upsert(used | {"last_turn": c.last_turn + 1})

    async def open(self, address: Address, strategy: Strategy) -> Opened:
        def work(db: Connection) -> Opened:
            last_seen = db.scalar(_LAST_SEEN, {"user": address.user})
            if (row := find_conversation(db, address)) is None:
                return Opened(History(last_seen=last_seen))
            history = History(self._window(db, row, strategy), row.summary, last_seen)
            return Opened(history, row.persona, _still_playing(db, row), exists=True)

        return await self._db.read(work)

    async def set_persona(self, address: Address, persona: str) -> None:
        # A summary holds what the character before was told.
        is_same = func.coalesce(c.persona, persona) == persona
        change = update(conversations).where(_ADDRESSED)
        change = change.values(
            persona=persona,
            summary=case((is_same, c.summary), else_=""),
            summarized_to=case((is_same, c.summarized_to), else_=0),
        )
        await self._db.write(lambda db: db.execute(change, _named(address)))

    async def history(self, address: Address, strategy: Strategy) -> History:
        def work(db: Connection) -> History:
            row = find_conversation(db, address)
            return History(self._window(db, row, strategy), row.summary) if row else History()

        return await self._db.read(work)

    async def last_question(self, address: Address) -> Message | None:
        def work(db: Connection) -> Message | None:
            row = find_conversation(db, address)
            return history_rows.last_question(db, row.key) if row else None

        return await self._db.read(work)

    async def begin(self, address: Address, new: NewTurn, strategy: Strategy) -> Begun:
        def work(db: Connection) -> Begun:
            row = db.execute(self._next_turn, _opening(address, new.persona, 1)).one()
            key = TurnKey(row.key, row.last_turn)
            before = db.execute(TURN, {"of": row.key, "n": key.number - 1}).first()
            _claim_request_id(db, key, new)
            if before is not None and before.settle_at is not None:
                turn_rows.settle(db, before)
            earlier = tuple(
                add_item(db, row.key, address.user, _put_back(role, text, new.persona)).id
                for role, text in new.earlier
            )
            window = self._window(db, row, strategy)
            said = _input(db, key, address.user, new)
            if said and new.again:
                window = [message for message in window if message.key < said.key]
            turn = {"conversation": row.key, "number": key.number, "request_id": new.request_id}
            turn |= {"status": "running", "node": self._node, "answers": said and said.key}
            db.execute(
                _INSERT_TURN, turn | {"settle_at": time.time() + turn_rows.ABANDONED_AFTER_S}
            )
            filtered = before is not None and before.status == "filtered"
            return Begun(key, History(window, row.summary), said, filtered, earlier)

        return await self._db.write(work, synced=False)

    async def append(self, address: Address, persona: str, text: str) -> None:
        await self._add(address, persona, {"role": "user", "text": text, "status": "interrupted"})

    async def keep_notice(
        self, address: Address, persona: str, kind: NoticeKind, text: str
    ) -> None:
        notice = {"kind": "notice", "role": "server", "text": text, "data": {"kind": kind}}
        await self._add(address, persona, notice)

    async def move_window(self, address: Address, start: int, *, afresh: bool = False) -> None:
        moved = update(conversations).where(_ADDRESSED, c.window_start < start)
        values = _named(address) | {"window_start": start}
        values |= {"summary": "", "summarized_to": start} if afresh else {}
        await self._db.write(lambda db: db.execute(moved, values).rowcount, synced=False)

    async def save(self, key: TurnKey, record: TurnRecord, *, for_done: bool = False) -> bool:
        work = turn_rows.save_for_done if for_done else turn_rows.save
        saved = await self._db.write(lambda db: work(db, key, record, self._node), synced=for_done)
        await self._remove_echoes(saved)
        return saved is not None

    async def amend(self, key: TurnKey, record: TurnRecord) -> None:
        saved = await self._db.write(lambda db: turn_rows.amend(db, key, record, self._node))
        await self._remove_echoes(saved)

    async def begin_tools(
        self, key: TurnKey, uses: Sequence[ToolUse], since: float
    ) -> StepKey | None:
        return await self._db.write(lambda db: tool_steps.begin(db, key, uses, since, self._node))

    async def end_tool(self, step: StepKey, use: ToolUse) -> None:
        await self._db.write(lambda db: tool_steps.end(db, step, use), synced=False)

    async def turn(self, address: Address, request_id: str | None = None) -> StoredTurn | None:
        def work(db: Connection) -> StoredTurn | None:
            if (of := find_conversation(db, address)) is None:
                return None
            at = {"of": of.key, "n": of.last_turn, "request": request_id}
            if (row := db.execute(TURN if request_id is None else _REQUESTED, at).first()) is None:
                return None
            feeling = _opening_feeling(row)
            changes = shift_rows.read(row.shifts) or [shifts.Shift(0, feeling or NO_FEELING)]
            return StoredTurn(
                TurnKey(of.key, row.number),
                row.request_id,
                row.status,
                row.node,
                feeling,
                row.chunks,
                shifts.by_chunk(row.chunks or (), changes),
                row.resume_by,
                is_latest=row.number == of.last_turn,
                has_reply=bool(db.scalar(select(exists().where(REPLY)), at | {"n": row.number})),
            )

        return await self._db.read(work)

    async def take(self, turn: StoredTurn) -> bool:
        unchanged = UPDATE_TURN.where(
            t.status == turn.status, t.node == turn.node, t.settle_at.is_not(None)
        )
        values: dict[str, Any] = {"of": turn.key.conversation, "n": turn.key.number}
        values |= {"status": "running", "node": self._node, "resume_by": None}
        values |= {"settle_at": time.time() + turn_rows.ABANDONED_AFTER_S}
        taken = self._db.write(lambda db: db.execute(unchanged, values).rowcount, synced=False)
        return bool(await taken)

    async def settle_due(self) -> None:
        due = t.settle_at < time.time()

        def work(db: Connection, at: dict[str, int]) -> None:
            db.execute(select(c.key).where(c.key == at["of"]).with_for_update())
            if turn := db.execute(TURN.where(due), at).first():
                turn_rows.settle(db, turn)

        listed = select(t.conversation, t.number).where(due).limit(500)
        for of, number in await self._db.read(lambda db: db.execute(listed).all()):
            await self._db.write(partial(work, at={"of": of, "n": number}))

    async def _remove_echoes(self, saved: turn_rows.Saved | None) -> None:
        if saved and saved.replaced:
            await removal.remove_echoes(self._db, saved.user, saved.replaced)

    async def _add(self, address: Address, persona: str, values: dict[str, Any]) -> None:
        def work(db: Connection) -> None:
            row = db.execute(self._touch, _opening(address, persona, 0)).one()
            add_item(db, row.key, address.user, values | {"persona": persona})

        await self._db.write(work, synced=False)


def find_conversation(db: Connection, address: Address) -> AnyRow | None:
    return db.execute(_CONVERSATION, _named(address)).first()


def _named(address: Address) -> dict[str, Any]:
    return {"user": address.user, "name": address.conversation}


def _opening(address: Address, persona: str, last_turn: int) -> dict[str, Any]:
    now = time.time()
    about = {"user_id": address.user, "id": address.conversation, "persona": persona}
    return about | {"last_turn": last_turn, "created_at": now, "updated_at": now}


def _claim_request_id(db: Connection, key: TurnKey, new: NewTurn) -> None:
    """The id of a turn that was left with no reply moves to the turn that answers in its place."""
    at = {"of": key.conversation, "request": new.request_id}
    if not (new.request_id and (used := db.execute(_REQUESTED, at).first())):
        return
    at = {"of": key.conversation, "n": used.number}
    retries = new.again and new.again == used.answers and used.number == key.number - 1
    if not retries or db.scalar(select(exists().where(REPLY)), at):
        raise DuplicateRequestError
    db.execute(UPDATE_TURN, at | {"request_id": None})


def _input(db: Connection, key: TurnKey, user: str, new: NewTurn) -> Message | None:
    if new.again:
        question = history_rows.last_question(db, key.conversation)
        if question is None or question.key != new.again:
            raise Fault("nothing_to_answer", "The message to answer is no longer there.")
        if question.status != "completed":
            asked = update(messages).where(m.key == question.key)
            db.execute(asked.values(status="completed", indexed=m.indexed))
        return question
    if new.text is None:
        return None
    text = language.join([_take_back(db, key) if new.continues == key.number - 1 else "", new.text])
    said = {"role": "user", "text": text, "turn": key.number, "persona": new.persona}
    added = add_item(db, key.conversation, user, said | {"data": pictures.listed(new.images)})
    pictures.attach(db, user, added.key, new.images)
    return replace(added, images=new.images)


def _put_back(role: Role, text: str, persona: str) -> dict[str, Any]:
    """A client may send it again at each connection, so memory does not take it for news."""
    return {"role": role, "text": text, "persona": persona, "indexed": True, "learned": True}


def _take_back(db: Connection, key: TurnKey) -> str:
    """The unanswered message of the turn before. What was learned from it goes with its row."""
    newest = select(messages).where(m.conversation == key.conversation, IS_MESSAGE)
    last = db.execute(newest.order_by(m.key.desc()).limit(1)).first()
    if last is None or last.role != "user" or last.turn != key.number - 1 or last.forgotten:
        return ""
    if pictures.ids_of(last) or last.tool_steps:
        # They would go with its row, and its calls would be made again.
        return ""
    db.execute(delete(messages).where(m.key == last.key))
    return str(last.text)


def _opening_feeling(turn: AnyRow) -> Feeling | None:
    if not turn.emotion:
        return None
    intensity = USUAL_INTENSITY if turn.intensity is None else turn.intensity
    return Feeling(Emotion(turn.emotion), turn.source, turn.own_emotion or "", intensity=intensity)


def _still_playing(db: Connection, conversation: AnyRow) -> StillPlaying | None:
    if conversation.playing is None:
        return None
    marks = [Mark(*mark) for mark in conversation.playing["marks"]]
    played_ms = (time.time() - conversation.playing["began_at"]) * 1000
    if played_ms > marks[-1].end_ms + HELD_BACK_MS:
        return None
    at = {"of": conversation.key, "n": conversation.last_turn}
    turn, text = db.execute(TURN, at).first(), db.scalar(select(m.text).where(REPLY), at)
    is_finished = turn is not None and turn.status in ("completed", "failed")
    if turn and turn.status in ("running", "parked"):
        text = language.join(turn.chunks or ())
    elif not is_finished:
        return None
    if not (turn and text):
        return None
    key = TurnKey(conversation.key, turn.number)
    return StillPlaying(key, turn.request_id, text, marks, played_ms, is_finished)
