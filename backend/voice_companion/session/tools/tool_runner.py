"""Runs a step's tool calls: each at most once, within a deadline, and with a stored outcome."""

import asyncio
import re
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from loguru import logger

from voice_companion import telemetry, tracing
from voice_companion.cancellation import is_own_cancellation
from voice_companion.core import tool_arguments
from voice_companion.core.emotion import Emotion, Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.history import History
from voice_companion.core.ports.store import StepKey
from voice_companion.core.tool_arguments import result_text
from voice_companion.core.tools import (
    MAX_CALLS,
    NAME,
    NoOutcomeError,
    ToolCall,
    ToolError,
    ToolSpec,
    ToolStep,
    ToolUse,
)
from voice_companion.core.turn_signals import AskedClient, Superseded, Wrote
from voice_companion.core.turn_state import Phase
from voice_companion.logs import describe
from voice_companion.session.question import Question
from voice_companion.session.scope import SessionScope
from voice_companion.session.tools.client_tools import ClientTools
from voice_companion.session.turn import Turn

FACE_WAITS_S = 0.5
"""For the tag of a model that opened with a call. After that, the character looks thoughtful."""
MOST_RUNNING = 4 * MAX_CALLS
"""In one session: calls outlive the turns that are interrupted."""

_ID = re.compile(r"[A-Za-z0-9_.:-]{1,64}")
_NO_OUTCOME = "It may or may not have taken effect. Do not repeat it unless the user asks."
_THINKING = Feeling(Emotion.THOUGHTFUL, "default")


