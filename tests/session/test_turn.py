import asyncio
import json
from pathlib import Path

import pytest
from loguru import logger

from tests import ordering
from tests.server import only, running, texts, until
from tests.standins.chat import fails, waits
from tests.standins.speech import tone
from voice_companion import logs
from voice_companion.core.emotion import Emotion
from voice_companion.wiring.engines import open_llm_service


@pytest.fixture
def log():
    lines = []
    sink = logger.add(lambda message: lines.append(message.record), level="DEBUG")
    yield lines
    logger.remove(sink)


async def test_emotion_comes_first_then_each_sentence_before_its_audio(server):
    wire = await server.hello(conversation_id="c")
    events = await wire.turn("I got the job!", request_id="r1")
    ordering.check(wire.seen)
    assert events[0] == {
        "type": "emotion",
        "turn": 1,
        "request_id": "r1",
        "emotion": "happy",
        "name": "happy",
        "intensity": 0.7,
        "source": "tag",
    }
    assert texts(events) == ["That is wonderful news.", "Tell me more about it!"]
    assert {frame["index"] for frame in only(events, "audio")} == {0, 1}
    assert not only(events, "delta")
    assert events[-1]["timings"]["emotion_ms"] <= events[-1]["timings"]["first_audio_ms"]
    assert await server.history("c") == [
        ("user", "I got the job!"),
        ("assistant", "That is wonderful news. Tell me more about it!"),
    ]


async def test_emotion_and_first_audio_do_not_wait_for_the_rest_of_the_reply(server):
    tagged, spoken = asyncio.Event(), asyncio.Event()

    async def script(stream):
        await stream.say("[EMOTION:sad]")
        await tagged.wait()
        await waits(spoken, "\nI am so sorry. That", " is hard.")(stream)

    server.chat.then(script)
    wire = await server.hello()
    await wire.send("text", text="Hi")
    assert (await wire.next())["emotion"] == "sad"
    tagged.set()
    await wire.first("audio")
    spoken.set()
    assert (await wire.first("done"))["text"] == "I am so sorry. That is hard."


async def test_every_recorded_reply_holds_through_the_socket(server):
    lines = (Path(__file__).parents[1] / "core/text/replies.jsonl").read_text("utf-8").splitlines()
    wire = await server.hello(audio=False, deltas=True)
    for case in map(json.loads, lines):
        server.chat.usual = case["reply"]
        events = await wire.turn("Hello")
        [emotion] = only(events, "emotion")
        assert case.get("emotion") in (None, emotion["emotion"]), case
        assert case.get("source") in (None, emotion["source"]), case
        for kept in case.get("keep", ()):
            assert any(kept in chunk for chunk in texts(events)), case
        shown = "".join(texts(events, "delta"))
        assert not any(dropped in shown for dropped in case.get("drop", ())), case
        assert "".join(shown.split()) == "".join("".join(texts(events)).split())
    assert not server.speech.requests


async def test_chunks_without_choices_or_content_lose_no_word(server):
    async def script(stream):
        await stream.event({"choices": []})
        await stream.raw(b": keep-alive\r\n\r\n")
        await stream.say("[EMOTION:happy] One ")
        for choice in ({"delta": {"content": None}}, {"delta": {}}, {}, {"delta": None}):
            await stream.event({"choices": [choice]})
        await stream.event({"choices": [{"delta": {"reasoning_content": "Hmm."}}]})
        await stream.say("two.")
        await stream.event({"choices": [{"finish_reason": "stop"}]})
        await stream.event({"choices": None, "usage": {}})

    server.chat.then(script)
    done = (await (await server.hello()).turn("Hi"))[-1]
    assert (done["status"], done["text"]) == ("completed", "One two.")


@pytest.mark.parametrize("empty", ["", "[EMOTION:happy]", "<think>Well.</think> ..."])
async def test_empty_reply_is_retried_once_and_then_fails(server, empty):
    server.chat.then(empty, empty)
    wire = await server.hello()
    events = await wire.turn("Hi")
    assert [error["code"] for error in only(events, "error")] == ["empty_reply"]
    assert events[-1]["status"] == "failed"
    assert (len(server.chat.requests), server.speech.requests) == (2, [])
    assert (await wire.turn("Hi again"))[-1]["status"] == "completed"
    ordering.check(wire.seen)


async def test_emotion_stands_when_the_reply_is_retried(server):
    server.chat.then("[EMOTION:sad]", "[EMOTION:happy] Here I am.")
    events = await (await server.hello()).turn("Hi")
    assert [event["emotion"] for event in only(events, "emotion")] == ["sad"]
    assert texts(events) == ["Here I am."]


