"""The client in Chromium, without the page."""

from pathlib import Path

import numpy as np
import pytest

from tests.browser_package.rig import NO_WEBCODECS, OtherOrigin
from tests.pictures.rig import CAT, parts
from tests.server import until
from tests.session.listening import sounds
from tests.standins.chat import calls
from tests.web.rig import network, record

pytestmark = pytest.mark.asyncio(loop_scope="session")

TAP = Path(__file__).parents[1].joinpath("web", "tap.js").read_text()
CHUNKS = ["Here is the first sentence.", "Now comes the second one.", "And this is the last."]
REPLY = f"[EMOTION:happy]\n{CHUNKS[0]} [EMOTION:sad:0.9] {CHUNKS[1]} {CHUNKS[2]}"
SPOIL_THE_THIRD_PACKET = "window.tamper = (packet, number) => number === 3 && packet.fill(255);"
SOUNDED_MS = "tap.blocks.length * 128000 / tap.contexts[0].sampleRate"
COUNT_CAPTURED = """window.captured = 0;
window.AudioWorkletNode = class extends AudioWorkletNode {
  constructor(context, name, options) {
    super(context, name, options);
    if (name.includes("capture")) this.port.addEventListener("message", () => captured++);
  }
};"""
TOOLS = """window.tools = [
  { name: "wave", parameters: { properties: { hand: {} } }, run: async ({ hand }) => ({ hand }) },
  { name: "jump", run() { throw new Error("No legs."); } },
  { name: "ask" },
  { name: "wait", run: () => new Promise((resolve) => (window.finish ??= []).push(resolve)) },
];"""


@pytest.fixture
def speech():
    if not sounds.RECORDINGS.is_dir():
        pytest.skip("needs Debian's pocketsphinx-testdata, which .ci/run installs")
    return 0.5 * sounds.trimmed(sounds.recordings("cards")[1][0])


def heard_by(server):
    return sounds.trimmed(sounds.floats(server.ears.requests[-1].pcm))


def said(sentences):
    return [sentence["text"] for sentence in sentences]


@pytest.mark.parametrize(
    ("script", "codec", "lost_ms"), [(SPOIL_THE_THIRD_PACKET, "opus", 60), (NO_WEBCODECS, "pcm", 0)]
)
async def test_a_reply_plays_whole_and_each_sentence_is_told_as_it_begins(
    app, server, script, codec, lost_ms
):
    server.speech.ms_per_char, server.chat.usual = 20, REPLY
    ready = await app.start(server.url, TAP + script)
    await app.call("say", "Hello")
    await app.played_out()

    assert (ready["input_codec"], ready["output_codec"]) == (codec, codec)
    timings, started = await app.seen("timing"), await app.seen("sentence_started")
    total_ms = timings[-1]["start_ms"] + timings[-1]["duration_ms"]
    assert (await app.seen("played"))[-1]["played_ms"] == pytest.approx(total_ms, abs=1)
    tone_ms = 20 * len("".join(CHUNKS))
    assert -30 < await app.page.evaluate(SOUNDED_MS) - (tone_ms - lost_ms) < 120
    assert (sum(await app.sizes("received")) < 5 * total_ms) == (codec == "opus")

    activities = [state["activity"] for state in await app.seen("state")]
    assert "idle" not in activities[activities.index("thinking") : -1]

    assert said(started) == CHUNKS
    felt = [(event["emotion"], event["intensity"]) for event in started]
    assert felt == [(event["emotion"], event["intensity"]) for event in await app.seen("sentence")]
    first_sound_at = await app.page.evaluate("tap.firstSoundAt")
    for event, timing in zip(started, timings, strict=True):
        assert event["at"] - first_sound_at > timing["start_ms"] / 1000 - 0.03


async def test_sentences_without_audio_are_told_too_and_unplayed_ones_are_not(app, server):
    async def fail_from_the_second(body, reply):
        if body["input"] != CHUNKS[0]:
            reply.fail(400)

    server.chat.usual, server.speech.ms_per_char = REPLY, 400
    await app.start(server.url)
    await app.call("say", "Stopped")
    await app.wait("sentence_started")
    await app.wait("sentence", 2)
    await app.call("interrupt")
    await app.wait("flush")
    assert said(await app.seen("sentence_started")) == CHUNKS[:1]

    server.speech.ms_per_char, server.speech.behave = 10, fail_from_the_second
    await app.call("say", "The voice fails")
    await app.played_out(2)
    await app.call("connect", {"audio": False})
    await app.call("say", "No audio")
    await app.played_out(3)
    assert said(await app.seen("sentence_started")) == CHUNKS[:1] + CHUNKS * 2


