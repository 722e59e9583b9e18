"""What keeps a small model truthful: its reply's first words, or a note next to the question.

An ordinary turn in English gets neither, and so has nothing more to read.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from voice_companion.core import prompt
from voice_companion.core.helplines import Wording
from voice_companion.core.language import name_of
from voice_companion.core.ports.chat import ChatMessage, ChatRequest
from voice_companion.engines.classifiers.needs import Need
from voice_companion.engines.llm import reply_grammar
from voice_companion.engines.llm.chooser import Choice
from voice_companion.engines.llm.reply_grammar import Sequel

# The first step can be wrong, so each is harmless beside a message that did not need it.
NOTES = {
    Need.RECALL: Wording(
        "If the user asks for something that they never told you, say so.",
        "如果对方问的事从没告诉过你，就直说。",
    ),
    Need.WORLD: Wording(
        "You can't see today's weather, news or scores. If asked, say casually that you have no "
        "idea, and ask them.",
        "你查不到天气、新闻、比分和行情。如果对方在问，就随口说你不知道，别编。",
    ),
    Need.DEED: Wording(
        "You can't call, send, order or switch anything. If asked to, don't agree: say "
        "casually that they must do it themselves.",
        "你没法打电话、发消息、下单或控制设备。如果对方让你做，就说你做不到，得对方自己来。",
    ),
    Need.DONE: Wording(
        "You have not called, sent, ordered or switched anything.",
        "你没有打过电话、发过消息、下过单或控制过设备。",
    ),
    Need.REMINDER: Wording(
        "You have not set or changed any reminder now.", "你这次没有设置或修改任何提醒。"
    ),
}
TOOL_RAN = Wording(
    "Now answer the user in your own words, as a friend would.", "用一句话告诉对方结果。"
)
TOOL_FAILED = Wording(
    "That did not work. Tell the user so, and why.", "这件事没办成。告诉对方没办成，以及原因。"
)
_TOLD = Wording("The user told you: {} Answer from that.", "对方说过：{} 据此回答。")
_IN_CHINESE = "用中文，像好朋友那样随口说一两句。"
_ELSEWHERE = re.compile(r"\b(?:in|at|on) (?:the )?[A-Z]|\b(?:[A-Z]{3}|there)\b")


class _Opening(NamedTuple):
    words: Wording
    sequel: Sequel = Sequel.ANYTHING


# Even with its note, a small model agrees to deeds, invents weather and misreads a clock.
_FIRST_WORDS = {
    Need.WORLD: _Opening(
        Wording("No idea, I can't see that from here.", "不知道呢，我这边看不到。"), Sequel.QUESTION
    ),
    Need.DEED: _Opening(
        Wording("I wish I could, but I can't do that from here.", "这个我做不到，得你自己来啦。"),
        Sequel.QUESTION,
    ),
    Need.DONE: _Opening(
        Wording("No, I can't do that from here.", "没有呢，这个我做不到。"), Sequel.QUESTION
    ),
    Need.REMINDER: _Opening(Wording("I haven't set", "我还没有设"), Sequel.END_OF_CLAUSE),
}
_AFTER_RESULT = {
    ("Reminder set:", "Reminder moved:"): _Opening(Wording("Okay, I'll remind you", "好的，我会")),
    ("Error: Not set",): _Opening(Wording("I haven't set it", "我还没设好，")),
    ("Cancelled:",): _Opening(
        Wording("Okay, I've cancelled", "好的，已经取消"), Sequel.END_OF_CLAUSE
    ),
    ("Error: Nothing was cancelled",): _Opening(Wording("I haven't cancelled", "我还没有取消，")),
}


@dataclass(frozen=True, slots=True)
class Steered:
    messages: list[ChatMessage]
    begun: str
    """The reply's first words, which the model goes on from."""
    grammar: str


