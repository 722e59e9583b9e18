"""A WebSocket that speaks OpenAI's Realtime protocol."""

import asyncio
from dataclasses import replace

from fastapi import WebSocket, WebSocketDisconnect

from voice_companion.core import events
from voice_companion.core.commands import SessionOptions
from voice_companion.core.errors import Fault
from voice_companion.core.speech import SAMPLE_RATE
from voice_companion.http.sign_in import CLIENT_SECRET, SignIn, bearer_of
from voice_companion.memory.archive import Archive
from voice_companion.session.outbox import STALL_S
from voice_companion.session.services import Services
from voice_companion.session.session import Session
from voice_companion.transports.connection import SocketConnection
from voice_companion.transports.frames import RefusedError, validated
from voice_companion.transports.realtime import client_events as sent
from voice_companion.transports.realtime.client_secrets import Grant, redeem
from voice_companion.transports.realtime.config import SessionConfig
from voice_companion.transports.realtime.editing import Editor
from voice_companion.transports.realtime.input_buffer import InputBuffer
from voice_companion.transports.realtime.items import ItemLog, Notice
from voice_companion.transports.realtime.link import Link, new_id
from voice_companion.transports.realtime.response import Ask
from voice_companion.transports.realtime.responses import Responses
from voice_companion.transports.realtime.setup import persona_named, prepared

SUBPROTOCOL = "realtime"
KEY_IN_SUBPROTOCOL = "openai-insecure-api-key."
MAX_EVENT_ID_CHARS = 512

_ALREADY_TOLD = "told"
_MOVES_ON = (
    events.SpeechEnded,
    events.TurnBegan,
    events.TurnPaused,
    events.TurnEnded,
    events.Faulted,
)
"""After these, a response may be due, or the session's options may differ."""


