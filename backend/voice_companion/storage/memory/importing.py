"""Merges an export file with what the store holds."""

import time
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from voice_companion.core.errors import Fault
from voice_companion.core.memory import archive
from voice_companion.core.memory.archive import Conversation, Document, Message, Notice, Place
from voice_companion.core.memory.memories import id_of_message, version_id
from voice_companion.core.memory.provenance import Words, words_of
from voice_companion.core.memory.restoring import place_id, withhold_echoes
from voice_companion.storage import pictures, shift_rows, tool_steps
from voice_companion.storage.memory import rows
from voice_companion.storage.memory.follow_ups import prefer
from voice_companion.storage.memory.lessons import outdate
from voice_companion.storage.memory.removal import withhold
from voice_companion.storage.memory.rows import c, m
from voice_companion.storage.memory.tables import facts, follow_ups, tombstones, topics
from voice_companion.storage.memory.tracing import Kept, notes_of
from voice_companion.storage.tables import IS_MESSAGE, NOT_TALK, conversations, messages

Note = archive.Fact | archive.FollowUp
Spot = tuple[str | None, str | None]
"""The ids of a conversation and of a message in it."""
Stored = Mapping[Spot, Row[Any]]
_KINDS = {archive.Fact: "fact", archive.FollowUp: "follow_up"}
Batch = list[tuple[Conversation, list[Message | Notice]]]


