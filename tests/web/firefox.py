"""A stock Firefox over WebDriver BiDi. Playwright needs commands that its ESR release lacks."""

import asyncio
import itertools
import json
import os
import re
import shutil
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from websockets.asyncio.client import connect

from tests.server import WAIT_S, until
from tests.web.rig import PHONE

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PULSEAUDIO = shutil.which("pulseaudio")
ENTER, ESCAPE = "\ue007", "\ue00c"
STATE = """[
  document.body.innerText, tap.blocks.length, tap.contexts.map((c) => [c.state, c.currentTime]),
]"""
# The real getter freezes the tab only now and then. This one fails every time.
NO_DEADLOCK = """Object.defineProperty(AudioContext.prototype, "outputLatency", {
  get() { throw new Error("Reading outputLatency can deadlock Firefox"); },
});"""
PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    # As it comes for users: no sound until the page has been touched.
    "media.autoplay.default": 1,
    # It looks up no name, so it reaches nothing but the test's own server.
    "network.dns.disabled": True,
    "ui.prefersReducedMotion": 1,
}


@asynccontextmanager
async def firefox():
    """With a sound server of its own: where there is no loudspeaker, Firefox plays nothing."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        home = Path(name)
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
        (home / "user.js").write_text("".join(lines))
        modules = ("null-sink", f"native-protocol-unix auth-anonymous=1 socket={home}/sound")
        sound = ("-n", "--exit-idle-time=-1", *(f"--load=module-{one}" for one in modules))
        browse = ("--headless", "--no-remote", "--remote-debugging-port=0", "--profile", name)
        async with _started(home, PULSEAUDIO, *sound):
            await until((home / "sound").exists)
            async with _started(home, FIREFOX, *browse) as log:
                address = await until(lambda: re.search(r"ws://\S+(?=\n)", log()), 3 * WAIT_S)
                async with connect(f"{address[0]}/session", proxy=None, max_size=None) as socket:
                    yield await Firefox.over(socket)


@asynccontextmanager
async def _started(home, program, *arguments):
    """Yields a function that reads its output."""
    log = home / f"{Path(program).name}.log"
    own = {"HOME": str(home), "XDG_RUNTIME_DIR": str(home), "PULSE_SERVER": f"unix:{home}/sound"}
    with log.open("wb") as output:
        child = await asyncio.create_subprocess_exec(
            program, *arguments, env=os.environ | own, stdout=output, stderr=output
        )
    try:
        yield log.read_text
    finally:
        with suppress(ProcessLookupError):
            child.terminate()
        await child.wait()


class Firefox:
    """One tab at a time. Its clicks and keys are real input, and its scripts are no gesture."""

    def __init__(self, socket):
        self.problems = []
        self._socket, self._ids, self._tab = socket, itertools.count(), None

    @classmethod
    async def over(cls, socket):
        browser, tap = cls(socket), Path(__file__).with_name("tap.js").read_text()
        await browser._ask("session.new", capabilities={})
        await browser._ask("session.subscribe", events=["log.entryAdded"])
        for script in (NO_DEADLOCK, tap):
            await browser._ask("script.addPreloadScript", functionDeclaration=f"() => {{{script}}}")
        return browser

    @asynccontextmanager
    async def visiting(self, url):
        """In a container of its own, which shares no process, storage or audio with the last."""
        container = await self._ask("browser.createUserContext")
        self._tab = (await self._ask("browsingContext.create", type="tab", **container))["context"]
        try:
            await self._ask("browsingContext.setViewport", context=self._tab, viewport=PHONE)
            await self._ask("browsingContext.navigate", context=self._tab, url=url, wait="complete")
            yield
        finally:
            await self._ask("browser.removeUserContext", **container)

    async def reload(self):
        before = len(self.problems)
        await self._ask("browsingContext.reload", context=self._tab, wait="complete")
        # The page that is left has what it was loading aborted, such as its player.
        self.problems[before:] = [p for p in self.problems[before:] if "AbortError" not in p]

    async def evaluate(self, expression):
        wrapped = f"(async ($) => JSON.stringify(await ({expression}) ?? null))"
        answer = await self._ask(
            "script.evaluate",
            expression=f"{wrapped}((selector) => document.querySelector(selector))",
            target={"context": self._tab},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    async def wait_for(self, expression):
        async def holds():
            await asyncio.sleep(0.05)
            return await self.evaluate(expression)

        with suppress(TimeoutError):
            return await until(holds)
        raise AssertionError(f"Not {expression}, but {await self.evaluate(STATE)} {self.problems}")

    async def shows(self, selector, text=""):
        node = f"$({json.dumps(selector)})"
        await self.wait_for(
            f"{node}?.checkVisibility() && {node}.textContent.includes({json.dumps(text)})"
        )

    async def click(self, selector, times=1):
        await self.shows(selector)
        box = await self.evaluate(f"$({json.dumps(selector)}).getBoundingClientRect()")
        x, y = (round(box[at] + box[size] / 2) for at, size in (("x", "width"), ("y", "height")))
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        await self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *times * press])

    async def keys(self, keys, kinds=("keyDown", "keyUp")):
        await self._act("key", [{"type": kind, "value": key} for key in keys for kind in kinds])

    async def say(self, text):
        await self.click("#text")
        await self.keys(text + ENTER)

    async def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        await self._ask("input.performActions", context=self._tab, actions=[source])

    async def _ask(self, method, **params):
        asked = next(self._ids)
        await self._socket.send(json.dumps({"id": asked, "method": method, "params": params}))
        async with asyncio.timeout(WAIT_S):
            while (answer := json.loads(await self._socket.recv())).get("id") != asked:
                entry = answer.get("params", {})
                if entry.get("type") == "javascript" and entry["level"] == "error":
                    self.problems.append(entry["text"])
        assert answer["type"] == "success", answer
        return answer["result"]
