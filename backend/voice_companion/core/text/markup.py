"""Leaves the speakable text: no markdown, links, emoticons or stage directions."""

import html
import re
from dataclasses import replace
from typing import Never

from voice_companion.core.text.characters import GAP, clean, is_spaced, is_unspaced
from voice_companion.core.text.directions import is_direction
from voice_companion.core.text.faces import ARMS, EMOTICONS, is_face
from voice_companion.core.text.scanner import Phrases, Scanner, among
from voice_companion.core.text.span import Mark, Span

SPAN_CHARS = 160
"""The longest stage direction or link label. Longer marked text is spoken."""

_TRIGGER = re.compile(
    r"[*＊_`~～#>|\\&!:：;=^＾<¯(（\[【［{}+•‣⁃·ヽヾ٩ʕ@/◁▷-]"
    r"|(?<![A-Za-z0-9])(?:[hHfwW](?=[tTwW]|\Z)|[xXTQoOuU08B](?=[DATwW_.^rR(-]|\Z))"
)
_BRACKETS: dict[str, Mark] = {"(": "round", "（": "round", **dict.fromkeys("[【［<{", "square")}
_IN_BRACKETS = re.compile(r"[^()（）\[\]【】［］{}\n]*")
_IN_ANGLES = re.compile(r"[^<>\n.,!?\d]*")
_IN_EMPHASIS = {mark: re.compile(f"[^{mark}\n]*") for mark in "*＊_"}
_REPEATS = {mark: re.compile(f"[{mark}]*") for mark in "*＊_~～#"}
_SPACES = re.compile(" *")
_CLAUSE = re.compile(r"[\w '’¡¿]*")
_LOWER = re.compile("[a-z]*")
_NAME = re.compile(r"[a-z0-9_#+]*")
_LINE_START = re.compile(rf"(?:^|\n)[ {GAP}]*\Z")

_SCHEMES = Phrases(
    form(scheme)
    for scheme in ("http://", "https://", "ftp://", "www.")
    for form in (str.lower, str.upper, str.capitalize)
)
_ADDRESS = re.compile(r"[A-Za-z0-9\u00c0-\u024f/#%&+=@~${}_-]+")
_ADDRESS_MARKS = re.compile(r"[.,:;!?'*|^\[\]]*")
_DOMAIN = re.compile(r"[a-z0-9]\.(?:com|org|net|edu|gov|io|cn|uk|de|ly|be|dev|app|ai|co|me)\Z")
_IN_REFERENCE = re.compile(r"\w*")
_TARGET = re.compile(r"[^ )\n]*")
_IN_TARGET = re.compile(f"[^()\n{GAP}]+")
_ONLY_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]*")
_DEFINITIONS = Phrases([": http://", ": https://"])
_ANGLED_ADDRESS = Phrases(["<http://", "<https://"])


