"""The cheap first step: what a message needs, and which tools are worth a model's attention."""

import asyncio
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from voice_companion.core.memory.words import statements
from voice_companion.core.ports.memory import Embedder
from voice_companion.core.tools import ToolSpec
from voice_companion.engines.classifiers.needs import Need, NeedModel, Sentence, Vector
from voice_companion.engines.embeddings import load_embedder
from voice_companion.engines.llm.exchange import Exchange

REMINDER_TOOLS = ("set_reminder", "list_reminders", "cancel_reminder")
DOUBLE_CHECKED = (Need.DEED, Need.WORLD)
LIKELY = 0.2
"""The odds at which a need is acted on."""
SURE, CERTAIN = 0.5, 0.85
"""Below the second, the model is asked whether a deed or the world is really meant."""
WORTH_ASKING = {Need.REMINDER: 0.1, Need.WORLD: 0.15}
"""The lower odds at which the model is asked whether these are meant."""
NEAR_IN_TALK, NEAR_IN_REQUEST = 0.5, 0.15
"""The cosine between a message and a tool's description, from plain talk to a sure request."""
SURE_REQUEST = 0.45
BEHIND_THE_BEST = 0.15
WELL_ABOVE_THE_BAR = 0.25
DOUBT_FOR_A_SENTENCE = 0.06
"""Of several sentences, one looks like a request by chance."""
MOST_TOOLS = 3
FOLLOW_UP_CHARS = 80
DESCRIPTIONS_KEPT = 2048
DESCRIPTION_CHARS = 200
MOST_WEIGHED, MOST_TOLD, TOLD_CHARS, LEAST_TOLD_FIT = 40, 2, 160, 0.2

