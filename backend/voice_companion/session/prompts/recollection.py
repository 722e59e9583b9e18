"""What one session asks of long-term memory. With memory off, it recalls nothing."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from voice_companion import telemetry, tracing
from voice_companion.core import prompt
from voice_companion.core.history import Message
from voice_companion.core.memory.memories import FollowUp, Remembered
from voice_companion.core.memory.provenance import Source
from voice_companion.core.memory.ranking import ABOUT_COMPANION
from voice_companion.core.ports.memory import Outcome
from voice_companion.core.tact import Tact
from voice_companion.core.turn_state import TurnState
from voice_companion.session.caller import Caller
from voice_companion.session.question import Question
from voice_companion.session.services import Services

SHUNNED_TURNS = 50


class Recollection:
    def __init__(self, services: Services, caller: Caller) -> None:
        self._memory, self._caller, self._user = services.memory, caller, caller.address.user
        self._slow_lane = services.admission.slow_lane
        self._small = services.llm.model.small
        self._follow_up: FollowUp | None = None
        self._unasked: FollowUp | None = None
        self._cue_skipped = self.speaks_first = False
        self._epoch: int | None = None
        self._given: list[str] = []
        self._shunned: deque[list[str]] = deque(maxlen=SHUNNED_TURNS)

    async def prepare(self) -> None:
        if self._memory:
            await self._memory.remember_timezone(self._user, self._caller.options.timezone)
            with self._slow_lane.working_for(self._user):
                await self._memory.prepare(self._user)

    async def recall(self, question: Question, shown: Sequence[Message]) -> Remembered:
        """`shown` are the messages that the prompt holds anyway."""
        if self._memory is None or question.alone:
            return Remembered()
        text = "" if question.tact is Tact.GREETING else question.text
        skip = {question.message_id, *(message.id for message in shown)}
        with telemetry.stage("recall"):
            search = self._memory.recall(
                self._user, self._caller.persona_id, text, skip=skip, limit=3 if self._small else 6
            )
            known = await tracing.recall(text, search)
        # A small model says its own old words over again, so it sees them only when asked.
        own_too = not self._small or ABOUT_COMPANION.search(text)
        shunned = set().union(*self._shunned)
        known = Remembered(
            [one for one in known.profile if one.id not in shunned],
            [
                o
                for o in known.recalled
                if o.id not in shunned and (own_too or o.kind != "assistant")
            ],
        )
        self._given = [one.id for one in (*known.profile, *known.recalled)]
        return known

    @property
    def gave_any(self) -> bool:
        return bool(self._given)

    @contextmanager
    def shunning(self) -> Iterator[None]:
        """Leaves out the last prompt's memories: for the rest of the session, unless it fails."""
        self._shunned.append(self._given)
        try:
            yield
        except BaseException:
            self._shunned.pop()
            raise

    async def mark(self) -> None:
        """A guess begins."""
        self._epoch = await self._memory.epoch(self._user) if self._memory else None

    async def lost_any_since_mark(self) -> bool:
        if self._memory is None:
            return False
        return self._epoch is None or self._epoch != await self._memory.epoch(self._user)

    async def has_reason_to_speak(self) -> bool:
        """Whether a follow-up may be raised unasked. If so, the next greeting asks about it."""
        self._unasked = await self._due(unasked=True)
        return self._unasked is not None

    async def greeting_cue(self) -> tuple[str, list[Source]]:
        """What a greeting answers, and the memories in it."""
        self._cue_skipped, self.speaks_first = False, self._unasked is not None
        due, self._unasked = self._unasked or await self._due(unasked=False), None
        self._follow_up = due
        return (
            (prompt.follow_up(due.text), [Source(due.id, due.text)])
            if due
            else (prompt.ARRIVAL, [])
        )

    def skipped_cue(self) -> None:
        """The greeting that is being said was not written from its cue."""
        self._cue_skipped = True

    async def after(self, turn: TurnState) -> None:
        follow_up, self._follow_up = self._follow_up, None
        if self._memory:
            self._memory.noticed(self._user)
        if self._memory and follow_up:
            asked = turn.end in ("completed", "parked") and not self._cue_skipped
            outcome = Outcome(asked, self.speaks_first and bool(turn.chunks))
            await self._memory.settle_follow_up(self._user, follow_up.id, outcome)

    async def _due(self, *, unasked: bool) -> FollowUp | None:
        if self._memory is None:
            return None
        return await self._memory.due_follow_up(
            self._user, self._caller.persona_id, unasked=unasked
        )