class Markup(Scanner[Never]):
    def __init__(self) -> None:
        super().__init__()
        self._emphasis = ""
        self._in_table = False
        self._address_depth: int | None = None
        self._in_target = False

    def awaited(self) -> re.Pattern[str] | None:
        return _TRIGGER if self._address_depth is None else None

    def step(self) -> None:
        if self._address_depth is not None:
            self._skip_address(self._address_depth)
        elif not (self.copy_until(_TRIGGER) or self._emoticon()):
            mark = self.text[self.at]
            if mark in "*＊_":
                self._emphasise(mark)
            elif mark in _BRACKETS:
                self._bracket(mark)
            elif mark.isalnum() and mark not in "ヽヾ٩ʕ":
                self._letter()
            else:
                self._symbol(mark)

    def _previous(self) -> str:
        return self.text[self.at - 1] if self.at else ""

    def _starts_line(self) -> bool:
        return _LINE_START.search(self.before) is not None

    def _emoticon(self) -> bool:
        if not (face := self.phrase(EMOTICONS, self.at)):
            return False
        end = self.at + len(face)
        following = self.peek(end)
        # These are not faces: "x <3", "a ratio of 1:3", "Plan:Do", "steps:(a)".
        numeric = "3" in face and re.search(r"(?:\d|\b[a-z]) ?\Z", self.before) is not None
        attached = is_spaced(self._previous()) and face[-1] not in ")^"
        unspaced = is_unspaced(following) and face[-1] in "(3" and self._previous() != " "
        if is_spaced(following) or numeric or attached or unspaced:
            return False
        if face[-1] == "3" and among(following, ".,:%") and self.peek(end + 1).isdigit():
            return False
        if face in (":*", ":/", ":|") and following in (face[-1], "-"):
            return False
        self.replace(end, GAP)
        return True

    def _letter(self) -> None:
        if self.phrase(_SCHEMES, self.at):
            self._address_depth = 0
            self.replace(self.at, GAP)
        elif self.peek(self.at + 1) == "(" and (end := self._face(self.at + 1)):
            self.replace(end + (self.peek(end) == self.text[self.at]), GAP)
        else:
            self.copy(self.at + 1)

    def _skip_address(self, depth: int) -> None:
        """Skips a URL or a link's target as it arrives, so that it may have any length."""
        mark = self.text[self.at]
        if match := (_IN_TARGET if self._in_target else _ADDRESS).match(self.text, self.at):
            self.at = match.end()
        elif mark == "(" or (mark == ")" and depth):
            self.at += 1
            self._address_depth = depth + (1 if mark == "(" else -1)
            if self._in_target and not self._address_depth:
                self._address_depth, self._in_target = None, False
        else:
            marks = self.run(_ADDRESS_MARKS, self.at, 3)
            if marks and _ADDRESS.match(self.peek(self.at + len(marks))):
                self.at += len(marks)
            else:
                self.at += mark == ">"
                self._address_depth, self._in_target = None, False

    def _span(self, text: str, mark: Mark, end: int) -> Span:
        spaces = self.run(_SPACES, end, 2)
        word = self.run(_LOWER, end + len(spaces), 8) if mark == "italic" else ""
        span = Span(text, mark, self.before, spaces + (word or self.peek(end + len(spaces))))
        apart = span.starts and span.ends and mark != "bold"
        return replace(span, clause=self.run(_CLAUSE, end, 30)) if apart else span

    def _emphasise(self, mark: str) -> None:
        marks = self.run(_REPEATS[mark], self.at, 8)
        start = self.at + len(marks)
        previous = self._previous()
        if marks == self._emphasis and previous not in " \n":
            if mark == "_" and is_spaced(previous) and is_spaced(self.peek(start)):
                self.copy(start)
            else:
                self._emphasis = ""
                self.replace(start)
            return
        following = self.peek(start)
        within = (is_spaced(previous) or previous == ")") and (
            is_spaced(following) or following == "("
        )
        joins = within and (mark == "_" or previous.isdigit() or following.isdigit())
        if joins or (previous == following == " " and mark != "_" and self._multiplies()):
            self.copy(start)
        elif len(marks) > 3 or (following in " \n" and previous not in f" \n{GAP}"):
            self.replace(start)
        else:
            self._open_emphasis(marks, within=within)

    def _multiplies(self) -> bool:
        operand = self.before.rstrip(" ")[-1:]
        return operand.isalnum() or among(operand, ")%")

    def _open_emphasis(self, marks: str, *, within: bool) -> None:
        start = self.at + len(marks)
        text = self.run(_IN_EMPHASIS[marks[0]], start, SPAN_CHARS)
        end = start + len(text)
        closed = self.peek(end) == marks[0]
        if within and (not closed or " " in text):
            self.copy(start)
            return
        # A star that a space follows is a bullet, unless the closing one is spaced too.
        if text.strip() and (text[0] != " " or (closed and text[-1] == " ")):
            end += len(self.run(_REPEATS[marks[0]], end, len(marks)))
            span = self._span(text, "italic" if len(marks) == 1 else "bold", end)
            if (closed or len(text) < SPAN_CHARS // 4) and is_direction(span):
                self.replace(end, GAP)
                return
        self._emphasis = marks if text[:1] != " " else ""
        self.replace(start)

    def _face(self, start: int) -> int:
        """The end of a drawn face whose bracket opens at `start`, or 0."""
        text = self.run(_IN_BRACKETS, start + 1, 16)
        end = start + len(text) + 2
        if among(self.peek(end - 1), ")）") and is_face(text):
            end += len(self.run(ARMS, end, 4))
            return end + (self.peek(end) == "o" and not is_spaced(self.peek(end + 1)))
        return 0

    def _bracket(self, mark: str) -> None:
        start = self.at + 1
        if mark == "<" and self.phrase(_ANGLED_ADDRESS, self.at):
            self.replace(start)
            return
        if mark in "(（" and (end := self._face(self.at)):
            self.replace(end, GAP)
            return
        text = self.run(_IN_ANGLES if mark == "<" else _IN_BRACKETS, start, SPAN_CHARS)
        end = start + len(text) + 1
        closer = self.peek(end - 1)
        if not closer and mark != "<":
            # The reply was cut off inside the brackets.
            cut_off = not text or is_direction(Span(text, _BRACKETS[mark], self.before, ""))
            self.replace(end - 1 if cut_off else start, "" if cut_off else mark)
        elif not among(closer, ">" if mark == "<" else ")）]】］}"):
            self.copy(start)
        elif mark == "[" and self._is_target(end):
            self.replace(end + 1, "" if self._previous() == "!" else _label(text))
            self._address_depth, self._in_target = 1, True
        elif mark == "[" and self._starts_line() and self.phrase(_DEFINITIONS, end):
            self.replace(end + 1)
        elif mark == "[" and " " in text and (reference := self._reference(end)):
            self.replace(reference, _label(text))
        elif self._is_unspoken(text, mark, end):
            self.replace(end, GAP)
        else:
            self.copy(start)

    def _is_unspoken(self, text: str, mark: str, end: int) -> bool:
        if _ONLY_ADDRESS.fullmatch(text) or (mark == "[" and re.fullmatch(r"\^\w+", text)):
            return True
        if mark == "[" and text in (" ", "x", "X") and self._starts_line():
            return True
        if is_spaced(self._previous()) and (mark == "<" or " " not in text) and text.isascii():
            return False  # "friend(s)", "items[pause]", "List<wave>"
        return is_direction(self._span(text.strip("*_"), _BRACKETS[mark], end))

    def _reference(self, start: int) -> int:
        """The end of the "[1]" in "[the guide][1]", or 0."""
        if self.peek(start) != "[":
            return 0
        name = self.run(_IN_REFERENCE, start + 1, 3)
        end = start + len(name) + 2
        return end if self.peek(end - 1) == "]" and not name.isalpha() else 0

    def _is_target(self, start: int) -> bool:
        if self.peek(start) != "(":
            return False
        target = self.run(_TARGET, start + 1, 24)
        return target in ("url", "link") or re.search(r"[/#]|[.:]\w", target) is not None

    def _symbol(self, mark: str) -> None:
        end = self.at + 1
        if mark in "`◁▷" or (mark == "}" and self._previous() == '"'):
            self.replace(end)
        elif mark in "~～":
            self._tilde(mark)
        elif mark == "#":
            end = self.at + len(self.run(_REPEATS[mark], self.at, 6))
            named = end == self.at + 1 and (self._previous().isalpha() or self.peek(end).isdigit())
            self.replace(end, mark if named else "")
        elif mark in "-+•‣⁃·>" and self._starts_line():
            bullet = mark not in "-+" or among(self.peek(end), " -")
            self.replace(end, "" if bullet or is_unspaced(self.peek(end)) else mark)
        elif mark == "|":
            self._cell(end)
        elif mark == "/" and _DOMAIN.search(self.before):
            # A site's name can be said, but not the path after it.
            self._address_depth = 0
        elif mark in "\\ヽヾ٩" and (face := self.peek(end) == "(" and self._face(end)):
            self.replace(face, GAP)
        elif mark == "\\" and among(escaped := self.peek(end), '()[]*_#.!$"n'):
            literal = escaped != "n" or not is_spaced(self._previous())
            text = "\n" if escaped == "n" else escaped if escaped in '.!$"' else ""
            self.replace(end + literal, text if literal else mark)
        elif mark in "&:" and (name := self.run(_NAME, end, 24)):
            self._named(mark, name)
        else:
            image = mark == "!" and self._previous() in " \n" and self.peek(end) == "["
            self.replace(end, "" if image else mark)

    def _tilde(self, mark: str) -> None:
        """A range or "about" before a number, a strike-through, or a playful end of a phrase."""
        end = self.at + len(self.run(_REPEATS[mark], self.at, 8))
        following = self.peek(end + (self.peek(end) == " " and self.before[-2:-1].isdigit()))
        if end == self.at + 1 and (following.isdigit() or among(following, "$€£¥/")):
            self.copy(end)
        elif end == self.at + 2 and mark == "~" and following.isalnum():
            self.replace(end)
        else:
            self.replace(
                end, "，" if is_unspaced(self._previous()) and is_unspaced(following) else GAP
            )

    def _cell(self, end: int) -> None:
        """A table's row is read as a list."""
        following = self.peek(end + len(self.run(_SPACES, end, 8)))
        if self._starts_line() or (self._in_table and following in "\n"):
            self._in_table = following not in "\n"
            self.replace(end)
        elif self._in_table or self._previous() == self.peek(end) == " ":
            self.replace(end, f"{GAP},")
        else:
            self.copy(end)

    def _named(self, mark: str, name: str) -> None:
        """An HTML entity such as &amp;, or an emoji's name such as :tada:."""
        end = self.at + len(name) + 2
        closer = self.peek(end - 1)
        if mark == "&" and closer == ";":
            self.replace(end, clean(html.unescape(f"&{name};")))
        elif mark == closer == ":" and not (name[0].isdigit() or is_spaced(self._previous())):
            self.replace(end, GAP)
        else:
            self.copy(self.at + 1)


def _label(text: str) -> str:
    return re.sub("[*`]|\\b_+|_+\\b", "", _ONLY_ADDRESS.sub("", text))