_ACTED_ON = [need for need in Need if need not in (Need.CHAT, Need.ASK)]
_REQUESTS = [need for need in Need if need not in (Need.CHAT, Need.REMINDER)]
_WORD_JOINT = re.compile(r"[_-]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True, slots=True)
class Choice:
    need: Need = Need.CHAT
    tools: Sequence[ToolSpec] = ()
    """Those that may be meant. The nearest is last, since a small model leans to that one."""
    is_sure: bool = False
    """Of the need."""
    is_asked_for: bool = False
    """It is a sure request, and very near to one of the `tools`."""
    told: Sequence[str] = ()
    """For a question of memory, the user's words in the prompt that are nearest to it."""


class Chooser:
    def __init__(self, embedder: Embedder) -> None:
        """Blocks."""
        self._needs, self._embed = NeedModel(embedder), embedder.embed
        self._vector = functools.lru_cache(DESCRIPTIONS_KEPT)(embedder.embed)

    async def choose(self, said: Sequence[Exchange], tools: Sequence[ToolSpec]) -> Choice:
        if not said[-1].words:
            return Choice()
        return await asyncio.to_thread(self._in_context, said, tools)

    async def prepare(self, tools: Sequence[ToolSpec]) -> None:
        """So that no turn waits while descriptions are read."""
        await asyncio.to_thread(list, map(self._meaning, tools))

    def _in_context(self, said: Sequence[Exchange], tools: Sequence[ToolSpec]) -> Choice:
        """A short message, or a deed, may correct the last call or answer a question about it."""
        before, now = said[-2:]
        choice = self._alone(now.words, tools)
        if choice.need is Need.RECALL:
            choice = replace(choice, told=self._nearest(said))
        elif choice.need is Need.DONE and self._may_have_done(said):
            choice = replace(choice, need=Need.CHAT)
        names = {tool.name for tool in choice.tools}
        if len(now.words) <= FOLLOW_UP_CHARS or choice.need is Need.DEED:
            names |= {call.name for call in before.calls}
            if choice.is_sure and choice.need is not Need.REMINDER and not choice.tools:
                names -= set(REMINDER_TOOLS)
            if tools and before.words and re.search("[?？]", before.reply):
                names |= {tool.name for tool in self._alone(before.words, tools).tools}
        if names.intersection(REMINDER_TOOLS):
            names.update(REMINDER_TOOLS)
        carried = [tool for tool in tools if tool.name in names and tool not in choice.tools]
        return replace(choice, tools=[*carried, *choice.tools])

    def _alone(self, words: str, tools: Sequence[ToolSpec]) -> Choice:
        read = self._needs.read(words)
        doubt = DOUBT_FOR_A_SENTENCE * (len(read) - 1)
        odds = {need: max(one.odds[need] for one in read) * (1 - 2 * doubt) for need in _ACTED_ON}
        may_remind = odds[Need.REMINDER] > max(WORTH_ASKING[Need.REMINDER], odds[Need.DEED] / 2)
        chosen = [tool for tool in tools if may_remind and tool.name in REMINDER_TOOLS]
        others = [tool for tool in tools if tool.name not in REMINDER_TOOLS]
        fits = {t.name: max(_fit(one, self._meaning(t)) for one in read) - doubt for t in others}
        need, best = max(_ACTED_ON, key=odds.__getitem__), max(fits.values(), default=0)
        is_sure = odds[need] >= (CERTAIN if need in DOUBLE_CHECKED else SURE)
        # A name, such as a singer's, can outweigh the deed in a message's vector.
        least = (
            best - BEHIND_THE_BEST if odds[Need.DEED] >= SURE else max(0, best - BEHIND_THE_BEST)
        )
        others.sort(key=lambda tool: -fits[tool.name])
        chosen += [tool for tool in reversed(others[:MOST_TOOLS]) if fits[tool.name] >= least]
        is_asked_for = best >= WELL_ABOVE_THE_BAR and max(map(_asks, read)) == 1
        is_heeded = odds[need] >= (WORTH_ASKING[need] if need is Need.WORLD else LIKELY)
        return Choice(need if is_heeded else Need.CHAT, chosen, is_sure, is_asked_for)

    def _may_have_done(self, said: Sequence[Exchange]) -> bool:
        before = said[-2]
        if before.calls or not any(one.calls for one in said):
            return bool(before.calls)
        return not before.words or self._alone(before.words, ()).need is not Need.DEED

    def _nearest(self, said: Sequence[Exchange]) -> list[str]:
        """In the order that they were said, so that a correction comes last."""
        texts = [text for one in said for text in (*one.recalled, one.words) if text][:-1]
        told = [s[:TOLD_CHARS] for text in texts for s in statements(text)][-MOST_WEIGHED:]
        question = self._embed(said[-1].words)
        fits = {sentence: float(self._embed(sentence) @ question) for sentence in told}
        least = max(LEAST_TOLD_FIT, max(fits.values(), default=0) - BEHIND_THE_BEST)
        best = sorted(fits, key=fits.__getitem__)[-MOST_TOLD:]
        return [sentence for sentence in fits if sentence in best and fits[sentence] >= least]

    def _meaning(self, tool: ToolSpec) -> Vector:
        name = _WORD_JOINT.sub(" ", tool.name).lower()
        return self._vector(f"{name}: {tool.description[:DESCRIPTION_CHARS]}")


def _fit(sentence: Sentence, meaning: Vector) -> float:
    """Above 0 if it is near enough. A request need not be as near as talk."""
    bar = NEAR_IN_TALK - (NEAR_IN_TALK - NEAR_IN_REQUEST) * _asks(sentence)
    return float(sentence.vector @ meaning) - bar


def _asks(sentence: Sentence) -> float:
    """From 0 for plain talk to 1 for a sure request."""
    odds = sum(sentence.odds[need] for need in _REQUESTS) - sentence.odds[Need.REMINDER]
    return min(max(odds / SURE_REQUEST, 0), 1)


async def open_chooser() -> Chooser:
    return await asyncio.to_thread(Chooser, await load_embedder())