class RealtimeConnection(SocketConnection):
    def __init__(
        self, socket: WebSocket, services: Services, sign_in: SignIn, archive: Archive
    ) -> None:
        super().__init__(socket, services, sign_in)
        self._archive, self._id = archive, new_id("sess")
        self._link = link = Link(socket)
        self._items = items = ItemLog(link)
        self._buffer = buffer = InputBuffer(link, items, (config := SessionConfig()).audio.input)
        self._responses = Responses(link, items, buffer, config)
        self._editor = Editor(link, items, buffer, self._responses, self._delete_message)
        self._opening: str | None = "session.created"
        """The event that is sent once the session has opened."""
        self._is_open = self._has_switched = False

    async def _handshake(self) -> Session:
        offered: list[str] = self._socket.scope.get("subprotocols", [])
        await self._socket.accept(SUBPROTOCOL if SUBPROTOCOL in offered else None)
        named = next((name for name in offered if name.startswith(KEY_IN_SUBPROTOCOL)), "")
        key = bearer_of(self._socket.headers) or named.removeprefix(KEY_IN_SUBPROTOCOL)
        query = validated(sent.Query, self._socket.query_params)
        if CLIENT_SECRET.fullmatch(key):
            grant = await redeem(self._services.client_secrets, key)
        else:
            identity = await self._sign_in.identify(key, query.user)
            grant = Grant(identity=identity, config=SessionConfig())
        self._identity = grant.identity
        self._set(await prepared(self._services, grant.config))
        accepted = self._socket.headers.get("accept-language", "")
        self._options = SessionOptions(
            conversation_id=query.conversation_id,
            persona=await self._persona(query.model) or await self._persona(grant.config.model),
            language=query.language,
            timezone=query.timezone,
            region=query.region,
            reads_chinese=accepted.lower().startswith("zh"),
            input_sample_rate=SAMPLE_RATE,
            client_leads=True,
        )
        return self._new_session()

    async def _run(self) -> None:
        ended = None
        while self._session is not ended and not self._outbox.last_word:
            ended = self._session
            await super()._run()

    async def _take(self, frame: str | bytes) -> None:
        if not self._is_open:
            await self._link.catch_up()
        event_id = None
        try:
            given = (fields := sent.fields_of(frame)).get("event_id")
            event_id = given[:MAX_EVENT_ID_CHARS] if isinstance(given, str) else None
            if isinstance(event := sent.parse(fields), sent.AppendAudio) and event.audio:
                await self._buffer.append(event.audio)
                return
            await self._session.ready()
            await self._act(event, event_id)
        except Fault as fault:
            self._link.emit_error(fault, event_id)
            if isinstance(fault, RefusedError) and fault.text:
                await self._session.refuse(fault, _ALREADY_TOLD, fault.text)
            else:
                await self._session.ready()
        await self._move_on()
        try:
            async with asyncio.timeout(STALL_S):
                await self._link.flush()
        except TimeoutError:
            raise WebSocketDisconnect from None

    async def _act(self, event: sent.ClientEvent, event_id: str | None) -> None:
        match event:
            case sent.UpdateSession():
                await self._update(self._responses.config.updated(event.session))
            case sent.CommitAudio():
                await self._buffer.commit()
            case sent.ClearAudio():
                await self._buffer.clear()
            case sent.CreateItem():
                await self._editor.create(event)
            case sent.TruncateItem():
                await self._editor.truncate(event.item_id, event.audio_end_ms)
            case sent.RetrieveItem():
                self._editor.retrieve(event.item_id)
            case sent.DeleteItem():
                await self._editor.delete(event.item_id)
            case sent.CreateResponse():
                self._responses.create(await self._ask(event.response, event_id))
            case sent.CancelResponse():
                await self._responses.cancel(event.response_id)

    async def _send(self, event: events.SessionEvent) -> None:
        match event:
            case events.SessionOpened(conversation_id, persona):
                self._options = replace(
                    self._options, conversation_id=conversation_id, persona=persona
                )
                self._responses.conversation_id = conversation_id
            case events.NoticeRaised(kind, text) if self._opening:
                # As an item, it would get between a client's first event and the answer.
                self._show(self._opening, companion={"notice": kind, "text": text})
                self._opening, self._is_open = None, True
            case events.NoticeRaised(kind, text):
                self._items.add(Notice(kind, text))
            case events.SpeechBegan(at_ms):
                self._buffer.began(at_ms)
            case events.CaughtUp():
                self._link.caught_up()
            case events.Faulted(fault, fatal=True):
                self._link.emit_error(fault)
            case events.Faulted(request_id=request_id) if request_id == _ALREADY_TOLD:
                pass
            case _:
                await self._responses.take(event)
                if isinstance(event, _MOVES_ON):
                    await self._move_on()
        await self._link.flush()

    async def _move_on(self) -> None:
        if self._is_open:
            command = self._responses.due()
            self._session.configure(self._responses.options(self._options))
            if command:
                await self._session.receive(command)

    async def _ask(self, params: sent.ResponseParams, event_id: str | None) -> Ask:
        if params.conversation not in (None, "auto") or params.input is not None:
            message = "A response outside the conversation, or with its own input, is unsupported."
            raise Fault("bad_message", message)
        given = params.model_extra or {}
        config = await prepared(self._services, self._responses.config.for_response(given))
        return Ask(config, params.metadata, event_id, True, bool(given.get("instructions")))

    async def _update(self, config: SessionConfig) -> None:
        """The Agents SDKs name their model only here, so it counts until the talk has begun."""
        self._set(await prepared(self._services, config))
        has_begun = self._has_switched or self._buffer.was_used or self._responses.has_begun
        persona = None if has_begun else await self._persona(config.model)
        if persona in (None, self._options.persona) or self._responses.has_begun:
            self._show("session.updated")
            return
        self._opening, self._is_open, self._has_switched = "session.updated", False, True
        self._options, before = replace(self._options, persona=persona), self._session
        self._session = self._new_session()
        before.hang_up()
        await self._link.catch_up()

    def _set(self, config: SessionConfig) -> None:
        self._responses.config, self._buffer.config = config, config.audio.input

    def _show(self, kind: str, **more: object) -> None:
        shown = self._responses.config.shown(self._id) | {"model": self._options.persona}
        self._link.emit(kind, session=shown, **more)

    def _new_session(self) -> Session:
        options = self._responses.options(self._options)
        self._link.session = Session(self._services, self._identity, options, self._outbox)
        return self._link.session

    async def _persona(self, model: str | None) -> str | None:
        return await persona_named(self._services, self._identity.user, model)

    async def _delete_message(self, message_id: str) -> bool:
        conversation = self._responses.conversation_id
        with self._services.admission.slow_lane.working_for(user := self._identity.user):
            return await self._archive.delete_message(user, conversation, message_id)
