"""Tokens, and connections that break."""

import pytest
from playwright.async_api import expect

from tests.server import running, until
from tests.web.rig import Visitor, network

pytestmark = pytest.mark.asyncio(loop_scope="session")

SECRET = "a secret that is long enough to be accepted"
CHUNKS = ["Here is the first sentence.", "Now comes the second one.", "And this is the last."]


async def test_a_reply_cut_by_the_network_resumes_at_the_chunk_not_yet_played(visit, server):
    async with network(server.url) as line:

        async def lose_the_rest(body, reply):
            if body["input"] == CHUNKS[1] and len(server.speech.requests) <= len(CHUNKS):
                await reply.hang()

        server.speech.behave = lose_the_rest
        server.chat.then("[EMOTION:gentle]\n" + " ".join(CHUNKS))
        user = await visit(line.url)
        await user.type("Hello")
        await until(user.sounded_s)
        await expect(user.status).to_have_text("Thinking…")
        line.cut()
        await expect(user.trouble).to_contain_text("Connection lost")
        line.mend()

        await expect(user.replies).to_have_text([" ".join(CHUNKS)])
        await user.at_rest()
        await expect(user.trouble).to_be_hidden()
        # Opus lets each chunk's tone ring on a little. A chunk played twice would add 0.25 s.
        assert -0.05 < await user.sounded_s() - len("".join(CHUNKS)) / 100 < 0.15
        assert len(server.chat.requests) == 1
        history = await server.history(await user.conversation())
        assert history == [("user", "Hello"), ("assistant", " ".join(CHUNKS))]
        await expect(user.page.locator(".ai_disclosure")).to_have_count(1)


async def test_messages_sent_into_a_failing_network_are_each_answered_once(visit, server):
    server.chat.then("[EMOTION:happy]\nFirst answer.", "[EMOTION:sad]\nSecond answer.")
    async with network(server.url) as line:
        user = await visit(line.url)
        await user.at_rest()
        line.deaf = True
        await user.type("One")
        await until(lambda: server.speech.requests)
        line.cut()
        line.mend()
        await expect(user.replies).to_have_text(["First answer."])
        await user.at_rest()

        line.cut()
        await expect(user.status).to_have_text("Reconnecting…")
        await user.type("Two")
        line.mend()
        await expect(user.replies).to_have_text(["First answer.", "Second answer."])
        await user.at_rest()
        history = await server.history(await user.conversation())
        assert [text for _, text in history] == ["One", "First answer.", "Two", "Second answer."]
        await expect(user.page.locator(".unsure, .failed, .error")).to_have_count(0)


async def test_a_window_that_was_taken_over_waits_to_be_asked_back(visit, server):
    first = await visit(server.url)
    await first.chat("Hello")
    second = await visit(server.url)
    await expect(second.said).to_have_text(["Hello"])
    await expect(first.trouble).to_contain_text("open in another window")
    await second.chat("Still there?")
    await expect(first.status).to_have_text("Not connected")

    await first.press("Use it here")
    await expect(second.trouble).to_contain_text("open in another window")
    await expect(first.said).to_have_text(["Hello", "Still there?"])


async def test_a_token_from_the_address_or_the_form_says_whose_conversation_it_is(visit):
    async with running(auth_secret=SECRET) as server:
        user = await visit(server.url)
        await expect(user.trouble).to_contain_text("needs a valid access token")
        await user.press("Enter a token")
        await user.page.keyboard.type("not a token\n")
        await expect(user.dialog).to_contain_text("That is not a token")
        ana, ben = server.token("ana"), server.token("ben")
        await user.page.get_by_label("Access token").fill(f' "Bearer {ana}" ')
        await user.press("Use token")
        await user.chat("This is Ana.")
        conversation = await user.conversation()
        assert (await server.history(conversation, token=ana))[0] == ("user", "This is Ana.")

        await user.page.goto(f"{server.url}/#token={ben}")
        await expect(user.said).to_have_count(0)
        await user.chat("This is Ben.")
        assert "token" not in user.page.url
        assert (await server.history(conversation, token=ben))[0] == ("user", "This is Ben.")
        assert not any(ana in url or ben in url for url in user.requested)

        await user.press("Settings")
        await user.press("Sign out")
        await expect(user.trouble).to_contain_text("needs a valid access token")
        await expect(user.said).to_have_count(0)


async def test_another_app_imports_the_module_alone_and_renews_its_token(visit):
    async with running(auth_secret=SECRET) as server:
        user = await visit(f"{server.url}/healthz")
        await user.page.expose_function("newToken", lambda: server.token("ana", lasts_s=2))
        reply = await user.page.evaluate("""async () => {
          const { Companion } = await import("/web/companion.js");
          const companion = new Companion({ token: newToken });
          const next = (type) => new Promise((resolve) => companion.on(type, resolve));
          companion.connect();
          const { code } = await next("error");
          companion.say("Hello");
          return [code, (await next("done")).status];
        }""")
        assert reply == ["token_expired", "completed"]
        first, *rest = [url for url in user.requested if url.endswith(".js")]
        assert first == f"{server.url}/web/companion.js"
        assert all(url.startswith(f"{server.url}/web/client/") for url in rest)


@pytest.mark.parametrize("is_lost", [False, True])
async def test_talk_does_not_wait_for_the_drawing_of_the_face(window, server, is_lost):
    async with await window.new_page() as page:
        user, held = Visitor(page), []
        await page.route("**/face.svg", lambda route: held.append(route))
        await page.goto(server.url)
        await until(lambda: held)
        if is_lost:
            await held[0].fulfill(status=502)
        server.chat.then("[EMOTION:sad]\nOh no.")
        await page.mouse.move(9, 9)
        await user.type("Hello")
        await expect(user.replies).to_have_text(["Oh no."])
        if not is_lost:
            await held[0].continue_()
            await page.locator("[data-look=sad]").wait_for()
        assert user.problems == []


async def test_the_box_opens_only_once_a_link_has_said_who_the_user_is(window, shared_server):
    async with await window.new_page() as page:
        user, held = Visitor(page), []
        await page.route("**/v1/me", lambda route: held.append(route), times=1)
        await page.goto(f"{shared_server.url}/#token={shared_server.token('slow-link')}")
        await until(lambda: held)
        await expect(user.box).to_be_disabled()
        await expect(user.button("I got the job!")).to_be_disabled()
        await held[0].continue_()
        await user.type("Hello")
        await expect(user.said).to_have_text(["Hello"])
        await expect(user.replies).to_have_count(1)
