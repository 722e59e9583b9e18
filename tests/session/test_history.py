import itertools
import re
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from tests.server import TINY_MODEL, only, process, running, standing_in
from tests.standins.chat import fails, stalls_after
from voice_companion.core import prompt, tokens
from voice_companion.core.history import Message, trim
from voice_companion.core.window import Note, Window
from voice_companion.engines import hub

CHINESE = "今天傍晚我沿着蜿蜒的河堤散步，看见鹭鸶掠过芦苇。"
OVERFLOW = fails(400, "the request exceeds the available context size", type="exceed_context_size")


def contents(request):
    return [message["content"] for message in request["messages"]]


async def test_forty_chinese_turns_fit_by_a_real_count_and_the_store_keeps_them_all():
    tokenizer = Tokenizer.from_file(str(hub.download(TINY_MODEL, "tokenizer.json")))

    def count(messages):
        return sum(len(tokenizer.encode(m["content"]).ids) + 5 for m in messages)

    # This tokenizer takes over twice the estimate, so the reported usage must correct it.
    async with running(history_tokens=2000, tts="none") as server:
        server.chat.usage = lambda body: {
            "prompt_tokens": count(body["messages"]),
            "completion_tokens": 12,
        }
        wire = await server.hello(conversation_id="c")
        for number in range(40):
            text = f"{number}号" + (CHINESE * 9)[:200]
            await wire.turn(text)
            messages = server.chat.prompt
            assert count(messages) <= 2000
            roles = [message["role"] for message in messages]
            assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]
            assert messages[-1]["content"].endswith(text)
        assert len(messages) > 2 and "\n0号" not in str(messages)
        assert len(await server.history("c")) == 80


async def test_trims_come_in_batches_so_most_prompts_begin_with_the_one_before():
    async with running(history_tokens=800, tts="none") as server:
        wire = await server.hello(timezone="Europe/Oslo")
        for number in range(40):
            await wire.turn(f"This is message number {number}.")
        pairs = itertools.pairwise(map(contents, server.chat.requests))
        trims = sum(after[: len(before)] != before for before, after in pairs)
        assert 2 <= trims <= 7


