"""Users' own characters on the page."""

import pytest
from playwright.async_api import expect

from tests.personas.test_cards import card, charx

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_character_is_imported_edited_made_and_deleted(visit, server):
    user = await visit(server.url)
    await user.press("Conversations")
    await user.press("Your characters")
    async with user.page.expect_file_chooser() as asked:
        await user.press("Import a card")
    book = {"entries": [{"constant": True, "content": "The island is called Skerry."}]}
    content = charx({"card.json": card(character_book=book)})
    await (await asked.value).set_files({"name": "zoe.charx", "mimeType": "", "buffer": content})
    await expect(user.dialog).to_contain_text("Left out: its system prompt")

    await user.press("Edit: Captain Zoë")
    await user.dialog.get_by_label("Name").fill("<b>Zo</b>")
    await user.press("Save")
    await user.press("Talk: <b>Zo</b>")
    await expect(user.replies).to_have_text(["There you are, friend. Mind the step."])
    await user.chat("Hello.")
    assert "Skerry" in server.chat.prompt[0]["content"]

    await user.press("Conversations")
    await user.press("Your characters")
    await user.press("New character")
    await user.dialog.get_by_label("Name").fill("阿岚")
    await user.dialog.get_by_label("Who they are").fill("爽朗的邻居。")
    await user.press("Save")
    await expect(user.dialog).to_contain_text("Saved.")
    await user.press("Delete: <b>Zo</b>")
    await expect(user.dialog.locator(".what")).to_have_text(["阿岚"])
    await expect(user.page.locator("#name")).to_have_text("Mira")

    await user.press("Close")
    await user.press("Conversations")
    await user.dialog.get_by_role("button", name="Open: Hello.").click()
    await expect(user.said).to_have_text(["Hello."])
    await expect(user.trouble).to_contain_text("This character is gone.")


async def test_a_late_list_leaves_a_new_characters_form_open(visit, server):
    user, held = await visit(server.url), []
    await server.http("POST", "/v1/personas", json={"name": "Zo", "character": "kind."})
    await user.press("Conversations")
    await user.page.route("**/v1/personas", lambda route: held.append(route))
    await user.press("Your characters")
    await user.press("New character")
    await user.page.wait_for_selector("#character")
    for route in held:
        await route.continue_()
    await expect(user.dialog.locator(".what")).to_have_count(1)
    await expect(user.dialog.get_by_label("Name")).to_be_visible()
