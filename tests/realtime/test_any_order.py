"""A client's events in seeded orders, without waiting for the answers."""

import asyncio
import os
import random

import pytest

from tests.realtime.rig import STORY, WEATHER, calling, notices, said, speech
from tests.server import only, until
from tests.standins.chat import calls

SEEDS = range(int(os.environ.get("REALTIME_SEEDS", 3)))
STEPS = 60


@pytest.mark.parametrize("seed", SEEDS)
async def test_any_order_leaves_a_conversation_that_goes_on(server, seed):
    luck = random.Random(seed)

    async def answer(stream):
        if stream.body.get("tools") and luck.random() < 0.3:
            wanted = [("get_weather", {"city": str(luck.random())})] * luck.randint(1, 2)
            return await calls(*wanted, after=luck.choice(["", STORY]))(stream)
        await stream.say(STORY, 40, luck.choice([0, 0.02]))
        return await stream.finish()

    def recent(kind=None):
        items = [event["item"] for event in only(caller.seen, "conversation.item.added")]
        fitting = [item for item in items if kind in (None, item["type"], item.get("role"))]
        return luck.choice(fitting[-3:] or [{"id": "none", "call_id": "none"}])

    def detect():
        flags = {name: luck.random() < 0.7 for name in ("create_response", "interrupt_response")}
        detection = luck.choice([None, {"type": "server_vad", **flags}])
        session = {"type": "realtime", "audio": {"input": {"turn_detection": detection}}}
        return caller.send("session.update", session=session)

    def truncate():
        cut = {"item_id": recent("assistant")["id"], "audio_end_ms": luck.randint(0, 1500)}
        return caller.send("conversation.item.truncate", content_index=0, **cut)

    deeds = [
        *[lambda: caller.send("response.create")] * 3,
        *[lambda: asyncio.sleep(0.05)] * 4,
        *[lambda: caller.output(recent("function_call"), "21 degrees")] * 2,
        lambda: caller.add("Some words.", luck.choice(["user", "user", "assistant", "system"])),
        lambda: caller.add("A question?"),
        lambda: caller.append(speech(silence_s=luck.choice([0, 2])), 48_000),
        lambda: caller.send("input_audio_buffer.commit"),
        lambda: caller.send("input_audio_buffer.clear"),
        lambda: caller.send("response.cancel"),
        lambda: caller.send("conversation.item.delete", item_id=recent()["id"]),
        detect,
        truncate,
    ]

    async def read():
        while True:
            await caller.next()

    async def is_answered():
        await caller.send("response.create", response={"metadata": {"last": "yes"}})
        await asyncio.sleep(0.05)
        return said(caller.seen).endswith("Goodbye.") and ends_with_the_last()

    def ends_with_the_last():
        return any(done["response"]["metadata"] for done in only(caller.seen, "response.done"))

    server.chat.usual = answer
    async with calling(server) as caller:
        await caller.update(tools=[WEATHER])
        reading = asyncio.create_task(read())
        for _ in range(STEPS):
            await luck.choice(deeds)()
        server.chat.usual = "[EMOTION:happy]\nGoodbye."
        await caller.add("That is all.")
        await caller.send("response.cancel")
        await until(is_answered)
        reading.cancel()

    assert not notices(caller.seen)
    expected = ("response_cancel", "conversation_already", "item_", "invalid_tool", "input_audio")
    assert all(e["error"]["code"].startswith(expected) for e in only(caller.seen, "error"))
    ends = [done["response"] for done in only(caller.seen, "response.done")]
    assert [end["status_details"] for end in ends if end["status"] == "failed"] == []
