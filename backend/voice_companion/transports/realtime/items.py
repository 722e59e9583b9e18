"""The items of a conversation, as one connection's client knows them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from voice_companion.core import language
from voice_companion.core.history import Role
from voice_companion.core.playback import Playback
from voice_companion.transports.realtime.link import Link, new_id

MAX_ITEMS = 256
"""Older ones stay in history, but can no longer be named."""
MAX_WAITING_ITEMS, MAX_WAITING_CHARS = 200, 64_000
NOTES_CHARS = 4000


@dataclass(eq=False, slots=True, kw_only=True)
class Item:
    id: str = field(default_factory=lambda: new_id("item"))
    status: Literal["in_progress", "completed", "incomplete"] = "completed"

    def shown(self) -> dict[str, Any]:
        return {"id": self.id, "object": "realtime.item", "status": self.status} | self._fields()

    def _fields(self) -> dict[str, Any]:
        raise NotImplementedError


def _message(role: str, text: str, *, is_audio: bool = False) -> dict[str, Any]:
    way = "output" if role == "assistant" else "input"
    kind, holder = ("audio", "transcript") if is_audio else ("text", "text")
    return {"type": "message", "role": role, "content": [{"type": f"{way}_{kind}", holder: text}]}


@dataclass(eq=False, slots=True)
class Said(Item):
    """A message from the client. It is stored with the turn that follows it."""

    role: Role
    text: str
    is_audio: bool = False
    message_id: str | None = None
    """In the store."""

    def _fields(self) -> dict[str, Any]:
        return _message(self.role, self.text, is_audio=self.is_audio)


@dataclass(eq=False, slots=True)
class Note(Item):
    """A client's system message."""

    text: str

    def _fields(self) -> dict[str, Any]:
        return _message("system", self.text)


@dataclass(eq=False, slots=True)
class Notice(Item):
    """The server's own words, which reach no prompt."""

    kind: str
    text: str

    def _fields(self) -> dict[str, Any]:
        return _message("system", self.text) | {"companion": {"notice": self.kind}}


@dataclass(eq=False, slots=True)
class Reply(Item):
    """What one response said. A turn that waits for the client's tools has several."""

    turn: int
    start_ms: int
    """On the turn's audio clock."""
    is_audio: bool
    sent: Playback = field(default_factory=Playback)
    text: str = ""
    """What history keeps of it."""
    end_ms: float = float("inf")
    """Where the client has truncated it."""

    def heard(self) -> str:
        self.sent.report(self.end_ms, 0)
        return self.sent.heard(0)

    def _fields(self) -> dict[str, Any]:
        shown = _message("assistant", self.text, is_audio=self.is_audio)
        return shown if self.sent.text else shown | {"content": []}


@dataclass(eq=False, slots=True)
class Call(Item):
    call_id: str
    name: str
    arguments: str
    turn: int | None = None
    """The turn that made it, until it has had its output."""

    def _fields(self) -> dict[str, Any]:
        call = {"call_id": self.call_id, "name": self.name, "arguments": self.arguments}
        return {"type": "function_call"} | call


@dataclass(eq=False, slots=True)
class Output(Item):
    call_id: str
    output: str

    def _fields(self) -> dict[str, Any]:
        return {"type": "function_call_output", "call_id": self.call_id, "output": self.output}


Kind = TypeVar("Kind", bound=Item)


class ItemLog:
    def __init__(self, link: Link) -> None:
        self.waiting: list[Said] = []
        """Those that no turn has taken, in the order in which they came."""
        self._link = link
        self._items: list[Item] = []

    def of(self, kind: type[Kind]) -> Iterator[Kind]:
        return (item for item in self._items if isinstance(item, kind))

    def find(self, item_id: str) -> Item | None:
        return next((item for item in reversed(self._items) if item.id == item_id), None)

    def call(self, call_id: str) -> Call | None:
        return next((call for call in [*self.of(Call)][::-1] if call.call_id == call_id), None)

    @property
    def last_id(self) -> str | None:
        return self._items[-1].id if self._items else None

    @property
    def notes(self) -> str:
        """The latest that fit."""
        room, kept = NOTES_CHARS, []
        for note in [*self.of(Note)][::-1]:
            if (room := room - len(note.text)) < 0:
                break
            kept.append(note.text)
        return "\n".join(reversed(kept))

    def replies(self, turn: int) -> list[Reply]:
        return [reply for reply in self.of(Reply) if reply.turn == turn]

    def text_of(self, turn: int) -> str:
        return language.join(reply.text for reply in self.replies(turn))

    def cut(self, turn: int, heard: str) -> None:
        """The session has kept only this much of the turn."""
        for reply in self.replies(turn):
            whole = reply.sent.text
            reply.text, heard = heard[: len(whole)], heard[len(whole) :].lstrip()

    def has_room(self, text: str) -> bool:
        chars = len(text) + sum(len(said.text) for said in self.waiting)
        return len(self.waiting) < MAX_WAITING_ITEMS and chars <= MAX_WAITING_CHARS

    def add(self, item: Item, after: str | None = None) -> None:
        """At the end, unless `after` names an item or is `root`."""
        before = self.find(after) if after else None
        end = 0 if after == "root" else len(self._items)
        self._items.insert(self._items.index(before) + 1 if before else end, item)
        self._tell("added", item)
        if item.status != "in_progress":
            self.finish(item)
        if len(self._items) > MAX_ITEMS:
            kept = {item, *self.waiting}
            self._items.remove(next(old for old in self._items if old not in kept))

    def finish(self, item: Item) -> None:
        self._tell("done", item)

    def remove(self, item: Item) -> None:
        self._items = [other for other in self._items if other is not item]
        self.waiting = [other for other in self.waiting if other is not item]

    def _tell(self, step: str, item: Item) -> None:
        place = self._items.index(item) if item in self._items else 0
        before = self._items[place - 1].id if place else None
        self._link.emit(f"conversation.item.{step}", previous_item_id=before, item=item.shown())
