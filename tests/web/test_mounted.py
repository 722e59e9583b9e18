"""The page inside another app, and what it shows of stored conversations."""

import pytest
from fastapi import FastAPI
from playwright.async_api import expect

from tests.http.hosting import hosted
from tests.http.test_conversations import Writer
from voice_companion import Companion, Fault, Identity
from voice_companion.wiring.node import open_store

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_under_a_prefix_it_takes_an_apps_token_and_shows_an_apps_refusal(
    visit, server, tmp_path
):
    async def authenticate(token):
        if token == "banned":
            raise Fault("denied", "This account is closed.")
        return Identity("ann") if token == "v4.local.an-opaque_token.x=" else None

    companion = Companion(server.settings.model_copy(update={"data_dir": tmp_path}), authenticate)
    app = FastAPI(lifespan=companion.lifespan)
    app.mount("/my/friend", companion.app)
    async with hosted(app) as at:
        url = at("/my/friend").url
        user = await visit(f"{url}#token=banned")
        await expect(user.trouble).to_contain_text("This account is closed.")
        await expect(user.status).to_have_text("Not connected")
        await user.page.goto(f"{url}/#token=v4.local.an-opaque_token.x=")
        await user.chat("Hello")
        await user.page.reload()
        await expect(user.said).to_have_text(["Hello"])
        assert await user.page.evaluate("localStorage.getItem('companion.conversation')") is None
        assert all(asked.removeprefix("blob:").startswith(at("").url) for asked in user.requested)


async def test_a_stored_conversation_shows_its_title_persona_endings_and_notices(visit, server):
    database = await open_store(server.settings)
    write = Writer(database)
    await write.turn("c", "A <b>hard</b> night", "I am", "interrupted", persona="rowan")
    await write.notice("c", "Call 988.")
    await write.turn("c", "Hello?", "", "failed", persona="rowan")
    await database.close()

    user = await visit(server.url)
    await user.press("Conversations")
    await expect(user.page.locator("#conversations li")).to_contain_text("A <b>hard</b> nightRowan")
    await user.page.get_by_role("button", name="Open: Rowan").click()
    await user.page.reload()
    entries = user.page.locator("#log li:not(.ai_disclosure)")
    await expect(entries).to_contain_text(["night", "I aminterrupted", "988", "Hello?got no reply"])
    await expect(entries.nth(2)).to_have_class("notice crisis")