class ToolRunner:
    """One for each session."""

    def __init__(self, scope: SessionScope, client: ClientTools) -> None:
        self._scope, self._services, self._client = scope, scope.services, client
        self._running: set[str] = set()

    def specs(self) -> list[ToolSpec]:
        """Of two with one name, the first source's is offered."""
        if not self._scope.caller.options.offers_tools:
            return []
        named: dict[str, ToolSpec] = {}
        for specs in (*(source.specs() for source in self._services.tools), self._client.specs):
            for spec in specs:
                named.setdefault(spec.name, spec)
        return list(named.values())

    async def run(
        self, turn: Turn, calls: Sequence[ToolCall], history: History, question: Question
    ) -> list[ToolUse]:
        """Raises `Fault` if nothing could be run."""
        steps = chain(question.steps, *(message.steps for message in history.messages))
        taken = {use.call.id for step in steps for use in step.uses} | self._running
        uses = [self._judge(_with_id(call, taken), question) for call in calls[:MAX_CALLS]]
        turn.has_run_tools = True
        # A cancelled turn leaves its calls running, so that what they did is still recorded.
        work = self._scope.tasks.create_task(self._carry_out(turn, uses))
        if not (await asyncio.wait([work], timeout=FACE_WAITS_S))[0]:
            turn.post(Wrote(_THINKING))
        if isinstance(done := await asyncio.shield(work), Fault):
            raise done
        return done

    def _judge(self, call: ToolCall, question: Question) -> ToolUse:
        """An `unknown` use is yet to be run."""
        name = call.name if NAME.fullmatch(call.name) else "unknown_tool"
        kept = ToolCall(name, "{}", call.id)
        try:
            arguments = tool_arguments.read(call.arguments)
            kept = replace(kept, arguments=tool_arguments.written(arguments))
            if (spec := next((s for s in question.tools if s.name == call.name), None)) is None:
                raise ToolError("There is no such tool.")
            arguments = tool_arguments.checked(arguments, spec.parameters)
            kept = replace(kept, arguments=tool_arguments.written(arguments))
            _refuse_repeat(spec, arguments, question.steps)
            if len(self._running) >= MOST_RUNNING:
                raise ToolError("It was not run: too many calls are still running.")
        except ToolError as error:
            return _failed(kept, str(error))
        return ToolUse(kept, "unknown", f"It has not returned. {_NO_OUTCOME}")

    async def _carry_out(self, turn: Turn, uses: list[ToolUse]) -> list[ToolUse] | Fault:
        ids = {use.call.id for use in uses}
        self._running |= ids
        try:
            since = time.time() - (time.monotonic() - turn.request.since)
            if (step := await self._services.store.begin_tools(turn.key, uses, since)) is None:
                turn.post(Superseded())
                return Fault("taken_over", "The conversation has moved on.")
            finishing = asyncio.gather(*(self._finish(turn, step, use) for use in uses))
            if self._scope.caller.options.client_leads:
                # By then each call has begun, and the client's have been sent.
                await asyncio.sleep(0)
                if any(map(self._client.is_running, ids)):
                    turn.pause()
            return await finishing
        except Fault as fault:
            return fault
        finally:
            self._running -= ids

    async def _finish(self, turn: Turn, step: StepKey, use: ToolUse) -> ToolUse:
        if use.outcome == "unknown":
            use = await tracing.tool(use.call, self._outcome(turn, use.call))
            with suppress(Fault):
                await self._services.store.end_tool(step, use)
        else:
            tracing.refused_call(use)
        telemetry.tool_called(use.outcome)
        return use

    async def _outcome(self, turn: Turn, call: ToolCall) -> ToolUse:
        deadline = asyncio.timeout(limit_s := self._services.settings.tool_timeout_s)
        try:
            with telemetry.stage("tool"):
                async with deadline:
                    return ToolUse(call, "succeeded", result_text(await self._call(turn, call)))
        except NoOutcomeError as error:
            return ToolUse(call, "unknown", f"{error} {_NO_OUTCOME}")
        except (ToolError, Fault) as error:
            return _failed(call, str(error))
        except (Exception, asyncio.CancelledError) as error:
            if is_own_cancellation(error):
                raise
            if deadline.expired():
                return ToolUse(call, "unknown", f"It timed out after {limit_s:g} s. {_NO_OUTCOME}")
            logger.error("The tool {} raised {}", call.name, describe(error))
            return _failed(call, f"The tool failed ({type(error).__name__}).")

    async def _call(self, turn: Turn, call: ToolCall) -> object:
        if turn.state.phase not in (Phase.COMMITTED, Phase.DETACHED):
            raise ToolError("It was not run: the user interrupted.")
        arguments = tool_arguments.read(call.arguments)
        for source in self._services.tools:
            if any(spec.name == call.name for spec in source.specs()):
                return await source.call(call, arguments, turn.info)
        if all(spec.name != call.name for spec in self._client.specs):
            raise ToolError("The tool is not available now.")

        def ask() -> bool:
            turn.post(Wrote(_THINKING))
            turn.post(AskedClient(call.id, call.name, arguments))
            return turn.state.phase is Phase.COMMITTED

        return await self._client.call(call.id, ask)


def _with_id(call: ToolCall, taken: set[str]) -> ToolCall:
    """Some servers give no id, or the same one each time. Mistral's have nine characters."""
    if not _ID.fullmatch(call.id) or call.id in taken:
        call = replace(call, id=secrets.token_hex(5)[:9])
    taken.add(call.id)
    return call


def _refuse_repeat(spec: ToolSpec, arguments: dict[str, Any], earlier: Sequence[ToolStep]) -> None:
    """A second model may repeat a call. A retry or `regenerate` may also word it anew."""
    wanted = (defaults := tool_arguments.defaults(spec.parameters)) | arguments
    for step in () if spec.repeatable else earlier:
        for use in step.uses:
            if use.outcome == "failed" or use.call.name != spec.name:
                continue
            if step.is_stored or defaults | tool_arguments.read(use.call.arguments) == wanted:
                told = "" if step.is_hidden else f" Then, it gave: {use.result}"
                raise ToolError(f"It was not run again: this message already had that call.{told}")


def _failed(call: ToolCall, why: str) -> ToolUse:
    return ToolUse(call, "failed", result_text(f"Error: {why}"))
