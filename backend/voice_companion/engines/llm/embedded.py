"""The embedded model. Live replies go first, then reading ahead, then background work."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from voice_companion.core.emotion import TAG_OPENING, tag
from voice_companion.core.errors import Fault
from voice_companion.core.language_notice import without_notices
from voice_companion.core.ports.chat import ChatMessage, ChatRequest, Completion, Origin, Piece
from voice_companion.core.prompt import without_tools
from voice_companion.core.shifts import without_later_tags
from voice_companion.core.tools import ToolSpec
from voice_companion.core.usage import TokenCount
from voice_companion.engines.llm import tag_choice
from voice_companion.engines.llm.chooser import (
    DOUBLE_CHECKED,
    REMINDER_TOOLS,
    Choice,
    Chooser,
    open_chooser,
)
from voice_companion.engines.llm.exchange import Exchange, exchanges
from voice_companion.engines.llm.languages import Languages
from voice_companion.engines.llm.llama import (
    BACKGROUND_SLOT,
    LIVE_SLOTS,
    REPLY_TOKENS,
    TOOL_SLOT,
    Llama,
    Prepared,
    prepare,
)
from voice_companion.engines.llm.model_file import DEFAULT_MODEL
from voice_companion.engines.llm.priority import GaveWayError, Priority, Rank
from voice_companion.engines.llm.saved_prompts import Bookmarks, holder_of
from voice_companion.engines.llm.steering import steer
from voice_companion.engines.llm.tool_step import ToolStep, opening
from voice_companion.settings import Settings

TIMEOUT_S = 120
BACKGROUND_S = 1800
BACKGROUND_STEP_TOKENS = 4
COUNTS_KEPT = 4096

_UNFINISHED = "\ue000"
# The model imitates its own replies, so any lean for or against punctuation grows with each turn.
# The bias only cancels the penalty.
_SAMPLING = {
    "temperature": 0.6,
    "top_p": 0.9,
    "presence_penalty": 0.4,
    "logit_bias": [[mark, 0.4] for mark in ",.!?"],
}
_COPYING = {"temperature": 0.3, "presence_penalty": 0, "logit_bias": []}
"""For a reply that should take its words from the user's."""


async def open_embedded(settings: Settings, shelf: Path | None = None) -> "EmbeddedModel":
    """Raises `StartupError`. What it has read of conversations waits on `shelf` for a restart."""
    prepared = await asyncio.to_thread(prepare, settings)
    process = prepared.process
    try:
        _, languages, chooser = await asyncio.gather(
            asyncio.to_thread(process.run),
            asyncio.to_thread(Languages, process.model.name),
            open_chooser(),
        )
    except BaseException:
        await asyncio.to_thread(process.stop)
        raise
    return EmbeddedModel(prepared, settings, chooser, languages, shelf)


