"""Removes what is not addressed to the listener: reasoning, notes, code, template tokens, HTML."""

import re
from dataclasses import dataclass

from voice_companion.core.text.characters import GAP
from voice_companion.core.text.scanner import Phrases, Scanner, among, words
from voice_companion.core.text.speakers import USERS
from voice_companion.core.text.synonyms import NAMES

_TOKEN_CHARS = 120
_CLOSING_CHARS = 48
_DOUBTFUL_BLOCK_CHARS = 1000

_TRIGGER = re.compile(r"[<\[【◁`~]")
_INSIDE = re.compile(r"[^<>\n]*")
_SQUARE = re.compile(r"[/\w]*")
_TO_SLASH = re.compile("[^/]*")
_BLANK = re.compile(r"[ \n]*")
_WRAPPED_REPLY = Phrases(
    opening + key for opening in ("", "[", '{"', '{\n  "') for key in ("EMOTION:", 'emotion":')
)
_FENCES = Phrases(["```", "````", "~~~"])
_FENCE_LINE = re.compile(r"[^`\n]*")
_COMMENT = Phrases(["<!--"])
_ROLES = Phrases(["assistant", "model", "user", "system"])

_REASONING = (
    r"(?:[a-z]{1,10}[:_-]){0,2}"
    r"(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflect(?:ion)?|analysis|scratch_?pad|plan(?:ning)?"
    r"|internal|monologue|rationale|cot|思考|思考过程|思维链|推理|分析|想法|内心|内心独白)"
    r"(?:[_-][a-z]{1,10})?"
)
_CALL = (
    r"(?:[a-z]{1,10}[:_])?(?:tool|function)_?(?:call|use|code|request|response|result|output)s?"
    r"|tools?|invoke"
)
_UNSAID = f"note|{_CALL}|script|style|pre|details"
_BLOCK = re.compile(rf"(/?) ?({_REASONING}|(?P<unsaid>{_UNSAID}))(?: \w+=.*)? ?", re.I)
_ELEMENT = re.compile(r"/?([a-z][\w:]*)(?: +[\w:-]+=.*)? ?/?", re.I)
_BREAKING = words("br p div li ul ol tr hr h1 h2 h3 h4 h5 h6 blockquote table")
_INLINE = words(
    "a b i u s em strong span sub sup code mark small big del ins font img td th speak break "
    "prosody emphasis voice answer response reply output final final_answer result message "
    "assistant eos bos pad unk end_of_turn"
)
_NAMED = re.compile(r"(?:\b(?:[Tt]he|[Aa]n?) |\w `)\Z")
_SURE = ("think", "note")
_WITHIN_SENTENCE = re.compile(r"\w \Z")
_TURN_OPENINGS = words("|im_start| |start_header_id| |start| start_of_turn |turn")
_OTHER_TURNS = words("|user| |system| ｜user｜")
_NEW_LINE = re.compile(r"[^\s:：\]]\s*\n\Z")
_NEVER = re.compile(r"(?!)")


@dataclass(frozen=True, slots=True)
class EndOfReasoning:
    """A closing tag with no opening one: all that came before it was reasoning."""


