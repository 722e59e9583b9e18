"""The ports of long-term memory. A store's methods fail with a `Fault`."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from voice_companion.core.memory.archive import Document, Preferences
from voice_companion.core.memory.lessons import Talk
from voice_companion.core.memory.memories import Entry, FollowUp, Item, Learned, Recalled, Viewpoint
from voice_companion.core.memory.paraphrases import Embed
from voice_companion.core.memory.topics import Trimmed

Job = Literal["embed", "learn", "summarize"]


class Embedder(Protocol):
    def embed(self, text: str) -> NDArray[np.float32]:
        """A unit vector. Blocks; several threads may call it at once."""


class Notifier(Protocol):
    async def send(self, event_id: str, event: Mapping[str, Any]) -> bool:
        """Whether the operator's server took the event."""


class Version(NamedTuple):
    epoch: int
    """Changes when anything is deleted, which voids indexes and work in flight."""
    revision: int


@dataclass(frozen=True, slots=True)
class Changes:
    version: Version
    entries: Sequence[Entry]
    more: bool
    in_prompt: Collection[int]
    """The keys of the messages that were asked about."""
    behind: bool
    """Whether any other message has no entry yet, or has changed since."""
    timezone: str | None
    ahead: Sequence[Recalled]
    """The user's events that are still to come, nearest first."""


class Outcome(NamedTuple):
    """Of a greeting that had a follow-up to ask about."""

    asked: bool
    spoke_first: bool = False
    """Whether the user heard some of it without having asked for a greeting."""


class Lease(NamedTuple):
    job: Job
    user: str
    token: str
    failures: int


class Entries(Protocol):
    async def changes(self, user: str, since: Version, in_prompt: Collection[str]) -> Changes:
        """The entries written after `since`; from the start if its epoch is over."""

    async def epoch(self, user: str) -> int: ...

    async def index(self, user: str) -> bool:
        """Give a batch of the newest messages entries without vectors. True if more may wait."""

    async def unembedded(self, user: str, limit: int) -> Mapping[int, str]:
        """The texts of the newest entries that have no vector."""

    async def set_vectors(self, user: str, vectors: Mapping[int, tuple[str, bytes]]) -> None: ...

    async def items(
        self, user: str, refs: Collection[int], viewpoint: Viewpoint
    ) -> dict[int, Item]:
        """Those that still exist and are not forgotten."""

    async def notes(
        self, user: str, viewpoint: Viewpoint, limit: int, offset: int = 0
    ) -> list[Item]:
        """Facts, and follow-ups that are still to be asked about, newest first."""


class Jobs(Protocol):
    async def unindexed_users(self, waited_s: float = 0) -> list[str]:
        """Some who have a message that has waited that long."""

    async def due(self, job: Job, quiet_s: float = 0) -> list[str]:
        """Some users who have such work waiting, and nobody doing it."""

    async def claim(self, job: Job, user: str, seconds: float) -> Lease | None: ...
    async def renew(self, lease: Lease, seconds: float) -> None: ...
    async def release(self, lease: Lease, retry_in_s: float | None = None) -> None:
        """With `retry_in_s`, the job failed, and nobody may claim it until then."""


class Lessons(Protocol):
    async def talk(self, user: str) -> Talk | None:
        """The oldest talk that nothing has been learned from."""

    async def keep(self, user: str, talk: Talk, keys: Sequence[int], learned: Learned) -> bool:
        """False, keeping nothing, if the messages or the user's memory changed meanwhile."""

    async def trimmed(self, user: str) -> Trimmed | None: ...
    async def keep_summary(self, user: str, trimmed: Trimmed, summary: str) -> None: ...


class Control(Protocol):
    async def forget(self, user: str, memory_id: str, embed: Embed) -> bool: ...
    async def correct(self, user: str, memory_id: str, text: str, embed: Embed) -> Item | None: ...
    async def delete_conversation(self, user: str, conversation_id: str) -> bool: ...
    async def delete_message(self, user: str, conversation_id: str, message_id: str) -> bool: ...
    async def erase(self, user: str) -> None: ...


class Transfer(Protocol):
    async def life(self, user: str) -> int:
        """A number that holds until the user is erased."""

    async def check_room(self, user: str, document: Document, room: int) -> None:
        """Raises `quota_exceeded` if what is new in it has more bytes than that."""

    async def put(self, user: str, document: Document, life: int) -> dict[str, int]:
        """Store what is not there yet, and count it. Raises `erased` once `life` is over."""

    def get(self, user: str) -> AsyncIterator[bytes]:
        """A `Document` as JSON, read as it is asked for."""


class FollowUps(Protocol):
    async def claim(
        self, user: str, viewpoint: Viewpoint, now: float, *, unasked: bool
    ) -> FollowUp | None:
        """One for a greeting. `unasked` takes one only if the companion may speak first."""

    async def settle(self, user: str, follow_up_id: str, now: float, outcome: Outcome) -> None: ...
    async def waiting(self, now: float, after: str) -> list[tuple[str, Preferences]]:
        """A page of the users who opted in and have a follow-up to be offered, in order."""

    async def reserve(self, user: str, now: float) -> FollowUp | None:
        """One to send to the webhook, counted against the user's daily cap."""

    async def give_back(self, user: str, follow_up_id: str, retry_at: float) -> None:
        """Undo `reserve`, because nobody could be reached."""

    async def preferences(self, user: str) -> Preferences: ...
    async def prefer(self, user: str, changes: Mapping[str, Any]) -> Preferences: ...


class MemoryStore(Protocol):
    @property
    def shared(self) -> bool:
        """Whether the characters share what the user said."""

    @property
    def entries(self) -> Entries: ...
    @property
    def jobs(self) -> Jobs: ...
    @property
    def lessons(self) -> Lessons: ...
    @property
    def control(self) -> Control: ...
    @property
    def transfer(self) -> Transfer: ...
    @property
    def follow_ups(self) -> FollowUps: ...