async def test_audio_keeps_its_order_when_a_later_chunk_is_ready_first(server):
    second_done = asyncio.Event()

    async def behave(body, reply):
        if body["input"].startswith("That"):
            await second_done.wait()
        else:
            await reply.send()
            second_done.set()

    server.speech.behave = behave
    wire = await server.hello()
    frames = only(await wire.turn("Hi"), "audio")
    ordering.check(wire.seen)
    assert b"".join(frame["pcm"] for frame in frames) == tone(230) + tone(220)


@pytest.mark.parametrize("fault", ["fail", "hang"])
async def test_text_still_arrives_when_speech_fails(fault):
    async def behave(body, reply):
        if body["input"].startswith("Three"):
            await reply.hang() if fault == "hang" else reply.fail()

    async with running(tts_timeout_s=1) as server:
        server.speech.behave = behave
        server.chat.then("[EMOTION:happy] One is here. Two is here. Three is here. Four is here.")
        wire = await server.hello()
        events = await wire.turn("Hi")
        assert len(texts(events)) == 4
        assert {frame["index"] for frame in only(events, "audio")} == {0, 1}
        assert (events[-2]["code"], events[-1]["status"]) == ("tts_failed", "completed")
        assert only(await wire.turn("Again"), "audio")
        ordering.check(wire.seen)


async def test_emotion_reaches_the_voice(server):
    server.chat.then("[EMOTION:sad] Here we are.", "[EMOTION:excited] Here we are.")
    wire = await server.hello()
    await wire.turn("One")
    await wire.turn("Two")
    sad, excited = server.speech.requests
    assert sad["speed"] < excited["speed"]


async def test_endless_reply_is_cut_at_a_sentence_and_the_model_is_stopped():
    async def endless(stream):
        await stream.say("[EMOTION:happy]")
        while True:
            await stream.say("And so it goes on. ")

    async with running(reply_tokens=50) as server:
        server.chat.then(endless)
        done = (await (await server.hello()).turn("Hi"))[-1]
        assert done["status"] == "completed"
        assert done["text"].endswith("on.") and len(done["text"]) < 150
        await until(lambda: server.chat.active == 0)


async def test_greeting_without_a_tag_is_friendly_and_history_still_starts_on_a_user(server):
    server.chat.then("I am so sorry to see you.")
    wire = await server.hello(greeting=True, conversation_id="c")
    assert (await wire.first("emotion"))["emotion"] == "friendly"
    await wire.first("done")
    await wire.turn("Hi")
    assert [m["role"] for m in server.chat.prompt] == ["system", "user", "assistant", "user"]
    assert (await server.history("c"))[0] == ("assistant", "I am so sorry to see you.")


@pytest.mark.parametrize(("language", "word"), [("en", "Hello"), ("zh-CN", "你好")])
async def test_stock_greeting_stands_in_for_a_failed_model(server, log, language, word):
    server.chat.then(fails(500))
    events = await (await server.hello(greeting=True, language=language)).through("done")
    assert events[0]["emotion"] == "friendly" and only(events, "audio")
    assert events[-1]["status"] == "completed" and word in events[-1]["text"]
    assert any(r["level"].name == "WARNING" and "stock greeting" in r["message"] for r in log)


@pytest.mark.parametrize("show", [False, True])
async def test_logs_carry_the_request_id_and_text_only_when_asked(server, log, monkeypatch, show):
    monkeypatch.setattr(logs, "_show_content", show)
    server.chat.then("[EMOTION:happy] Marmalade {0}.", "Marmalade.", "[EMOTION:zorp] Marmalade.")
    wire = await server.hello()
    for request_id in ("tagged", "bare", "unknown"):
        await wire.turn("Hi", request_id=request_id)

    def levels(request_id):
        return [r["level"].name for r in log if r["extra"].get("request_id") == request_id]

    assert sorted(levels("tagged")) == ["DEBUG", "INFO", "INFO"]
    assert sorted(levels("bare")) == sorted(levels("unknown")) == ["DEBUG", "INFO", "WARNING"]
    assert any("Marmalade" in record["message"] for record in log) == show


async def test_service_alone_yields_the_emotion_and_then_each_chunk(server):
    async with open_llm_service(server.settings) as llm:
        parts = [part async for part in llm.generate_response_stream("Hi", language="zh")]
    assert parts == [
        ("", Emotion.HAPPY),
        ("That is wonderful news.", Emotion.HAPPY),
        ("Tell me more about it!", Emotion.HAPPY),
    ]
    system = server.chat.prompt[0]["content"]
    assert "Chinese" in system and all(emotion in system for emotion in Emotion)
