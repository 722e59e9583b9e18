"""Stopping, reloading and dropping: nothing typed is lost, and the log agrees with history."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.server import until
from tests.session.listening import sounds
from tests.standins.chat import fails, stalls_after, waits
from tests.web.rig import STORY, record
from voice_companion.session.turn import Turn

pytestmark = pytest.mark.asyncio(loop_scope="session")

TOLD = f"[EMOTION:happy]\n{STORY}"


async def hearing_a_story(member, reply):
    user = await member()
    user.server.speech.ms_per_char = 120
    user.server.chat.then(reply)
    await user.type("Hello")

    async def is_under_way():
        return await user.sounded_s() > 1.2

    await until(is_under_way)
    return user


def is_part_of_the_story(heard):
    return STORY.startswith(heard) and "That" in heard and "to meet" not in heard


async def test_stop_and_escape_end_a_reply_that_has_not_begun(member):
    user = await member()
    chat = user.server.chat
    for stop in (user.button("Stop the reply").click, lambda: user.page.keyboard.press("Escape")):
        chat.then(stalls_after(""))
        await user.type("Hello")
        await until(lambda: not chat.replies)
        await expect(user.status).to_have_text("Thinking…")
        await stop()
        await until(lambda: not chat.active)
        await user.at_rest()

    user.line.cut()
    await expect(user.status).to_have_text("Reconnecting…")
    chat.then(stalls_after(""))
    await user.type("Never mind")
    await user.press("Stop the reply")
    user.line.mend()
    assert await user.agreed(*3 * ["interrupted"]) == ["Hello", "Hello", "Never mind"]
    assert user.server.speech.requests == []


async def test_a_stopped_turn_whose_done_is_lost_still_agrees_with_history(member, monkeypatch):
    async def late(turn, record):
        await gate.wait()
        return await save(turn, record)

    user, gate, save = await member(), asyncio.Event(), Turn._save
    monkeypatch.setattr(Turn, "_save", late)
    user.server.chat.then(stalls_after(""))
    await user.type("Hello")
    await until(lambda: not user.server.chat.replies)
    await user.page.keyboard.press("Escape")
    await expect(user.page.locator("#log .unsure")).to_have_count(0)
    user.line.cut()
    gate.set()
    user.line.mend()
    assert await user.agreed("interrupted") == ["Hello"]


async def test_stop_ends_the_reply_to_speech_that_is_still_being_transcribed(member, microphone):
    record(microphone, sounds.say("Good morning to you."))
    user, gate = await member(), asyncio.Event()
    ears = user.server.ears

    async def slowly(_):
        await gate.wait()
        return "Good morning."

    ears.behave = slowly
    user.server.chat.then(stalls_after(""))
    await user.page.keyboard.down("Space")
    await until(lambda: ears.requests)
    await user.page.keyboard.up("Space")
    await expect(user.status).to_have_text("Thinking…")
    await user.page.keyboard.press("Escape")
    gate.set()
    assert await user.agreed("interrupted") == ["Good morning."]


async def test_a_draft_and_a_message_typed_while_the_server_is_down_outlast_a_reload(member):
    user = await member()
    user.line.cut()
    await expect(user.status).to_have_text("Reconnecting…")
    await user.type("Are you there?")
    await user.box.fill("And another thing")
    await user.page.goto("about:blank")
    user.line.mend()
    await user.page.goto(user.line.url)

    assert (await user.agreed("completed", "completed"))[0] == "Are you there?"
    await expect(user.box).to_have_value("And another thing")
    assert len(user.server.chat.requests) == 1


async def test_a_reload_before_the_first_reply_keeps_the_conversation_and_gets_the_reply(member):
    user = await member()
    user.server.chat.then(waits(gate := asyncio.Event(), "", "[EMOTION:happy]\nHere I am."))
    await user.type("Hello")
    await until(lambda: user.server.chat.requests)
    await user.page.reload()
    await expect(user.status).to_have_text("Thinking…")
    await expect(user.said).to_have_text(["Hello"])
    gate.set()

    assert await user.agreed("completed", "completed") == ["Hello", "Here I am."]
    assert len(user.server.chat.requests) == 1


@pytest.mark.parametrize("reply", [TOLD, stalls_after(TOLD)], ids=["sent whole", "being written"])
async def test_a_reload_in_mid_reply_keeps_what_was_played(member, reply):
    user = await hearing_a_story(member, reply)
    await user.page.reload()
    assert is_part_of_the_story((await user.agreed("completed", "interrupted"))[1])


@pytest.mark.parametrize(
    ("reply", "is_back"),
    [(TOLD, True), (TOLD, False), (stalls_after(TOLD), True), (stalls_after(TOLD), False)],
    ids=["whole, back", "whole, away", "unfinished, back", "unfinished, away"],
)
async def test_stop_around_a_brief_drop_keeps_what_was_played(member, reply, is_back):
    user = await hearing_a_story(member, reply)
    user.line.cut()
    await expect(user.status).to_have_text("Reconnecting…")
    if is_back:
        user.line.mend()
        await expect(user.page.locator("#app")).to_have_attribute("data-connection", "ready")
    await user.page.keyboard.press("Escape")
    user.line.mend()
    assert is_part_of_the_story((await user.agreed("completed", "interrupted"))[1])


async def test_a_change_of_microphone_mode_keeps_what_was_played(member, microphone):
    record(microphone, sounds.room(1))
    user = await hearing_a_story(member, TOLD)
    await user.button("Hold to talk").focus()
    await user.page.keyboard.press("Enter")
    assert is_part_of_the_story((await user.agreed("completed", "interrupted"))[1])


async def test_a_failed_turn_is_marked_and_can_be_tried_again_even_after_a_reload(member):
    async def breaks_off(stream):
        await stream.say("[EMOTION:happy]\nWell, let me think about that. And")
        await until(lambda: user.server.speech.requests)
        stream.cut()

    user = await member()
    user.server.chat.then(fails(401), breaks_off, "[EMOTION:happy]\nNow it works.")
    await user.type("Hello")
    await expect(user.page.locator("#log .error")).to_have_text("The reply could not be written.")
    await user.agreed("failed")
    await user.press("Try again")
    await user.agreed("completed", "failed")
    await user.at_rest()
    await user.page.reload()
    await user.agreed("completed", "failed")
    await user.press("Try again")
    assert await user.agreed("completed", "completed") == ["Hello", "Now it works."]
    await expect(user.button("Try again")).to_be_hidden()