class EmbeddedModel:
    local = small = reads_ahead = counts_exactly = has_grammar = True
    sees = False
    timeout_s: float = TIMEOUT_S

    def __init__(
        self,
        prepared: Prepared,
        settings: Settings,
        chooser: Chooser,
        languages: Languages,
        shelf: Path | None = None,
    ) -> None:
        self.reply_tokens: int = settings.reply_tokens or REPLY_TOKENS
        self.origin = Origin("llama.cpp", settings.llm_model or DEFAULT_MODEL)
        self._llama = Llama(prepared.process)
        self._chooser, self._languages = chooser, languages
        self._process, self._primers = prepared.process, prepared.primers
        self._bookmarks = shelf and Bookmarks(shelf, self._primers.reader)
        self._priority = Priority()
        self._slots: OrderedDict[int, str | None] = OrderedDict.fromkeys(range(LIVE_SLOTS))
        self._settled: set[int] = set()
        """Slots that hold only what is stored: no app's context, guess or unspoken words."""
        self._systems: dict[int, str] = {}
        self._resumed: set[str] = set()
        self._counts: OrderedDict[int, int] = OrderedDict()
        self._one_job = asyncio.Lock()
        self._job_prompt: list[int] = []

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Piece]:
        request = replace(request, messages=without_notices(request.messages))
        self._resumed.discard(holder_of(request.thread))
        with self._priority.live():
            said, step = exchanges(request.messages), ToolStep(self._llama)
            choice = await self._chooser.choose(said, request.tools)
            choice = replace(choice, tools=_still_open(choice.tools, said[-1]))
            call = (
                await step.ask(said, choice, request.now or datetime.now(UTC))
                if choice.tools
                else None
            )
            is_in_doubt = choice.need in DOUBLE_CHECKED and not choice.is_sure
            if is_in_doubt and not (call or said[-1].calls):
                is_meant = await step.confirms(said, choice.need)
                choice = replace(choice, is_sure=True) if is_meant else Choice()
            language = self._language(request, said)
            steered = steer(request, Choice() if call else choice, language)
            messages, begun = steered.messages, steered.begun
            slot, prompt = self._slot(request), await self._template(messages) + TAG_OPENING
            emotion, read = await self._feel(slot, prompt, request.names)
            yield f"{tag(emotion)}\n"
            whole = read + 1
            if call:
                yield call
            else:
                limit = self.reply_tokens * request.stretch
                words: dict[str, Any] = {"id_slot": slot, "n_predict": limit}
                if begun:
                    yield begun
                words |= {"prompt": f"{prompt} {emotion}]\n{begun}", **_SAMPLING}
                words |= {"grammar": steered.grammar, **(_COPYING if begun or choice.told else {})}
                async with aclosing(self._llama.generate(words)) as stream:
                    async for event in stream:
                        if event["content"]:
                            yield event["content"]
                # The tag is in this second prompt, though it is part of the reply.
                whole = event["tokens_evaluated"] + event["tokens_predicted"]
            asked = step.tokens
            yield TokenCount(read + asked.input_tokens, whole - read + asked.output_tokens)

    def lacks(self, text: str, wanted: str) -> str | None:
        return self._languages.lacking(text, wanted)

    def system_of(self, thread: Hashable) -> str | None:
        holder = holder_of(thread)
        return next((self._systems[slot] for slot, by in self._slots.items() if by == holder), None)

    def resumes(self, thread: Hashable) -> bool:
        return holder_of(thread) in self._resumed.intersection(self._slots.values())

    async def count(self, text: str) -> int:
        key = hash(text)
        count = self._counts.pop(key, None) or len(await self._llama.tokenize(text))
        self._counts[key] = count
        if len(self._counts) > COUNTS_KEPT:
            self._counts.popitem(last=False)
        return count

    async def warm(self, request: ChatRequest) -> None:
        await self._chooser.prepare(request.tools)
        body = await _reading(self._template, without_tools(without_notices(request.messages)))
        if request.thread is None:
            await self._prime(range(LIVE_SLOTS), body)
            await self._prime([TOOL_SLOT], await _reading(self._llama.template, opening()))
            await self._take_bookmarks()
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(TIMEOUT_S):
                await self._run(Rank.WARM, body, request)

    async def complete(
        self, messages: Sequence[ChatMessage], schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion:
        try:
            async with asyncio.timeout(BACKGROUND_S), self._one_job:
                text = await self._llama.template(messages)
                prompt = await self._llama.tokenize(text, whole_prompt=True)
                await self._read_in_steps(prompt)
                body: dict[str, Any] = {"prompt": prompt, "n_predict": max_tokens, "temperature": 0}
                body |= {"json_schema": schema} if schema else {}
                return await self._run(Rank.JOB, body)
        except TimeoutError:
            raise Fault("llm_timeout", "The embedded model had no time for a job.") from None

    async def aclose(self) -> None:
        try:
            for slot, holder in self._slots.items():
                if self._bookmarks and holder and slot in self._settled and self._process.place:
                    with suppress(Fault, OSError):
                        await asyncio.to_thread(self._bookmarks.label, holder, self._systems[slot])
                        await self._llama.save(slot, self._bookmarks.file(holder))
        finally:
            await self._llama.aclose()

    async def _take_bookmarks(self) -> None:
        if not self._bookmarks:
            return
        holders = await asyncio.to_thread(self._bookmarks.holders)
        for slot, holder in zip(range(LIVE_SLOTS), holders, strict=False):
            with suppress(Fault, OSError, UnicodeError):
                self._systems[slot] = await asyncio.to_thread(self._bookmarks.system, holder)
                await self._llama.restore(slot, self._bookmarks.file(holder))
                self._slots[slot] = holder
                self._resumed.add(holder)
                self._settled.add(slot)
        await asyncio.to_thread(self._bookmarks.clear)

    async def _feel(self, slot: int, prompt: str, names: Sequence[str]) -> tuple[str, int]:
        """The tag's fixed parts are read, not written, which leaves it one token to choose.

        Also gives the prompt's size.
        """
        asked: dict[str, Any] = {"id_slot": slot, "n_predict": 1, "n_probs": 40, "temperature": 0}
        asked |= {"prompt": prompt, "grammar": tag_choice.grammar(names)}
        events = [event async for event in self._llama.generate(asked)]
        tokens = [t for event in events for t in event.get("completion_probabilities", ())]
        odds = tokens[-1]["top_logprobs"] if tokens else ()
        sampled = "".join(event["content"] for event in events)
        return tag_choice.choose(sampled, odds, names), events[-1]["tokens_evaluated"]

    def _language(self, request: ChatRequest, said: Sequence[Exchange]) -> str | None:
        """The one to name, unless the talk is in English and stays so."""
        own = self._languages.of(said[-1].words, before := self._languages.of(said[-2].reply))
        wanted = own if request.language == "auto" else request.language
        return None if {wanted, own, before} <= {"en", None} else wanted

    async def _prime(self, slots: Sequence[int], body: Mapping[str, Any]) -> None:
        """Only at start-up, when no slot can hold a user's words, which must not reach the disk."""
        file = self._primers.file(body["prompt"])
        for slot in slots:
            with suppress(Fault, OSError):
                if await asyncio.to_thread(self._primers.used, file):
                    await self._llama.restore(slot, file)
                    continue
            with suppress(TimeoutError):
                async with asyncio.timeout(TIMEOUT_S):
                    await self._run(Rank.JOB, {**body, "id_slot": slot})
                with suppress(Fault, OSError):
                    await self._llama.save(slot, file)

    async def _read_in_steps(self, prompt: list[int]) -> None:
        """A batch cannot be stopped, so a live turn may wait for one: these are tiny."""
        read, self._job_prompt = self._job_prompt, prompt
        same = next((n for n, (a, b) in enumerate(zip(read, prompt, strict=False)) if a != b), 0)
        for end in range(same + BACKGROUND_STEP_TOKENS, len(prompt), BACKGROUND_STEP_TOKENS):
            await self._run(Rank.JOB, {"prompt": prompt[:end], "n_predict": 0})

    async def _run(
        self, rank: Rank, body: Mapping[str, Any], ahead_of: ChatRequest | None = None
    ) -> Completion:
        """Starts again after giving way; what was read stays in the slot."""
        while True:
            with suppress(GaveWayError):
                async with self._priority.turn(rank):
                    slot = self._slot(ahead_of) if ahead_of else BACKGROUND_SLOT
                    async with aclosing(self._llama.generate({"id_slot": slot, **body})) as stream:
                        events = [event async for event in stream]
                    self._settled.add(slot)
                    count = TokenCount(
                        events[-1]["tokens_evaluated"], events[-1]["tokens_predicted"]
                    )
                    return Completion("".join(event["content"] for event in events), count)

    async def _template(self, messages: Sequence[ChatMessage]) -> str:
        # After a space the names are whole tokens, and the model chooses among them far better.
        spaced = [
            ChatMessage(
                role=m["role"],
                content=without_later_tags(m["content"]).replace(TAG_OPENING, f"{TAG_OPENING} "),
            )
            for m in messages
        ]
        return await self._llama.template(spaced)

    def _slot(self, request: ChatRequest) -> int:
        """The thread's own, else the one warmed at start-up, else the one unused for longest."""
        name = None if request.thread is None else holder_of(request.thread)
        latest = list(reversed(self._slots))
        own = (slot for holder in (name, None) for slot in latest if self._slots[slot] == holder)
        slot = next(own, next(iter(self._slots)))
        self._slots[slot], self._systems[slot] = name, request.messages[0]["content"]
        self._settled.discard(slot)
        self._slots.move_to_end(slot)
        return slot


async def _reading(
    template: Callable[[Sequence[ChatMessage]], Awaitable[str]], messages: Sequence[ChatMessage]
) -> dict[str, Any]:
    """A request that only reads a prompt, whose last message is unfinished."""
    *earlier, last = messages
    unfinished = ChatMessage(role="user", content=last["content"] + _UNFINISHED)
    prompt = (await template([*earlier, unfinished])).rpartition(_UNFINISHED)[0]
    return {"prompt": prompt, "n_predict": 0}


def _still_open(tools: Sequence[ToolSpec], turn: Exchange) -> list[ToolSpec]:
    """A small model would go round in circles, so each tool has one call in a turn."""
    used = {call.name for call in turn.calls}
    if used.intersection(REMINDER_TOOLS):
        used.update(REMINDER_TOOLS)
    return [tool for tool in tools if tool.name not in used]
