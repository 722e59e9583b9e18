"""One turn of the session is several responses when it calls the client's tools."""

import json

import pytest

from tests.realtime.rig import WEATHER, audio_of, calling, kinds, outcome, reply_id, said, serving
from tests.server import only, until
from tests.standins.chat import calls, stalls_after
from voice_companion.session import responder

PARIS, ROME = (("get_weather", {"city": city}) for city in ("Paris", "Rome"))
SUNNY = "[EMOTION:happy]\nIt is sunny there today. Enjoy the long warm afternoon outside."
CHECKING = "[EMOTION:friendly]\nLet me check that for you."


def results(server):
    return [m["content"] for m in server.chat.prompt if m["role"] == "tool"]


def offered(server):
    return {tool["function"]["name"] for tool in server.chat.requests[-1].get("tools", ())}


@pytest.fixture
async def caller(caller):
    await caller.update(tools=[WEATHER | {"strict": True}])
    return caller


async def test_a_call_ends_its_response_and_the_next_one_has_the_result(server, caller):
    server.chat.usage = lambda _: {"prompt_tokens": 100, "completion_tokens": 10}
    server.chat.then(calls(PARIS), SUNNY)
    first = await caller.ask("How is Paris?")
    assert kinds(first)[3:] == [
        *("response.output_item.added", "conversation.item.added"),
        *("response.function_call_arguments.delta", "response.function_call_arguments.done"),
        *("response.output_item.done", "conversation.item.done", "response.done"),
    ]
    assert first[3]["item"]["status"] == "in_progress"
    [call] = outcome(first)["output"]
    assert (call["name"], json.loads(call["arguments"])) == PARIS

    await caller.output(call, "21 degrees")
    await caller.update(instructions="You are now the travel desk.", tools=[])
    assert len(server.chat.requests) == 1
    second = await caller.respond()

    assert said(second).startswith("It is sunny") and results(server) == ["21 degrees"]
    assert "travel desk" in server.chat.prompt[0]["content"]
    assert "get_weather" not in offered(server)
    assert [outcome(events)["usage"]["total_tokens"] for events in (first, second)] == [110, 110]


async def test_words_before_a_call_are_whole_and_each_item_has_its_own_clock(server, caller):
    server.speech.ms_per_char = 60
    server.chat.then(calls(PARIS, after=CHECKING), SUNNY)
    first = await caller.ask("How is Paris?")
    words, call = outcome(first)["output"]
    assert words["content"][0]["transcript"] == "Let me check that for you."
    assert len(audio_of(first)) >= 48 * 60 * 26

    await caller.output(call, "21 degrees")
    second = await caller.respond()
    later = only(second, "response.output_audio_transcript.delta")[1]
    await caller.truncate(reply_id(second), len(audio_of(second[: second.index(later)])) // 48)
    kept = "Let me check that for you. It is sunny there today."
    assert await caller.history() == [("user", "How is Paris?"), ("assistant", kept)]


async def test_a_request_after_each_of_two_outputs_gives_one_answer(server, caller):
    server.chat.then(calls(PARIS, ROME), SUNNY)
    paris, rome = outcome(await caller.ask("Paris or Rome?"))["output"]
    await caller.output(rome, "25 degrees")
    await caller.send("response.create")
    await caller.output(paris, "21 degrees")
    await caller.through("response.done")

    assert results(server) == ["21 degrees", "25 degrees"]
    assert (outcome(await caller.respond())["output"], len(server.chat.requests)) == ([], 2)


async def test_a_new_message_need_not_wait_for_a_call_and_its_output_is_still_kept(server, caller):
    server.chat.then(calls(PARIS))
    [call] = outcome(await caller.ask("How is Paris?"))["output"]
    server.chat.then(stalls_after(SUNNY + " And"))
    await caller.add("Hello?")
    await caller.send("response.create")
    await caller.first("response.output_audio.delta")
    await caller.output(call, "21 degrees")
    path = f"/v1/conversations/{outcome(caller.seen)['conversation_id']}/messages"

    async def is_kept():
        return "21 degrees" in json.dumps((await server.http("GET", path))[1])

    await until(is_kept)
    await caller.send("response.cancel")
    await caller.through("response.done")
    assert said(await caller.respond()) and "21 degrees" in json.dumps(server.chat.prompt)


async def test_a_late_output_is_taken_and_nothing_is_said_unasked(monkeypatch):
    monkeypatch.setattr(responder, "GO_ON_S", 0.01)
    ended = []

    def prepare(companion):
        @companion.on_usage
        async def meter(usage):
            ended.append(usage)

    async with serving(prepare, tool_timeout_s=0.1) as server, calling(server) as caller:
        server.chat.then(calls(PARIS), SUNNY)
        [call] = outcome(await caller.ask("How is Paris?", tools=[WEATHER]))["output"]
        await until(lambda: ended)
        await caller.refused("response.cancel")
        assert len(server.chat.requests) == 1

        await caller.output(call, "21 degrees")
        assert said(await caller.respond()).startswith("It is sunny")
        assert "get_weather returned: 21 degrees" in json.dumps(server.chat.prompt)


async def test_the_servers_tools_run_inside_a_response_and_none_means_none():
    def prepare(companion):
        @companion.tool
        async def count_stars() -> int:
            """Counts them."""
            return 7

    async with serving(prepare) as server, calling(server) as caller:
        server.chat.then(calls(("count_stars", {})), SUNNY)
        events = await caller.ask("How many?", tools=[WEATHER])
        assert [item["type"] for item in outcome(events)["output"]] == ["message"]
        assert results(server) == ["7"] and {"count_stars", "get_weather"} <= offered(server)

        await caller.ask("Thanks.", tools=[WEATHER], tool_choice="none")
        assert not offered(server)
