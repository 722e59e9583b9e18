"""The face follows each sentence as it plays."""

import pytest
from playwright.async_api import expect

from tests.server import until

pytestmark = pytest.mark.asyncio(loop_scope="session")

GLAD, SORRY = "You got the job!", "But I'm sorry your cat died."
TONE_S = 1.5
WATCH_CAPTIONS = """() => {
  window.captions = {};
  const [app, caption] = ["#app", "#caption"].map((id) => document.querySelector(id));
  new MutationObserver(() => (captions[caption.textContent] ??= []).push(app.dataset.emotion))
    .observe(caption, { subtree: true, childList: true });
}"""
SMILE = "document.querySelector('[data-part=lips]').getBBox().width"


async def test_one_reply_moves_the_face_from_happy_to_sad_at_the_right_word(member):
    user = await member()
    user.server.speech.ms_per_char = 1000 * TONE_S / len(GLAD)
    user.server.chat.then(f"[EMOTION:happy]\n{GLAD} [EMOTION:sad] {SORRY}")
    await user.page.evaluate(WATCH_CAPTIONS)
    await user.type("I got the job, but my cat died.")
    await expect(user.spoken).to_contain_text("But I'm")
    await expect(user.page.locator("#face")).to_have_accessible_name("Mira looks sad")

    looks, first_sound_at, captions = await user.page.evaluate(
        "[tap.looks, tap.firstSoundAt, captions]"
    )
    assert [look for look, _ in looks if look in ("happy", "sad")] == ["happy", "sad"]
    assert captions[GLAD][0] == "happy" and set(captions[SORRY]) == {"sad"}
    # On the audio clock: both sentences had arrived long before.
    assert dict(looks)["sad"] - first_sound_at >= TONE_S - 0.05


async def test_the_face_goes_further_the_more_intense_the_emotion(member):
    user, widths = await member(), []
    for intensity in (0.2, 0.7, 1):
        user.server.chat.then(f"[EMOTION:happy:{intensity}]\nGood.")
        await user.chat("Hello")

        async def settled():
            before = await user.page.evaluate(SMILE)
            await user.page.wait_for_timeout(250)
            return before == await user.page.evaluate(SMILE) and before

        widths.append(await until(settled))
    assert widths[0] + 3 < widths[1] < widths[2] - 3
