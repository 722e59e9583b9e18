"""Removes the parts of a reply that a model's own format sets apart: thoughts and tool calls.

Each family has its own tokens for them, and a server may strip the tokens and leave their words.
So a token is read by its words, and not looked up.
"""

import re
from typing import Never

from voice_companion.core.text.characters import GAP, is_unspaced
from voice_companion.core.text.scanner import Phrases, Scanner, among, words

END_OF_REASONING = "</think>"
"""Passed on where reasoning ends that nothing opened, so that it can be taken back."""
HEADED_CHARS = 6000
"""How far past a heading such as "Thinking:" the answer's heading is looked for."""

_ROLE = "a(?=ssistant|[sitan]{0,8}\\Z)"
_TRIGGER = re.compile(rf"[<\[]|(?<![A-Za-z]){_ROLE}")
_HIDDEN_TRIGGER = re.compile(rf"[<\[]|{_ROLE}")
_TOKEN = re.compile(r"[A-Za-z0-9_|｜▁/]*")
_BLANK = re.compile(f"[ \n{GAP}]*")
_OPENS, _CLOSES = words("begin start prefix"), words("end suffix")
_THOUGHT = words("think thinking thought thoughts reasoning analysis inner unused94 unused95")
_CALL = words("tool tools toolcall function functions action invoke")
_CHANNEL_NAMES = "analysis", "commentary", "final", "thought\n", "thinking\n"
_CHANNELS = Phrases([*_CHANNEL_NAMES, "thought<", "thought "])
_TAG = Phrases(["[EMOTION:"])
_STRIPPED = Phrases(f"assistant{name}" for name in _CHANNEL_NAMES[:3])
_SQUARE_TOKENS = Phrases(
    f"[{name}]"
    for call in ("TOOL_REQUEST", "TOOL_RESULT")
    for name in (call, f"END_{call}", "BEGIN FINAL RESPONSE", "END FINAL RESPONSE")
)
_HEADINGS = Phrases(
    [
        *("thought\n", "Thinking...\n", "Here is my thought process", "Here's my thought process"),
        "Here are my reasoning steps",
        *(
            shape.format(name)
            for name in (
                *("Thought", "Thoughts", "Thinking", "Thinking Process", "Thought process"),
                *("Reasoning", "Analysis", "思考", "思考过程", "分析"),
            )
            for shape in ("{}:", "{}：", "**{}:**", "**{}**\n", "# {}\n", "## {}\n", "### {}\n")
        ),
    ]
)
_ANSWER = re.compile(
    r"</think>|<channel\|>|\[BEGIN FINAL RESPONSE]|\.\.\.done thinking\."
    r"|Here(?: is|'s) my response:|(?<=[\n.。])(?=\[EMOTION)"
    r"|\n[#* ]{0,4}(?:(?:Final )?(?:[Aa]nswer|[Rr]esponse|[Rr]eply)|(?:最终)?回[答复])\**[:：\n]"
)


