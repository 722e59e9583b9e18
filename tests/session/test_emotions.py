"""An emotion for each sentence: on the wire, in the voice, and in history."""

import asyncio

import pytest

from tests.bench.cheerful import measure
from tests.server import only, running, texts
from tests.standins.chat import calls, waits
from voice_companion import open_llm_service
from voice_companion.core.shifts import without_later_tags
from voice_companion.engines.llm.remote import RemoteModel

GLAD, SORRY, ASKS = "You got the job!", "But I'm sorry your cat died.", "When do you start?"
TAGGED = "[EMOTION:happy 0.9] One is here. [EMOTION:sad 0.4] Two is here. Three is here."
HAPPY_THEN_SAD = [("happy", 0.9), ("sad", 0.4), ("sad", 0.4)]
RUNS = [
    {"text": "One is here.", "emotion": "happy", "name": "happy", "intensity": 0.9},
    {"text": "Two is here. Three is here.", "emotion": "sad", "name": "sad", "intensity": 0.4},
]
LOOK = {"name": "look", "description": "Looks.", "parameters": {"type": "object"}}


def emotions(events):
    return [event["emotion"] for event in only(events, "sentence")]


def felt(events):
    return [(event["emotion"], event["intensity"]) for event in only(events, "sentence")]


def at_once(text):
    async def script(stream):
        await stream.say(text, size=len(text))
        await stream.finish()

    return script


async def answer(server, reply, message="Guess what.", **hello):
    server.chat.then(reply)
    return await (await server.hello(**hello)).turn(message)


async def last_reply(server, user="local"):
    _, body = await server.http("GET", "/v1/conversations/c/messages", params={"user": user})
    return body["messages"][-1]


def prompted(server):
    return server.chat.requests[-1]["messages"][-2]["content"]


async def test_later_tag_changes_the_sentences_and_their_voice_but_not_the_event(server):
    events = await answer(server, TAGGED)
    assert [(e["emotion"], e["intensity"]) for e in only(events, "emotion")] == [("happy", 0.9)]
    assert felt(events) == HAPPY_THEN_SAD
    how = {body["input"]: body["instructions"] for body in server.speech.requests}
    assert "happy" in how["One is here."]
    assert "sad" in how["Two is here."]
    assert how["Three is here."] == how["Two is here."]


async def test_later_tag_outranks_the_words_and_an_unknown_one_changes_nothing(server):
    reply = f"[EMOTION:sad] {GLAD} [EMOTION:excited] {SORRY} [EMOTION:zorp] {ASKS}"
    assert emotions(await answer(server, reply)) == ["sad", "excited", "excited"]


@pytest.mark.parametrize(
    "reply",
    [
        f"[EMOTION:happy] {GLAD} {SORRY} {ASKS}",
        "[EMOTION:happy] 你得到那份工作了！但是很遗憾你的猫死了。什么时候上班？",
        at_once(f"{GLAD} {SORRY} {ASKS}"),
    ],
    ids=["en", "zh", "untagged"],
)
async def test_sentence_that_clearly_turns_needs_no_tag(server, reply):
    events = await answer(server, reply)
    assert [event["emotion"] for event in only(events, "emotion")] == ["happy"]
    assert emotions(events) == ["happy", "sad", "sad"]


async def test_untagged_reply_is_read_as_far_as_it_has_come_and_no_further(server):
    opening, rest = "As for the meeting on Tuesday, ", "that was outrageous and so unfair!"
    assert only(await answer(server, at_once(opening + rest)), "emotion")[0]["emotion"] == "angry"
    server.chat.then(waits(asyncio.Event(), "Okay, it is on Tuesday. The", rest))
    wire = await server.hello()
    await wire.send("text", text="When?")
    assert (await wire.first("emotion"))["emotion"] == "neutral"


async def test_only_mixed_news_lets_words_turn_a_sad_reply_cheerful(server):
    reply = "[EMOTION:sad] I'm so sorry about your dog. But congratulations on the promotion!"
    assert emotions(await answer(server, reply, "My dog died.")) == ["sad", "sad"]
    mixed = "I got promoted, and my dog died."
    assert emotions(await answer(server, reply, mixed)) == ["sad", "happy"]


async def test_grammar_offers_no_cheer_after_bad_news_but_glad_words_get_it_after_mixed():
    async with running(llm_grammar="gbnf") as server:
        reply = f"[EMOTION:gentle] Congratulations on the promotion! {SORRY}"
        for message, offers_cheer, expected in [
            ("I got promoted!", True, ["gentle", "gentle"]),
            ("I don't really know anyone here", False, ["gentle", "gentle"]),
            ("I got promoted, and my dog died.", False, ["happy", "sad"]),
        ]:
            assert emotions(await answer(server, reply, message)) == expected
            assert ('"excited"' in server.chat.requests[-1]["grammar"]) is offers_cheer


async def test_untagged_cheer_is_gentle_after_bad_news(server):
    assert emotions(await answer(server, "That's wonderful!", "I passed my exam!")) == ["happy"]
    assert emotions(await answer(server, "That's wonderful!", "My dog died.")) == ["gentle"]


async def test_no_sentence_is_cheerful_or_angry_in_a_crisis(server):
    reply = (
        "[EMOTION:sad] I hear you. [EMOTION:excited] I'm here with you. "
        "[EMOTION:sad] That is so heavy. I'm so happy you told me! [EMOTION:angry] Stay with me."
    )
    events = await answer(server, reply, "I want to kill myself.")
    by_text = dict(zip(texts(events), emotions(events), strict=True))
    assert by_text["I'm here with you."] == emotions(events)[-1] == "gentle"
    assert set(by_text.values()) == {"sad", "gentle"}