async def test_after_a_resume_the_rest_is_played_and_told_once(app, server):
    async def lose_the_rest(body, reply):
        if body["input"] == CHUNKS[1] and len(server.speech.requests) <= len(CHUNKS):
            await reply.hang()

    server.chat.usual, server.speech.behave = REPLY, lose_the_rest
    async with network(server.url) as line:
        await app.start(line.url)
        await app.call("say", "Hello")
        [timing] = await app.wait("timing")
        whole = f"seen.some((event) => event.played_ms >= {timing['duration_ms']})"
        await until(lambda: app.page.evaluate(whole))
        line.cut()
        line.mend()
        await app.played_out()
    assert (await app.seen("hello"))[-1]["resume"] == {"turn": 1, "index": 1}
    started = await app.seen("sentence_started")
    assert said(started) == CHUNKS


async def test_another_origin_has_tools_pictures_and_regenerate(app, server, tmp_path):
    server.chat.then(calls(("wave", {"hand": "left"}), ("jump", {}), ("ask", {})), "One.", "Two.")
    async with OtherOrigin(tmp_path) as other:
        await app.start(server.url, TOOLS, other.origin, user="ann", conversation_id="c")
    upload = "(data) => companion.upload(new Blob([new Uint8Array(data)])).catch((e) => e.code)"
    assert await app.page.evaluate(upload, list(b"no picture")) == "bad_image"
    picture = await app.page.evaluate(upload, list(CAT))
    assert (await server.http("GET", f"/v1/images/{picture}?user=ben"))[0] == 404

    await app.call("say", "Wave", {"images": [picture]})
    [asked] = [call for call in await app.wait("tool_call", 3) if call["name"] == "ask"]
    await app.call("answer", asked["call_id"], {"result": "Yes"})
    await app.played_out()
    results = [message["content"] for message in server.chat.prompt if message["role"] == "tool"]
    assert "left" in results[0] and "No legs." in results[1] and "Yes" in results[2]

    await app.call("regenerate")
    await app.played_out(2)
    assert await server.history("c", "ann") == [("user", "Wave"), ("assistant", "Two.")]
    assert len(parts(server.chat.prompt)) == 1


async def test_a_late_tool_result_does_not_answer_another_conversations_call(app, server):
    server.chat.then(calls(("wait", {})), calls(("wait", {})), "Done.")
    await app.start(server.url, TOOLS, audio=False)
    await app.call("say", "First")
    await app.wait("tool_call")
    await app.call("connect", {"conversation_id": "another"})
    await app.call("say", "Second")
    await app.wait("tool_call", 2)
    await app.page.evaluate("finish[0]('late'), finish[1]('its own')")
    assert [answer["result"] for answer in await app.wait("tool_result")] == ["its own"]


async def test_a_silent_room_sends_nothing_and_speech_after_it_arrives_whole(
    app, server, microphone, speech
):
    record(microphone, sounds.join(sounds.room(4.5), speech))
    await app.start(server.url, COUNT_CAPTURED, audio=False)
    assert await app.call("listen")
    await app.wait("done")

    assert max(await app.sizes("sent")) < 300
    assert await app.page.evaluate("captured - sizes.sent.length") > 10
    assert len(heard_by(server)) == pytest.approx(len(speech), rel=0.15)


@pytest.mark.parametrize(("script", "frame_bytes"), [("", 300), (NO_WEBCODECS, 1300)])
async def test_all_that_was_captured_is_sent_before_audio_end(
    app, server, microphone, speech, script, frame_bytes
):
    record(microphone, np.tile(speech, 4))
    await app.start(server.url, COUNT_CAPTURED + script, audio=False, listen="push")
    assert await app.call("listen", "push")
    await until(lambda: app.page.evaluate("captured > 40"))
    await app.call("stopListening")
    await app.wait("done")

    sent, [end] = await app.sizes("sent"), await app.seen("audio_end")
    assert end["after"] == len(sent) and frame_bytes / 4 < max(sent) < frame_bytes
    assert 0.5 < len(heard_by(server)) / sounds.RATE <= 0.04 * len(sent)
