"""The microphone and the loudspeaker."""

import asyncio

import numpy as np
import pytest
from playwright.async_api import expect

from tests.server import running, until
from tests.session.listening import sounds
from tests.standins.chat import waits
from tests.standins.speech import tone
from tests.standins.transcription import TranscriptionStandIn
from tests.web.rig import STORY, record

pytestmark = pytest.mark.asyncio(loop_scope="session")

# As Firefox does: a microphone cannot join a context whose rate was forced.
ONLY_THE_DEVICES_RATE = """{
  const Context = AudioContext;
  window.AudioContext = function (options) {
    if (options?.sampleRate) throw new DOMException("", "NotSupportedError");
    return new Context();
  };
}"""
CANCELS_ONLY_CALLS = """
  MediaStreamTrack.prototype.getSettings = () => ({ echoCancellation: true });
  window.elements = [];
  window.Audio = class extends Audio { constructor() { super(); elements.push(this); } };
"""
PEAK_OF_THE_CALL = """() => {
  if (!window.meter) {
    const context = new (Object.getPrototypeOf(AudioContext))();
    window.meter = new AnalyserNode(context, { fftSize: 32768 });
    context.createMediaStreamSource(elements[0].srcObject).connect(meter);
  }
  const samples = new Float32Array(meter.fftSize);
  meter.getFloatTimeDomainData(samples);
  return Math.max(...samples) > 0.1;
}"""
# As a phone does after a call: only a tap starts the sound again.
SUSPEND_UNTIL_A_TAP = """() => {
  const [context] = tap.contexts;
  const resume = context.resume.bind(context);
  context.resume = () => (window.event?.type === "click" ? resume() : Promise.reject(new Error()));
  return context.suspend();
}"""


async def test_speech_moves_the_face_first_and_an_interruption_keeps_the_heard_words(
    visit, microphone
):
    async with running(stt="whisper", tts="piper", tts_base_url=None, tts_model=None) as server:
        server.chat.then(f"[EMOTION:excited]\n{STORY}", "[EMOTION:sorry]\nOf course.")
        record(microphone, sounds.say("I got the job today."))
        user = await visit(server.url)
        await user.at_rest()
        await user.press("Hands-free")

        await expect(user.said).to_contain_text(["got the job"])
        await expect(user.spoken).to_contain_text("I knew")
        looks, first_sound_at = await user.page.evaluate("[tap.looks, tap.firstSoundAt]")
        assert "hearing" in dict(looks)
        assert dict(reversed(looks))["excited"] < first_sound_at

        # Opening the microphone again plays the new file, however long the reply took to start.
        await user.press("Hands-free")
        record(microphone, sounds.say("Please stop talking for a moment."))
        await user.press("Hands-free")
        await expect(user.status).to_have_text("I hear you…")
        captioned = await user.spoken.text_content()
        await expect(user.replies.nth(1)).to_have_text("Of course.")

        conversation = await user.conversation()

        async def stored():
            history = await server.history(conversation)
            return history if len(history) == 4 else None

        first, (_, heard), second, last = await until(stored)
        assert "got the job" in first[1] and "stop talking" in second[1]
        assert last == ("assistant", "Of course.")
        assert STORY.startswith(heard) and "I knew" in heard and "to meet" not in heard
        caption_end = STORY.index(captioned, STORY.index("I knew")) + len(captioned)
        assert abs(len(STORY[:caption_end].split()) - len(heard.split())) <= 2
        await expect(user.replies.first).to_have_text(heard)
        assert [m["content"] for m in server.chat.prompt if "I knew" in m["content"]] == [
            f"[EMOTION:excited]\n{heard}"
        ]


async def test_holding_space_sends_speech_at_its_true_speed_from_any_device_rate(visit, microphone):
    speech = sounds.say("Good morning to you.")
    record(microphone, speech)
    async with TranscriptionStandIn("Good morning.") as ears, running(**ears.settings) as server:
        user = await visit(server.url, ONLY_THE_DEVICES_RATE)
        await user.at_rest()
        await user.page.keyboard.down("Space")
        await until(lambda: ears.requests)
        await asyncio.sleep(1)
        assert await user.said.count() == 0
        await user.page.keyboard.up("Space")

        await expect(user.said).to_have_text(["Good morning."])
        await expect(user.replies).to_have_count(1)
        assert await user.page.evaluate("tap.contexts[0].sampleRate") != sounds.RATE
        arrived = sounds.trimmed(sounds.floats(ears.requests[-1].pcm, ears.requests[-1].rate))
        assert len(arrived) == pytest.approx(len(speech), rel=0.2)


