"""Sets up llama.cpp's server, and talks to it."""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
from pydantic_core import from_json

from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.persona import STRETCH
from voice_companion.core.ports.chat import ChatMessage
from voice_companion.engines.llm import sse
from voice_companion.engines.llm.model_file import DEFAULT_MODEL, find
from voice_companion.engines.llm.process import LlamaProcess, Place
from voice_companion.engines.llm.saved_prompts import Primers
from voice_companion.settings import Settings

REPLY_TOKENS = 64
LIVE_SLOTS = 2
BACKGROUND_SLOT, TOOL_SLOT = LIVE_SLOTS, LIVE_SLOTS + 1
LEAST_CONTEXT = 1536
"""What a question about tools may take."""
TEMPLATE_TOKENS = 192
"""Beyond the budget: the closing notes, and SmolLM3's empty thought before every reply."""
MOST_THREADS = 8
QUICK_CALL_S = 10
SWITCHES = ("/no_think", "/system_override")
"""Without these in the system message, SmolLM3's template thinks and adds a dated header."""


@dataclass(frozen=True, slots=True)
class Prepared:
    process: LlamaProcess
    primers: Primers


def prepare(settings: Settings) -> Prepared:
    """Downloads the model if need be. Blocks."""
    path = find(settings.llm_model or DEFAULT_MODEL)
    longest_reply = settings.reply_tokens or REPLY_TOKENS * max(STRETCH.values())
    process = LlamaProcess(
        path,
        threads=settings.llm_threads or _usual_threads(),
        gpu_layers=-1 if settings.llm_gpu_layers is None else settings.llm_gpu_layers,
        slots=TOOL_SLOT + 1,
        context=max(settings.prompt_budget + longest_reply + TEMPLATE_TOKENS, LEAST_CONTEXT),
    )
    return Prepared(process, Primers(path))


def _usual_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 2
    return min(cores, MOST_THREADS)


class Llama:
    def __init__(self, process: LlamaProcess) -> None:
        self._process = process
        self._dialect: tuple[bool, str] | None = None
        self._http = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {process.key}"},
            # Closing a connection is how its work is stopped, and an idle one holds a thread.
            connector=aiohttp.TCPConnector(force_close=True),
            timeout=aiohttp.ClientTimeout(),
        )

    async def template(self, messages: Sequence[ChatMessage]) -> str:
        """The prompt, up to where the reply's first word belongs."""
        if self._dialect is None:
            self._dialect = await self._learn_dialect()
        takes_switches, header = self._dialect
        return await self._apply(_switched(messages) if takes_switches else messages) + header

    async def tokenize(self, text: str, *, whole_prompt: bool = False) -> list[int]:
        body = {"content": text, "add_special": whole_prompt}
        return list((await self._quick("/tokenize", body))["tokens"])

    async def generate(self, body: Mapping[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        """llama.cpp's events, of which the last has `stop` and the token counts.

        It notices that a caller has gone when it next reports progress.
        """
        body = {"stream": True, "return_progress": True, **body}
        url = (await self._place()).url
        try:
            async with self._http.post(f"{url}/completion", json=body) as response:
                if response.status != 200:
                    raise _fault(await response.json())
                events = sse.Events()
                async for block in response.content.iter_any():
                    for event in map(from_json, events.feed(block)):
                        if "error" in event:
                            raise _fault(event)
                        yield event
                        if event.get("stop"):
                            return
        except aiohttp.ClientError:
            raise _fault({}) from None
        raise _fault({})

    async def save(self, slot: int, file: Path) -> None:
        """Raises `Fault` or `OSError`, as does `restore`."""
        passing = (await self._place()).scratch / file.name
        try:
            await self._quick(f"/slots/{slot}?action=save", {"filename": file.name})
            await asyncio.to_thread(shutil.move, passing, file)
        finally:
            await asyncio.to_thread(passing.unlink, missing_ok=True)

    async def restore(self, slot: int, file: Path) -> None:
        passing = (await self._place()).scratch / file.name
        try:
            await asyncio.to_thread(shutil.copyfile, file, passing)
            await self._quick(f"/slots/{slot}?action=restore", {"filename": file.name})
        finally:
            await asyncio.to_thread(passing.unlink, missing_ok=True)

    async def aclose(self) -> None:
        await self._http.close()
        await asyncio.to_thread(self._process.stop)

    async def _place(self) -> Place:
        """A process that has died is started again."""
        try:
            return self._process.place or await asyncio.to_thread(self._process.run)
        except StartupError:
            raise Fault("llm_failed", "The embedded model could not be loaded.") from None

    async def _learn_dialect(self) -> tuple[bool, str]:
        """Whether the template takes the switches, and what it leaves out of a reply's header.

        gpt-oss is left to choose a channel, but its earlier replies show the one for speech.
        """
        asked = ChatMessage(role="user", content="QUESTION")
        tried = await self._apply(_switched([asked]))
        answered = [asked, ChatMessage(role="assistant", content="ANSWER"), asked]
        whole = (await self._apply(_switched(answered))).partition("QUESTION")[2]
        header, begun = whole.partition("ANSWER")[0], tried.partition("QUESTION")[2]
        rest = header.removeprefix(begun) if header.startswith(begun) else ""
        return not any(switch in tried for switch in SWITCHES), rest

    async def _apply(self, messages: Sequence[ChatMessage]) -> str:
        return str((await self._quick("/apply-template", {"messages": messages}))["prompt"])

    async def _quick(self, path: str, body: Mapping[str, Any]) -> Any:
        url = (await self._place()).url + path
        try:
            async with asyncio.timeout(QUICK_CALL_S), self._http.post(url, json=body) as response:
                answer = await response.json()
        except (aiohttp.ClientError, TimeoutError):
            raise _fault({}) from None
        if response.status != 200:
            raise _fault(answer)
        return answer


def _switched(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    has_system = messages[0]["role"] == "system"
    system = " ".join([messages[0]["content"] if has_system else "", *SWITCHES])
    return [ChatMessage(role="system", content=system), *messages[has_system:]]


def _fault(answer: Mapping[str, Any]) -> Fault:
    kind = answer.get("error", {}).get("type", "no answer")
    if kind == "exceed_context_size_error":
        return Fault("context_overflow", "The prompt is too long for the embedded model.")
    return Fault("llm_failed", f"The embedded model failed ({kind}).")