class HiddenBlocks(Scanner[EndOfReasoning]):
    def __init__(self) -> None:
        super().__init__()
        self._closing: re.Pattern[str] | None = None
        self._wrapped = False
        """The whole reply stands in a code fence."""

    def awaited(self) -> re.Pattern[str] | None:
        return None if self._closing else _TRIGGER

    def step(self) -> None:
        if self._closing:
            self._skip(self._closing)
        elif not self.copy_until(_TRIGGER):
            mark = self.text[self.at]
            read = self._angle if mark == "<" else self._fence if mark in "`~" else self._square
            if not read():
                self.copy(self.at + 1)

    def _skip(self, closing: re.Pattern[str]) -> None:
        if match := closing.search(self.text, self.at):
            self.at, self._closing = match.end(), None
        else:
            # The closing mark may have begun, so the last characters are searched again.
            self.at = max(self.at, len(self.text) - _CLOSING_CHARS)
            self.peek(len(self.text))
            self.at = len(self.text)

    def _hide(self, end: int, closing: re.Pattern[str], text: str = GAP) -> None:
        self.replace(end, text)
        self._closing = closing

    def _fence(self) -> bool:
        if not (fence := self.phrase(_FENCES, self.at)):
            return False
        end = self.at + len(fence)
        if fence == "~~~" and self.before[-1:] not in "\n":
            return False
        line = self.run(_FENCE_LINE, end, 24)
        if self._wrapped:
            self._wrapped = False
            self.replace(end, "\n")
        elif not self.before.strip() and (start := self._wrapped_reply(end, line)):
            self._wrapped = True
            self.replace(start)
        elif self.peek(end + len(line)) == "`" and line.replace(" ", "").isalnum():
            # A word or two between fences is inline code, and part of the sentence.
            closing = self.phrase(_FENCES, end + len(line))
            self.replace(end + len(line) + len(closing), line)
        else:
            self._hide(end, re.compile(fence), "\n")
        return True

    def _wrapped_reply(self, start: int, line: str) -> int:
        """Where the reply begins, if the fence holds a tag rather than code, or 0."""
        start += len(line) if line.isalpha() else 0
        start += len(self.run(_BLANK, start, 4))
        return start if self.phrase(_WRAPPED_REPLY, start) else 0

    def _square(self) -> bool:
        name = self.run(_SQUARE, self.at + 1, 12)
        end = self.at + len(name) + 2
        if not among(self.peek(end - 1), "]】▷"):
            return False
        if name in ("INST", "/INST"):
            self.replace(end, GAP)
            return True
        if self._opens_users_turn(name, end):
            return True
        if not _BLOCK.fullmatch(name):
            return False
        sure = name == "THINK" or name[0] == "/" or self.text[self.at] == "◁"
        return (sure or self._closes(name, end)) and self._block(name, end)

    def _opens_users_turn(self, name: str, end: int) -> bool:
        if opens := name.lower() in USERS and _NEW_LINE.search(self.before) is not None:
            self._hide(end, _NEVER)
        return opens

    def _closes(self, name: str, start: int) -> bool:
        """With no closing tag to come, "[thinking]" is an emotion or a stage direction."""
        slash = start + len(self.run(_TO_SLASH, start, _DOUBTFUL_BLOCK_CHARS))
        return self.peek(slash) == "/" and self.run(_SQUARE, slash, len(name) + 1)[1:] == name

    def _angle(self) -> bool:
        if self.phrase(_COMMENT, self.at):
            self._hide(self.at + 4, re.compile("-->"))
            return True
        first = self.peek(self.at + 1)
        if first == " " and not self.before.strip():
            first = self.peek(self.at + 2)
        if not (first.isalpha() or among(first, "/|｜")):
            return False
        inside = self.run(_INSIDE, self.at + 1, _TOKEN_CHARS)
        end = self.at + len(inside) + 2
        closer = self.peek(end - 1)
        if not closer and _is_cut_off(inside):
            self.replace(end - 1)
            return True
        if closer != ">":
            return False
        if self._opens_users_turn(inside, end):
            return True
        if inside.isalpha() and self._is_mentioned(inside, end):
            self.replace(end, inside)
            return True
        return (
            self._block(inside, end) or self._token(inside.lower(), end) or self._html(inside, end)
        )

    def _is_mentioned(self, name: str, end: int) -> bool:
        """Whether the sentence is about the tag: "use the <div> element", "fill in <plan> here"."""
        opens = _BLOCK.fullmatch(name) is not None
        if not (opens or name in _BREAKING or name in _INLINE):
            return False
        if _NAMED.search(self.before) and among(self.peek(end), " `"):
            return True
        within = _WITHIN_SENTENCE.search(self.before) and not name.lower().startswith(_SURE)
        return bool(opens and within) and not self._closes(name, end)

    def _block(self, inside: str, end: int) -> bool:
        if not (match := _BLOCK.fullmatch(inside.strip("| "))):
            return False
        if match[1]:
            self.replace(end)
            if not match["unsaid"]:
                self.emit(EndOfReasoning())
        else:
            # Models mix up <think> and </thinking>, so the start of the name is enough.
            stem = re.escape(match[2].split(":")[-1][:4])
            name = rf"(?:\w{{1,10}}:)?(?:{stem}|think)[\w-]{{0,20}}"
            closing = rf"[<\[【◁] ?\|?/ ?{name}\s?\|?[>\]】▷]"
            self._hide(end, re.compile(closing, re.IGNORECASE))
        return True

    def _token(self, inside: str, end: int) -> bool:
        if inside in _TURN_OPENINGS:
            role = self.phrase(_ROLES, end)
            if role in ("user", "system"):
                # The model has gone on to write the other side of the conversation.
                self._hide(end, _NEVER)
            else:
                self.replace(end + len(role), GAP)
        elif inside in _OTHER_TURNS:
            self._hide(end, _NEVER)
        elif re.fullmatch(r"[|｜][\w▁/]+[|｜]?|\w+\|", inside) and inside.strip("|") not in NAMES:
            self.replace(end, GAP)
        else:
            return False
        return True

    def _html(self, inside: str, end: int) -> bool:
        name = match[1].lower() if (match := _ELEMENT.fullmatch(inside)) else ""
        if name in _BREAKING or name in _INLINE:
            self.replace(end, "\n" if name in _BREAKING else " " if name in ("break", "td") else "")
            return True
        return False


def _is_cut_off(inside: str) -> bool:
    """Whether the reply ends within a token or a block's tag."""
    name = inside.lower()
    begun = len(name) > 1 and any(
        full.startswith(name) for full in ("thinking", "reasoning", "note")
    )
    return begun or re.fullmatch(r"[/|｜][\w▁|]*", name) is not None
