"""A conversation's log of items, and which of its messages fit a prompt."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from voice_companion.core.emotion import Emotion, Feeling
from voice_companion.core.shifts import Shift
from voice_companion.core.tools import ToolStep

Role = Literal["user", "assistant"]
Status = Literal["completed", "interrupted", "failed"]
NoticeKind = Literal["ai_disclosure", "break", "crisis", "reminder", "language"]
Strategy = Literal["last", "first"]

MAX_ID_CHARS = 128
TITLE_CHARS = 60
KEEP_SHARE = 0.6
"""What is left of the room after a trim. The rest lets several turns share one prompt prefix."""


@dataclass(frozen=True, slots=True)
class Message:
    key: int
    role: Role
    text: str
    emotion: Emotion | None = None
    created_at: float = 0.0
    id: str = ""
    status: Status = "completed"
    """How its turn ended. A user's message carries that only if no reply was kept."""
    own_emotion: str | None = None
    images: tuple[str, ...] = ()
    """The ids of its pictures."""
    steps: Sequence[ToolStep] = ()
    """The tool calls that a user's message led to."""
    shifts: Sequence[Shift] = ()
    """Given if `emotion`, at the usual intensity, does not hold for all of a reply."""

    @property
    def opening(self) -> Shift:
        """The emotion that a reply was announced with."""
        return Shift(0, Feeling(self.emotion or Emotion.NEUTRAL, "tag", self.own_emotion or ""))


@dataclass(frozen=True, slots=True)
class KeptNotice:
    """What the server said in its own voice. It is shown again, and reaches no prompt."""

    key: int
    kind: NoticeKind
    text: str
    created_at: float
    id: str


LogItem = Message | KeptNotice


@dataclass(frozen=True, slots=True)
class History:
    """The messages that earlier trims have left, oldest first."""

    messages: Sequence[Message] = ()
    summary: str = ""
    last_seen: float | None = None
    """When the user last wrote, in any conversation."""


def title_of(opening: str) -> str:
    first, *rest = textwrap.wrap(" ".join(opening.split()), TITLE_CHARS - 1) or [""]
    return f"{first}…" if rest else first


def trim(messages: Sequence[Message], costs: Sequence[int], room: int, strategy: Strategy) -> slice:
    """The whole messages to keep within `room` tokens. `costs` has one entry for each."""
    if sum(costs) <= room:
        return slice(0, len(messages))
    if strategy == "first":
        stop = _fitting(costs, room)
        # A question left without its answer would run into the new input.
        while stop and messages[stop - 1].role == "user":
            stop -= 1
        return slice(0, stop)
    for share in (KEEP_SHARE, 1):
        start = len(messages) - _fitting(costs[::-1], int(room * share))
        while start < len(messages) and messages[start].role != "user":
            start += 1
        if start < len(messages):
            break
    return slice(start, len(messages))


def _fitting(costs: Sequence[int], room: int) -> int:
    for count, cost in enumerate(costs):
        room -= cost
        if room < 0:
            return count
    return len(costs)
