"""Which profile a prompt gets, and where, so that a slow model seldom reads one in a live turn."""

from collections.abc import Hashable, Sequence

from voice_companion.core.history import History
from voice_companion.core.memory.memories import Recalled
from voice_companion.core.ports.chat import ChatEngine
from voice_companion.core.window import Note
from voice_companion.session.prompts.memory_notes import MemoryNotes, Profile


class ProfileChoice:
    """`kept` is always the profile of the last prompt."""

    def __init__(self, model: ChatEngine, thread: Hashable, notes: MemoryNotes) -> None:
        self.has_prompted = False
        self._model, self._thread, self._notes = model, thread, notes
        self._is_unread = False

    def can_open_with(self, history: History, text: str) -> bool:
        """The model skips what has left the system message, but rereads all that follows news."""
        read = self._model.system_of(self._thread) if history.messages else None
        return read is None or text in read

    async def newest(self, history: History, lines: Sequence[Recalled], room: int) -> Profile:
        note = await self._notes.profile(lines, room)
        return Profile(note, opens=self.can_open_with(history, note.text))

    async def at_hand(
        self, history: History, lines: Sequence[Recalled], kept: Profile, room: int
    ) -> Profile:
        """A new one takes seconds to read, so an answer has recall alone until an idle moment."""
        if not self._is_midway(history):
            return await self.newest(history, lines, room)
        return (Profile() if self._is_unread else kept).while_true(lines, room)

    def begin_reading(self, history: History, profile: Profile, read_before: Note | None) -> None:
        is_new = profile.among_messages not in (None, read_before)
        # If the last reading was cut short too, the next answer waits for this one.
        self._is_unread = is_new and self._is_midway(history) and not self._is_unread

    def end_reading(self) -> None:
        self._is_unread = False

    def _is_midway(self, history: History) -> bool:
        """A connection's first answer is not, or a client that asks once would have no profile."""
        has_read = self.has_prompted or self._model.resumes(self._thread)
        return self._model.reads_ahead and has_read and bool(history.messages)
