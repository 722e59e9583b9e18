"""Which response is under way, and which of the session's turns it shows.

A turn begins when a response is asked for, or by itself after speech. It is one response, unless it
calls the client's tools: then it waits, and the next `response.create` goes on with it.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from voice_companion.core import events, prompt, tool_arguments
from voice_companion.core.commands import (
    GoOn,
    Opening,
    SessionOptions,
    StopReply,
    ToolAnswer,
    TurnRequest,
)
from voice_companion.core.errors import Fault
from voice_companion.core.speech import BYTES_PER_MS
from voice_companion.core.usage import Usage
from voice_companion.transports.fields import MAX_CONTEXT_CHARS, MAX_TEXT_CHARS
from voice_companion.transports.realtime.config import SessionConfig
from voice_companion.transports.realtime.input_buffer import InputBuffer
from voice_companion.transports.realtime.items import Call, ItemLog, Notice, Reply, Said
from voice_companion.transports.realtime.link import Link, new_id
from voice_companion.transports.realtime.response import Ask, Response, Status

_STATUS: dict[str, Status] = {
    "completed": "completed",
    "interrupted": "cancelled",
    "failed": "failed",
}


@dataclass(slots=True)
class _Request:
    """A turn that the session has yet to begin or refuse."""

    ask: Ask
    id: str | None
    question: list[Said]
    earlier: list[Said] = field(default_factory=list)
    answers: bool = True
    """If not, the character speaks first."""


@dataclass(slots=True)
class _Turn:
    number: int
    answers: bool
    is_unasked: bool
    waits: bool = False
    """For the client, between two responses."""
    calls: list[Call] = field(default_factory=list)
    """The client gets them after the words before them."""
    audio_bytes: int = 0
    told: Usage = field(default_factory=lambda: Usage("", "turn"))


class Responses:
    def __init__(
        self, link: Link, items: ItemLog, buffer: InputBuffer, config: SessionConfig
    ) -> None:
        self.config = config
        self.conversation_id = ""
        self.late_results = ""
        """Of tools, for the next turn, because none waited for them."""
        self._link, self._items, self._buffer = link, items, buffer
        self._wanted: Ask | None = None
        self._asked: _Request | None = None
        self._spoken: _Request | None = None
        self._open: Response | None = None
        self._turn: _Turn | None = None
        self._has_nothing_to_add = False
        """A bare `response.create` follows noise, or an output that has had its answer."""

    @property
    def has_begun(self) -> bool:
        return bool(self._turn or self._asked or self._spoken or self._wanted)

    def options(self, base: SessionOptions) -> SessionOptions:
        under_way = self._asked or self._open
        config = under_way.ask.config if under_way else self.config
        detection = self.config.audio.input.turn_detection
        barges_in = detection is not None and detection.interrupt_response
        # The session knows nothing of these, so it must hand speech over to be joined with them.
        holds_input = self._items.waiting or self._buffer.commits or self.late_results
        return replace(
            base,
            instructions="\n".join(filter(None, [config.instructions, self._items.notes])),
            audio=config.speaks,
            tools=config.specs,
            offers_tools=config.tool_choice != "none",
            push_to_talk=detection is None,
            barges_in=barges_in,
            answers_speech=barges_in and self._answers_speech and not holds_input,
        )

    def create(self, ask: Ask) -> None:
        if (self._wanted and self._wanted.by_client) or self._is_busy:
            message = "The conversation already has a response in progress."
            raise Fault("conversation_already_has_active_response", message)
        self._wanted = ask

    def due(self) -> TurnRequest | GoOn | None:
        """What the session must be given for the response that is wanted, if its time has come."""
        if not (ask := self._wanted) or self._is_busy or self._buffer.commits:
            return None
        self._wanted, turn = None, self._turn
        if turn and turn.waits and not self._items.waiting:
            turn.waits = False
            self._begin(ask)
            return GoOn(turn.number)
        has_news = self._items.waiting or self.late_results or ask.has_instructions
        if self._has_nothing_to_add and not has_news:
            self._begin(ask)
            self._end("completed")
            return None
        return self._request(ask)

    async def cancel(self, response_id: str | None) -> None:
        await self._link.catch_up()
        if self._open and response_id in (None, self._open.id) and self._turn:
            await self.stop(self._turn.number)
        elif self._wanted and not (response_id or self._open):
            self._begin(self._wanted).is_cancelled, self._wanted = True, None
            self._end("cancelled")
        else:
            message = "Cancellation failed: no active response found."
            raise Fault("response_cancel_not_active", message)

    async def stop(self, turn: int, played_ms: float | None = None) -> None:
        if response := self._shown(turn):
            response.is_cancelled = True
        await self._link.session.receive(StopReply(turn, played_ms))
        await self._link.catch_up()

    async def take_output(self, call: Call, output: str) -> None:
        number, call.turn = call.turn, None
        if number:
            with suppress(Fault):
                await self._link.session.receive(ToolAnswer(call.call_id, output, None))
                # The Agents SDKs ask for a response after each output of a step.
                self._has_nothing_to_add = self._shown(number) is not None
                return
        result = f"The tool {call.name} returned: {output}"[:MAX_CONTEXT_CHARS]
        self.late_results = f"{self.late_results} {result}"[-MAX_CONTEXT_CHARS:].strip()

    def forget_question(self) -> None:
        """One was deleted, so the last message in the store may have had its answer."""
        if self._turn:
            self._turn.answers = False

    async def take(self, event: events.SessionEvent) -> None:
        response, turn = self._open, self._turn
        match event:
            case events.AudioMade(pcm=pcm) if response and turn:
                turn.audio_bytes += len(pcm)
                response.sound(pcm)
            case events.SentenceBegan() if response and turn:
                response.say(event, turn.audio_bytes // BYTES_PER_MS)
            case events.SentenceTimed() if response:
                response.time(event)
            case events.SentenceEnded() if response:
                response.end_sentence()
            case events.ToolRequested(_, call_id, name, arguments) if turn:
                written = tool_arguments.written(arguments)
                turn.calls.append(Call(call_id, name, written, turn.number))
            case events.TurnPaused(usage=usage) if response and turn:
                while turn.calls:
                    response.call(turn.calls.pop(0))
                turn.waits = True
                self._end("completed", usage)
            case events.SpeechEnded():
                self._heard(event)
            case events.TurnBegan():
                self._began(event)
            case events.ReplyCut(cut, heard):
                self._items.cut(cut.number, heard)
            case events.TurnEnded(status=status, usage=usage) if turn:
                turn.waits = False
                self._end(_STATUS[status], usage)
                await self._withdraw(turn.calls)
            case events.Faulted():
                self._faulted(event)

    @property
    def _answers_speech(self) -> bool:
        detection = self.config.audio.input.turn_detection
        return detection is not None and detection.create_response

    @property
    def _is_busy(self) -> bool:
        """A message outranks what the character began to say by itself, such as a reminder."""
        gives_way = self._turn and self._turn.is_unasked and self._items.waiting
        return bool(self._asked or self._spoken or (self._open and not gives_way))

    def _shown(self, turn: int | None) -> Response | None:
        """The response that is open for this turn."""
        return self._open if self._turn and self._turn.number == turn else None

    def _request(self, ask: Ask) -> TurnRequest:
        earlier, self._items.waiting = self._items.waiting, []
        question: list[Said] = []
        room = MAX_TEXT_CHARS
        while earlier and earlier[-1].role == "user":
            if (room := room - len(earlier[-1].text)) < 0 and question:
                break
            question.insert(0, earlier.pop())
        request = TurnRequest(
            "text",
            time.monotonic(),
            "\n".join(said.text for said in question),
            new_id("request"),
            self.late_results,
            earlier=tuple((said.role, said.text) for said in earlier),
        )
        last, is_plain = self._turn, not (earlier or self.late_results)
        if len(question) == 1 and question[0].is_audio and is_plain:
            # A reply may have been begun at a pause.
            request = replace(request, kind="speech")
        elif not question:
            if last and last.answers and not (earlier or self._items.text_of(last.number)):
                request = replace(request, kind="again")
            else:
                is_greeting = is_plain and not (ask.has_instructions or any(self._items.of(Reply)))
                opening = None if is_greeting else Opening(prompt.speak_first(""))
                request = replace(request, kind="greeting", opening=opening)
        self._asked = _Request(ask, request.id, question, earlier, request.kind != "greeting")
        self.late_results = ""
        return request

    def _heard(self, speech: events.SpeechEnded) -> None:
        said = self._buffer.ended(speech)
        if speech.is_answered:
            ask, self._wanted = self._wanted or Ask(self.config), None
            self._spoken = _Request(ask, speech.request_id, [said] if said else [])
            return
        if said and said.text:
            self._hold([said])
        elif said and speech.request_id and not self._is_busy:
            self._has_nothing_to_add = True
        if speech.text and not speech.request_id and self._answers_speech:
            self._wanted = self._wanted or Ask(self.config)

    def _hold(self, messages: list[Said]) -> None:
        """Speech cannot be refused, so at the limit the oldest message stops waiting."""
        for said in messages:
            while not self._items.has_room(said.text) and self._items.waiting:
                del self._items.waiting[0]
            self._items.waiting.append(said)

    def _answered(self, request_id: str | None) -> _Request | None:
        request: _Request | None = None
        if self._spoken and request_id == self._spoken.id:
            request, self._spoken = self._spoken, None
        elif self._asked and request_id == self._asked.id:
            request, self._asked = self._asked, None
        return request

    def _began(self, began: events.TurnBegan) -> None:
        # Only a session that was replaced leaves one open.
        self._end("cancelled")
        request = self._answered(began.turn.request_id)
        for stale in self._items.replies(began.turn.number):
            # The user has deleted the conversation meanwhile, and its turns count from 1 again.
            stale.turn = 0
        self._turn = _Turn(began.turn.number, bool(request and request.answers), not request)
        if request:
            for said, message_id in zip(request.earlier, began.earlier_ids, strict=True):
                said.message_id = message_id
            for said in request.question:
                said.message_id = began.message_id
        self._begin(request.ask if request else Ask(self.config))

    def _faulted(self, faulted: events.Faulted) -> None:
        fault = faulted.fault
        if response := self._shown(faulted.turn):
            response.fault = response.fault or fault
        elif faulted.turn is None and (request := self._answered(faulted.request_id)):
            self._refuse(request, fault)
        else:
            # No event of the client's caused it, and some clients give up at any `error`.
            if fault.code == "stt_failed":
                self._buffer.fault = fault
            self._items.add(Notice(fault.code, fault.message))

    def _refuse(self, request: _Request, fault: Fault) -> None:
        """What was refused only for now waits for the next response."""
        again = [] if fault.retry_after_s is None else request.question
        later, self._items.waiting = self._items.waiting, []
        self._hold([*request.earlier, *again, *later])
        if self._open:
            self._link.emit_error(fault, request.ask.event_id)
        else:
            self._begin(request.ask).fault = fault
            self._end("failed")

    def _begin(self, ask: Ask) -> Response:
        self._has_nothing_to_add = False
        self._open = Response(self._link, self._items, ask, self.conversation_id)
        return self._open

    def _end(self, status: Status, usage: Usage | None = None) -> None:
        """`usage` is that of the whole turn so far."""
        response, self._open = self._open, None
        if response and usage and (turn := self._turn):
            told, turn.told = turn.told, usage
            read, written = usage.input_tokens, usage.output_tokens
            response.close(status, read - told.input_tokens, written - told.output_tokens)
        elif response:
            response.close(status)

    async def _withdraw(self, calls: list[Call]) -> None:
        """The client never got these."""
        while calls:
            why = "It was not run: the user interrupted."
            with suppress(Fault):
                await self._link.session.receive(ToolAnswer(calls.pop().call_id, None, why))