async def test_crisis_that_the_model_reports_holds_for_the_rest_of_the_turn(server):
    server.chat.then(calls(("look", {}), after="[EMOTION:happy] One is here. [CRISIS] I am here."))
    server.chat.then("[EMOTION:excited] I am still here.")
    wire = await server.hello(tools=[LOOK])
    await wire.send("text", text="Guess what.")
    await wire.send("tool_result", call_id=(await wire.first("tool_call"))["call_id"], result=1)
    await wire.through("done")
    assert emotions(wire.seen)[1:] == ["gentle", "gentle"]


async def test_emotion_goes_on_after_a_tool_call_and_can_change_there(server):
    server.chat.then(calls(("look", {}), after="[EMOTION:worried] Let me look."))
    server.chat.then("It is on Tuesday. [EMOTION:happy] It is at noon.")
    wire = await server.hello(tools=[LOOK])
    await wire.send("text", text="When is it?")
    await wire.send("tool_result", call_id=(await wire.first("tool_call"))["call_id"], result=1)
    await wire.through("done")
    assert emotions(wire.seen) == ["worried", "worried", "happy"]
    assert len(only(wire.seen, "emotion")) == 1


async def test_clause_that_the_screen_holds_keeps_its_own_emotion(server):
    reply = "[EMOTION:friendly] I am an AI companion, [EMOTION:sad] and I have no body."
    events = await answer(server, reply, "Are you a real human?")
    assert list(zip(texts(events), emotions(events), strict=True)) == [
        ("I am an AI companion,", "friendly"),
        ("and I have no body.", "sad"),
    ]


async def test_emotions_are_listed_prompted_and_moved_with_an_export(database_url):
    async with running(database_url=database_url) as server:
        await answer(server, TAGGED, conversation_id="c")
        assert (await last_reply(server))["emotions"] == RUNS
        _, exported = await server.http("GET", "/v1/export")
        status, _ = await server.http("POST", "/v1/import", params={"user": "b"}, json=exported)
        assert status == 200
        assert (await last_reply(server, "b"))["emotions"] == RUNS
        await answer(server, "[EMOTION:happy] Good.", conversation_id="c", user="b")
        assert prompted(server) == (
            "[EMOTION:happy 0.90]\nOne is here.\n[EMOTION:sad 0.40]\nTwo is here. Three is here."
        )
        assert "emotions" not in await last_reply(server, "b")


async def test_guessed_turn_goes_back_as_a_plain_tag(server):
    await answer(server, f"[EMOTION:happy] {GLAD} {SORRY}", conversation_id="c")
    await answer(server, "Good.", conversation_id="c")
    assert prompted(server) == f"[EMOTION:happy]\n{GLAD}\n[EMOTION:sad]\n{SORRY}"
    assert without_later_tags(prompted(server)) == f"[EMOTION:happy]\n{GLAD} {SORRY}"


@pytest.mark.parametrize("starts", [[3], [0, 0], [0, 5, 2], [0, 9]])
async def test_import_refuses_emotions_that_do_not_fit_their_text(server, starts):
    shifts = [{"start": start, "emotion": "sad"} for start in starts]
    message = {"role": "assistant", "text": "Oh no. Ah", "emotions": shifts}
    document = {"version": 1, "conversations": [{"id": "c", "messages": [message]}]}
    status, body = await server.http("POST", "/v1/import", json=document)
    assert status == 400
    assert "must rise from 0" in str(body)


@pytest.mark.parametrize("reconnects", [False, True])
async def test_interruption_cuts_the_emotions_with_the_words(server, reconnects):
    server.speech.ms_per_char = 500
    server.chat.then(TAGGED)
    wire = await server.hello(conversation_id="c")
    second = only(await wire.turn("Count."), "timing")[1]
    if reconnects:
        wire = await server.hello(conversation_id="c")
    await wire.send("interrupt", played_ms=second["start_ms"])
    assert (await wire.first("flush"))["text"] == "One is here."
    await wire.turn("Go on.")
    assert prompted(server) == "[EMOTION:happy 0.90]\nOne is here."
    _, body = await server.http("GET", "/v1/conversations/c/messages")
    assert body["messages"][1]["emotions"] == RUNS[:1]


async def test_resumed_sentences_have_the_emotions_that_they_had(server):
    await answer(server, TAGGED, conversation_id="c", resumable=True)
    wire = await server.hello(conversation_id="c", resumable=True, resume={"turn": 1, "index": 2})
    events = await wire.through("done")
    assert (events[0]["emotion"], events[0]["intensity"]) == ("happy", 0.9)
    assert felt(events) == HAPPY_THEN_SAD[2:]
    assert (await last_reply(server))["emotions"] == RUNS


async def test_python_stream_opens_once_and_gives_each_chunk_its_emotion(server):
    server.chat.then(TAGGED)
    async with open_llm_service(server.settings) as llm:
        assert [pair async for pair in llm.generate_response_stream("Count.")] == [
            ("", "happy"),
            ("One is here.", "happy"),
            ("Two is here.", "sad"),
            ("Three is here.", "sad"),
        ]


async def test_language_is_detected_once_a_turn(server, monkeypatch):
    asked = []
    monkeypatch.setattr(RemoteModel, "lacks", lambda _, text, wanted: asked.append(text))
    await answer(server, "Good.", "Hello.")
    assert asked == ["Hello."]


async def test_benchmark_of_cheer_reads_each_messages_emotion(server):
    server.chat.then("[EMOTION:excited] Wow!")
    server.chat.then("[EMOTION:sad] Oh no.")
    got = await measure(server, [("bad", "I am alone."), ("bad", "我很孤单。")])
    assert got == [("I am alone.", "excited"), ("我很孤单。", "sad")]
