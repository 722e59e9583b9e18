"""The history in one conversation's prompts, and the notes that stand among its messages."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from voice_companion.core import prompt
from voice_companion.core.history import Message, Strategy, trim


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    cost: int


@dataclass(frozen=True, slots=True)
class WindowFit:
    parts: Sequence[prompt.PromptPart]
    messages: Sequence[Message]
    starts_after: int | None
    """The key of the last message that was trimmed for good, if any was."""


class Window:
    """A note stays where it first stood, so that each prompt begins with the one before it.

    Earlier clocks stay too, as the times of their messages. An earlier summary or profile does not.
    """

    def __init__(self, strategy: Strategy) -> None:
        self.summary: Note | None = None
        self.profile: Note | None = None
        self._strategy: Strategy = strategy
        self._after: dict[Note, int] = {}
        """The key of the message that each note follows."""

    def lay_out(
        self,
        messages: Sequence[Message],
        costs: Sequence[int],
        room: int,
        lent: int,
        clock: Note | None,
        summary: Note | None,
        profile: Note | None = None,
        day: Note | None = None,
    ) -> WindowFit:
        """`room` leaves out these notes. `lent` more is back in the next turn."""
        keys, costs = [message.key for message in messages], list(costs)
        newest = keys[-1] if keys else 0
        current = [note for note in (day, profile, summary, clock) if note]
        earlier = {
            note: after
            for note, after in self._after.items()
            if after < newest and note not in (self.summary, self.profile, *current)
        }
        for note, after in earlier.items():
            costs[bisect_right(keys, after)] += note.cost
        lasting = trim(messages, costs, room + lent, self._strategy)
        dropped = keys[lasting.start - 1] if lasting.start else -1
        # Beside the message to be answered, a small model would take these two for part of it.
        back = max((one.key - 1 for one in messages if one.role == "user"), default=newest)
        places = {n: self._after.get(n, back if n in (day, profile) else newest) for n in current}
        self.summary, self.profile = summary, profile
        self._after = {note: after for note, after in earlier.items() if after >= dropped}
        # A profile is long, and outlasts the trims. At the front, it need not be read again.
        self._after |= {
            n: after if after >= dropped or n in (day, profile) else newest
            for n, after in places.items()
        }

        now = trim(messages[lasting], costs[lasting], room, self._strategy)
        kept = range(len(messages))[lasting][now]
        notes = [
            (after, note)
            for note, after in self._after.items()
            if note in current or bisect_right(keys, after) in kept
        ]
        shown = messages[kept.start : kept.stop]
        return WindowFit(_interleaved(shown, notes), shown, dropped if lasting.start else None)


def greetings(messages: Sequence[Message]) -> list[int]:
    """The places of the replies that answer no message."""
    roles = ["assistant", *(message.role for message in messages)]
    return [index for index in range(len(messages)) if roles[index] == roles[index + 1] != "user"]


def _interleaved(
    messages: Sequence[Message], notes: Sequence[tuple[int, Note]]
) -> list[prompt.PromptPart]:
    """A note opens the next user message, and so never passes for what a greeting answers."""
    waiting = sorted(notes, key=lambda placed: placed[0])
    parts: list[prompt.PromptPart] = []
    for message in messages:
        while waiting and message.role == "user" and waiting[0][0] < message.key:
            parts.append(("user", waiting.pop(0)[1].text))
        parts.append((message.role, prompt.content(message)))
        parts += message.steps
    return parts + [("user", note.text) for _, note in waiting]
