"""The list of memories."""

import pytest
from playwright.async_api import expect

from tests.server import until

pytestmark = pytest.mark.asyncio(loop_scope="session")

CAT, WALK = "My cat is called <b>Biscuit</b>.", "I walked along the harbour & back."
BOOKS = [f"I own book {number}." for number in range(100)]


async def remember(user, *facts, first=0, **more):
    dated = [
        {"id": f"f{at:032x}", "text": text, "created_at": 1_700_000_000 - at}
        for at, text in enumerate(facts, first)
    ]
    archive = {"conversations": [], "facts": dated} | more
    assert (await user.http("POST", "/v1/import", json=archive))[0] == 200


async def remembered(user):
    return [one["text"] for one in (await user.http("GET", "/v1/memories"))[1]["memories"]]


async def test_a_long_list_is_paged_and_corrected_and_shows_an_error_in_view(member):
    user = await member()
    await remember(user, *BOOKS, CAT)
    outcome, field = user.dialog.get_by_role("status"), user.dialog.locator("textarea")
    await user.press("Memories")
    await user.press("Show more")
    await expect(user.page.locator("#memories li")).to_have_count(101)

    await user.press(f"Correct: {BOOKS[50]}")
    await field.fill(" ")
    await user.press(f"Save: {BOOKS[50]}")
    await expect(outcome).to_contain_text("Write what is right")
    await field.fill("I own a kayak.")
    user.line.cut()
    await user.press(f"Save: {BOOKS[50]}")
    await expect(outcome).to_contain_text("can't be reached")
    await expect(outcome).to_be_in_viewport(ratio=1)
    await expect(field).to_be_in_viewport()
    user.line.mend()
    await user.press("Try again")
    await expect(outcome).to_have_text("Saved.")
    assert "I own a kayak." in await remembered(user)


async def test_a_double_click_forgets_one_memory_which_can_be_undone_and_the_list_follows(member):
    user = await member()
    await user.page.clock.install()
    facts = [CAT, "I live in Lisbon.", "I work as a nurse.", "I play the guitar."]
    await remember(user, *facts)
    shown = user.page.locator("#memories bdi")
    await user.press("Memories")
    await user.press(f"Forget: {facts[1]}")
    await user.press(f"Undo: {facts[1]}")
    await user.button(f"Forget: {CAT}").dblclick()
    assert await user.page.evaluate("String(getSelection())") == ""
    await user.page.clock.fast_forward(6000)
    await expect(shown).to_have_text(facts[1:])
    assert await remembered(user) == facts[1:]

    await remember(user, "I have asthma.", first=9)
    await user.page.clock.fast_forward(6000)
    await expect(shown).to_have_text([*facts[1:], "I have asthma."])

    await user.press("Forget: I have asthma.")
    await user.press("Close")

    async def is_forgotten():
        return await remembered(user) == facts[1:]

    await until(is_forgotten)


async def test_events_have_dates_conversations_titles_and_nonsense_finds_nothing(member):
    user = await member(timezone_id="Asia/Tokyo")
    said = [{"role": "user", "text": text} for text in (WALK, "ok", "hmm")]
    event = {"id": f"f{7:032x}", "text": "job interview", "due_at": "2099-03-07T00:00:00+09:00"}
    await remember(user, CAT, conversations=[{"id": "old", "messages": said}], follow_ups=[event])
    cards, search = user.page.locator("#memories li"), user.page.get_by_role("searchbox")
    await user.press("Memories")
    await expect(cards.first).to_contain_text("job interviewEvent · Friday, March 6, 2099")

    for query, found in (("harbour & #walk", f"{WALK}You said"), ("qwerty", ""), ("宠物", CAT)):
        await search.fill(query)
        await search.press("Enter")
        await expect(cards).to_have_count(1 if found else 0)
        await expect(user.dialog).to_contain_text(found or "Nothing found.")
    await user.press("Show looser matches")
    await expect(user.dialog).to_contain_text(WALK)

    await user.press("Close")
    await user.press("Conversations")
    await user.dialog.get_by_role("button", name=f"Delete: {WALK}").click()
    await expect(user.dialog).to_contain_text("Deleted.")
    assert "and the memories that came from it" in user.questions[0]


async def test_a_slow_search_does_not_leave_the_old_list_under_its_words(member):
    user, held = await member(), []
    await remember(user, CAT)
    cards, search = user.page.locator("#memories li"), user.page.get_by_role("searchbox")
    await user.press("Memories")
    await expect(cards).to_have_count(1)

    await user.page.route("**/v1/memories?query=*", lambda route: held.append(route))
    await search.fill("qwerty")
    await search.press("Enter")
    await until(lambda: held)
    assert await cards.count() == 0
    await expect(user.dialog.get_by_role("status")).to_have_text("Searching…")
    await expect(user.dialog).not_to_contain_text("Nothing found.")

    await held[0].continue_()
    await expect(user.dialog).to_contain_text("Nothing found.")
    await expect(user.dialog).not_to_contain_text("Searching…")