class Import:
    """One file, and what the store held before it. What either has removed stays removed."""

    def __init__(self, db: Connection, user: str, new: Document) -> None:
        self._user, self._document = user, new
        self.notes: list[Note] = [*new.facts, *new.follow_ups]
        self._versions = {note.id: version_id(note.id, note.text) for note in self.notes}
        self._stored = self._known = _compare(db, user, new)
        self.newest_before = db.scalar(select(func.max(m.key)).where(m.user_id == user)) or 0
        self._buried = _buried(db, user)
        self._thinned = {conversation for conversation, _ in self._buried}
        gone = set(new.forgotten).difference(self._versions.values())
        here = notes_of(db, user)
        self._outlived = {n.id: n for n in here if version_id(n.id, n.text) in gone}
        if self._known or self._buried:
            present = {version_id(note.id, note.text) for note in here}
            withhold_echoes(new, dict(self._removed_here(present)), self._known)

    def forgotten_there(self) -> list[Kept]:
        return list(self._outlived.values())

    def forgotten_here(self, db: Connection) -> list[Kept]:
        buried = _buried(db, self._user)
        return [
            Kept(note.id, note.text, None, self._persona(note), _KINDS[type(note)])
            for note in self.notes
            if ("", self._versions[note.id]) in buried
        ]

    def batches(self) -> list[Batch]:
        batches: list[Batch] = []
        room, passed_over = 0, self._buried | self._known.keys()
        for conversation in self._document.conversations:
            new = [s for s in conversation.log() if (conversation.id, s.id) not in passed_over]
            for some in list(rows.batches(new)) or [[]]:
                # Opening a conversation costs about as much as ten messages.
                if (room := room - len(some) - 10) < 0:
                    batches.append([])
                    room = rows.BATCH - len(some)
                batches[-1].append((conversation, some))
        return batches

    def add(self, db: Connection, batch: Batch) -> Counter[str]:
        user = self._user
        db.execute(rows.UPDATE_USER, {"user": user, "active_at": time.time()})
        opening = rows.unless_there(db, conversations).returning(c.key)
        adding = rows.unless_there(db, messages).returning(m.kind, m.id, m.key)
        counts: Counter[str] = Counter()
        for conversation, said in batch:
            about = {"user_id": user, "id": conversation.id, "summary": conversation.summary}
            given = {"persona": conversation.persona, "title": conversation.title}
            latest = _seconds(conversation.updated_at)
            times = {"created_at": _seconds(conversation.created_at), "updated_at": latest}
            if key := db.scalar(opening, about | given | times):
                counts["conversations"] += 1
            else:
                key = db.scalar(select(c.key).where(c.user_id == user, c.id == conversation.id))
                newer = update(conversations).where(c.key == key, c.updated_at < latest)
                db.execute(newer.values(updated_at=latest))
                missing = {name: func.coalesce(c[name], value) for name, value in given.items()}
                db.execute(update(conversations).where(c.key == key).values(missing))
            place = {"conversation": key, "user_id": user}
            if values := [place | _columns(message) for message in said]:
                added = {r.id: r.key for r in db.execute(adding, values) if r.kind == "message"}
                counts["messages"] += len(added)
                for one in said:
                    if isinstance(one, Message) and one.id in added:
                        pictures.restore(db, user, added[one.id], one.images)
        return counts

    def read_keys(self, db: Connection) -> None:
        self._stored = stored_rows(db, self._user, self._document)

    def links(self) -> list[tuple[str, Message | archive.Topic]]:
        """What refers to other messages, and so waits until they all have their keys."""
        parts: list[tuple[str, Message | archive.Topic]] = []
        for of in self._document.conversations:
            parts += [(of.id, s) for s in of.messages if s.sources or s.outdated or s.forgotten]
            # A title may come from a message that was deleted here.
            parts += [] if of.id in self._thinned else [(of.id, topic) for topic in of.topics]
        return parts

    def link(self, db: Connection, parts: Sequence[tuple[str, Message | archive.Topic]]) -> None:
        for name, part in parts:
            if isinstance(part, archive.Topic):
                first = self._stored.get(start := (name, part.first_message_id))
                last = self._stored.get((name, part.last_message_id))
                if (
                    first
                    and last
                    and not (start in self._known and _holds_forgotten(db, first, last))
                ):
                    span = {"first": first.key, "last": last.key, "title": part.title}
                    db.execute(
                        rows.unless_there(db, topics), span | {"conversation": first.conversation}
                    )
            elif row := self._stored.get((name, part.id)):
                _link_message(db, self._user, part, row, self._stored)
                if part.forgotten and (not row.forgotten or _words_left(row) > words_of(part.left)):
                    self._forget(db, row.key, part.left)

    def add_notes(self, db: Connection, notes: Sequence[Note]) -> Counter[str]:
        user, buried = self._user, _buried(db, self._user, [self._versions[n.id] for n in notes])
        counts: Counter[str] = Counter()
        for note in notes:
            table = facts if isinstance(note, archive.Fact) else follow_ups
            same = select(table.c.id).where(table.c.user_id == user, table.c.id == note.id)
            place = (note.conversation_id, note.message_id)
            source = (
                db.scalar(select(m.key).where(m.key == row.key))
                if (row := self._stored.get(place))
                else None
            )
            if self._is_gone(note, buried) or (note.message_id and not source) or db.scalar(same):
                continue
            values: dict[str, Any] = {"id": note.id, "text": note.text, "message": source}
            values["persona"] = self._persona(note)
            if isinstance(note, archive.Fact):
                values |= {"corrected": note.corrected, "replaced_by": note.replaced_by}
                rows.add_fact(db, user, **values, created_at=_seconds(note.created_at))
            else:
                times = {name: getattr(note, name) for name in ("due_at", "asked_at", "offered_at")}
                values |= {name: _seconds(at) for name, at in times.items() if at}
                db.execute(insert(follow_ups), values | {"user_id": user})
            counts[table.name] += 1
        return counts

    def finish(self, db: Connection) -> None:
        """A file may be older than what the user has chosen here."""
        if chosen := self._document.preferences:
            prefer(db, self._user, chosen.model_dump(exclude_unset=True), only_unset=True)

    def _removed_here(self, present: Container[str]) -> Iterator[tuple[str, Words]]:
        """The words that the file has and the store has lost, by note and place."""
        for note in self.notes:
            if self._versions[note.id] not in present and self._is_gone(note, self._buried):
                yield note.id, words_of(note.text)
        for of in self._document.conversations:
            for said in of.messages:
                row = self._known.get(place := (of.id, said.id))
                is_cut = place in self._buried or (row and row.forgotten)
                if is_cut and (lost := words_of(said.left) - _words_left(row)):
                    yield place_id(*place), lost

    def _is_gone(self, note: Note, buried: Container[Spot]) -> bool:
        row = self._known.get(place := (note.conversation_id, note.message_id))
        # What is missing from a message that was learned from here has been removed.
        is_missed = row is not None and row.learned and note.id not in self._outlived
        return is_missed or place in self._buried or ("", self._versions[note.id]) in buried

    def _persona(self, note: Note) -> str | None:
        source = self._stored.get((note.conversation_id, note.message_id))
        return note.persona or (source.persona if source else None)

    def _forget(self, db: Connection, key: int, left: str) -> None:
        """A message that was forgotten elsewhere keeps only the notes that the file still has."""
        rows.end_epoch(db, self._user)
        withhold(db, {key: left})
        for table in (facts, follow_ups):
            its_own = table.c.message == key
            gone = set(db.scalars(select(table.c.id).where(its_own))).difference(self._versions)
            db.execute(delete(table).where(its_own, table.c.id.in_(gone)))


