"""The real voice detector, with a stand-in for the recogniser."""

import asyncio
import shutil
import subprocess
from base64 import b64encode

import numpy as np
import pytest
from aiohttp import web

from tests.realtime.rig import (
    MANUAL,
    STORY,
    audio_of,
    calling,
    kinds,
    notices,
    outcome,
    said,
    serving,
    speech,
)
from tests.server import only, until
from tests.standins.chat import stalls_after

TRANSCRIBED = "conversation.item.input_audio_transcription.completed"


def detecting(**options):
    return {"input": {"turn_detection": {"type": "server_vad", **options}}}


async def test_the_server_finds_the_turn_and_says_where_it_was(server, caller):
    await caller.append(bytes(48_000) + (spoken := speech()) + bytes(96_000))
    events = await caller.through("response.done")

    assert kinds(events)[:7] == [
        *(f"input_audio_buffer.{step}" for step in ("speech_started", "speech_stopped")),
        *("input_audio_buffer.committed", "conversation.item.added", "conversation.item.done"),
        *(TRANSCRIBED, "response.created"),
    ]
    assert len({event.get("item_id") or event["item"]["id"] for event in events[:6]}) == 1
    assert abs(events[0]["audio_start_ms"] - 1300) < 200
    assert 0 < events[1]["audio_end_ms"] - (1000 + len(spoken) // 48) < 1500
    assert events[5]["transcript"] == "Hello there."
    assert await caller.history() == [("user", "Hello there."), ("assistant", said(events))]


@pytest.mark.parametrize("interrupts", [True, False])
async def test_speech_over_a_response_cancels_it_unless_the_client_says_not_to(
    server, caller, interrupts
):
    await caller.update(audio=detecting(interrupt_response=interrupts))
    server.chat.then(stalls_after(STORY + " And"))
    server.speech.ms_per_char = 200
    await caller.add("A story, please.")
    await caller.send("response.create")
    await caller.first("response.output_audio.delta")
    server.speech.ms_per_char, server.ears.text = 10, "Wait, stop that."
    await caller.append(speech(silence_s=2))
    await caller.through(TRANSCRIBED)
    if not interrupts:
        assert not only(caller.seen, "response.done")
        await caller.send("response.cancel")
        await caller.through("response.done")

    reason = outcome(caller.seen)["status_details"]["reason"]
    assert reason == ("turn_detected" if interrupts else "client_cancelled")
    assert outcome(await caller.through("response.done"))["status"] == "completed"
    assert server.chat.prompt[-1]["content"].endswith("Wait, stop that.")
    assert "froze" not in str(await caller.history())


async def test_without_create_response_speech_waits_to_be_asked_about(server, caller):
    await caller.update(audio=detecting(create_response=False))
    for server.ears.text in ("First this.", "Then that."):
        await caller.append(speech(silence_s=2))
        await caller.through(TRANSCRIBED)
    assert not server.chat.requests

    await caller.respond()
    assert (await caller.history())[0] == ("user", "First this.\nThen that.")


async def test_speech_is_answered_together_with_the_items_before_it(server, caller):
    await caller.add("How can I help?", "assistant")
    await caller.add("About my order:")
    await caller.append(speech(silence_s=2))
    await caller.through("response.done")
    assert (await caller.history())[:2] == [
        ("assistant", "How can I help?"),
        ("user", "About my order:\nHello there."),
    ]


async def test_a_manual_commit_is_one_item_and_only_a_request_answers_it():
    used = []

    def prepare(companion):
        @companion.on_usage
        async def meter(usage):
            used.append(usage)

    async with serving(prepare, listens=True) as server, calling(server) as caller:
        assert (await caller.update(audio=MANUAL))["audio"]["input"]["turn_detection"] is None
        await caller.append(speech(silence_s=2) + speech())
        await caller.send("input_audio_buffer.commit")
        await caller.send("input_audio_buffer.clear")
        await caller.through(TRANSCRIBED)
        await caller.update()
        assert not only(caller.seen, "response.created")
        await caller.respond()

        await caller.append(speech())
        await caller.send("input_audio_buffer.commit")
        await caller.respond()
        assert len(only(caller.seen, "input_audio_buffer.committed")) == 2
        assert not only(caller.seen, "input_audio_buffer.speech_started")
        assert (await caller.history())[::2] == [("user", "Hello there.")] * 2
        assert sum(usage.transcribed_ms for usage in used) >= 3 * len(speech()) // 48 - 1500


async def test_cleared_audio_is_never_heard_and_noise_gets_an_empty_response(server, caller):
    await caller.update(audio=MANUAL)
    await caller.append(speech())
    await caller.send("input_audio_buffer.clear")
    await caller.append(bytes(24_000))
    await caller.send("input_audio_buffer.commit")
    events = await caller.respond()

    assert "input_audio_buffer.cleared" in kinds(events)
    assert only(events, TRANSCRIBED)[0]["transcript"] == ""
    assert (outcome(events)["output"], await caller.history()) == ([], [])


async def test_a_commit_also_works_while_the_server_detects_turns(caller):
    await caller.append(speech())
    await caller.send("input_audio_buffer.commit")
    events = await caller.respond(metadata={"mine": "1"})
    assert outcome(events)["metadata"] == {"mine": "1"}
    assert await caller.history() == [("user", "Hello there."), ("assistant", said(events))]


async def test_a_message_may_hold_its_audio(caller):
    await caller.update(audio=MANUAL)
    content = [{"type": "input_audio", "audio": b64encode(speech()).decode()}]
    item = {"type": "message", "role": "user", "id": "mine", "content": content}
    await caller.send("conversation.item.create", item=item)
    [heard] = only(await caller.respond(), TRANSCRIBED)
    assert (heard["item_id"], heard["transcript"]) == ("mine", "Hello there.")


async def test_speech_that_was_committed_is_kept_when_its_client_leaves(server):
    async def late(_):
        await has_left.wait()
        return "Hello there."

    server.ears.behave, has_left = late, asyncio.Event()
    async with calling(server, conversation_id="left") as caller:
        await caller.update(audio=MANUAL)
        await caller.append(speech())
        await caller.send("input_audio_buffer.commit")
    has_left.set()
    assert await until(lambda: server.history("left")) == [("user", "Hello there.")]


async def test_a_recogniser_that_fails_is_reported_without_an_error_event(server, caller):
    async def broken(_):
        return web.json_response({"error": {"message": "No."}}, status=400)

    server.ears.behave = broken
    await caller.append(speech(silence_s=2))
    events = await caller.through("conversation.item.input_audio_transcription.failed")
    assert events[-1]["error"]["code"] in notices(events)


@pytest.mark.skipif(not shutil.which("sox"), reason="needs sox, which .ci/run installs")
@pytest.mark.parametrize(("kind", "law"), [("audio/pcmu", "ul"), ("audio/pcma", "al")])
async def test_g711_goes_both_ways(server, caller, kind, law):
    def sox(data, source, target):
        command = ["sox", "-D", "-r", "8000", "-c", "1", "-t", source, "-", "-t", target, "-"]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    def samples(pcm):
        return np.frombuffer(pcm, "<i2").astype(float)

    await caller.update(audio=MANUAL)
    await caller.append(speech())
    await caller.send("input_audio_buffer.commit")
    as_pcm, heard = audio_of(await caller.respond()), samples(server.ears.requests[-1].pcm)

    both = {"format": {"type": kind}}
    session = await caller.update(audio={"input": both, "output": both})
    assert session["audio"]["output"] == both
    await caller.append(sox(speech(8000), "s16", law), 160)
    await caller.send("input_audio_buffer.commit")
    played = samples(sox(audio_of(await caller.respond()), law, "s16"))

    expected = samples(as_pcm)[::3]
    assert abs(len(played) - len(expected)) <= 2
    assert np.corrcoef(played[:1000], expected[:1000])[0, 1] > 0.99
    by_phone = samples(server.ears.requests[-1].pcm)
    match = np.abs(np.fft.irfft(np.fft.rfft(by_phone, 2**17) * np.fft.rfft(heard, 2**17).conj()))
    assert match.max() > 0.9 * np.linalg.norm(by_phone) * np.linalg.norm(heard)