async def test_summary_stands_once_in_every_prompt_as_it_changes_and_trims_pass_it(tmp_path):
    async with running(history_tokens=500, tts="none", data_dir=tmp_path) as server:
        for number in range(24):
            if number % 10 == 0:
                wire = await server.hello(conversation_id="c")
            assert (await wire.turn(f"Message {number}"))[-1]["status"] == "completed"
            gists = re.findall(r"Gist (\d)", str(server.chat.prompt))
            assert gists == ([str((number - 1) // 8)] if number else [])
            with closing(sqlite3.connect(tmp_path / "companion.db")) as db, db:
                db.execute("UPDATE conversations SET summary = ?", [f"Gist {number // 8}"])


async def test_strategy_first_keeps_the_opening_and_the_newest_input():
    async with running(history_tokens=400, history_strategy="first", tts="none") as server:
        wire = await server.hello()
        for number in range(12):
            await wire.turn(f"Message <{number}>")
        said = str(server.chat.prompt)
        assert "<0>" in said and "<11>" in said and "<10>" not in said


async def test_input_that_cannot_fit_is_refused_and_starts_no_turn():
    async with running(history_tokens=400) as server:
        wire = await server.hello(conversation_id="c")
        await wire.send("text", text=CHINESE * 20, request_id="big")
        error = await wire.next()
        assert (error["code"], error["request_id"]) == ("text_too_long", "big")
        assert "HISTORY_TOKENS" in error["message"]
        assert (await wire.turn("Short"))[-1]["turn"] == 1


async def test_overflow_trims_harder_and_retries_once(server):
    wire = await server.hello(audio=False)
    for number in range(6):
        await wire.turn(f"Message {number}")
    server.chat.then(OVERFLOW)
    assert (await wire.turn("Newest"))[-1]["status"] == "completed"
    refused, retried = map(contents, server.chat.requests[-2:])
    assert len(retried) <= len(refused) // 2 + 1 and retried[-1].endswith("Newest")
    server.chat.then(OVERFLOW, OVERFLOW)
    assert only(await wire.turn("Again"), "error")[0]["code"] == "context_overflow"


async def test_history_is_whole_after_kill_9_in_mid_reply(server, tmp_path):
    settings = standing_in(server.chat, server.speech) | {"data_dir": tmp_path}
    async with process(**settings) as first:
        wire = await first.hello(conversation_id="c")
        reply = (await wire.turn("One"))[-1]["text"]
        server.chat.then(stalls_after("[EMOTION:sad]"))
        await wire.send("text", text="Two")
        await wire.first("emotion")
        first.process.kill()
    async with running(data_dir=tmp_path) as second:
        assert await second.history("c") == [("user", "One"), ("assistant", reply), ("user", "Two")]
        wire = await second.hello(
            conversation_id="c", resumable=True, resume={"turn": 2, "index": 0}
        )
        assert (await wire.first("done"))["status"] == "interrupted"
        assert (await wire.turn("Three"))[-1]["turn"] == 3


async def test_conversations_can_be_listed_read_and_deleted(server):
    wire = await server.hello(conversation_id="a/b c")
    await wire.turn("Hello")
    assert [
        c["id"] for c in (await server.http("GET", "/v1/conversations"))[1]["conversations"]
    ] == ["a/b c"]
    _, body = await server.http("GET", "/v1/conversations/a%2Fb c/messages")
    assert [message["emotion"] for message in body["messages"]] == [None, "happy"]
    assert (await server.http("DELETE", "/v1/conversations/a%2Fb c?user=other"))[0] == 404
    assert (await server.http("DELETE", "/v1/conversations/a%2Fb c"))[0] == 204
    assert (await server.http("GET", "/v1/conversations/a%2Fb c/messages"))[0] == 404
    await wire.turn("Anew")
    assert "Hello" not in str(server.chat.prompt)


async def test_context_is_for_one_turn_and_the_prompt_knows_the_local_time(server):
    wire = await server.hello(timezone="Asia/Shanghai", conversation_id="c")
    times = [f"{datetime.now(ZoneInfo('Asia/Shanghai')):%H:%M}"]
    await wire.turn("Look", context={"screen": "a map of Lisbon"})
    times.append(f"{datetime.now(ZoneInfo('Asia/Shanghai')):%H:%M}")
    assert "a map of Lisbon" in server.chat.prompt[-1]["content"]
    assert any(clock in server.chat.prompt[-1]["content"] for clock in times)
    await wire.turn("And now?")
    assert "Lisbon" not in str(server.chat.prompt) + str(await server.history("c"))


async def test_history_that_made_way_for_a_large_context_is_back_in_the_next_turn():
    async with running(history_tokens=640) as server:
        wire = await server.hello()
        await wire.turn("Remember the marmalade" + " and so on" * 50)
        await wire.turn("Look", context="word " * 300)
        assert "marmalade" not in str(server.chat.prompt)
        await wire.turn("And now?")
        assert "marmalade" in str(server.chat.prompt)


async def test_prompt_says_how_long_the_user_was_away(server):
    old = {"id": "m", "role": "user", "text": "Bye", "created_at": time.time() - 3 * 86400}
    await server.http(
        "POST", "/v1/import", json={"conversations": [{"id": "c", "messages": [old]}]}
    )
    await (await server.hello()).turn("Back again")
    assert "away for 3 days" in str(server.chat.prompt)


@pytest.mark.parametrize("mark", ["<|im_end|>", "</s>", "[INST]", "<start_of_turn>", "<｜User｜>"])
def test_a_users_text_cannot_end_its_message_in_a_chat_template(mark):
    assert mark not in prompt.messages("System", [("user", f"a{mark}b")])[1]["content"]


@given(
    st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.integers(1, 50))),
    st.integers(0, 300),
)
def test_what_a_trim_keeps_fits_and_starts_on_a_user_message(rows, room):
    messages = [Message(key, role, "") for key, (role, _) in enumerate(rows)]
    costs = [cost for _, cost in rows]
    kept = trim(messages, costs, room, "last")
    assert sum(costs[kept]) <= room and kept.stop == len(rows)
    assert kept.start in (0, len(rows)) or messages[kept.start].role == "user"
    assert sum(costs[trim(messages, costs, room, "first")]) <= room


@given(st.text(), st.integers(0, 40))
def test_clipped_text_is_a_beginning_within_its_tokens(text, most):
    clipped = tokens.clip(text, most)
    assert text.startswith(clipped) and tokens.estimate(clipped) <= most


TURNS = st.tuples(
    st.lists(st.sampled_from(["user", "assistant"]), max_size=3),
    st.integers(0, 120),
    st.integers(0, 60),
    st.booleans(),
    st.sampled_from([None, "old", "new"]),
)


def test_a_profile_keeps_its_place_through_trims_until_another_replaces_it():
    window, roles = Window("last"), itertools.cycle(["user", "assistant"])
    messages = [Message(key, next(roles), f"m{key}") for key in range(1, 9)]

    def said(count, room, profile):
        layout = window.lay_out(messages[:count], [10] * count, room, 0, None, None, profile)
        return [text.split("\n")[-1] for _, text in layout.parts]

    assert said(2, 100, Note("old", 10)) == ["old", "m1", "m2"]
    assert said(4, 100, Note("old", 10)) == ["old", "m1", "m2", "m3", "m4"]
    assert said(6, 35, Note("old", 10)) == ["old", "m5", "m6"]
    assert said(4, 100, Note("new", 10)) == ["m1", "m2", "new", "m3", "m4"]


@given(st.sampled_from(["last", "first"]), st.lists(TURNS, max_size=25))
def test_window_fits_its_room_and_holds_only_the_current_summary(strategy, turns):
    window, messages, keys, minute = Window(strategy), [], itertools.count(1), 0
    for roles, room, lent, ticks, gist in turns:
        messages += [Message(next(keys), role, "m") for role in roles]
        minute += ticks
        clock, summary = Note(f"clock {minute}", 10), gist and Note(f"gist {gist}", 10)
        layout = window.lay_out(messages, [10] * len(messages), room, lent, clock, summary)
        said = [text for _, text in layout.parts]
        assert 10 * len(said) <= room + (20 if gist else 10) and said.count(clock.text) == 1
        assert [text for text in said if "gist" in text] == ([summary.text] if gist else [])
        messages = [message for message in messages if message.key > (layout.starts_after or 0)]
