"""Fits one conversation's prompts to the token budget."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from voice_companion.core import prompt
from voice_companion.core.errors import Fault
from voice_companion.core.history import History, Message, Role, trim
from voice_companion.core.lore import Lore
from voice_companion.core.memory.memories import Remembered, id_of_message
from voice_companion.core.memory.provenance import QUESTION, SUMMARY, Source
from voice_companion.core.persona import STRETCH
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.core.tact import Tact
from voice_companion.core.tokens import MESSAGE_TOKENS, clip, estimate
from voice_companion.core.tools import ToolSpec, ToolStep
from voice_companion.core.usage import TokenCount
from voice_companion.core.window import Note, Window, WindowFit
from voice_companion.session.caller import Caller
from voice_companion.session.prompts.memory_notes import MemoryNotes, Profile
from voice_companion.session.prompts.profile_choice import ProfileChoice
from voice_companion.session.prompts.step_fitting import fit_steps
from voice_companion.session.prompts.token_meter import TokenMeter
from voice_companion.session.question import Question
from voice_companion.session.services import Services

AHEAD_INPUT_TOKENS = 48
"""Kept free when reading ahead, so that a trim seldom falls in a live turn."""
CLOCK_S, AHEAD_CLOCK_S = 60, 600
BESIDE_LONG_INPUT = 1 / 3
"""Of the budget: what history keeps while a long message borrows room."""
INSTRUCTIONS_SHARE = 0.25
STEPS_SHARE = 0.75
"""Of the room, for this message's tool calls."""


@dataclass(slots=True)
class _Continuity:
    """What lets a prompt begin like the one before it."""

    window: Window
    last_seen: float | None
    day: str = ""
    """It ends the rules, unless it stands among the messages."""
    clock: str = ""
    clock_at: float = 0.0
    profile: Profile = field(default_factory=Profile)


@dataclass(frozen=True, slots=True)
class Prompt:
    request: ChatRequest
    sources: Sequence[Source]
    """The stored texts in it."""
    trimmed_to: int | None
    """The key of the last message that it drops for good."""
    continuity: _Continuity


Recall = Callable[[Question, Sequence[Message]], Awaitable[Remembered]]
"""It is given the messages that the prompt holds anyway."""