def _buried(db: Connection, user: str, ids: Sequence[str] | None = None) -> set[Spot]:
    t = tombstones.c
    graves = select(t.conversation_id, t.id).where(t.user_id == user)
    found = db.execute(graves if ids is None else graves.where(t.id.in_(ids)))
    return {(conversation, name) for conversation, name in found}


def _words_left(forgotten: Row[Any] | None) -> Words:
    return words_of((forgotten and forgotten.remembered) or "")


def _link_message(
    db: Connection, user: str, message: Message, row: Row[Any], stored: Stored
) -> None:
    sources = [source for source in message.sources if isinstance(source, str)]
    places = [(s.conversation_id, s.message_id) for s in message.sources if isinstance(s, Place)]
    sources += [id_of_message(stored[place].key) for place in places if place in stored]
    if sources:
        unset = update(messages).where(m.key == row.key, m.sources.is_(None))
        db.execute(unset.values(sources=sources, indexed=m.indexed))
    if message.outdated and not row.forgotten:
        for fact_id in message.outdated.by:
            outdate(db, user, row.key, message.outdated.sentences, fact_id)


def _holds_forgotten(db: Connection, first: Row[Any], last: Row[Any]) -> bool:
    within = (m.conversation == first.conversation) & m.key.between(first.key, last.key)
    return db.execute(select(m.key).where(within, m.forgotten, IS_MESSAGE)).first() is not None


def stored_rows(db: Connection, user: str, new: Document, *more: Any) -> Stored:
    """Only what the file names, so that a small one does not read a long history."""
    named: list[Spot] = []
    for talk in new.conversations:
        named += [(talk.id, item.id) for item in talk.log()]
        sources = (one for said in talk.messages for one in said.sources if isinstance(one, Place))
        named += [(place.conversation_id, place.message_id) for place in sources]
    query = select(c.id.label("name"), m.id, m.key, m.conversation, m.forgotten, m.learned, *more)
    query = query.add_columns(m.remembered, m.persona).join_from(messages, conversations)
    stored: dict[Spot, Row[Any]] = {}
    for batch in map(set, rows.batches(named)):
        names, ids = map(set, zip(*batch, strict=True))
        found = db.execute(query.where(m.user_id == user, m.id.in_(ids), c.id.in_(names)))
        stored |= {(row.name, row.id): row for row in found if (row.name, row.id) in batch}
    return stored


def _compare(db: Connection, user: str, new: Document) -> Stored:
    """The messages that are here already. Refuses a file that would be stored only in part."""
    stored = stored_rows(db, user, new, m.text)
    for at, conversation in enumerate(new.conversations):
        for number, message in enumerate(conversation.messages):
            old = stored.get((conversation.id, message.id))
            # An interruption can shorten a reply after it was exported.
            was_cut = old and message.role == "assistant" and message.text.startswith(old.text)
            if old and old.text != message.text and not was_cut:
                place = f"conversations[{at}].messages[{number}]"
                raise Fault("bad_message", f"{place}: a stored message has this id and other text")
    return stored


def _columns(item: Message | Notice) -> dict[str, Any]:
    shared = {"id": item.id, "text": item.text, "persona": item.persona}
    values = shared | {
        "created_at": _seconds(item.created_at),
        "emotion": None,
        "own_emotion": None,
        "shifts": None,
        "tool_steps": None,
    }
    if isinstance(item, Notice):
        notice = {"kind": "notice", "role": "server", "data": {"kind": item.kind}}
        return values | notice | {"status": "completed", "remembered": None} | NOT_TALK
    return values | {
        "kind": "message",
        "role": item.role,
        "data": pictures.listed([image.id for image in item.images]),
        "emotion": item.emotion.value if item.emotion else None,
        "own_emotion": item.own_emotion,
        "shifts": shift_rows.imported(item.emotions),
        "status": item.status,
        "forgotten": item.forgotten,
        "remembered": (item.forgotten and item.left) or None,
        "tool_steps": tool_steps.imported(item.tool_calls),
        "indexed": False,
        "learned": item.learned or (item.forgotten and not item.remembered),
    }


def _seconds(at: datetime | None) -> float:
    return time.time() if at is None else at.timestamp()
