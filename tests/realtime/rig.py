"""A server whose Realtime events are all checked, and a caller on OpenAI's own client."""

import asyncio
import json
from base64 import b64decode, b64encode
from contextlib import asynccontextmanager

from openai import AsyncOpenAI
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter

from tests.server import WAIT_S, only, running
from tests.session.listening import sounds
from tests.standins.transcription import TranscriptionStandIn
from voice_companion import Companion

SECRET = "a secret of more than thirty-two characters"
WEATHER = {
    "type": "function",
    "name": "get_weather",
    "description": "Gives the weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}
STORY = (
    "[EMOTION:happy]\nOnce upon a time a fox lived by the river. "
    "Every morning she counted the silver fish. One day the river froze over completely."
)
MANUAL = {"input": {"turn_detection": None}}

_EVENT = TypeAdapter(RealtimeServerEvent)


def speech(rate=24_000, silence_s=0.0):
    """The recogniser is a stand-in, so the words matter only to the voice detector."""
    said = sounds.say("Could you tell me something about it?")
    return sounds.pcm(sounds.join(sounds.room(0.3), said, sounds.room(0.05 + silence_s)), rate)


def check(events):
    """One socket's events are of OpenAI's types, and its responses are whole and never overlap."""
    assert len({event["event_id"] for event in events}) == len(events)
    response, known, unfinished = None, set(), set()
    for event in events:
        _EVENT.validate_json(json.dumps(event), strict=True)
        kind = event["type"]
        assert event.get("previous_item_id") in (None, *known)
        if kind == "response.created":
            assert response is None
            response = event["response"]["id"]
        elif kind == "response.done":
            assert (response, unfinished) == (event["response"]["id"], set())
            response = None
        elif kind == "response.output_item.added":
            unfinished.add(event["item"]["id"])
        elif kind == "response.output_item.done":
            unfinished.remove(event["item"]["id"])
        elif kind == "conversation.item.added":
            known.add(event["item"]["id"])
        elif kind.startswith("response."):
            assert event["item_id"] in unfinished & known
        assert event.get("response_id", response) == response


@asynccontextmanager
async def serving(prepare=None, listens=False, authenticate=None, **settings):
    """`.sockets` has each one's events, and `.ears` is the recogniser."""
    sockets = []

    def tapped(settings):
        companion = Companion(settings, authenticate)
        app = companion.app

        async def recording(scope, receive, send):
            async def sending(message):
                if message["type"] == "websocket.send":
                    events.append(json.loads(message["text"]))
                await send(message)

            if is_realtime := scope["path"] == "/v1/realtime":
                sockets.append(events := [])
            await app(scope, receive, sending if is_realtime else send)

        companion.app = recording
        if prepare:
            prepare(companion)
        return companion

    async with (
        TranscriptionStandIn() as ears,
        running(tapped, **(ears.settings if listens else {}) | settings) as server,
    ):
        server.sockets, server.ears = sockets, ears
        yield server
    for events in sockets:
        check(events)


def client_of(server, key="unused"):
    return AsyncOpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0)


class Caller:
    def __init__(self, server, connection):
        self.server, self.connection = server, connection
        self.seen = []

    async def send(self, kind, **fields):
        await self.connection.send({"type": kind, **fields})

    async def next(self):
        self.seen.append(json.loads(await asyncio.wait_for(self.connection.recv_bytes(), WAIT_S)))
        return self.seen[-1]

    async def through(self, kind):
        """An `error` that was not waited for fails the test."""
        events = [await self.next()]
        while events[-1]["type"] != kind:
            assert events[-1]["type"] != "error", events[-1]
            events.append(await self.next())
        return events

    async def first(self, kind):
        return (await self.through(kind))[-1]

    async def refused(self, kind, **fields):
        await self.send(kind, **fields)
        return (await self.first("error"))["error"]

    async def update(self, **session):
        await self.send("session.update", session={"type": "realtime", **session})
        return (await self.first("session.updated"))["session"]

    async def add(self, text, role="user", **fields):
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        item = {"type": "message", "role": role, "content": content, **fields}
        await self.send("conversation.item.create", item=item)

    async def output(self, call, output):
        item = {"type": "function_call_output", "call_id": call["call_id"], "output": output}
        await self.send("conversation.item.create", item=item)

    async def respond(self, **response):
        await self.send("response.create", response=response)
        return await self.through("response.done")

    async def ask(self, text, **response):
        await self.add(text)
        return await self.respond(**response)

    async def append(self, audio, size=4800):
        for at in range(0, len(audio), size):
            encoded = b64encode(audio[at : at + size]).decode()
            await self.send("input_audio_buffer.append", audio=encoded)

    async def truncate(self, item_id, end_ms):
        cut = {"item_id": item_id, "content_index": 0, "audio_end_ms": end_ms}
        await self.send("conversation.item.truncate", **cut)
        return await self.first("conversation.item.truncated")

    async def delete(self, item_id):
        await self.send("conversation.item.delete", item_id=item_id)
        assert (await self.first("conversation.item.deleted"))["item_id"] == item_id

    async def history(self, **who):
        conversation = only(self.seen, "response.created")[0]["response"]["conversation_id"]
        return await self.server.history(conversation, **who)


@asynccontextmanager
async def calling(server, key="unused", model="gpt-realtime", headers=None, **query):
    """`.opening` is the first event: `session.created`, or a refusal."""
    options = {"extra_query": query, "extra_headers": headers or {}}
    async with (
        client_of(server, key) as client,
        client.realtime.connect(
            model=model, websocket_connection_options={"proxy": None}, **options
        ) as connection,
    ):
        caller = Caller(server, connection)
        caller.opening = await caller.next()
        yield caller


def kinds(events):
    """With each run of one type as one."""
    types = [event["type"] for event in events]
    return [kind for at, kind in enumerate(types) if kind not in types[at - 1 : at]]


def said(events):
    streams = ("response.output_text.delta", "response.output_audio_transcript.delta")
    return "".join(event["delta"] for event in events if event["type"] in streams)


def audio_of(events):
    return b"".join(b64decode(e["delta"]) for e in only(events, "response.output_audio.delta"))


def outcome(events):
    return only(events, "response.done")[-1]["response"]


def reply_id(events):
    return only(events, "response.output_item.added")[0]["item"]["id"]


def notices(events):
    items = (event["item"] for event in only(events, "conversation.item.added"))
    return {i["companion"]["notice"]: i["content"][0]["text"] for i in items if "companion" in i}
