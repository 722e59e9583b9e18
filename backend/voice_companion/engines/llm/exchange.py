"""Reads back from a prompt what was last said and done."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from voice_companion.core import prompt
from voice_companion.core.ports.chat import ChatMessage
from voice_companion.core.tools import ToolCall


@dataclass(slots=True)
class Exchange:
    words: str = ""
    """The user's, without notes. Empty when the character speaks first."""
    recalled: list[str] = field(default_factory=list)
    """The user's words that memory put before them."""
    calls: list[ToolCall] = field(default_factory=list)
    reply: str = ""


def exchanges(messages: Sequence[ChatMessage]) -> list[Exchange]:
    """At least two, of which the last is being answered."""
    found = [Exchange(), Exchange()]
    for message in messages:
        if message["role"] == "system":
            found[0].recalled = prompt.recalled_in(message["content"])
        elif message["role"] == "user":
            content = message["content"]
            found.append(Exchange(prompt.without_notes(content), prompt.recalled_in(content)))
        elif message["role"] == "assistant":
            functions = (call["function"] for call in message.get("tool_calls", ()))
            found[-1].calls += [ToolCall(one["name"], one["arguments"]) for one in functions]
            found[-1].reply = (message["content"] or "").rpartition("]\n")[2]
    return found
