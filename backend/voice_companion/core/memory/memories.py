"""What long-term memory keeps and hands out. Times are seconds since the epoch."""

import re
import uuid
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voice_companion.core.memory import facts, words
from voice_companion.core.memory.provenance import Source

Kind = Literal["fact", "user", "assistant", "follow_up"]
KINDS: tuple[Kind, ...] = ("fact", "user", "assistant")
DIMENSIONS = 384
INDEXED_CHARS = 8000
NOTE_ID = r"^f[0-9a-f]{32}$"

_MESSAGE_ID = re.compile(r"m([1-9][0-9]{0,17})")
_LABEL = re.compile(r"\s*([^\W\d_]{1,20})[:：]")
_ADDRESSEE = re.compile(r"(?:\b(?:Hey|Hi|Hello|Thanks|Bye),?|,) ([A-Z][a-z]+)(?=[,.!?]|$)")


class Viewpoint(NamedTuple):
    """Who is remembering. Without a persona it is the user, who sees everything."""

    persona: str | None = None
    shared: bool = False
    """Whether the characters share what the user said. Their own words they never share."""

    def knows(self, persona: str | None, kind: Kind = "user") -> bool:
        is_own = persona is None or self.persona in (None, persona)
        return is_own or (self.shared and kind != "assistant")


@dataclass(frozen=True, slots=True)
class Recalled:
    """A fact is worded as its user would say it: "I" and "my" mean the user."""

    id: str
    text: str
    said_at: float
    """For a follow-up, when it is over."""
    kind: Kind
    persona: str | None = None
    ref: int = 0
    sources: tuple[Source, ...] = ()
    later: tuple["Recalled", ...] = ()
    """What the user has said on the subject since. No prompt has this line without the facts."""

    def brief(self) -> "Recalled":
        """Without the later talk that no fact was learned from, most of which changes nothing."""
        return replace(self, later=tuple(one for one in self.later if one.kind == "fact"))

    def with_talk(self) -> list["Recalled"]:
        """The ways to give it with later talk, best first: with all, then with each line alone."""
        talk = [one for one in self.later if one.kind != "fact"]
        alone = (tuple(o for o in self.later if o is one or o.kind == "fact") for one in talk)
        return list(dict.fromkeys([self, *(replace(self, later=later) for later in alone)]))


@dataclass(frozen=True, slots=True)
class Remembered:
    """What memory gives one prompt. Each part has its most wanted line first."""

    profile: Sequence[Recalled] = ()
    recalled: Sequence[Recalled] = ()


@dataclass(frozen=True, slots=True)
class FollowUp:
    id: str
    text: str
    due_at: float
    persona: str | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """A fact or a message, and where it was said."""

    id: str
    text: str
    said_at: float
    kind: Kind
    message: int | None
    message_id: str | None
    conversation_id: str | None
    persona: str | None = None
    ref: int = 0
    """Its name in the index."""
    corrected: bool = False
    message_text: str = ""
    """For a fact, what may be remembered of its message."""
    overruled_by: Sequence["Item"] = ()
    """The facts that have since replaced this one, or something in this message."""
    stale: frozenset[int] = frozenset()
    """The places of the sentences that those facts replace."""
    due_at: float | None = None
    """For a follow-up, when its event is over."""


class Said(NamedTuple):
    key: int
    conversation: int
    role: Kind
    text: str
    said_at: float
    persona: str | None = None


class Entry(NamedTuple):
    """What the index knows of a message or fact. It holds no text."""

    ref: int
    """A message's key, or minus a fact's."""
    message: int | None
    conversation: int
    kind: int
    said_at: float
    asks: bool
    substance: int
    """How many terms lie outside questions."""
    slots: int
    """A bit for each thing in it that a person has only one of, such as a home."""
    persona: str | None
    terms: bytes
    vector: bytes | None


@dataclass(frozen=True, slots=True)
class NewFact:
    id: str
    text: str
    source: Said
    replaces: Sequence[str] = ()
    """The facts that it makes untrue. Only a capable model may name any."""


@dataclass(frozen=True, slots=True)
class NewFollowUp:
    id: str
    text: str
    source: Said
    due_at: float


@dataclass(frozen=True, slots=True)
class Topic:
    first: int
    last: int
    title: str


@dataclass(frozen=True, slots=True)
class Learned:
    topics: Sequence[Topic] = ()
    facts: Sequence[NewFact] = ()
    follow_ups: Sequence[NewFollowUp] = ()
    closed: Sequence[str] = ()
    """Follow-ups that the user has since moved, called off or told about."""


def new_id() -> str:
    return f"f{uuid.uuid4().hex}"


def version_id(note_id: str, text: str) -> str:
    """Names one wording of a fact or follow-up, and does not give the wording away."""
    return "f" + blake2b(f"{note_id} {text}".encode(), digest_size=16).hexdigest()


def is_id(text: str) -> bool:
    return bool(re.fullmatch(NOTE_ID, text) or message_key(text))


def id_of_message(key: int) -> str:
    return f"m{key}"


def message_key(memory_id: str) -> int | None:
    return int(match[1]) if (match := _MESSAGE_ID.fullmatch(memory_id)) else None


def codes(terms: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(term.encode()) for term in terms], "<u4")


def persona_code(persona: str | None) -> int:
    return (
        0 if persona is None else int.from_bytes(blake2b(persona.encode(), digest_size=7).digest())
    )


def as_addressee(term: str) -> str:
    """The term under which the index notes that one side called the other by this name."""
    return f"@{term}"


def as_speaker(term: str) -> str:
    """The term under which the index notes a transcript's label, as in "Ann: hello"."""
    return f"{term}:"


def entry_of(ref: int, message: int | None, said: Said) -> Entry:
    terms: list[str] = []
    asks, substance = False, 0
    text = said.text[:INDEXED_CHARS]
    for sentence in words.sentences(text):
        terms += (found := words.terms(sentence))
        if words.is_question(sentence):
            asks, found = True, words.terms(words.statement(sentence))
        substance += len(found)
    terms += map(as_addressee, words.terms(" ".join(_ADDRESSEE.findall(text))))
    if label := _LABEL.match(text):
        terms += map(as_speaker, words.terms(label[1]))
    kind, packed = KINDS.index(said.role), codes(terms).tobytes()
    slots = 0 if said.role == "assistant" else facts.slot_bits(text)
    about = (said.conversation, kind, said.said_at, asks, substance, slots, said.persona)
    return Entry(ref, message, *about, packed, None)


def pack(vector: NDArray[np.float32]) -> bytes:
    """A direction in one byte a dimension."""
    return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes())
