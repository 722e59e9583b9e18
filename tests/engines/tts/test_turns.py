"""Speech as a client of the real server meets it."""

import asyncio
from itertools import accumulate

import pytest

from tests.server import only, running, texts
from tests.standins.speech import tone
from voice_companion.core.speech import BYTES_PER_MS

SENTENCES = ["That was brave.", "You did well there.", "Now get some rest."]
REPLY = "[EMOTION:gentle]\n" + " ".join(SENTENCES)


def audio_of(events, index):
    return b"".join(frame["pcm"] for frame in only(events, "audio") if frame["index"] == index)


def codes(events):
    return [error["code"] for error in only(events, "error")]


async def test_chunks_without_words_never_reach_the_voice():
    async with running() as server:
        server.chat.replies.append("[EMOTION:neutral]\nFine. ... 🙂 ……")
        events = await (await server.hello()).turn("How are you?")
    assert (codes(events), events[-1]["status"]) == ([], "completed")
    assert len(server.speech.requests) == 1 and audio_of(events, 0)


async def test_a_slow_first_chunk_is_not_overtaken_and_timings_share_one_clock():
    async def slow_first(body, reply):
        await asyncio.sleep(0.3 if body["input"] == SENTENCES[0] else 0)

    async with running() as server:
        server.chat.replies.append(REPLY)
        server.speech.behave = slow_first
        events = await (await server.hello()).turn("I told them.")
    order = [frame["index"] for frame in only(events, "audio")]
    assert order == sorted(order)
    assert [audio_of(events, n) for n in range(3)] == [tone(10 * len(s)) for s in SENTENCES]
    timings = only(events, "timing")
    starts = list(accumulate((10 * len(s) for s in SENTENCES[:2]), initial=0))
    assert [timing["start_ms"] for timing in timings] == starts
    assert [timing["words"][0]["start_ms"] for timing in timings] == starts


@pytest.mark.parametrize("hangs", [False, True])
async def test_when_the_last_chunk_fails_the_others_play_and_the_next_turn_works(hangs):
    async def not_the_last(body, reply):
        if body["input"] == SENTENCES[-1]:
            await reply.hang() if hangs else reply.fail()

    async with running(tts_timeout_s=1) as server:
        server.chat.replies.append(REPLY)
        server.speech.behave = not_the_last
        wire = await server.hello()
        events, following = await wire.turn("I told them."), await wire.turn("Thanks.")
    assert texts(events) == SENTENCES
    assert [bool(audio_of(events, n)) for n in range(3)] == [True, True, False]
    assert (codes(events), events[-1]["status"]) == (["tts_failed"], "completed")
    assert audio_of(following, 0) and not codes(following)


async def test_piper_speaks_the_english_chunks_and_the_chinese_one_arrives_as_text(tmp_path):
    async with running(tts="piper", tts_voices_dir=tmp_path) as server:
        server.chat.replies.append("[EMOTION:happy]\n今天天气真好。That means it is a fine day.")
        events = await (await server.hello()).turn("Teach me a phrase.")
    assert texts(events) == ["今天天气真好。", "That means it is a fine day."]
    assert (codes(events), audio_of(events, 0)) == (["no_voice"], b"")
    [timing] = only(events, "timing")
    assert timing["duration_ms"] == pytest.approx(len(audio_of(events, 1)) / BYTES_PER_MS, abs=3)


async def test_edge_speaks_a_turn_with_one_connection_for_each_chunk(edge):
    async with running(tts="edge") as server:
        events = await (await server.hello()).turn("I went running.")
    assert audio_of(events, 0) and not codes(events)
    assert edge.connections == len(edge.requests) == 2
