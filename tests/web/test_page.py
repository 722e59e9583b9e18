"""What the page shows."""

import pytest
from playwright.async_api import expect

from tests.server import running, until
from tests.standins.chat import fails
from voice_companion.core.emotion import Emotion

pytestmark = pytest.mark.asyncio(loop_scope="session")

MARKUP = '<img src=x onerror="window.ran=1"> & <b>bold</b>'
FEATURES = """() => ["lidsL", "lidsR", "browL", "browR", "lips"].map((name) => {
  const part = document.querySelector(`[data-part=${name}]`);
  return part.getAttribute("d") + part.getAttribute("transform");
}).join()"""
WATCH_THE_FACE = """() => {
  window.seen = { lidsL: [], lips: [] };
  for (const name in seen) {
    const part = document.querySelector(`[data-part=${name}]`);
    const note = () => seen[name].push(part.getBBox().height);
    new MutationObserver(note).observe(part, { attributeFilter: ["d"] });
  }
}"""
OUT_OF_VIEW = """() =>
  [...document.querySelectorAll("#face, header *, #composer *, #log li:last-child")]
  .map((node) => [node.id || node.tagName, node.getBoundingClientRect()])
  .filter(([, box]) => box.left < 0 || box.right > innerWidth || box.bottom > innerHeight)"""


async def test_each_emotion_has_its_own_eyes_brows_and_mouth(visit):
    async with running(tts="none") as server:
        user, drawn = await visit(server.url), set()
        for emotion in Emotion:
            server.chat.then(f"[EMOTION:{emotion}]\nI see.")
            await user.type("Hello")
            await expect(user.page.locator(".note").last).to_contain_text(f"{emotion} · face")
            await user.page.locator(f"[data-look={emotion}]").wait_for()
            await expect(user.page.locator("#face")).to_have_accessible_name(
                f"Mira looks {emotion}"
            )
            drawn.add(await user.page.evaluate(FEATURES))
        assert len(drawn) == 14
        await expect(user.page.get_by_role("log")).to_contain_text("Mira: I see.")


async def test_the_character_blinks_and_moves_its_mouth_while_it_speaks(visit, server):
    server.chat.then("[EMOTION:neutral]\nHere is a sentence.")
    server.speech.ms_per_char = 50
    user = await visit(server.url)
    await user.page.emulate_media(reduced_motion="no-preference")
    await user.at_rest()
    await user.page.evaluate(WATCH_THE_FACE)
    await user.type("Hello")
    await expect(user.page.locator("#caption")).to_have_text("Here is a sentence.")
    await until(lambda: user.page.evaluate("Math.max(...seen.lips) > 12"))
    await until(lambda: user.page.evaluate("Math.min(...seen.lidsL) < 25"))
    await until(lambda: user.page.evaluate("seen.lips.at(-1) < 8"))
    await expect(user.page.locator(".assistant .note")).to_contain_text("voice 0.")


async def test_text_stays_text_fits_a_small_phone_and_nothing_comes_from_elsewhere(visit, server):
    user = await visit(server.url)
    await user.page.set_viewport_size({"width": 320, "height": 568})
    await expect(user.page.locator(".ai_disclosure")).to_be_in_viewport(ratio=1)
    said = [MARKUP, "w" * 600]
    for text in said:
        await user.chat(text)
    await user.page.reload()

    await expect(user.said).to_have_text(said)
    await expect(user.replies.last).to_be_in_viewport()
    assert await user.page.locator("#log img, #log b").count() == 0
    assert await user.page.evaluate(OUT_OF_VIEW) == []
    assert all(url.removeprefix("blob:").startswith(server.url) for url in user.requested)


async def test_refusals_failures_and_notices_are_shown_and_announced(visit):
    async with running(turns_per_minute=2) as server:
        user = await visit(server.url)
        announced = user.page.get_by_role("log")
        await expect(announced).to_contain_text("is an AI")
        await expect(user.button("Hands-free")).to_be_hidden()

        await user.type("a" * 4001)
        await expect(user.trouble).to_contain_text("at most 4000 characters")
        await expect(user.page.locator("#text")).to_have_value("a" * 4001)

        server.chat.then(fails(401))
        await user.type("I want to kill myself.")
        await expect(user.page.locator(".crisis")).to_contain_text("988")
        await expect(announced).to_contain_text("988")
        await expect(user.page.locator("#log .error")).to_be_visible()
        await user.chat("Are you there?")

        await user.type("One too many")
        await expect(user.trouble).to_contain_text("Not sent: You have reached a limit for now.")
        await expect(user.page.locator("#text")).to_have_value("One too many")
        await expect(user.said).to_have_count(2)
        await user.at_rest()


async def test_a_chinese_browser_gets_chinese_and_enter_in_its_input_method_sends_nothing(
    visit, server
):
    server.chat.then("[EMOTION:happy]\n太好了！我真为你高兴。")
    user = await visit(server.url, locale="zh-CN")
    await expect(user.status).to_have_text("在这儿陪你")
    box = user.page.get_by_role("textbox", name="消息")
    await box.fill("你好")
    await box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await expect(box).to_have_value("你好")
    await box.press("Enter")
    await expect(user.replies).to_have_text(["太好了！我真为你高兴。"])


async def test_the_keyboard_alone_picks_a_persona_and_reopens_a_conversation(visit, server):
    user = await visit(server.url)
    await user.chat("Hello, Mira.")

    async def reach(name):
        target = user.page.get_by_role("button", name=name).last
        await target.wait_for()
        for _ in range(30):
            await user.page.keyboard.press("Tab")
            if await target.evaluate("(button) => button === document.activeElement"):
                return await user.page.keyboard.press("Enter")
        pytest.fail(f"Tab does not reach {name}")

    server.chat.then("[EMOTION:friendly]\nGood to meet you.")
    await reach("Conversations")
    await reach("Rowan")
    await expect(user.page.get_by_role("heading", level=1)).to_contain_text("Rowan")
    await expect(user.replies).to_have_text(["Good to meet you."])
    await expect(user.said).to_have_count(0)

    await reach("Conversations")
    await reach("Open: Mira")
    await expect(user.page.get_by_role("heading", level=1)).to_contain_text("Mira")
    await expect(user.said).to_have_text(["Hello, Mira."])

    conversation = await user.conversation()
    await reach("Conversations")
    await reach("Delete: Mira")
    await expect(user.dialog).to_contain_text("Deleted.")
    await expect(user.said).to_have_count(0)
    assert await server.history(conversation) == []
