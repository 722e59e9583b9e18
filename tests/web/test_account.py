"""Nothing of one user's is left for the next."""

import pytest
from playwright.async_api import expect

from tests.server import until

pytestmark = pytest.mark.asyncio(loop_scope="session")

EVERYTHING = "document.documentElement.outerHTML + JSON.stringify([sessionStorage, localStorage])"


async def use_token(user, token):
    await user.page.get_by_label("Access token").fill(token)
    await user.press("Use token")


async def test_a_draft_stays_with_its_user_and_goes_when_they_sign_out(member):
    user = await member()
    who = user.page.locator("#chat .signed-in")
    await expect(who).to_have_text(f"Signed in as {user.name}")
    await user.chat("My secret is out.")
    await user.box.fill("Another secret")
    await user.press("Settings")
    await use_token(user, "wrong")
    await expect(user.dialog).to_contain_text("does not accept that token")
    await use_token(user, user.server.token(user.name, lasts_s=900))
    await expect(user.dialog).to_have_count(0)
    await expect(user.said).to_have_text(["My secret is out."])
    await expect(user.box).to_have_value("Another secret")

    user.line.cut()
    await user.type("An unsent secret")
    await user.box.fill("A last secret")
    await user.press("Settings")
    await user.press("Sign out")
    user.line.mend()
    await expect(user.box).to_have_value("")
    await expect(who).to_be_hidden()
    assert "secret" not in await user.page.evaluate(EVERYTHING)
    await user.page.goto(f"{user.line.url}/#token={user.server.token('ben')}")
    await expect(who).to_have_text("Signed in as ben")
    await expect(user.box).to_have_value("")
    await expect(user.said).to_have_count(0)


async def test_a_broken_link_signs_the_last_user_out_and_says_so(member):
    user = await member()
    await user.chat("Hello")
    for broken, remark in (("", "link is broken"), (user.token[:-9], "needs a valid access token")):
        await user.page.goto(f"{user.line.url}/#token={user.token}")
        await expect(user.page.locator("#chat .signed-in")).to_contain_text(user.name)
        await user.box.fill("A draft")
        await user.page.goto(f"{user.line.url}/#token={broken}")
        await expect(user.page.locator("#trouble")).to_contain_text(remark)
        await expect(user.button("Enter a token")).to_be_visible()
        await expect(user.box).to_have_value("")
        await expect(user.said).to_have_count(0)
        assert user.token not in await user.page.evaluate(EVERYTHING)


async def test_the_last_user_is_out_of_reach_while_a_link_is_checked(member):
    user, held = await member(), []
    user.server.chat.then("[EMOTION:happy]\nYour secret is safe.")
    await user.chat("My secret is out.")
    await user.press("Conversations")
    await expect(user.dialog).to_contain_text("secret")
    await user.page.keyboard.press("Escape")
    await user.box.fill("A draft")
    await user.page.route("**/v1/me", lambda route: held.append(route), times=1)
    await user.page.goto(f"{user.line.url}/#token={user.server.token('the-next')}")
    await until(lambda: held)
    await expect(user.box).to_have_value("")
    for words in ("secret", user.name):
        await expect(user.page.locator("body")).not_to_contain_text(words)
    for control in (user.box, user.button("Memories"), user.button("Hands-free")):
        await expect(control).to_be_disabled()
    await held[0].continue_()
    await user.chat("I am new.")
    await expect(user.said).to_have_text(["I am new."])
    _, exported = await user.http("GET", "/v1/export")
    assert "secret" in str(exported) and "I am new" not in str(exported)


async def test_a_new_link_for_the_same_user_gives_the_draft_back(member):
    user = await member()
    await expect(user.page.locator("#chat .signed-in")).to_contain_text(user.name)
    await user.box.fill("A draft")
    async with user.page.expect_response("**/v1/me"):
        await user.page.goto(f"{user.line.url}/#token={user.server.token(user.name, lasts_s=900)}")
    await expect(user.box).to_be_enabled()
    await expect(user.box).to_have_value("A draft")


async def test_erasing_and_signing_out_reach_the_users_other_tab(member):
    first = await member()
    await first.chat("My secret is out.")
    await first.box.fill("Another secret")
    second = await member()
    await expect(first.trouble).to_contain_text("open in another window")
    await second.press("Settings")
    await second.press("Erase everything")
    await expect(first.said).to_have_count(0)
    await expect(first.box).to_have_value("")
    assert "secret" not in await first.page.evaluate(EVERYTHING)

    await second.press("Sign out")
    await expect(first.trouble).to_contain_text("needs a valid access token")
