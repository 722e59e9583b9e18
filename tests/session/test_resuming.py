import asyncio
import signal

import pytest

from tests import ordering
from tests.server import only, process, running, standing_in, texts, until
from tests.standins.chat import stalls_after, waits
from voice_companion.client import Client, Reconnected
from voice_companion.core.errors import Fault
from voice_companion.transports.native.server_messages import EmotionEvent

START, REST = "[EMOTION:sad] One is here. Two is here. Th", "ree is here."
WHOLE = "One is here. Two is here. Three is here."


@pytest.fixture
async def server(database_url):
    async with running(database_url=database_url) as started:
        yield started


async def begun(server, gate, **hello):
    """A reply of which the first chunk has been played."""
    server.speech.ms_per_char = 500
    server.chat.then(waits(gate, START, REST))
    wire = await server.hello(conversation_id="c", **hello)
    await wire.send("text", text="Count", request_id="r")
    await wire.first("timing", index=1)
    await wire.send("played", turn=1, played_ms=6000)
    return wire


@pytest.mark.parametrize("model_is_done", [False, True])
async def test_resumed_client_gets_the_rest_of_the_reply(server, model_is_done):
    gate = asyncio.Event()
    await (await begun(server, gate, resumable=True)).ws.close()
    if model_is_done:
        gate.set()
        await until(lambda: server.chat.active == 0)
    wire = await server.hello(conversation_id="c", resumable=True, resume={"turn": 1, "index": 1})
    gate.set()
    events = await wire.through("done")
    assert (events[0]["emotion"], events[0]["request_id"]) == ("sad", "r")
    assert texts(events) == ["Two is here.", "Three is here."]
    assert {frame["index"] for frame in only(events, "audio")} == {1, 2}
    assert await server.history("c") == [("user", "Count"), ("assistant", WHOLE)]
    assert len(server.chat.requests) == 1
    ordering.check(wire.seen)


async def test_reply_survives_a_second_drop_and_a_repeated_text_while_it_is_awaited(server):
    gate, hello = asyncio.Event(), {"resumable": True, "resume": {"turn": 1, "index": 1}}
    await (await begun(server, gate, resumable=True)).ws.close()
    await (await server.hello(conversation_id="c", **hello)).ws.close()
    wire = await server.hello(conversation_id="c", **hello)
    await wire.send("text", text="Count", request_id="r")
    await asyncio.sleep(0.3)
    gate.set()
    assert (await wire.first("done"))["text"] == WHOLE


async def test_finished_reply_can_be_resumed_while_it_would_still_be_playing(server):
    first = await server.hello(conversation_id="c", resumable=True)
    await first.turn("Hi")
    wire = await server.hello(conversation_id="c", resumable=True, resume={"turn": 1, "index": 1})
    assert texts(await wire.through("done")) == ["Tell me more about it!"]
    await wire.send("interrupt", played_ms=0)
    assert (await wire.first("flush"))["text"] == "That is wonderful news."


async def test_history_keeps_what_was_heard_if_the_client_never_resumes(database_url):
    gate = asyncio.Event()
    async with running(database_url=database_url, resume_s=0.1) as server:
        await (await begun(server, gate, resumable=True)).ws.close()
        await asyncio.sleep(0.1)
        gate.set()

        async def settled():
            return (await server.history("c"))[1:] == [("assistant", "One is here.")]

        await until(settled)
        wire = await server.hello(conversation_id="c", resume={"turn": 1, "index": 1})
        assert (await wire.next())["code"] == "cannot_resume"


async def test_new_text_instead_of_a_resume_finds_only_what_was_heard(server):
    gate = asyncio.Event()
    await (await begun(server, gate, resumable=True)).ws.close()
    await (await server.hello(conversation_id="c")).turn("Never mind")
    assert server.chat.prompt[2]["content"] == "[EMOTION:sad]\nOne is here."
    gate.set()


