"""A tool runs only for a committed turn, and once, whatever happens to the turn."""

import asyncio

import pytest

from tests.server import process, running, standing_in, until
from tests.session.listening import sounds
from tests.standins.chat import calls, fails
from tests.standins.transcription import TranscriptionStandIn
from tests.tools.prompts import results
from voice_companion.companion import Guest

ORDER = calls(("order", {"item": "roses"}))


def with_order(server):
    server.orders, server.gate = [], asyncio.Event()

    @server.companion.tool
    async def order(item: str) -> str:
        server.orders.append(item)
        await server.gate.wait()
        return "Order 41 is placed."

    return server


@pytest.fixture
async def server(database_url):
    async with running(database_url=database_url) as started:
        yield with_order(started)


async def ordering(server, **hello):
    server.chat.then(ORDER)
    wire = await server.hello(conversation_id="c", **hello)
    await wire.send("text", text="Roses, please", request_id="r")
    await until(lambda: server.orders)
    return wire


async def outcomes(server):
    _, body = await server.http("GET", "/v1/conversations/c/messages")
    return [call["outcome"] for m in body["messages"] for call in m.get("tool_calls", ())]


async def test_an_interrupted_call_finishes_and_later_prompts_have_its_outcome(server):
    wire = await ordering(server)
    await wire.send("interrupt")
    assert (await wire.first("done"))["status"] == "interrupted"
    await wire.turn("Well?")
    assert "not returned" in results(server.chat.prompt)[0]
    server.gate.set()

    async def recorded():
        return await outcomes(server) == ["succeeded"]

    await until(recorded)
    await wire.turn("And now?")
    assert results(server.chat.prompt) == ["Order 41 is placed."] and server.orders == ["roses"]


async def test_a_resumed_turn_goes_on_with_the_result(server):
    (await ordering(server, resumable=True)).drop()
    wire = await server.hello(conversation_id="c", resumable=True, resume={"turn": 1, "index": 0})
    server.gate.set()
    assert (await wire.first("done"))["status"] == "completed" and server.orders == ["roses"]


async def test_a_retry_and_regenerate_do_not_run_it_again_and_export_keeps_it(server):
    server.gate.set()
    server.chat.then(ORDER, fails(401), ORDER, "[EMOTION:happy] Done.")
    server.chat.then(calls(("order", {"item": "Red roses"})))
    wire = await server.hello(conversation_id="c", audio=False)
    for status in ("failed", "completed"):
        assert (await wire.turn("Roses, please", request_id="r"))[-1]["status"] == status
    await wire.send("regenerate")
    assert (await wire.first("done"))["status"] == "completed" and server.orders == ["roses"]
    assert all("Order 41" in result for result in results(server.chat.prompt))

    _, export = await server.http("GET", "/v1/export")
    await server.http("DELETE", "/v1/conversations/c")
    assert "Order 41" not in str(await server.http("GET", "/v1/export"))
    await server.http("POST", "/v1/import?user=moved", json=export)
    _, body = await server.http("GET", "/v1/conversations/c/messages?user=moved")
    assert body["messages"][0]["tool_calls"][0]["result"] == "Order 41 is placed."


async def test_a_call_outlasts_kill_9_and_is_not_made_again(tmp_path):
    async with running(Guest, data_dir=tmp_path) as server:
        settings = standing_in(server.chat, server.speech) | {"data_dir": tmp_path}
        server.chat.then(ORDER, ORDER)
        hello = {"conversation_id": "c", "resumable": True, "tools": [{"name": "order"}]}
        async with process(**settings) as doomed:
            wire = await doomed.hello(**hello)
            await wire.send("text", text="Roses, please", request_id="r")
            await wire.first("tool_call")
        wire = await server.hello(**hello)
        events = await wire.turn("Roses, please", request_id="r")
        assert events[-1]["status"] == "completed" and "tool_call" not in str(events)
        assert await outcomes(server) == ["unknown", "failed"]


async def test_a_guess_runs_no_tool_until_the_user_has_finished():
    async with TranscriptionStandIn("Order roses") as ears, running(**ears.settings) as server:
        with_order(server).gate.set()
        server.chat.then(calls(("order", {"item": "too soon"})), ORDER)
        wire = await server.hello(listen="push")
        for count in (1, 2):
            await wire.ws.send(sounds.pcm(sounds.join(sounds.say("And then."), sounds.room(0.5))))
            await until(lambda n=count: len(server.chat.requests) == n and not server.chat.active)
            await asyncio.sleep(0.1)
            assert not server.orders
        await wire.send("audio_end")
        assert (await wire.first("done"))["status"] == "completed" and server.orders == ["roses"]
