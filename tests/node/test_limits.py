import asyncio

from tests.server import running, until
from tests.standins.chat import waits
from voice_companion.http.site import MAX_BODY_BYTES
from voice_companion.session import outbox


async def refusal(server, **hello):
    wire = await server.socket()
    await wire.send("hello", **hello)
    error = await wire.next()
    assert error["fatal"]
    return error


async def test_rate_limit_counts_a_users_connections_together_and_spares_the_running_turn():
    gate = asyncio.Event()
    async with running(turns_per_minute=2) as server:
        await (await server.hello(user="ann")).turn("One")
        server.chat.then(waits(gate, "[EMOTION:happy]", " Unhurried."))
        wire = await server.hello(user="ann", conversation_id="c")
        await wire.send("text", text="Two")
        await wire.send("text", text="Three", request_id="r")
        error = await wire.first("error")
        assert (error["code"], error["request_id"]) == ("rate_limited", "r")
        assert 0 < error["retry_after_ms"] <= 60_000
        gate.set()
        assert (await wire.first("done"))["status"] == "completed"
        assert await server.history("c", "ann") == [("user", "Two"), ("assistant", "Unhurried.")]
        assert (await (await server.hello(user="bob")).turn("One"))[-1]["status"] == "completed"


async def test_connections_are_limited_for_each_user_and_each_node():
    async with running(connections_per_user=2, max_sessions=4) as server:
        await server.hello(user="ann", conversation_id="a")
        second = await server.hello(user="ann")
        assert (await refusal(server, user="ann"))["code"] == "too_many_connections"
        await server.hello(user="ann", conversation_id="a")
        for user in ("bob", "cat"):
            await server.hello(user=user)
        assert (await refusal(server, user="dan"))["retry_after_ms"] > 0
        await second.ws.close()
        await server.hello(user="dan")


async def test_overload_refuses_new_turns_and_lets_running_ones_finish():
    gate = asyncio.Event()
    async with running(max_turns=2) as server:
        server.chat.usual = waits(gate, "[EMOTION:happy]", " Done now.")
        wires = [await server.hello(user=f"user{number}") for number in range(5)]
        for wire in wires:
            await wire.send("text", text="Hi")
        answers = [await wire.next() for wire in wires]
        assert [a.get("code") for a in answers] == [None, None, *["overloaded"] * 3]
        assert answers[-1]["retry_after_ms"] >= 1000
        gate.set()
        for wire in wires[:2]:
            assert (await wire.first("done"))["status"] == "completed"
        assert (await wires[-1].turn("Hi"))[-1]["status"] == "completed"


async def test_client_that_stops_reading_holds_up_its_own_synthesis_only(server, monkeypatch):
    monkeypatch.setattr(outbox, "STALL_S", 2)
    server.speech.ms_per_char = 1000
    server.chat.then(
        "[EMOTION:happy]" + "".join(f" This is long sentence number {n}." for n in range(50))
    )
    deaf = await server.hello(user="deaf", conversation_id="c")
    deaf.ws.transport.pause_reading()
    await deaf.send("text", text="Talk")
    await until(lambda: server.speech.requests)
    assert (await (await server.hello()).turn("Hi"))[-1]["status"] == "completed"

    async def dropped():
        return "companion_open_sessions 1.0" in (await server.http("GET", "/metrics"))[1]

    await until(dropped)
    assert len(server.speech.requests) < 10
    assert len(str(await server.history("c", "deaf"))) < 100


async def test_import_past_the_limit_is_refused(server):
    async def blocks():
        for _ in range(MAX_BODY_BYTES // 2**20 + 1):
            yield b" " * 2**20

    status, body = await server.http("POST", "/v1/import", data=blocks())
    assert (status, body["error"]["code"]) == (413, "too_large")