async def test_repeated_request_id_makes_no_second_turn_and_interrupts_nothing(server):
    gate = asyncio.Event()
    wire = await begun(server, gate)
    await wire.send("text", text="Count", request_id="r")
    assert (await wire.first("error"))["code"] == "duplicate_request"
    gate.set()
    assert (await wire.first("done"))["status"] == "completed"
    again = await server.hello(conversation_id="c")
    await again.send("text", text="Count", request_id="r")
    assert (await again.next())["code"] == "duplicate_request"
    assert len(await server.history("c")) == 2


async def test_resumable_client_that_never_saw_its_turn_gets_it_by_sending_again(server):
    wire = await server.hello(conversation_id="c", resumable=True)
    await wire.send("text", text="Hi", request_id="r")
    await wire.ws.close()
    again = await server.hello(conversation_id="c", resumable=True)
    done = (await again.turn("Hi", request_id="r"))[-1]
    assert (done["turn"], done["status"], len(server.chat.requests)) == (1, "completed", 1)


async def test_reply_can_be_resumed_when_the_drop_meets_its_last_write(server):
    hello = {"conversation_id": "c", "resumable": True}
    for turn in range(1, 9):
        wire = await server.hello(**hello)
        await wire.send("text", text="Hi")
        await wire.first("timing", index=1)
        wire.drop()
        again = await server.hello(**hello, resume={"turn": turn, "index": 0})
        assert (await again.first("done", "error")).get("status") == "completed"


async def test_second_connection_takes_over_and_the_first_is_told(server):
    first = await begun(server, asyncio.Event())
    await first.ws.ping()
    second = await server.hello(conversation_id="c")
    flush, done, error = await first.through("error")
    assert (flush["type"], done["status"], error["code"]) == ("flush", "interrupted", "taken_over")
    assert (await second.turn("Go on"))[-1]["turn"] == 2
    assert (await server.history("c"))[1] == ("assistant", done["text"])


async def test_python_client_reconnects_and_says_nothing_twice(server):
    gate = asyncio.Event()
    server.chat.then(waits(gate, START, REST), stalls_after(""))
    url, events = server.url.replace("http", "ws") + "/ws", []
    async with Client(url, conversation_id="c") as client:
        async for event in client.say("Count"):
            events.append(event)
            if getattr(event, "type", "") == "timing" and event.index == 1 and not gate.is_set():
                client._socket.transport.abort()
                gate.set()
        assert Reconnected(1) in events and events[-1].text == WHOLE
        assert sum(isinstance(event, EmotionEvent) for event in events) == 1
        with pytest.raises(Fault, match="empty"):
            await anext(client.say(" "))
        await server.hello(conversation_id="c")
        with pytest.raises(Fault, match="taken over"):
            await client.receive()


async def test_sigterm_lets_a_running_turn_finish():
    gate = asyncio.Event()
    async with running() as engines, process(**standing_in(engines.chat, engines.speech)) as node:
        engines.chat.then(waits(gate, START, REST))
        busy, idle = await node.hello(), await node.hello()
        await busy.send("text", text="Count")
        await busy.first("audio")
        node.process.send_signal(signal.SIGTERM)
        assert (await idle.next())["code"] == "shutting_down"
        with pytest.raises(OSError):
            await node.socket()
        gate.set()
        *_, done, error = await busy.through("error")
        assert (done["text"], error["code"]) == (WHOLE, "shutting_down")
        assert await node.process.wait() == 0


async def test_sentences_that_were_heard_outlast_kill_9(database_url):
    heard = [("user", "Count"), ("assistant", "One is here. Two is here.")]

    async def stored():
        return await doomed.history("c") == heard

    async with (
        running() as engines,
        process(**standing_in(engines.chat, engines.speech), database_url=database_url) as doomed,
    ):
        engines.chat.then(stalls_after(START))
        wire = await doomed.hello(conversation_id="c", resumable=True)
        await wire.send("text", text="Count")
        await wire.first("timing", index=1)
        await until(stored)
    async with running(database_url=database_url) as server:
        await (await server.hello(conversation_id="c")).turn("Go on")
        assert (await server.history("c"))[:2] == heard


