"""The tools that a client has named, and runs itself."""

import asyncio
from collections.abc import Callable, Sequence

from voice_companion.core.commands import ToolAnswer
from voice_companion.core.errors import Fault
from voice_companion.core.ports.tools import ToolSource
from voice_companion.core.tools import NoOutcomeError, ToolError, ToolSpec


def check_names(specs: Sequence[ToolSpec], servers: Sequence[ToolSource]) -> None:
    """Raises `Fault` if one would pass for a tool of the server's."""
    taken = {spec.name for source in servers for spec in source.specs()}
    if name := next((spec.name for spec in specs if spec.name in taken), None):
        raise Fault("bad_message", f"tools: the server has its own tool named {name}.")


class ClientTools:
    def __init__(self, specs: Sequence[ToolSpec], servers: Sequence[ToolSource]) -> None:
        check_names(specs, servers)
        self.specs = specs
        self._waiting: dict[str, asyncio.Future[ToolAnswer | None]] = {}
        self._gone = False

    async def call(self, call_id: str, ask: Callable[[], bool]) -> object:
        """`ask` sends the call, and says whether it could."""
        if self._gone or not ask():
            raise ToolError("It was not run: the user's device is not there.")
        self._waiting[call_id] = waiting = asyncio.get_running_loop().create_future()
        try:
            answer = await waiting
        finally:
            del self._waiting[call_id]
        if answer is None:
            raise NoOutcomeError("The user's device left before it answered.")
        if answer.error is not None:
            raise ToolError(answer.error)
        return answer.result

    def is_running(self, call_id: str) -> bool:
        return call_id in self._waiting

    def answer(self, answer: ToolAnswer) -> None:
        if (waiting := self._waiting.get(answer.call_id)) is None or waiting.done():
            raise Fault("unknown_call", "No call with this call_id is waiting for a result.")
        waiting.set_result(answer)

    def close(self) -> None:
        self._gone = True
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_result(None)