class Channels(Scanner[Never]):
    def __init__(self) -> None:
        super().__init__()
        self._opening = True
        self._hidden: frozenset[str] | None = None
        """The words of the token that opened what is being skipped."""
        self._has_hidden = self._in_tag = False

    def awaited(self) -> re.Pattern[str] | None:
        return None if self._opening or self._hidden else _TRIGGER

    def step(self) -> None:
        if self._opening:
            self._open()
            return
        match = (_HIDDEN_TRIGGER if self._hidden else _TRIGGER).search(self.text, self.at)
        if not match or match.start() > self.at:
            self._pass(match.start() if match else len(self.text))
        elif not self._token():
            self._pass(self.at + 1)

    def _pass(self, end: int) -> None:
        self.replace(end, "" if self._hidden else self.text[self.at : end])

    def _open(self) -> None:
        """The first words, or those after the tag, may name a channel or head some thoughts."""
        character = self.text[self.at]
        if self._in_tag or character in " \n" or self.phrase(_TAG, self.at):
            self._in_tag = (self._in_tag or character == "[") and character not in "]\n"
            self._opening = not (self._in_tag and character in "<.!?")
            self.copy(self.at + self._opening)
            return
        if heading := self.phrase(_HEADINGS, self.at):
            start = self.at + len(heading)
            answer = self.find(_ANSWER, start, HEADED_CHARS)
            # An empty thought leaves only its channel's name.
            self.at = answer.end() if answer else start if heading[0] == "t" else self.at
        elif name := self.phrase(_CHANNELS, self.at):
            end = self.at + len(name)
            if self._is_channel(name, end):
                self._enter(name, end)
        self._opening = False

    def _is_channel(self, name: str, end: int) -> bool:
        """No word goes on like "finalWell" or "analysisThe"."""
        following = self.peek(end)
        if name == "commentary" and following == " ":
            return self.peek(end + 1) == "t" and self.peek(end + 2) + self.peek(end + 3) == "o="
        glued = following.isupper() or is_unspaced(following) or among(following, '[<"\n')
        return name.isalpha() and (glued or (name == "analysis" and following.isalpha()))

    def _enter(self, channel: str, end: int) -> None:
        if channel == "final":
            self._end_thought(end)
        elif channel == "commentary":
            self._hidden, self._has_hidden = None, True
            self.replace(end, "\n")
        else:
            self._hide(end - channel.endswith("<"), _THOUGHT)

    def _hide(self, end: int, topic: frozenset[str]) -> None:
        self.replace(end, "" if self._hidden else GAP)
        self._hidden, self._has_hidden = topic, True

    def _end_thought(self, end: int) -> None:
        if self._has_hidden:
            self.replace(end, GAP)
        else:
            answers = self.peek(end + len(self.run(_BLANK, end, 8)))
            self.replace(end, END_OF_REASONING if answers else "")
        self._hidden = None

    def _token(self) -> bool:
        first = self.text[self.at]
        if first == "a":
            if marker := self.phrase(_STRIPPED, self.at):
                self._enter(marker.removeprefix("assistant"), self.at + len(marker))
            return bool(marker)
        if first == "[":
            token = self.phrase(_SQUARE_TOKENS, self.at).lower()
            if "final" in token:
                self._enter("final" if "begin" in token else "commentary", self.at + len(token))
                return True
            return bool(token) and self._read(f"|{token[1:-1]}", self.at + len(token))
        inside = self.run(_TOKEN, self.at + 1, 48)
        end = self.at + len(inside) + 2
        return self.peek(end - 1) == ">" and self._read(inside.lower().replace("｜", "|"), end)

    def _read(self, inside: str, end: int) -> bool:
        found = frozenset(re.findall("[a-z0-9]+", inside)) - {"of"}
        topic = found - _OPENS - _CLOSES
        closes = (
            "/" in inside
            or not _CLOSES.isdisjoint(found)
            or (inside.endswith("|") and not inside.startswith("|"))
            or inside == "unused95"
        )
        is_token = "|" in inside or topic != found or inside.startswith("unused")
        if self._hidden and self._hidden != _THOUGHT:
            if ends := closes and topic == self._hidden:
                self.at, self._hidden = end, None
            return ends
        if is_token and topic == {"channel"}:
            return self._channel(end, closes=closes)
        if self._hidden:
            if ends := closes and (not topic or not _THOUGHT.isdisjoint(topic)):
                self._end_thought(end)
            return ends
        if not is_token:
            return False
        if not _THOUGHT.isdisjoint(topic):
            self._end_thought(end) if closes else self._hide(end, _THOUGHT)
        elif _CALL.isdisjoint(topic):
            return False
        elif closes or (topic == found and inside.endswith("|")):
            # Nothing need close "<|tool_call|>": the call after it is known by its own form.
            self.replace(end, GAP)
        else:
            self._hide(end, topic)
        return True

    def _channel(self, end: int, *, closes: bool) -> bool:
        name = self.phrase(_CHANNELS, end)
        if (self._hidden and (closes or not name)) or (closes and name[-1:] != "\n"):
            self._end_thought(end)
        elif name:
            self._enter(name, end + len(name))
        else:
            self.replace(end, GAP)
        return True