@pytest.mark.parametrize("model_is_done", [False, True])
async def test_a_cut_after_resuming_keeps_the_words_heard_before_the_drop(server, model_is_done):
    async def holds():
        return await server.history("c") == [("user", "Count"), ("assistant", "One is here. Two")]

    wire = await begun(server, gate := asyncio.Event(), resumable=True)
    await wire.send("played", turn=1, played_ms=8300)
    await wire.ws.close()
    await until(holds)
    if model_is_done:
        gate.set()
    wire = await server.hello(conversation_id="c", resumable=True, resume={"turn": 1, "index": 1})
    await wire.send("interrupt", turn=1, played_ms=0)
    assert (await wire.first("flush"))["text"] == "One is here. Two"
    await until(holds)


async def test_history_shows_only_what_was_heard_while_a_reply_can_be_resumed(server):
    wire = await begun(server, gate := asyncio.Event(), resumable=True)
    await wire.ws.close()
    gate.set()
    await until(lambda: server.chat.active == 0)

    async def replies():
        return (await server.history("c"))[1:]

    assert await until(replies) == [("assistant", "One is here.")]
    for _ in range(10):
        assert await replies() == [("assistant", "One is here.")]
        await asyncio.sleep(0.02)


@pytest.mark.parametrize("resumable", [False, True])
async def test_a_reply_that_still_plays_can_be_cut_after_a_reconnect(server, resumable):
    server.speech.ms_per_char = 500
    server.chat.then(START + REST)
    first = await server.hello(conversation_id="c", resumable=resumable)
    await first.turn("Count")
    first.drop()
    wire = await server.hello(conversation_id="c", resumable=resumable)
    await wire.send("interrupt", turn=1, played_ms=6000)
    assert (await wire.first("flush"))["text"] == "One is here."
    await wire.turn("Go on")
    assert (await server.history("c"))[1] == ("assistant", "One is here.")


@pytest.mark.parametrize("model_is_done", [False, True])
async def test_a_dropped_reply_can_be_cut_instead_of_resumed(server, model_is_done):
    await (await begun(server, gate := asyncio.Event(), resumable=True)).ws.close()
    if model_is_done:
        gate.set()
        await until(lambda: server.chat.active == 0)
    wire = await server.hello(conversation_id="c", resumable=True)
    await wire.send("interrupt", turn=1, played_ms=10**6)
    flush, done = await wire.through("done")
    assert flush["text"] == done["text"] and done["status"] == "interrupted"
    assert len("One is here.") <= len(done["text"]) <= len("One is here. Two is here.")
    gate.set()
    await until(lambda: server.chat.active == 0)
    wire = await server.hello(conversation_id="c", resumable=True, resume={"turn": 1, "index": 1})
    assert (await wire.next())["code"] == "cannot_resume"
    assert (await server.history("c"))[1] == ("assistant", done["text"])


@pytest.mark.parametrize("is_done", [False, True])
async def test_a_reply_that_is_deleted_while_it_plays_stays_deleted(server, is_done):
    async def replies():
        return (await server.http("GET", "/v1/conversations/c/messages"))[1]["messages"][1:]

    wire = await begun(server, gate := asyncio.Event(), resumable=True)
    if is_done:
        gate.set()
        await wire.first("done")
    [reply] = await until(replies)
    assert (await server.http("DELETE", f"/v1/conversations/c/messages/{reply['id']}"))[0] == 204
    await wire.send("interrupt", played_ms=7000)
    await wire.first("flush")
    wire = await server.hello(conversation_id="c", resumable=True, resume={"turn": 1, "index": 0})
    assert (await wire.next())["code"] == "cannot_resume" and not await replies()
