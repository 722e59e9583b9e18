"""The user's control over their data."""

import json

import pytest
from playwright.async_api import expect

from tests.server import until

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def choose(user, content):
    async with user.page.expect_file_chooser() as asked:
        await user.press("Import")
    file = {"name": "mine.json", "mimeType": "application/json", "buffer": content}
    await (await asked.value).set_files(file)


async def test_data_is_exported_erased_and_imported_again(visit, server):
    user = await visit(server.url)
    outcome = user.dialog.get_by_role("status")
    await user.chat("Remember me.")
    conversation = await user.conversation()
    history = await server.history(conversation)

    await user.press("Memories")
    await expect(outcome).to_contain_text("turned off")
    await user.press("Close")
    await user.press("Settings")

    async with user.page.expect_download() as started:
        await user.press("Export")
    exported = (await (await started.value).path()).read_bytes()
    await user.press("Erase everything")
    await expect(outcome).to_have_text("Everything was erased.")
    await expect(user.said).to_have_count(0)
    # Without memory there is nothing to check in on.
    await expect(user.dialog.get_by_role("checkbox")).to_have_count(0)
    assert await server.http("GET", "/v1/conversations") == (200, {"conversations": []})
    assert conversation not in await user.page.evaluate("JSON.stringify(localStorage)")

    await choose(user, json.dumps({"conversations": [{"id": "a"}]}).encode())
    await expect(outcome.locator("span")).to_contain_text("That file can't be imported.")
    await expect(outcome.locator("details")).to_contain_text("conversations[0].messages")
    await choose(user, b"\xef\xbb\xbf" + exported + b"\r\n")
    await expect(outcome).to_have_text("Imported.")
    assert await server.history(conversation) == history


async def test_speaking_first_is_turned_off_even_while_the_daily_limit_is_empty(member):
    user = await member()
    outcome, opt_in = user.dialog.get_by_role("status"), user.dialog.get_by_role("checkbox")

    async def stored(**wanted):
        _, preferences = await user.http("GET", "/v1/me/preferences")
        return wanted.items() <= preferences.items()

    await user.press("Settings")
    await user.page.get_by_label("Quiet from").fill("21:30")
    await opt_in.check()
    await until(lambda: stored(proactive=True, quiet_hours=["21:30", "08:00"]))
    await user.page.get_by_label("At most, each day").fill("")
    async with user.page.expect_response(lambda got: "false" in str(got.request.post_data)):
        await opt_in.uncheck()
    assert await stored(proactive=False, daily_cap=1)

    user.line.cut()
    await opt_in.click()
    await expect(outcome).to_contain_text("can't be reached")
    await expect(opt_in).not_to_be_checked()
