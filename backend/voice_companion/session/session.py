"""One client's life in one conversation, on any transport. One task takes its input in order."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from operator import attrgetter

from voice_companion.core import commands, macros
from voice_companion.core.commands import CatchUp, SessionOptions, StopReply, TurnRequest
from voice_companion.core.errors import Fault
from voice_companion.core.events import CaughtUp, Faulted, NoticeRaised, SessionOpened
from voice_companion.core.identity import Identity
from voice_companion.core.listening.events import Finished, Hearing
from voice_companion.core.memory.dates import zone_of
from voice_companion.core.persona import Persona
from voice_companion.core.ports.cluster import Signal
from voice_companion.core.ports.store import Address, Opened
from voice_companion.session import handover
from voice_companion.session.caller import Caller
from voice_companion.session.care import Care
from voice_companion.session.hearing.microphone import check_rate
from voice_companion.session.hearing.speech_input import SpeechInput
from voice_companion.session.initiative import Initiative
from voice_companion.session.outbox import Outbox
from voice_companion.session.responder import Responder
from voice_companion.session.scope import Presence, SessionScope
from voice_companion.session.services import Services
from voice_companion.session.tools.client_tools import ClientTools
from voice_companion.session.turn_taking import TurnTaking

INBOX_ITEMS = 32
EXPIRED_GRACE_S = 60
"""Long enough for any utterance that began under a valid token."""
SETUP_S = 1
"""A client that leads sets its audio format first, so nothing is said unasked this soon."""

_Input = TurnRequest | StopReply | CatchUp | Hearing


class Session:
    def __init__(
        self, services: Services, identity: Identity, options: SessionOptions, outbox: Outbox
    ) -> None:
        """Raises `Fault` if the options cannot be served."""
        check_rate(options.input_sample_rate)
        self._services, self._identity, self._options = services, identity, options
        self._address = Address(identity.user, options.conversation_id or uuid.uuid4().hex)
        self._outbox = outbox
        self._presence = Presence()
        self._pace = services.limits.intake.pace(identity.user)
        self._client_tools = ClientTools(options.tools, services.tools)
        self._inbox: deque[_Input] = deque()
        self._room = asyncio.Event()
        self._ready = asyncio.Event()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._out_of_grace = False
        self._set_up_by = time.monotonic() + SETUP_S if options.client_leads else 0

    async def run(self) -> None:
        """Until the client is gone or has been told why it must go. Raises `Fault` at the start."""
        services, address = self._services, self._address
        try:
            await services.limits.requests.count(self._identity)
            # Before the seat is taken, so that a mistaken hello ends no other connection.
            asked = await self._known(self._options.persona or services.settings.persona)
            async with services.registry.seat(address, self, self._identity.connections) as taken:
                if taken:
                    await handover.released(services, address)
                opened = await services.store.open(address, services.settings.history_strategy)
                caller = await self._caller(opened, asked)
                async with asyncio.TaskGroup() as tasks:
                    self._open(
                        SessionScope(services, caller, self._outbox, tasks, self._presence), opened
                    )
                    del opened
                    await self._serve(tasks)
        finally:
            for timer in self._timers.values():
                timer.cancel()

    async def receive(self, command: commands.Command) -> None:
        """Waits while the inbox is full or input is too fast, never for a turn. Raises `Fault`."""
        await self.ready()
        match command:
            case bytes():
                self._speech.feed(command)
            case commands.EndUtterance(request_id, discards):
                self._speech.end(request_id, discards)
            case commands.GoOn(turn):
                self._turns.go_on(turn)
            case commands.AmendReply(turn, text):
                await self._turns.amend(turn, text)
            case commands.ReportPlayed(turn, played_ms):
                self._turns.played(turn, played_ms)
            case commands.ToolAnswer():
                self._client_tools.answer(command)
            case _:
                await self._put(command)

    async def ready(self) -> None:
        """For the next frame."""
        await self._ready.wait()
        await self._pace.next_frame()

    def configure(self, options: SessionOptions) -> None:
        """Once it is open. Only what concerns the turns to come may differ."""
        old, self._options = self._options, options
        self._scope.caller.options, self._client_tools.specs = options, options.tools
        self._speech.follow_options()
        prompt_of = attrgetter("instructions", "tools", "offers_tools")
        if prompt_of(old) != prompt_of(options):
            self._turns.spoil_guess()
            if self._services.llm.model.reads_ahead and not self._turns.running:
                self._responder.warm()

    async def refuse(self, fault: Fault, request_id: str | None, text: str) -> None:
        """For a frame that could not be taken in. `text` is what the user wrote in it."""
        await self.ready()
        await self._care.read_refused(text)
        await self._report(fault, request_id)

    def hang_up(self) -> None:
        """What the client sent before it went is still taken in."""
        self._presence.gone = True
        self._presence.changed.set()

    def close(self, reason: Fault, grace_s: float) -> None:
        """Tell the client to go, between turns. Speech has `grace_s` to come to its end."""
        self._presence.closing = self._presence.closing or reason
        self._presence.changed.set()
        self._later(reason.code, grace_s, self._end_grace)

    def take_over(self, reason: Fault) -> None:
        self._presence.closing, self._presence.taken_over = reason, True
        self._presence.changed.set()

    def greet(self) -> None:
        if not self._inbox:
            self._inbox.append(TurnRequest("greeting", time.monotonic()))
            self._presence.changed.set()

    def fetch(self, what: Signal) -> None:
        if self._ready.is_set():
            self._initiative.fetch(what)

    async def _caller(self, opened: Opened, asked: tuple[str, Persona]) -> Caller:
        """A conversation keeps its persona. It takes the one asked for only if it has none here."""
        services, options, (name, persona) = self._services, self._options, asked
        if opened.exists and opened.persona != name:
            if opened.persona and (not options.persona or await self._find(opened.persona)):
                name, persona = await self._known(opened.persona)
            else:
                await services.store.set_persona(self._address, name)
        now = datetime.now(zone_of(options.timezone))
        expand = partial(macros.expanded, persona, self._address.conversation, now)
        is_large = persona.lorebook.entries or "{{" in persona.character
        persona = await asyncio.to_thread(expand) if is_large else expand()
        own = persona.language if persona.language != "auto" else services.settings.language
        return Caller(
            self._identity, self._address, options, name, persona, options.language or own
        )

    async def _known(self, asked: str) -> tuple[str, Persona]:
        if (persona := await self._find(name := asked.lower())) is None:
            names = ", ".join(list(self._services.personas)[:20])
            raise Fault("unknown_persona", f"There is no persona {name!r}; there are {names}.")
        return name, persona

    async def _find(self, name: str) -> Persona | None:
        return await self._services.persona(self._address.user, name)

    def _open(self, scope: SessionScope, opened: Opened) -> None:
        caller, listens = scope.caller, self._services.transcriber is not None
        self._scope, self._care = scope, Care(scope, opened)
        self._responder = Responder(scope, opened.history, self._care, self._client_tools)
        self._turns = TurnTaking(scope, self._responder, opened.playing, self._has_news)
        self._speech = SpeechInput(scope, self._turns, self._put, self._pace)
        self._initiative = Initiative(scope, self._turns, self._hears)
        conversation, name = caller.address.conversation, caller.persona.name
        self._outbox.send(SessionOpened(conversation, caller.persona_id, name, listens))
        # Unquoted, a user's name such as "Nobody here" would turn the notice round.
        named = "“{}”".format(name.replace("”", "")) if caller.persona.by_user else name
        self._disclose(self._services.notices.disclosure(named, caller.language_for("")))
        self._ready.set()
        self._initiative.fetch("hello")
        if (expires_at := caller.identity.expires_at) is not None:
            expired = Fault("token_expired", "The token has expired. Connect with a new one.")
            lasts_s = min(expires_at - time.time(), 1e8)
            self._later("token", lasts_s, lambda: self.close(expired, EXPIRED_GRACE_S))
        if not (self._options.resume or self._options.greeting):
            self._responder.warm(opened.history)

    async def _serve(self, tasks: asyncio.TaskGroup) -> None:
        preparing, turns = tasks.create_task(self._responder.prepare()), self._turns
        if self._options.resume:
            await self._guarded(turns.resume(*self._options.resume))
        elif self._options.greeting:
            await self._guarded(turns.answer(TurnRequest("greeting", time.monotonic())))
        await self._take_all()
        await self._dismiss()
        preparing.cancel()
        self._responder.stop_warming()
        self._speech.stop()
        await turns.drop_guess()

    async def _take_all(self) -> None:
        while True:
            self._presence.changed.clear()
            if self._presence.taken_over and not self._outbox.last_word:
                await self._dismiss()
            if self._inbox:
                item = self._inbox.popleft()
                self._room.set()
                await self._guarded(self._take(item), _request_id(item))
            elif self._is_over():
                return
            elif (wait_s := self._initiative.wait_s()) == 0:
                await self._guarded(self._initiative.speak())
            else:
                if wait_s:
                    self._later("initiative", wait_s, self._presence.changed.set)
                await self._presence.changed.wait()

    def _hears(self) -> bool:
        is_early = time.monotonic() < self._set_up_by
        return is_early or self._speech.speaking or self._speech.holds_speech()

    def _is_over(self) -> bool:
        """Speech that has begun is never dropped: it first becomes a message."""
        presence, speech = self._presence, self._speech
        if presence.leaving:
            self._turns.leave()
            # Someone who pushes to talk has not yet chosen to send what they said.
            speech.shut(end_utterance=not self._options.push_to_talk)
            return not speech.holds_speech()
        if self._out_of_grace:
            speech.shut(end_utterance=True)
        return presence.closing is not None and not (self._turns.running or speech.holds_speech())

    async def _dismiss(self) -> None:
        if self._turns.running and not (self._options.resumable or self._presence.gone):
            await self._turns.interrupt()
        self._turns.leave()
        self._client_tools.close()
        if self._presence.closing and not self._outbox.last_word:
            self._outbox.close(self._presence.closing)

    async def _take(self, item: _Input) -> None:
        closing, latest = self._presence.closing, self._turns.latest
        match item:
            case TurnRequest(kind="greeting", id=None):
                is_busy = closing or self._speech.speaking or (latest and latest.active())
                if not is_busy and await self._responder.has_reason_to_speak():
                    await self._turns.answer(item)
            case TurnRequest() if closing:
                await self._care.read_refused(item.text)
                raise closing
            case TurnRequest():
                await self._turns.answer(item)
            case StopReply(turn, played_ms):
                await self._turns.interrupt(turn, played_ms)
            case CatchUp():
                self._outbox.send(CaughtUp())
            case _:
                await self._speech.act(item)

    async def _guarded(self, work: Awaitable[None], request_id: str | None = None) -> None:
        try:
            await work
        except Fault as fault:
            await self._report(fault, request_id)

    async def _report(self, fault: Fault, request_id: str | None) -> None:
        self._outbox.send(Faulted(fault, request_id))
        await self._care.rest()

    async def _put(self, item: _Input) -> None:
        while len(self._inbox) >= INBOX_ITEMS:
            self._room.clear()
            await self._room.wait()
        self._inbox.append(item)
        self._presence.changed.set()

    def _has_news(self, request_id: str | None) -> bool:
        return any(request_id is None or _request_id(item) != request_id for item in self._inbox)

    def _disclose(self, text: str) -> None:
        self._outbox.send(NoticeRaised("ai_disclosure", text))
        every_s = self._services.settings.disclosure_every_s
        self._later("disclosure", every_s, lambda: self._disclose(text))

    def _end_grace(self) -> None:
        self._out_of_grace = True
        self._presence.changed.set()

    def _later(self, name: str, seconds: float, call: Callable[[], None]) -> None:
        if earlier := self._timers.get(name):
            earlier.cancel()
        self._timers[name] = asyncio.get_running_loop().call_later(seconds, call)


def _request_id(item: _Input) -> str | None:
    if isinstance(item, TurnRequest):
        return item.id
    return item.request_id if isinstance(item, Finished) else None
