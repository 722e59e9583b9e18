"""Asks the embedded model which of the chosen tools a message means, and with what arguments.

The question has a prompt and a slot of its own. So the conversation's prompt holds no tools, the
examples cannot come back as memories, and they are read only once.
"""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Any

from voice_companion.core import prompt
from voice_companion.core.history import Role
from voice_companion.core.language import has_chinese
from voice_companion.core.memory.words import terms
from voice_companion.core.ports.chat import ChatMessage
from voice_companion.core.reminders import times
from voice_companion.core.tokens import clip, estimate
from voice_companion.core.tools import ToolCall
from voice_companion.core.usage import TokenCount
from voice_companion.engines.classifiers.needs import Need
from voice_companion.engines.llm import argument_schema
from voice_companion.engines.llm.chooser import REMINDER_TOOLS, Choice
from voice_companion.engines.llm.exchange import Exchange
from voice_companion.engines.llm.llama import TOOL_SLOT, Llama

MESSAGE_TOKENS, EARLIER_TOKENS, TOOLS_TOKENS, ANSWER_TOKENS = 120, 40, 300, 120
DESCRIPTION_TOKENS = 40
AGAINST_NONE = 2.0
"""The model is too ready to say that no tool is meant."""

_SYSTEM = """Name the action that the user's last message asks for.
none: talk, or a request that words can answer
errand: a call, message, order, booking or switch
lookup: today's weather, news, scores or prices
remind WHEN | WHAT: a new reminder, alarm or timer
move WHEN | WHAT: a new time for a reminder
cancel WHAT: remove a reminder
list: show the reminders
Keep the user's language and their words for the time."""
_EXAMPLES = (
    ("User: Tell me on Friday at 5 pm to buy stamps", "remind Friday at 5 pm | buy stamps"),
    ("Done: remind Friday at 5 pm | buy stamps\nUser: No, six", "move at 6 | buy stamps"),
    ("Done: remind in 2 hours | gym\nUser: Thanks, and who was Plato?", "none"),
    ("User: 周五中午一点提醒我交表", "remind 周五中午一点 | 交表"),
    ("User: 过四十分钟喊我起来", "remind 过四十分钟 | 起来"),
    ("User: He reminded me that we meet at two", "none"),
    ("User: Fetch my dry cleaning", "errand"),
    ("User: 我妈让我早点打电话", "none"),
    ("User: 太亮了，把台灯调暗", "errand"),
    ("User: Is the pass open after the snow?", "lookup"),
    ("User: Can we talk about the match?", "none"),
    ("User: Turn the oven down", "errand"),
    ("User: Can you remind me about the bins?", "remind ? | the bins"),
    ("Done: remind 后天晚上七点 | 浇花\nUser: 还是八点好了", "move 八点 | 浇花"),
    ("User: 不用提醒我浇花了", "cancel 浇花"),
    ('Also: fan {"speed": integer}: Run the fan.\nUser: My fan is so old', "none"),
    (
        'Also: stock {"item": string}: Count stock.\nUser: Any nails left?',
        'stock {"item": "nails"}',
    ),
    (
        'Also: trains {"to": string}: The next train to a town.\n'
        "User: When is the next train to York?",
        'trains {"to": "York"}',
    ),
    (
        'Also: price {"fruit": string}: Look up a price.\nUser: 苹果今天多少钱',
        'price {"fruit": "苹果"}',
    ),
    ('Also: show {"title": string}: Show a film.\nUser: Stick Jaws on', 'show {"title": "Jaws"}'),
    ("Earlier: Is it cold?\nUser: Start a 2 hour timer", "remind in 2 hours | time is up"),
    ("Earlier: I must pay Bo\nUser: Ping me about it at 4", "remind at 4 | pay Bo"),
    ("User: Get me out of bed at 5", "remind at 5 am | get up"),
)
_OWN_WORDS = ("none", "errand", "lookup", "remind", "move", "cancel", "list")
_CHECKS = {Need.DEED: "errand", Need.WORLD: "lookup"}
_TIMED = re.compile(r"(remind|move) (.+) \| (.+)")


class ToolStep:
    """One turn's questions. `tokens` is what they have cost."""

    def __init__(self, llama: Llama) -> None:
        self._llama = llama
        self.tokens = TokenCount(0, 0)

    async def confirms(self, said: Sequence[Exchange], need: Need) -> bool:
        """Whether the message asks for a deed, or about the world."""
        text = await self._llama.template(opening("\n".join(_story(said, reminds=False)[-1:])))
        # Talk seldom looks like a question about the world, but often like an order.
        lean = [["none", -AGAINST_NONE]] if need is Need.WORLD else []
        grammar = f'root ::= "none" | "{_CHECKS[need]}"'
        return await self._write(text, grammar=grammar, logit_bias=lean) != "none"

    async def ask(self, said: Sequence[Exchange], choice: Choice, now: datetime) -> ToolCall | None:
        tools = choice.tools
        others = {_label(tool.name): tool for tool in tools if tool.name not in REMINDER_TOOLS}
        schemas = {label: argument_schema.plain(tool.parameters) for label, tool in others.items()}
        room = TOOLS_TOKENS // max(1, len(others))
        offers = [
            f"Also: {label} {_cut(argument_schema.outline(schemas[label]), room)}: "
            + _cut(tool.description, DESCRIPTION_TOKENS)
            for label, tool in others.items()
        ]
        reminds = len(others) < len(tools)
        story = _story(said, reminds)
        text = await self._llama.template(opening("\n".join([*offers, *story])))
        forms = ['"none"', *map(json.dumps, others)]
        if reminds:
            forms += await asyncio.to_thread(_reminder_forms, said, story, choice, now)
        is_wanted = choice.is_asked_for or choice.need is Need.DEED
        lean = [["none", -AGAINST_NONE]] if others and is_wanted and not said[-1].calls else []
        answer = await self._write(text, grammar="root ::= " + " | ".join(forms), logit_bias=lean)
        if answer not in others:
            return await asyncio.to_thread(_reminder_call, answer, said, now)
        if not schemas[answer]["properties"]:
            return ToolCall(others[answer].name, "{}")
        arguments = await self._write(f"{text}{answer} ", json_schema=schemas[answer])
        return ToolCall(others[answer].name, arguments)

    async def _write(self, text: str, **form: Any) -> str:
        body = {"id_slot": TOOL_SLOT, "prompt": text, "n_predict": ANSWER_TOKENS, "temperature": 0}
        async with aclosing(self._llama.generate(body | form)) as stream:
            events = [event async for event in stream]
        written = self.tokens.output_tokens + events[-1]["tokens_predicted"]
        self.tokens = TokenCount(events[-1]["tokens_evaluated"], written)
        return "".join(event["content"] for event in events).strip()