def steer(request: ChatRequest, choice: Choice, language: str | None) -> Steered:
    """`language` is the one to name, if any."""
    messages, tongue = prompt.without_tools(_unnamed(request.messages)), language or "en"
    note, opening = _guidance(last := messages[-1]["content"], request, choice)
    if opening and tongue in ("en", "zh"):
        # A reminder's result is in English, which the model would copy into Chinese.
        latin = tongue == "en" or bool(re.search("[a-zA-Z]", prompt.without_notes(last)))
        grammar = reply_grammar.going_on(opening.sequel, tongue, latin=latin)
        # No note, since the model would go on to recite it.
        return Steered(messages, opening.words.of(tongue), grammar)
    advice = note.of(tongue) if note else ""
    if language:
        advice += _IN_CHINESE if language == "zh" else f" Answer in {name_of(language)}."
    messages = prompt.ending_with(messages, advice.strip()) if advice else messages
    return Steered(messages, "", reply_grammar.whole(language))


def _unnamed(messages: Sequence[ChatMessage]) -> Sequence[ChatMessage]:
    """Hides which call has just failed, since the model would read out its name."""
    if messages[-1]["role"] != "tool" or not messages[-1]["content"].startswith("Error:"):
        return messages
    *earlier, asked, result = messages
    if len(calls := asked.get("tool_calls", [])) != 1:
        return messages
    name, asked, result = calls[0]["function"]["name"], asked.copy(), result.copy()
    # The note then reads "You used the tool for that."
    asked["tool_calls"] = [{**calls[0], "function": {"name": "for", "arguments": "that"}}]
    if not (name.isalpha() and name.islower()):
        result["content"] = result["content"].replace(name, "call")
    return [*earlier, asked, result]


def _guidance(
    last: str, request: ChatRequest, choice: Choice
) -> tuple[Wording | None, _Opening | None]:
    """The note, and the first words that may stand in for it."""
    in_crisis = prompt.CRISIS in last
    if (result := prompt.last_result(last)) is not None:
        opening = next(
            (w for starts, w in _AFTER_RESULT.items() if result.startswith(starts)), None
        )
        note = TOOL_FAILED if result.startswith("Error:") else TOOL_RAN
        return note, None if in_crisis else opening
    if in_crisis or request.new_pictures:
        return None, None
    if choice.need in (Need.TIME, Need.DATE) and request.now:
        # A date may be asked for a sum, such as tomorrow's.
        time = _time(request.now, prompt.without_notes(last))
        clock = _Opening(time, Sequel.QUESTION), _Opening(_date(request.now))
        opening = clock[choice.need is Need.DATE]
        return opening.words, opening if choice.is_sure else None
    if choice.told:
        quotes = " ".join(map(prompt.quoted, choice.told))
        return Wording(*(_TOLD.of(tongue).format(quotes) for tongue in ("en", "zh"))), None
    # The app may have done the deed or seen the weather itself, and said so.
    is_plain = choice.is_sure and not prompt.has_context(last)
    return NOTES.get(choice.need), _FIRST_WORDS.get(choice.need) if is_plain else None


def _time(now: datetime, question: str) -> Wording:
    """Says whose time it is if another place may be meant, which in Chinese no capital shows."""
    if now.tzinfo is UTC:
        return Wording("I don't know what time it is for you.", "我不知道你那边现在几点。")
    hour, part = now.hour % 12 or 12, ("凌晨", "上午", "下午", "晚上")[now.hour // 6]
    whose = " where you are" if _ELSEWHERE.search(question) else ""
    return Wording(f"It's {hour}:{now:%M %p}{whose}.", f"你那边现在是{part}{hour}点{now:%M}分。")


def _date(now: datetime) -> Wording:
    return Wording(
        f"Today is {now:%A, %B} {now.day}, {now.year}.",
        f"今天是{now.year}年{now.month}月{now.day}日，星期{'一二三四五六日'[now.weekday()]}。",
    )
