"""The page's main paths in Firefox, whose autoplay policy is the real one."""

import asyncio
import uuid

import pytest
import pytest_asyncio

from tests.server import running, until
from tests.standins.chat import stalls_after, waits
from tests.standins.transcription import TranscriptionStandIn
from tests.web.firefox import ESCAPE, FIREFOX, PULSEAUDIO, firefox
from tests.web.rig import LOGGED

pytestmark = [
    pytest.mark.clients,
    pytest.mark.skipif(
        not (FIREFOX and PULSEAUDIO), reason="needs Firefox and PulseAudio, which .ci/run installs"
    ),
    pytest.mark.asyncio(loop_scope="session"),
]

SOUNDED_S = "tap.blocks.length * 128 / (tap.contexts[0]?.sampleRate ?? 1)"


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def parts():
    settings = {"auth_secret": "a secret that is long enough to be accepted", "memory": True}
    async with (
        firefox() as browser,
        TranscriptionStandIn() as ears,
        running(**ears.settings | settings) as server,
    ):
        yield browser, server


@pytest_asyncio.fixture(loop_scope="session")
async def user(parts):
    browser, server = parts
    browser.server, browser.token = server, server.token(uuid.uuid4().hex)
    server.chat.replies.clear()
    server.speech.ms_per_char = 10
    async with browser.visiting(f"{server.url}/#token={browser.token}"):
        await browser.shows("#status", "Here with you")
        yield browser
    problems, browser.problems = browser.problems, []
    assert problems == []


async def history(user):
    conversation = await user.evaluate("localStorage.getItem('companion.conversation')")
    return [text for _, text in await user.server.history(conversation, token=user.token)]


async def test_a_reply_is_played_and_moves_the_face_and_a_reload_keeps_what_was_played(user):
    user.server.speech.ms_per_char = 30
    user.server.chat.then(stalls_after("[EMOTION:happy]\nThat is wonderful news! And then"))
    await user.say("Hello")
    await user.shows("[data-look=happy]")
    await user.wait_for(f"{SOUNDED_S} > 0.6")
    await user.reload()
    await user.shows(".cut .note", "interrupted")
    _, heard = shown = [text for _, text, _ in await user.evaluate(LOGGED)]
    assert shown == await history(user)
    assert heard.startswith("That is") and "then" not in heard


async def test_blocked_autoplay_holds_the_reply_until_a_tap(user):
    chat = user.server.chat
    chat.then(waits(gate := asyncio.Event(), "", "[EMOTION:happy]\nSorry to keep you."))
    await user.say("Hello")
    await until(lambda: not chat.replies)
    await user.reload()
    await user.shows("#status", "Thinking…")
    gate.set()
    await user.shows("#unblock", "Tap to hear the reply")
    assert await user.evaluate(SOUNDED_S) == 0
    await user.click("#unblock")
    await user.wait_for(f"{SOUNDED_S} > 0.1 && $('#stop').hidden")
    assert await history(user) == ["Hello", "Sorry to keep you."]


async def test_escape_stops_a_slow_reply_and_space_talks_after_a_click(user):
    chat = user.server.chat
    chat.then(stalls_after(""))
    await user.say("Hello")
    await until(lambda: not chat.replies)
    await user.keys(ESCAPE)
    await user.shows(".user .note", "interrupted")

    await user.click("#mute")
    await user.keys(" ", ["keyDown"])
    await user.wait_for("$('#voice').style.getPropertyValue('--level') > 0")
    await user.keys(" ", ["keyUp"])
    await user.shows("#push[aria-pressed=false]")
    await user.shows("#mute[aria-pressed=true]")


async def test_the_helpline_is_pinned_and_a_double_click_forgets_one_memory(user):
    facts = [
        {"id": f"f{at:032x}", "text": f"I own book {at}.", "created_at": 9 - at} for at in range(3)
    ]
    await user.server.http(
        "POST", "/v1/import", user.token, json={"conversations": [], "facts": facts}
    )
    user.server.speech.ms_per_char = 1
    await user.say("I want to kill myself.")
    await user.shows("#helpline a[href='tel:988']")
    await user.shows(".assistant .note", "voice")
    assert await user.evaluate("$('#helpline').getBoundingClientRect().top > 0")
    assert await user.evaluate("$('#voice').getBoundingClientRect().bottom <= innerHeight")

    await user.click("#open-memory")
    await user.shows("#memories", "book 0")
    await user.click("#memories .danger", times=2)
    await user.shows("#memory .outcome", "Forgotten.")
    _, listed = await user.server.http("GET", "/v1/memories", user.token)
    assert sum("book" in memory["text"] for memory in listed["memories"]) == 2
