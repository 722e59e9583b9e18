"""Fits tool calls and their results into a prompt."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from voice_companion.core import prompt
from voice_companion.core.tokens import clip, estimate
from voice_companion.core.tools import ToolStep, ToolUse

LEAST_TOKENS = 16


async def fit_steps(
    steps: Sequence[ToolStep], room: int, cost: Callable[[str], Awaitable[int]]
) -> tuple[list[ToolStep], int]:
    """The steps that a prompt may hold, and their tokens. The longest results are cut first."""
    shown, most = [step for step in steps if not step.is_hidden], room
    while True:
        fitted = [replace(step, uses=[_cut(use, most) for use in step.uses]) for step in shown]
        texts = [step.said for step in fitted if step.said]
        texts += [
            prompt.tool_note(use.call.name, use.call.arguments, use.result)
            for step in fitted
            for use in step.uses
        ]
        total = sum([await cost(text) for text in texts])
        if total <= room or most <= LEAST_TOKENS:
            return fitted, total
        most = most * 3 // 4


def _cut(use: ToolUse, most: int) -> ToolUse:
    most = max(most, LEAST_TOKENS)
    if estimate(use.call.arguments) > 2 * most:
        use = replace(use, call=replace(use.call, arguments='{"left_out": "too long"}'))
    start = clip(use.result, most)
    return use if start == use.result else replace(use, result=f"{start} … (cut short)")
