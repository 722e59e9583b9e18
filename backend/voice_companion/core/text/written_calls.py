"""Takes out a tool call that a model wrote into its text, in any family's form.

A call to a tool that is not on offer is known by its shape and its place: it stands apart from the
sentences, while code that is being explained is part of one.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Never

from voice_companion.core.language import HAN
from voice_companion.core.text.characters import GAP
from voice_companion.core.text.scanner import Phrases, Scanner, among

ELEMENT_CHARS = 600
"""The longest call that is written as an XML element."""

_MARKERS = Phrases(["[TOOL_CALLS]", "<function=", "to=functions."])
_ENDINGS = Phrases(["</function>"])
_KEYS = Phrases(
    f"{quote}{key}{quote}"
    for quote in "\"'"
    for key in (
        *("name", "type", "id", "tool", "tool_name", "tool_call", "tool_calls", "tool_use"),
        *("function", "function_name", "function_call", "arguments", "parameters", "action"),
    )
)
_LABELS = Phrases(
    form(label)
    for label in (
        *("Action:", "Action Input:", "Tool:", "Tool call:", "Tool Call:", "Tool_call:"),
        *("Function:", "Function call:", "Function Call:", "Arguments:", "Calling "),
        *("Calling tool:", "Calling tool ", "Calling function ", "Using tool ", "调用工具："),
    )
    for form in (str, str.lower, str.upper)
)
# Within a sentence only these are waited for, since to hold every word would delay the first chunk.
_VERBS = (
    "get|set|add|save|send|search|create|update|delete|remove|cancel|list|find|fetch|check|play"
    "|book|order|store|remember|schedule|lookup|web|functions|note|take|write|make|log|open"
)
_TOOL_LIKE = re.compile(rf"(?i:{_VERBS})(?:[_A-Z]|\.\w)")
_VERB_WORDS = Phrases(form(verb) for verb in _VERBS.split("|") for form in (str, str.title))
_EDGE = f".!?\n\\])}}>{GAP}。！？，：～{HAN}"
_AT_EDGE = re.compile(rf"(?:^|[{_EDGE}])(?<!\.\.)[ `*(]{{0,2}}\Z")
_LINE_START = re.compile(rf"(?:^|[\n{GAP}.!?。！？\]]) ?[*(]{{0,2}}\Z")
_AFTER_SPEECH = re.compile(rf"[.!?。！？][ \n{GAP}]*\Z")
_INTRODUCED = re.compile(r"[:：]\s*`?\Z")
_MENTIONED = re.compile(
    r"(?:\w `|\b(?:use|try|call|run|type|write|like|with|as|is|the|or|and) |[用写是] ?`?)\Z", re.I
)
_BY_ME = re.compile(r"(?:\bI\b|\b[Ll]et me\b|我)[^.!?。]*\Z")
_NAME = re.compile(r"[A-Za-z0-9_.:-]*")
_COMPOUND = re.compile(r"[a-z0-9][_.:][A-Za-z]|[a-z][A-Z]")
_ARGUMENT = re.compile(r"[\s\w]*", re.ASCII)
_ARGUMENTS = re.compile(r"[^)\n]*")
_SPACE = re.compile(r"[\s{]*")
_BLANK = re.compile(r"[ \n]*")
_PADDING = re.compile(r"[ *`]*")
_LEAD = re.compile(r"[^{(\n]*")
_IN_TAG = re.compile(r"[^<>\n]*")
_OPENERS, _CLOSERS = "{([", "})]"


class WrittenCalls(Scanner[Never]):
    """A call opens with a marker, a JSON object, or the name of a tool and then a bracket."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        super().__init__()
        self._offered, self._trigger = _openings(tuple(names))
        self._depth, self._quote = 0, ""

    def awaited(self) -> re.Pattern[str] | None:
        return None if self._depth else self._trigger

    def step(self) -> None:
        if self._depth:
            self._skip()
        elif not self.copy_until(self._trigger):
            if ending := self.phrase(_ENDINGS, self.at):
                self.replace(self.at + len(ending))
            elif self.text[self.at] == "<" and (end := self._element()):
                self.replace(end, GAP)
            elif (bracket := self._first_bracket()) is None:
                self.copy(self.at + 1)
            else:
                opens = among(self.peek(bracket), _OPENERS)
                self._depth = int(opens)
                self.replace(bracket + opens, GAP)

    def _first_bracket(self) -> int | None:
        """Of the call that opens here, if one does. For a call with no bracket, its end."""
        at = self.at
        may_mark = self.text[at] != "t" or _AT_EDGE.search(self.before)
        if marker := may_mark and self.phrase(_MARKERS, at):
            return self._past_lead(at + len(marker))
        if self.text[at] in "[{":
            inside = at + 1 + len(self.run(_SPACE, at + 1, 12))
            is_call = (
                self.phrase(_KEYS, inside)
                or self.phrase(self._offered, inside)
                or (self._labelled(inside) or self._named(inside) if self.text[at] == "[" else 0)
                or (self.text[inside - 1] != "[" and self._is_key_of_call(inside))
            )
            return at if is_call else None
        if name := self.phrase(self._offered, at):
            return at + len(name) - 1
        return (_LINE_START.search(self.before) and self._labelled(at)) or self._named(at) or None

    def _past_lead(self, start: int) -> int:
        return start + len(self.run(_LEAD, start, 100))

    def _is_key_of_call(self, start: int) -> bool:
        """As in {"save_note": {…}}. After speech, so is any object that nothing introduces."""
        if self.peek(start) != '"':
            return False
        follows_speech = _AFTER_SPEECH.search(self.before) is not None
        key = self.run(_NAME, start + 1, 24).lower()
        return self._begins_with_verb(start + 1) or (follows_speech and "emo" not in key)

    def _begins_with_verb(self, start: int) -> bool:
        if not (verb := self.phrase(_VERB_WORDS, start)):
            return False
        following = self.peek(start + len(verb))
        return following == "_" or following.isupper() or verb + following == "functions."

    def _labelled(self, start: int) -> int:
        """After "Action:" or the like, where the call's bracket or line ends, or 0."""
        if not (label := self.phrase(_LABELS, start)):
            return 0
        start += len(label)
        start += len(self.run(_PADDING, start, 4))
        name = self.run(_NAME, start, 64)
        is_call = "_" in name or among(self.peek(start + len(name)), "({" if name else "{")
        return self._past_lead(start) if is_call or label.lower() == "action input:" else 0

    def _named(self, start: int) -> int:
        """Where the bracket stands after the name of a tool that is not on offer, or 0."""
        apart = _AT_EDGE.search(self.before) is not None
        if not ((apart and self.peek(start).islower()) or self._begins_with_verb(start)):
            return 0
        name = self.run(_NAME, start, 64)
        end = start + len(name)
        if re.match(r"functions\.\w+_", name):
            return self._past_lead(end)
        if "_" in name and name[-1] != "." and among(self.peek(end), " \n"):
            if self.peek(end + 1) == "{" or (self.text[self.at] == "[" and name[-1] == ":"):
                return end + 1
            after = (
                end + 2 + len(self.run(_ARGUMENT, end + 2, 40)) if self.peek(end + 1) == "(" else 0
            )
            return end + 1 if apart and after and self.peek(after) == "=" else 0
        if len(name) < 3 or name[-1] in ".:" or not among(self.peek(end), _OPENERS):
            return 0
        word = self.run(_ARGUMENT, end + 1, 40)
        mark = self.peek(end + 1 + len(word))
        keyed = among(mark, "=:") and word.strip().isidentifier()
        quoted = among(mark, "\"'{") and not word.strip()
        compound = _COMPOUND.search(name) is not None or "_" in word
        if self.text[end] == "[":
            return end if quoted and mark == "{" else 0
        if _MENTIONED.search(self.before) and not _BY_ME.search(self.before):
            return 0
        if not apart:
            return end if keyed or quoted or _INTRODUCED.search(self.before) else 0
        if _INTRODUCED.search(self.before) and not _TOOL_LIKE.match(name):
            return 0
        return end if (keyed or quoted or compound) and not self._is_subject(end) else 0

    def _is_subject(self, bracket: int) -> bool:
        """As in "read_csv(path) loads a file"."""
        if self.text[bracket] != "(":
            return False
        end = bracket + len(self.run(_ARGUMENTS, bracket, 80))
        if self.peek(end) != ")":
            return False
        padding = self.run(_PADDING, end + 1, 3)
        word = self.run(_NAME, end + 1 + len(padding), 64) if " " in padding else ""
        return word.isalpha() and word.islower()

    def _element(self) -> int:
        """The end of <save_note text="…"/> or <save_note>…</save_note>, or 0."""
        if not self.peek(self.at + 1).islower():
            return 0
        name = self.run(_NAME, self.at + 1, 64)
        start = self.at + 1 + len(name)
        if name == "function" and among(self.peek(start), "= "):
            wraps = True
        elif wraps := "_" in name and not _TOOL_LIKE.match(name):
            if not _AT_EDGE.search(self.before):
                return 0
        elif not (_TOOL_LIKE.match(name) or f"{name}(" in self._offered.all):
            return 0
        attributes = self.run(_IN_TAG, start, ELEMENT_CHARS)
        end = start + len(attributes) + 1
        if self.peek(end - 1) != ">" or "emotion" in name:
            return 0
        if attributes.endswith("/"):
            return end
        if wraps and self.peek(end + len(self.run(_BLANK, end, 8))) != "<":
            return 0
        closing = self.find(re.compile(re.escape(f"</{name}>")), end, ELEMENT_CHARS)
        return closing.end() if closing else 0

    def _skip(self) -> None:
        character, end = self.text[self.at], self.at + 1
        if self._quote:
            end += character == "\\" and bool(self.peek(end))
            self._quote = "" if character == self._quote else self._quote
        elif character in "\"'" and not self.text[self.at - 1].isalnum():
            self._quote = character
        else:
            self._depth += (character in _OPENERS) - (character in _CLOSERS)
        self.replace(end)


@lru_cache(maxsize=64)
def _openings(names: tuple[str, ...]) -> tuple[Phrases, re.Pattern[str]]:
    offered = Phrases([f"{name}{bracket}" for name in names for bracket in "({"] or ["\0"])
    initials = re.escape("".join({name[0] for name in names}) or "\0")
    starts = "|".join(sorted((_VERB_WORDS.prefixes | _VERB_WORDS.all) - {""}))
    word = (
        f"[{initials}]|(?:{_VERBS}|{_VERBS.title()})[_.A-Z]|(?:{starts})\\Z"
        f"|(?:(?<![^{_EDGE}`*(])|(?<=[{_EDGE}] ))[a-zATFCU调]"
    )
    return offered, re.compile(rf"[\[<{{]|(?<![A-Za-z0-9_])(?:{word})")
