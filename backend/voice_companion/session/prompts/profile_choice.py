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

    async def newest(
        self, history: History, lines: Sequence[Recalled], kept: Profile, room: int
    ) -> Profile:
        note = await self._notes.profile(lines, room)
        return Profile(note, opens=not self._is_midway(history) or kept.opening == note.text)

    async def at_hand(
        self, history: History, lines: Sequence[Recalled], kept: Profile, room: int
    ) -> Profile:
        """A new one takes seconds to read, so an answer has recall alone until an idle moment."""
        if not self._is_midway(history):
            return await self.newest(history, lines, kept, room)
        return (Profile() if self._is_unread else kept).while_true(lines, room)

    def begin_reading(self, profile: Profile, read_before: Note | None) -> None:
        # If the last reading was cut short too, the next answer waits for this one.
        self._is_unread = profile.among_messages not in (None, read_before) and not self._is_unread

    def end_reading(self) -> None:
        self._is_unread = False

    def _is_midway(self, history: History) -> bool:
        """Whether the model has read talk that a change to the system message would cost it."""
        has_read = self.has_prompted or self._model.resumes(self._thread)
        return self._model.reads_ahead and has_read and bool(history.messages)
