"""A page that uses the client alone, as another app does."""

import json

from aiohttp import web

from tests.server import WAIT_S, until
from tests.standins.loopback import Loopback

# It notes each event with the time on the audio clock, and each binary frame's size.
START = """async ({ module, options }) => {
  window.seen = [];
  window.sizes = { sent: [], received: [] };
  window.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      this.addEventListener("message", ({ data }) => {
        if (!data.byteLength) return;
        sizes.received.push(data.byteLength);
        window.tamper?.(new Uint8Array(data, 8), sizes.received.length);
      });
    }

    send(data) {
      if (data.byteLength) sizes.sent.push(data.byteLength);
      else seen.push({ ...JSON.parse(data), after: sizes.sent.length });
      super.send(data);
    }
  };
  const { Companion } = await import(module);
  window.companion = new Companion({ ...options, tools: window.tools });
  const dispatch = companion.dispatchEvent.bind(companion);
  companion.dispatchEvent = (event) => {
    seen.push({ ...event.detail, type: event.type, at: window.tap?.contexts.at(-1)?.currentTime });
    return dispatch(event);
  };
  companion.connect();
}"""
NO_WEBCODECS = "delete window.AudioEncoder; delete window.AudioDecoder;"


class OtherOrigin(Loopback):
    """Serves a folder, and an empty page where the companion's server has one too."""

    def __init__(self, folder):
        self._folder = folder

    @property
    def origin(self):
        return self.url.removesuffix("/v1")

    def routes(self):
        return [web.get("/healthz", self._empty), web.static("/", self._folder)]

    async def _empty(self, _):
        return web.Response(text="An app")


class App:
    def __init__(self, page):
        self.page, self.problems = page, []
        page.set_default_timeout(WAIT_S * 1000)
        page.on("pageerror", lambda error: self.problems.append(str(error)))

    async def start(self, server_url, script="", origin=None, **options):
        """Gives `ready`. The page is a bare one, at `origin` if that is not the server."""
        await self.page.add_init_script(script or ";")
        await self.page.goto(f"{origin or server_url}/healthz")
        module = f"{server_url}/web/companion.js"
        await self.page.evaluate(START, {"module": module, "options": options})
        return (await self.wait("ready"))[0]

    async def call(self, member, *arguments):
        return await self.page.evaluate(f"companion.{member}(...{json.dumps(arguments)})")

    async def seen(self, kind):
        return await self.page.evaluate("(kind) => seen.filter(({ type }) => type === kind)", kind)

    async def wait(self, kind, count=1):
        async def enough():
            return found if len(found := await self.seen(kind)) >= count else None

        return await until(enough)

    async def played_out(self, turns=1):
        await self.wait("done", turns)
        await until(lambda: self.page.evaluate("companion.state.playing === null"))

    async def sizes(self, direction):
        return await self.page.evaluate(f"sizes.{direction}")
