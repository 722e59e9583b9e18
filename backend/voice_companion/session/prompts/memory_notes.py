"""Fits what memory gives a prompt into notes."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from voice_companion.core import prompt
from voice_companion.core.memory.memories import Recalled
from voice_companion.core.memory.provenance import Source
from voice_companion.core.memory.selection import asks_what_is_known
from voice_companion.core.memory.words import is_question
from voice_companion.core.window import Note

SMALL_RECALL_TOKENS, LINE_TOKENS, MOST_PROFILE_TOKENS = 48, 100, 500
BEFORE_LATER_TALK = 0.75
"""Of the profile's room: what facts may fill before the talk that followed them gets any."""


@dataclass(frozen=True, slots=True)
class MemoryNote:
    text: str = ""
    cost: int = 0
    lines: Sequence[Recalled] = ()

    @property
    def sources(self) -> list[Source]:
        return [s for line in self.lines for one in (line, *line.later) for s in one.sources]

    def holds_in(self, lines: Sequence[Recalled]) -> bool:
        """Whether nothing in it has been removed, or followed by a new fact."""
        now = {line.brief(): line.later for line in lines}
        return all(
            line.brief() in now and set(line.later) <= set(now[line.brief()]) for line in self.lines
        )


@dataclass(frozen=True, slots=True)
class Profile:
    note: MemoryNote = MemoryNote()
    opens: bool = True
    """It ends the system message, where a change has the model read all the talk again.

    Otherwise it stands among the messages.
    """

    @property
    def opening(self) -> str:
        return self.note.text if self.opens else ""

    @property
    def among_messages(self) -> Note | None:
        return None if self.opens or not self.note.text else Note(self.note.text, self.note.cost)

    def while_true(self, lines: Sequence[Recalled], room: int) -> "Profile":
        return self if self.note.holds_in(lines) and self.note.cost <= room else Profile()


class MemoryNotes:
    """A line goes in with the facts that came after it, or not at all."""

    def __init__(
        self, budget: int, zone: tzinfo, count: Callable[[str], Awaitable[int]], *, small: bool
    ) -> None:
        self.recall_tokens = SMALL_RECALL_TOKENS if small else budget // 8
        self.profile_tokens = min(budget // 5, MOST_PROFILE_TOKENS)
        self._zone, self._count, self._small = zone, count, small

    async def profile(self, lines: Sequence[Recalled], room: int) -> MemoryNote:
        room = min(self.profile_tokens, room // 2)
        if (note := await self._note(lines)).cost <= room:
            return note
        note, chosen = MemoryNote(), dict[str, Recalled]()

        async def offer(line: Recalled, limit: float) -> None:
            nonlocal note
            if (
                longer := await self._note(list((chosen | {line.id: line}).values()))
            ).cost <= limit:
                note, chosen[line.id] = longer, line

        for line in lines:
            await offer(line.brief(), room * BEFORE_LATER_TALK)
        for line in [line for line in lines if chosen.get(line.id, line) != line]:
            for way in line.with_talk():
                await offer(way, room)
                if chosen[line.id] is way:
                    break
        for line in [line for line in lines if line.id not in chosen]:
            await offer(line, room)
        return note

    async def recalled(
        self, lines: Sequence[Recalled], room: int, message: str
    ) -> list[MemoryNote]:
        """Best first. A small model is slow to read, so only a question gets it a second line."""
        notes: list[MemoryNote] = []
        is_asked = self._small and (is_question(message) or asks_what_is_known(message))
        allowance = min(self.recall_tokens * (2 if is_asked else 1), room // 2)
        for line in lines:
            if notes and self._small and not is_asked:
                break
            if any(line.id == one.id for note in notes for one in note.lines[0].later):
                continue
            # What came after the best line must not be the reason that it is left out.
            is_best = line.later and not notes
            for way in dict.fromkeys([*line.with_talk(), line.brief()]):
                note = await self._note([way])
                if note.cost <= min(allowance * (2 if is_best else 1), room // 2):
                    break
            if note.cost <= (room // 2 if is_best else allowance):
                allowance -= note.cost
                notes.append(note)
        return notes

    async def _note(self, lines: Sequence[Recalled]) -> MemoryNote:
        if not lines:
            return MemoryNote()
        tokens = min(self.recall_tokens * 3 // 4, LINE_TOKENS)
        text = prompt.memories(lines, datetime.now(self._zone), tokens)
        return MemoryNote(text, await self._count(text) + 1, lines)
