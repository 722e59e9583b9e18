"""Any OpenAI-compatible chat server."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Hashable, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import Any

import httpx2
from loguru import logger
from openai import APIStatusError

from voice_companion.core import prompt, tokens
from voice_companion.core.emotion import TAG_OPENING
from voice_companion.core.errors import Fault
from voice_companion.core.ports.chat import ChatMessage, ChatRequest, Completion, Origin, Piece
from voice_companion.engines.llm import answers, tool_calls
from voice_companion.engines.llm.chooser import REMINDER_TOOLS, Chooser, open_chooser
from voice_companion.engines.llm.exchange import exchanges
from voice_companion.engines.llm.ollama import OllamaLoader
from voice_companion.engines.openai_client import connect, fault_of, was_dropped
from voice_companion.settings import Settings, variable

REPLY_TOKENS = 1024
PROBE_S = 2
COUNT_S, TAIL_S = 0.3, 0.05
NAP_LEAD_S, LONGEST_NAP_S = 1, 0.25
"""While the listener has that lead, tokens pile up for a moment: each wake-up costs CPU."""
COLD_AFTER_S = 40
BACKGROUND_S = 120

_PICTURES = re.compile("image|vision|multi-?modal", re.IGNORECASE)
_GRAMMARS = {"llamacpp": "gbnf", "vllm": "regex"}


class RemoteModel:
    local = small = reads_ahead = counts_exactly = False

    def __init__(self, settings: Settings, prefix: str) -> None:
        first = prefix == "llm"
        self.timeout_s: float = settings.llm_timeout_s
        self.reply_tokens: int = settings.reply_tokens or REPLY_TOKENS
        self._name = "The chat server" if first else "The second chat server"
        self._client = connect(
            getattr(settings, f"{prefix}_base_url"), getattr(settings, f"{prefix}_api_key")
        )
        self._model = getattr(settings, f"{prefix}_model")
        self.origin = Origin("openai", self._model, getattr(settings, f"{prefix}_base_url"))
        self.sees: bool = getattr(settings, f"{prefix}_sees")
        self._extra = getattr(settings, f"{prefix}_extra_body")
        self._extra_setting = variable(f"{prefix}_extra_body")
        self._holds_tag = True
        self._grammar: str = settings.llm_grammar if first else "auto"
        self._length_field: str = settings.llm_length_field if first else "auto"
        self._formats = ["json_schema", "json_object"]
        self._takes_usage_field: bool | None = None
        self._refused = tool_calls.Refusals()
        self._chooser: Chooser | None = None
        self._count_was_late = False
        self._used_at = -float("inf")
        self._has_reasoned = False
        self.ollama = OllamaLoader(self._client, self._model)

    @property
    def has_grammar(self) -> bool:
        return self._grammar in _GRAMMARS.values()

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Piece]:
        answer = answers.StreamedAnswer(self._name)
        try:
            await self._loaded()
            async with aclosing(await self._ask_with_tools(request)) as response:
                blocks = response.aiter_raw()
                while not answer.whole and (block := await anext(blocks, None)):
                    for text in answer.feed(block):
                        yield text
                    if not answer.whole and (lead_s := request.lead_s()) > NAP_LEAD_S:
                        await asyncio.sleep(min(lead_s / 10, LONGEST_NAP_S))
                await self._read_tail(blocks, answer)
        except Exception as error:
            if request.pictures and self._may_blame_pictures(error):
                raise Fault("pictures_refused", f"{self._name} refused a picture.") from None
            if not answer.whole:
                raise self._fault(error) from None
        if not answer.whole:
            raise Fault("llm_failed", f"{self._name} ended its stream before the reply's end.")
        for call in (calls := answer.calls.whole()):
            yield call
        if answer.tokens:
            yield answer.tokens
        if answer.has_reasoned:
            self._reasoned(answered=answer.has_text or bool(calls))

    def lacks(self, text: str, wanted: str) -> str | None:
        return None

    def system_of(self, thread: Hashable) -> str | None:
        return None

    def resumes(self, thread: Hashable) -> bool:
        return False

    async def count(self, text: str) -> int:
        return tokens.estimate(text)

    async def warm(self, request: ChatRequest) -> None:
        if time.monotonic() - self._used_at > COLD_AFTER_S:
            await self.probe()

    async def probe(self) -> None:
        """Learn what kind of server it is, and leave a connection open for the next request."""
        self._used_at = time.monotonic()
        # The list is optional, and its shape varies: a reply needs neither it nor its errors.
        with suppress(Exception):
            async with asyncio.timeout(PROBE_S):
                listing = await self._client.get("/models", cast_to=httpx2.Response)
            if self._grammar == "auto":
                self._grammar = _GRAMMARS.get(listing.json()["data"][0]["owned_by"], "off")
        if self.has_grammar and self._chooser is None:
            self._chooser = await open_chooser()
        await self.ollama.begin()

    async def complete(
        self, messages: Sequence[ChatMessage], schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion:
        try:
            async with asyncio.timeout(BACKGROUND_S):
                await self._loaded()
                return await self._answer(messages, schema, max_tokens)
        except Exception as error:
            raise self._fault(error) from None

    async def aclose(self) -> None:
        await self.ollama.aclose()
        await self._client.close()

    async def _loaded(self) -> None:
        """Ollama unloads a model that has been idle."""
        if time.monotonic() - self._used_at > COLD_AFTER_S:
            await self.ollama.begin()
        await self.ollama.wait()

    def _reasoned(self, *, answered: bool) -> None:
        advice = f"Switch reasoning off with {self._extra_setting}, as in the recipes."
        if not answered:
            # Some templates think whatever they are told, and a grammar keeps them from stopping.
            self._holds_tag = False
            cause = "spent the whole reply on reasoning, and said nothing."
            raise Fault("empty_reply", f"{self._name}'s model {cause} {advice}")
        if not self._has_reasoned:
            logger.warning("{}'s model reasons, which delays the emotion. {}", self._name, advice)
        self._has_reasoned = True

    async def _answer(
        self, messages: Sequence[ChatMessage], schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion:
        """In the strictest format that the server takes."""
        kinds = self._formats if schema else []
        while True:
            body: dict[str, Any] = {"messages": messages}
            if kinds:
                named = {"json_schema": {"name": "answer", "schema": schema}}
                body["response_format"] = {"type": kinds[0]} | (named if kinds[0] in named else {})
            try:
                async with aclosing(await self._ask(body, max_tokens)) as response:
                    answer = answers.completion(await response.aread(), self._name)
            except APIStatusError as error:
                if not kinds or not self._may_blame_a_field(error):
                    raise
                kinds = kinds[1:]
            else:
                self._formats = kinds if schema else self._formats
                return answer

    async def _ask_with_tools(self, request: ChatRequest) -> httpx2.Response:
        """The tag's grammar would keep the model from calling, so it goes only without them."""
        limit = self.reply_tokens * request.stretch
        offers = bool(request.tools) and request.tools not in self._refused
        offers = offers and await self._worth_the_grammar(request)
        if offers:
            messages = prompt.with_pixels(request.messages, request.pictures)
            body = {"messages": messages, "stream": True, **tool_calls.offer(request.tools)}
            try:
                return await self._ask_with_usage(body, limit)
            except APIStatusError as error:
                if not self._may_blame_tools(error):
                    raise
        messages = prompt.with_pixels(prompt.without_tools(request.messages), request.pictures)
        body = {"messages": messages, "stream": True, **self._constraint(request.names)}
        response = await self._ask_with_usage(body, limit)
        if offers:
            logger.warning("{} refused the tools, and is asked without them", self._name)
            self._refused.add(request.tools)
        return response

    async def _worth_the_grammar(self, request: ChatRequest) -> bool:
        """The built-in tools are always there, so they cost the grammar only if they are chosen."""
        if self._chooser is None or any(t.name not in REMINDER_TOOLS for t in request.tools):
            return True
        said = exchanges(request.messages)
        return bool(said[-1].calls or (await self._chooser.choose(said, request.tools)).tools)

    async def _ask_with_usage(self, body: dict[str, Any], max_tokens: int) -> httpx2.Response:
        """A server that refuses the field may not name it, so a first refusal is tested."""
        if self._takes_usage_field is not False:
            try:
                usage = {"stream_options": {"include_usage": True}}
                response = await self._ask(body | usage, max_tokens)
            except APIStatusError as error:
                suspect = self._takes_usage_field is None or "stream_options" in str(error.body)
                if not (suspect and self._may_blame_a_field(error)):
                    raise
            else:
                self._takes_usage_field = True
                return response
        response = await self._ask(body, max_tokens)
        self._takes_usage_field = False
        return response

    async def _ask(self, body: dict[str, Any], max_tokens: int) -> httpx2.Response:
        self._used_at = time.monotonic()
        guessed = self._length_field == "auto"
        field = "max_tokens" if guessed else self._length_field
        extra = self._extra
        if self.has_grammar:
            # A template that thinks would take the whole reply for its thought.
            switches = {"enable_thinking": False, **extra.get("chat_template_kwargs", {})}
            extra = extra | {"chat_template_kwargs": switches}
        try:
            return await self._client.post(
                "/chat/completions",
                cast_to=httpx2.Response,
                body={"model": self._model, field: max_tokens, **body, **extra},
                stream=True,
            )
        except APIStatusError as error:
            if not (guessed and "max_completion_tokens" in error.message):
                raise
        self._length_field = "max_completion_tokens"
        return await self._ask(body, max_tokens)

    def _constraint(self, emotions: Sequence[str]) -> dict[str, Any]:
        if not self._holds_tag:
            return {}
        if self._grammar == "gbnf":
            names = " | ".join(f'"{emotion}"' for emotion in emotions)
            return {"grammar": rf'root ::= "{TAG_OPENING}" " "? ({names}) "]\n" [^\x00]+'}
        if self._grammar == "regex":
            pattern = rf"{re.escape(TAG_OPENING)} ?({'|'.join(emotions)})\]\n[\s\S]+"
            return {"structured_outputs": {"regex": pattern}}
        return {}

    async def _read_tail(
        self, blocks: AsyncIterator[bytes], answer: answers.StreamedAnswer
    ) -> None:
        """The count follows the reply, and a response read to its end leaves its connection open.

        The reply's last words wait for this, so a server gets little time once it has been late.
        """
        expected = not (answer.over or self._count_was_late)
        try:
            async with asyncio.timeout(COUNT_S if expected else TAIL_S) as deadline:
                async for block in blocks:
                    list(answer.feed(block))
                    if answer.over and expected:
                        expected = False
                        deadline.reschedule(asyncio.get_running_loop().time() + TAIL_S)
        except TimeoutError:
            self._count_was_late = not answer.over
        else:
            self._count_was_late = False

    def _may_blame_a_field(self, error: APIStatusError) -> bool:
        return error.status_code in (400, 422) and not self._prompt_fault(error)

    def _may_blame_pictures(self, error: Exception) -> bool:
        """Many servers only find the message malformed. OpenRouter answers 404, llama.cpp 500."""
        if not isinstance(error, APIStatusError) or self._prompt_fault(error):
            return False
        names_them = error.status_code in (404, 500, 501) and _PICTURES.search(str(error.body))
        return bool(names_them) or error.status_code in (400, 413, 415, 422)

    def _may_blame_tools(self, error: APIStatusError) -> bool:
        """OpenRouter answers 404, and llama.cpp 500."""
        names_them = error.status_code in (404, 500, 501) and "tool" in str(error.body).lower()
        return names_them or self._may_blame_a_field(error)

    def _prompt_fault(self, error: APIStatusError) -> Fault | None:
        about_prompt = error.status_code in (400, 403, 413, 422, 451, 500)
        return answers.prompt_fault(str(error.body), self._name) if about_prompt else None

    def _fault(self, error: Exception) -> Fault:
        match error:
            case APIStatusError() if blamed := self._prompt_fault(error):
                return blamed
            case ValueError() | LookupError() | AttributeError() | TypeError():
                return Fault("llm_failed", f"{self._name} sent something that could not be read.")
        fault = fault_of(error, "llm_failed", self._name)
        if was_dropped(error):
            fault.retry_after_s = 0
        return fault