def opening(question: str = "") -> list[ChatMessage]:
    turns: list[tuple[Role, str]] = []
    for asked, answer in _EXAMPLES:
        turns += [("user", asked), ("assistant", answer)]
    return prompt.messages(_SYSTEM, [*turns, ("user", question)])


def _story(said: Sequence[Exchange], reminds: bool) -> list[str]:
    """The message, after as little as it may refer to."""
    *earlier, before, now = said
    calls = before.calls
    if reminds and not calls:
        calls = [call for one in earlier for call in one.calls if call.name == "set_reminder"]
    lines = [f"Done: {_cut(_written(call), EARLIER_TOKENS)}" for call in calls[-1:]]
    if before.words and (not before.calls or re.search("[?？]", before.reply)):
        lines.append(f"Earlier: {_cut(before.words, EARLIER_TOKENS)}")
    words = _cut(now.words, MESSAGE_TOKENS)
    if len(words) < len(whole := " ".join(now.words.split())):
        words = f"{_cut(words, EARLIER_TOKENS)} … {_cut(whole[::-1], MESSAGE_TOKENS)[::-1]}"
    done = (f"Done: {_cut(_written(call), EARLIER_TOKENS)}" for call in now.calls[-2:])
    return [*lines, f"User: {words}", *done]


def _reminder_forms(
    said: Sequence[Exchange], story: Sequence[str], choice: Choice, now: datetime
) -> list[str]:
    """Chinese can only be copied: left free, the model translates it, and gets the day wrong."""
    named = times.mentions(said[-1].words, now)
    words = when = r"[^|\x00-\x1f]{1,80}"
    if has_chinese(story[-1]):
        text = "".join(line.partition(" ")[2].removeprefix("remind") for line in story)
        words = f"[{''.join(sorted(set(filter(str.isalnum, text))))}]{{1,80}}"
        # Alone, a numeral is more often part of a word, as in 一下.
        named = [one for one in named if len(one) > 1]
        offered = named or ["?", *times.mentions(said[-2].words, now)]
        when = "({})".format(" | ".join(json.dumps(one, ensure_ascii=False) for one in offered))
    forms = [f'"cancel " ({words} | "all")', '"list"']
    if named or choice.need is Need.REMINDER or story[0].startswith("Done:"):
        forms.append(f'("remind " | "move ") {when} " | " {words}')
    return forms


def _reminder_call(answer: str, said: Sequence[Exchange], now: datetime) -> ToolCall | None:
    """The tool reads the user's own words for a time, so the model does no sums."""
    if timed := _TIMED.fullmatch(answer):
        verb, when, what = map(str.strip, timed.groups())
        # From "push the gym one to six", the model copies "one to six".
        when = when.removeprefix("one to ") if verb == "move" else when
        arguments = {"text": what} | (
            {"at": times.completed(when, said[-1].words, now)} if when != "?" else {}
        )
        return _call("set_reminder", arguments | ({"replaces": what} if verb == "move" else {}))
    if answer.startswith("cancel "):
        return _call("cancel_reminder", {"which": _meant(said, answer.removeprefix("cancel "))})
    return _call("list_reminders", {}) if answer == "list" else None


def _meant(said: Sequence[Exchange], copied: str) -> str:
    """The reminder that the message names, if the model's copy names none that the talk set."""
    known = [_arguments(call).get("text", "") for one in said for call in one.calls]
    for text in () if copied == "all" else (copied, said[-1].words):
        if named := {one for one in known if set(terms(one)) & set(terms(text))}:
            return named.pop() if len(named) == 1 and text != copied else copied
    return copied


def _arguments(call: ToolCall) -> dict[str, str]:
    """Of a reminder that was set."""
    with suppress(ValueError):
        if call.name == "set_reminder" and isinstance(given := json.loads(call.arguments), dict):
            return {name: str(value) for name, value in given.items()}
    return {}


def _written(call: ToolCall) -> str:
    if "text" in (arguments := _arguments(call)):
        return f"remind {arguments.get('at', '?')} | {arguments['text']}"
    return f"{_label(call.name)} {call.arguments}"


def _call(name: str, arguments: dict[str, str]) -> ToolCall:
    return ToolCall(name, json.dumps(arguments, ensure_ascii=False))


def _label(name: str) -> str:
    return f"{name}_tool" if name in _OWN_WORDS else name


def _cut(text: str, tokens: int) -> str:
    return clip(" ".join(text.split()), tokens, estimate)