async def test_hands_free_puts_replies_where_echo_cancellation_covers_them(visit, microphone):
    record(microphone, sounds.room(1))
    async with TranscriptionStandIn() as ears, running(**ears.settings) as server:
        server.speech.ms_per_char = 100
        user = await visit(server.url, CANCELS_ONLY_CALLS)
        await user.at_rest()
        await user.press("Hands-free")

        await expect(user.status).to_have_text("Listening…")
        assert await user.page.evaluate("tap.tracks[0].getConstraints().echoCancellation") == "all"

        async def routed():
            return await user.state("route") == "loopback"

        await until(routed, 10)
        await user.type("Hello")
        await until(lambda: user.page.evaluate(PEAK_OF_THE_CALL))
        assert not await user.page.evaluate("elements[0].paused")
        assert await user.sounded_s() == 0

        await user.press("Hands-free")
        await until(user.sounded_s)
        assert await user.page.evaluate("tap.tracks[0].readyState") == "ended"


async def test_space_talks_after_any_click_but_still_types_and_presses_tabbed_buttons(
    member, microphone
):
    record(microphone, sounds.room(1))
    user = await member()
    keyboard, push, hands_free = (
        user.page.keyboard,
        user.button("Hold to talk"),
        user.button("Hands-free"),
    )
    for clicks in (
        [hands_free, hands_free],
        [user.button("Mute")],
        [user.page.locator("#scroller")],
        [user.box],
    ):
        for target in clicks:
            await target.click()
        await keyboard.down("Space")
        await expect(push).to_have_attribute("aria-pressed", "true")
        await keyboard.up("Space")
        await expect(push).to_have_attribute("aria-pressed", "false")
        await expect(hands_free).to_have_attribute("aria-pressed", "false")
    await expect(user.button("Mute")).to_have_attribute("aria-pressed", "true")

    await keyboard.type("a b")
    await expect(user.box).to_have_value("a b")
    await keyboard.press("Tab")
    await hands_free.focus()
    await keyboard.press("Space")
    await expect(hands_free).to_have_attribute("aria-pressed", "true")


async def test_escape_silences_the_reply_and_history_keeps_what_was_played(visit, server):
    server.speech.ms_per_char = 40
    server.chat.then(f"[EMOTION:happy]\n{STORY}")
    user = await visit(server.url)
    await user.type("Hello")
    await expect(user.spoken).to_contain_text("I knew")
    await user.page.keyboard.press("Escape")

    await expect(user.page.locator(".cut .note")).to_contain_text("interrupted")
    await user.at_rest()
    heard, sounded_s = await user.replies.text_content(), await user.sounded_s()
    assert len(heard) * 0.04 == pytest.approx(sounded_s, abs=0.5)
    conversation = await user.conversation()

    async def stored():
        return await server.history(conversation) == [("user", "Hello"), ("assistant", heard)]

    await until(stored, 10)
    await asyncio.sleep(0.2)
    assert await user.sounded_s() < sounded_s + 0.05


async def test_audio_that_comes_six_seconds_after_the_tap_plays(visit, server):
    server.chat.then(waits(gate := asyncio.Event(), "", "[EMOTION:happy]\nSorry to keep you."))
    user = await visit(server.url, has_touch=True, is_mobile=True)
    await user.button("I got the job!").tap()
    await expect(user.status).to_have_text("Thinking…")
    assert await user.page.evaluate("tap.contexts.length") == 1
    await asyncio.sleep(6)
    gate.set()
    await until(user.sounded_s)


async def test_refused_playback_offers_a_button_and_then_plays_every_chunk_without_a_gap(
    visit, server
):
    async def whole_periods(_, reply):
        reply.pcm = tone(250, hz=440)

    server.speech.behave = whole_periods
    reply = "[EMOTION:happy]\nHere is the first one. Here is the next. And here the last."
    server.chat.then(waits(gate := asyncio.Event(), "", reply))
    # As PCM, because Opus ends each chunk in silence and does not keep a tone's exact shape.
    user = await visit(server.url, "delete window.AudioDecoder")
    await user.type("Hello")
    await user.page.evaluate(SUSPEND_UNTIL_A_TAP)
    gate.set()

    await expect(user.page.locator(".assistant .note")).to_contain_text("voice")
    await expect(user.button("Tap to hear the reply")).to_be_visible()
    assert await user.sounded_s() == 0
    await user.press("Tap to hear the reply")
    await expect(user.page.locator("#stop")).to_be_hidden()

    samples, rate = await user.sound()
    assert len(samples) / rate == pytest.approx(0.75, abs=0.02)
    # Each sample of a pure tone follows from the two before it; a gap or another pitch shows.
    middle, step = samples[rate // 50 : -rate // 50], 2 * np.cos(2 * np.pi * 440 / rate)
    assert np.abs(middle[2:] - step * middle[1:-1] + middle[:-2]).max() < 3e-4
