"""What OpenAI-compatible chat servers answer: text, token counts, and reasons to refuse."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import from_json

from voice_companion.core.errors import Fault
from voice_companion.core.ports.chat import Completion
from voice_companion.core.usage import TokenCount
from voice_companion.engines.llm import sse
from voice_companion.engines.llm.tool_calls import StreamedCalls

MOST_TOKENS = 100_000_000

_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window)|too many tokens|(?:prompt|input) is too long",
    re.IGNORECASE,
)
# Providers share no code or status for this, and a gateway may pass on only the message.
_FILTERED = re.compile(
    r"""
    content[ _]?(?:filter|policy|management[ ]policy)   # OpenAI, Azure, Anthropic, Moonshot
    | flagged[ ]as[ ]potentially[ ]violating            # OpenAI's reasoning models
    | content[ _]exists[ _]risk                         # DeepSeek
    | data_?inspection_?failed | inappropriate[ ]content  # Alibaba
    | considered[ ]high[ ]risk                          # Moonshot, Xiaomi
    | sensitive[ _]?content | 敏感内容                  # Volcengine, Zhipu
    | new_sensitive                                     # MiniMax
    | censorship_blocked                                # StepFun
    | flagged_input | input[ ]was[ ]flagged             # OpenRouter
    | prohibited_content                                # Gemini
    | violates[ ]usage[ ]guidelines                     # xAI
    """,
    re.IGNORECASE | re.VERBOSE,
)
_FILTERED_ENDS = ("content_filter", "sensitive", "refusal", "safety", "prohibited_content")
_FAILED_ENDS = ("error", "abort", "insufficient_system_resource")


def prompt_fault(error: str, server: str) -> Fault | None:
    """The fault, if a server's error blames the prompt. Another try would end the same way."""
    if _FILTERED.search(error):
        return _filtered(server)
    if _OVERFLOW.search(error):
        advice = "lower COMPANION_HISTORY_TOKENS"
        return Fault("context_overflow", f"{server} finds the prompt too long: {advice}.")
    return None


def completion(body: bytes, server: str) -> Completion:
    """Of an answer that was not streamed."""
    answer = from_json(body)
    _check_error(answer, server)
    choice = answer["choices"][0]
    _check_end(choice.get("finish_reason"), choice.get("message") or {}, server)
    return Completion(str(choice["message"]["content"] or ""), _count(answer.get("usage")))


class StreamedAnswer:
    def __init__(self, server: str) -> None:
        self._server = server
        self._events = sse.Events()
        self.whole = False
        """The text is complete, though its count may follow."""
        self.over = False
        """The server has said that nothing follows."""
        self.tokens: TokenCount | None = None
        self.calls = StreamedCalls()
        self.has_text = self.has_reasoned = False

    def feed(self, block: bytes) -> Iterator[str]:
        """The block's text in one piece, which comes before any fault of the block is raised."""
        text = ""
        try:
            for data in self._events.feed(block):
                text += self._read(data)
        except Exception:
            if text:
                yield text
            raise
        if text:
            yield text

    def _read(self, data: bytes) -> str:
        if data == b"[DONE]":
            self.whole = self.over = True
            return ""
        event = from_json(data)
        # Some servers send a running count, so the last one holds.
        self.tokens = _count(event.get("usage")) or self.tokens
        self.has_reasoned |= _counts_reasoning(event.get("usage"))
        if self.whole:
            return ""
        _check_error(event, self._server)
        choice = (event.get("choices") or [{}])[0]
        delta, reason = choice.get("delta") or {}, choice.get("finish_reason")
        _check_end(reason, delta, self._server)
        self.whole = bool(reason)
        for fragment in delta.get("tool_calls") or ():
            self.calls.feed(fragment)
        text = text if isinstance(text := delta.get("content"), str) else ""
        self.has_text |= bool(text.strip())
        # OpenAI shows no reasoning: the tokens just run out before the first word.
        is_spent = reason == "length" and not self.has_text
        self.has_reasoned |= is_spent or bool(
            delta.get("reasoning_content") or delta.get("reasoning")
        )
        return text


def _counts_reasoning(usage: object) -> bool:
    match usage:
        case {"completion_tokens_details": {"reasoning_tokens": int(tokens)}}:
            return tokens > 0
    return False


def _count(usage: object) -> TokenCount | None:
    match usage:
        case {"prompt_tokens": read, "completion_tokens": written} if (
            # No prompt is empty: a server that says so does not count.
            type(read) is type(written) is int
            and 0 < read < MOST_TOKENS
            and 0 <= written < MOST_TOKENS
        ):
            return TokenCount(read, written)
    return None


def _check_error(answer: Mapping[str, Any], server: str) -> None:
    if error := answer.get("error"):
        failed = Fault("llm_failed", f"{server} reported an error in its answer.")
        raise prompt_fault(str(error), server) or failed


def _check_end(reason: object, message: Mapping[str, Any], server: str) -> None:
    # Gemini adds its own reason: "content_filter: PROHIBITED_CONTENT".
    if message.get("refusal") or (reason and str(reason).lower().startswith(_FILTERED_ENDS)):
        raise _filtered(server)
    if reason in _FAILED_ENDS:
        raise Fault("llm_failed", f"{server} gave up on the reply ({reason}).")


def _filtered(server: str) -> Fault:
    return Fault("content_filter", f"{server}'s content filter refused this message or its reply.")
