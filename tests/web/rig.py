"""Chromium, a person at the page, and a network that can fail."""

import asyncio
import json
import shutil
import wave
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from playwright.async_api import async_playwright, expect

from tests.server import WAIT_S, until
from tests.session.listening import sounds

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP, PHONE = {"width": 1280, "height": 760}, {"width": 390, "height": 664}
SMALL_PHONE = {"width": 320, "height": 568}
STORY = (
    "That is wonderful news! I knew all along that they would choose you. You prepared for weeks, "
    "and it showed. Tonight you should celebrate with your friends. Tomorrow we can plan your "
    "first day together. There will be so much to learn, and so many people to meet."
)
LOGGED = """[...document.querySelectorAll("#log li:not(.notice, [hidden])")].map((li) => {
  const [words, note] = [".words", ".note"].map((part) => li.querySelector(part).textContent);
  const ending = note.endsWith("interrupted") ? "interrupted" : "completed";
  const mark = ["unsure", "failed"].find((name) => li.classList.contains(name));
  return [li.classList[0], words, mark ?? ending];
})"""

expect.set_options(timeout=WAIT_S * 1000)


@asynccontextmanager
async def chromium(microphone=None):
    """Each time a page opens the microphone, it hears the WAV file once, from its start."""
    flags = ["--use-fake-device-for-media-stream", "--deny-permission-prompts", "--disable-gpu"]
    if microphone:
        flags.append(f"--use-file-for-fake-audio-capture={microphone}%noloop")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def record(path, audio):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, sounds.RATE, 0, "NONE", ""))
        file.writeframes(sounds.pcm(sounds.join(sounds.room(0.5), audio, sounds.room(2))))


class Visitor:
    def __init__(self, page):
        self.page, self.problems, self.requested = page, [], []
        self.status, self.trouble = page.locator("#status"), page.locator("#trouble p")
        self.said = page.locator("#log .user .words")
        self.replies = page.locator("#log .assistant:visible .words")
        self.spoken = page.locator("#said")
        self.dialog, self.box = page.locator("dialog[open]"), page.locator("#text")
        self.questions = []
        page.set_default_timeout(WAIT_S * 1000)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", self._console)
        page.on("request", lambda request: self.requested.append(request.url))
        page.on("dialog", self._accept)

    @classmethod
    async def of(cls, context, url, script=None):
        visitor = cls(await context.new_page())
        await visitor.page.add_init_script(path=Path(__file__).with_name("tap.js"))
        if script:
            await visitor.page.add_init_script(script)
        await visitor.page.goto(url)
        await expect(visitor.page.locator("#face:empty")).to_have_count(0)
        return visitor

    async def _accept(self, question):
        self.questions.append(question.message)
        await question.accept()

    def _console(self, message):
        if "Content Security Policy" in message.text:
            self.problems.append(message.text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def press(self, name):
        await self.button(name).click()

    async def type(self, text):
        await self.box.fill(text)
        await self.page.keyboard.press("Enter")

    async def at_rest(self):
        await expect(self.page.locator("#app")).to_have_attribute("data-status", "idle")

    async def chat(self, text):
        """Types, and waits until the reply has been played."""
        await self.at_rest()
        before = await self.replies.count()
        await self.type(text)
        await expect(self.replies).to_have_count(before + 1)
        await self.at_rest()

    async def conversation(self):
        return await until(
            lambda: self.page.evaluate("localStorage.getItem('companion.conversation')")
        )

    async def state(self, field):
        script = "async (field) => (await import('/web/app.js')).companion.state[field]"
        return await self.page.evaluate(script, field)

    async def sounded_s(self):
        """How long the loudspeaker has not been silent."""
        return await self.page.evaluate("tap.blocks.length * 128 / tap.contexts[0].sampleRate")

    async def sound(self):
        """The loudspeaker's samples from its first sound to its last, and their rate."""
        rate = await self.page.evaluate("tap.contexts[0].sampleRate")
        listed = "JSON.stringify(tap.blocks.map(([at, samples]) => [at, [...samples]]))"
        blocks = json.loads(await self.page.evaluate(listed))
        first = blocks[0][0]
        samples = np.zeros(blocks[-1][0] + 128 - first)
        for at, block in blocks:
            samples[at - first : at - first + 128] = block
        return samples, rate


class Member(Visitor):
    """A visitor who is signed in to `server` with `token`, over a `line` of their own."""

    async def http(self, method, path, **options):
        return await self.server.http(method, path, self.token, **options)

    async def stored(self):
        """The role, text and status of each message in history."""
        _, body = await self.http("GET", f"/v1/conversations/{await self.conversation()}/messages")
        return [[one["role"], one["text"], one["status"]] for one in body.get("messages", ())]

    async def agreed(self, *statuses):
        """Waits until the log shows what history holds, with these endings. Gives the texts."""
        seen = []

        async def agrees():
            await asyncio.sleep(0.05)
            seen[:] = await self.page.evaluate(LOGGED), await self.stored()
            return seen[0] == seen[1] and tuple(status for *_, status in seen[0]) == statuses

        with suppress(TimeoutError):
            await until(agrees)
        assert seen[0] == seen[1] and tuple(status for *_, status in seen[0]) == statuses, seen
        return [text for _, text, _ in seen[0]]


@asynccontextmanager
async def network(url):
    """A relay to a server, at `.url`. `cut()` breaks its connections, and all new ones until
    `mend()`. While `.deaf`, nothing that the server sends arrives."""
    relay = _Relay(urlsplit(url).port)
    async with await asyncio.start_server(relay.serve, "127.0.0.1", 0) as server:
        relay.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield relay
        finally:
            relay.cut()


class _Relay:
    def __init__(self, port):
        self.deaf = False
        self._port, self._down, self._writers = port, False, []

    def cut(self):
        self._down = True
        while self._writers:
            self._writers.pop().transport.abort()

    def mend(self):
        self._down = self.deaf = False

    async def serve(self, reader, writer):
        if self._down:
            return writer.transport.abort()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += [writer, far_writer]
        await asyncio.gather(
            self._copy(reader, far_writer, lambda: False),
            self._copy(far_reader, writer, lambda: self.deaf),
        )
        return None

    async def _copy(self, reader, writer, lost):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                if not lost():
                    writer.write(data)
        writer.close()