class PromptBuilder:
    def __init__(
        self, services: Services, caller: Caller, last_seen: float | None, recall: Recall
    ) -> None:
        self._services, self._caller, self._recall = services, caller, recall
        self._model, self._budget = services.llm.model, services.llm.budget
        self._strategy = services.settings.history_strategy
        self._may_borrow = not (services.settings.history_tokens or self._model.small)
        self._meter = TokenMeter(services, clips=self._may_borrow)
        vouched = caller.identity.context
        self._rules = prompt.system(
            caller.persona, caller.language, self._budget, vouched, marks=not self._model.small
        )
        self._zone = ZoneInfo(caller.options.timezone) if caller.options.timezone else UTC
        self._notes = MemoryNotes(
            self._budget, self._zone, self._meter.count, small=self._model.small
        )
        self._kept = _Continuity(Window(self._strategy), last_seen)
        self.profiles = ProfileChoice(self._model, caller.address, self._notes)
        self._lore = Lore(caller.persona.lorebook, self._budget)
        # A limit that the operator set holds for every character.
        self._stretch = (
            1 if services.settings.reply_tokens else STRETCH[caller.persona.reply_length]
        )

    @property
    def _today(self) -> str:
        is_local = self._zone is not UTC
        return prompt.day(datetime.now(self._zone), local=is_local) if self._model.small else ""

    def _instructed(self, tact: Tact, day: str) -> str:
        """A client's instructions go on top of the budget where that is allowed, as tools do."""
        words = self._caller.options.instructions
        if words and not self._may_borrow:
            # They must not take the room of the crisis note.
            share = 0 if tact is Tact.CRISIS else INSTRUCTIONS_SHARE
            words = clip(words, int(self._budget * share), estimate)
        return prompt.instructed(prompt.with_day(self._rules, day), words)

    async def room_beside(self, question: Question) -> int:
        """The tokens left for history and notes. Raises `text_too_long` if it cannot fit."""
        system = self._rules if self._may_borrow else self._instructed(question.tact, self._today)
        room = self._budget - await self._meter.cost(system) - MESSAGE_TOKENS
        cost = sum([await self._meter.cost(text) for text in (question.content, *question.context)])
        if self._may_borrow:
            return max(room - cost, int(self._budget * BESIDE_LONG_INPUT))
        if cost > room:
            raise Fault(
                "text_too_long",
                f"The message takes {cost} tokens, and the prompt has room for {max(0, room)}. "
                "Shorten it, or raise COMPANION_HISTORY_TOKENS.",
            )
        return room - cost

    async def build(self, history: History, question: Question, *, harder: bool = False) -> Prompt:
        """It changes nothing until it is passed to `keep`.

        `harder` at least halves the history, and leaves out all memories.
        """
        if harder or not self._services.memory:
            return (await self._fit(history, question, Remembered(), harder=harder))[0]
        shown = await self._likely_shown(history, question)
        built, kept = await self._fit(history, question, await self._recall(question, shown))
        if not {message.key for message in kept}.issuperset(message.key for message in shown):
            # What was trimmed may be what came after an old fact.
            built, _ = await self._fit(history, question, await self._recall(question, kept))
        return built

    async def keep(self, built: Prompt) -> None:
        """Later prompts go on from this one. A trim that cannot be stored is made again."""
        self._kept, self.profiles.has_prompted = built.continuity, True
        if built.trimmed_to is not None:
            with suppress(Fault):
                await self._services.store.move_window(self._caller.address, built.trimmed_to + 1)

    def correct(self, built: Prompt, count: TokenCount) -> None:
        self._meter.correct(built.request, count)

    def opening(self) -> ChatRequest:
        """How every prompt of this character begins."""
        return self._request(_Continuity(Window(self._strategy), None), [], [""], Tact.USUAL)

    async def ahead(self, history: History, tools: Sequence[ToolSpec]) -> Prompt:
        """The next prompt, as far as it is known before the message."""
        reserve = AHEAD_INPUT_TOKENS + (self._notes.recall_tokens if self._services.memory else 0)
        # Few turns use all of the lore's share, and history would lose it for good.
        room = await self.room_beside(Question("")) - reserve - self._lore.most_tokens // 2
        known = await self._recall(Question(""), await self._likely_shown(history, Question("")))
        profile = await self.profiles.newest(history, known.profile, room)
        self.profiles.begin_reading(history, profile, self._kept.window.profile)
        fit, continuity = await self._earlier(
            history, profile, room - profile.note.cost, live=False
        )
        request = replace(self._request(continuity, fit.parts, [""], Tact.USUAL), tools=tools)
        return Prompt(request, (), fit.starts_after, continuity)

    async def _likely_shown(self, history: History, question: Question) -> Sequence[Message]:
        if self._strategy == "last":
            return history.messages
        messages, costs = await self._meter.measured(history)
        room = await self.room_beside(question)
        return messages[trim(messages, costs, room, "first")]

    async def _fit(
        self, history: History, question: Question, known: Remembered, *, harder: bool = False
    ) -> tuple[Prompt, Sequence[Message]]:
        """Also the messages that it holds."""
        room, notes = await self.room_beside(question), question.context
        lasting_room = (
            await self.room_beside(Question(question.text, images=question.images))
            if notes
            else room
        )
        if question.tact is Tact.CRISIS and (cost := await self._meter.cost(prompt.CRISIS)) <= room:
            room -= cost
            notes.insert(0, prompt.CRISIS)
        steps, cost = await fit_steps(question.steps, int(room * STEPS_SHARE), self._meter.cost)
        room = max(0, room - cost)
        if question.tact is Tact.GREETING:
            profile = await self.profiles.newest(history, known.profile, room)
        else:
            profile = await self.profiles.at_hand(history, known.profile, self._kept.profile, room)
        lent = lasting_room - room
        room -= profile.note.cost
        spare = 0 if harder else room // 2
        if lore := await self._background(history, question, spare):
            room -= lore.cost
            notes.insert(0, lore.text)
        recalled = await self._notes.recalled(known.recalled, room, question.text)
        room -= sum(note.cost for note in recalled)
        fit, continuity = await self._earlier(
            history, profile, room, live=True, lent=lent, harder=harder
        )
        continuity.last_seen = time.time()
        last = [*(note.text for note in reversed(recalled)), *notes, question.content]
        sources = [source for note in recalled for source in note.sources]
        sources += [source._replace(place="profile") for source in profile.note.sources]
        sources += _own_sources(history, fit, question)
        request = self._request(continuity, fit.parts, last, question.tact, steps)
        request = replace(request, tools=question.tools, new_pictures=len(question.images))
        return Prompt(request, sources, fit.starts_after, continuity), fit.messages

    async def _earlier(
        self,
        history: History,
        profile: Profile,
        room: int,
        *,
        live: bool,
        lent: int = 0,
        harder: bool = False,
    ) -> tuple[WindowFit, _Continuity]:
        """The history that fits, with the notes that stand in it."""
        continuity = replace(self._kept, window=copy(self._kept.window), profile=profile)
        messages, costs = await self._meter.measured(history)
        self._wind(continuity, live)
        clock = await self._meter.note(continuity.clock, room)
        room -= clock.cost if clock else 0
        today = self._today
        continuity.day = today if self.profiles.can_open_with(history, today) else ""
        day = await self._meter.note("" if continuity.day == today else prompt.new_day(today), room)
        room -= day.cost if day else 0
        gist = clip(history.summary, self._notes.recall_tokens)
        summary = await self._meter.note(gist and prompt.summary(gist), room // 3)
        if live and self._model.reads_ahead and summary != continuity.window.summary:
            # A new summary takes a second to read, so it waits for the next idle moment.
            summary = None
        room -= summary.cost if summary else 0
        room, lent = (min(room, sum(costs) // 2), 0) if harder else (room, lent)
        notes = clock, summary, profile.among_messages, day
        return continuity.window.lay_out(messages, costs, room, lent, *notes), continuity

    async def _background(self, history: History, question: Question, room: int) -> Note | None:
        """The lorebook's entries for this turn. In a crisis, the story can wait."""
        if not self._lore.entries or question.tact is Tact.CRISIS:
            return None
        said = [message.text for message in history.messages]
        said += [] if question.tact is Tact.GREETING else [question.text]
        # The estimate that chooses them may be low, and the words around them take room too.
        for share in (0.8, 0.3):
            entries = await asyncio.to_thread(self._lore.called_up, said, int(room * share))
            if not entries:
                break
            if note := await self._meter.note(prompt.background(entries), room):
                return note
        return None

    def _wind(self, continuity: _Continuity, live: bool) -> None:
        now, fresh_s = time.time(), AHEAD_CLOCK_S if self._model.reads_ahead else CLOCK_S
        if now - continuity.clock_at > (fresh_s if live else fresh_s / 2):
            away_s, local = now - (continuity.last_seen or now), self._zone is not UTC
            clock = prompt.clock(datetime.now(self._zone), local=local, away_s=away_s)
            continuity.clock = prompt.absence(away_s) if self._model.small else clock
            continuity.clock_at = now

    def _request(
        self,
        continuity: _Continuity,
        earlier: Sequence[prompt.PromptPart],
        last: Sequence[str],
        tact: Tact,
        steps: Sequence[ToolStep] = (),
    ) -> ChatRequest:
        ending: list[tuple[Role, str]] = [("user", text) for text in last]
        messages = prompt.messages(
            prompt.with_profile(self._instructed(tact, continuity.day), continuity.profile.opening),
            [*earlier, *ending, *steps],
        )
        return ChatRequest(
            messages,
            tact.emotions,
            thread=self._caller.address,
            stretch=self._stretch,
            own_emotions=self._caller.persona.own_emotions,
            user=self._caller.address.user,
            language=self._caller.language,
            now=datetime.now(self._zone),
        )


def _own_sources(history: History, fit: WindowFit, question: Question) -> list[Source]:
    """What a prompt has from its own conversation."""
    keys = {message.key for message in fit.messages}
    said = [
        Source(id_of_message(one.key), one.text, "user" if one.role == "user" else "history")
        for one in history.messages
        if one.key in keys
    ]
    return [
        *said,
        Source(SUMMARY, history.summary, "history"),
        Source(QUESTION, question.text, "user"),
    ]
