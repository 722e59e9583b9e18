"""Cuts clean text into the chunks that are spoken: sentences, and the first one's first clause."""

import re
from dataclasses import dataclass
from typing import cast

from voice_companion.core.text import lexicon
from voice_companion.core.text.boundaries import list_number
from voice_companion.core.text.characters import GAP, OTHER_STOPS, is_spaced, is_unspaced, weight
from voice_companion.core.text.clauses import ClauseLookahead, is_whole_clause
from voice_companion.core.text.scanner import Phrases, Scanner
from voice_companion.core.text.tags import Tag

# Lengths by `weight`. A chunk that grows past each is cut at a worse place than the one before.
CLAUSE_CUT = 150
CONJUNCTION_CUT = 180
SPACE_CUT = 225
HARD_CUT = 250
SHORT_QUOTE = 80
"""A quotation or bracket is kept whole up to this length."""

_ENDERS = f".!?…。！？｡．{OTHER_STOPS}"
_CLAUSE_MARKS = ",;:—，；：،؛፣၊"
_OPENERS = "([（【［“„「『《«"
_CLOSERS = ")]）】］”」』》»"
_PLAIN = re.compile(f'[^{re.escape(_ENDERS + _CLAUSE_MARKS + _OPENERS + _CLOSERS)}" \n{GAP}]+')
_ENDER_RUN = re.compile(f"[{_ENDERS}]*")
_SPACED_DOTS = re.compile("[. ]*")
_DASHES = re.compile("—*")
_CLOSER_RUN = re.compile(f"[{re.escape(_CLOSERS)}\"'’]*")
_CHINESE_CLOSER_RUN = re.compile(f"[{re.escape(_CLOSERS)}’]*")
_TO_CLOSER = re.compile(f'[^{re.escape(_CLOSERS)}"\n]*')
_TO_LOW_CLOSER = re.compile('[^“”"\n]*')
_SILENT = re.compile(r"[\W_]+")
_LEAD = re.compile(
    rf"(?:[•⁃] ?|[{re.escape(_OPENERS)}\"'‘¿¡]*(?:[$€£¥￥≈±√<>] ?|[-−+~#@/]\$?|(?<![.\w])\.)?)\Z"
)
_LEAD_CHARS = 8
_GREEK = re.compile("[\u0386-\u03ce]")
"""Its question mark is typed as a semicolon."""


@dataclass(frozen=True, slots=True)
class Chunk:
    """One spoken chunk, stripped. It always has a letter or a digit."""

    text: str
    tag: Tag | None = None
    """A tag, other than the reply's first, that stood right before this chunk."""


class SentenceSplitter(Scanner[Chunk]):
    """Gives out text as it is accepted, and a `Chunk` of it at each cut."""

    def __init__(self, *, first_clause_chars: int | None = None) -> None:
        super().__init__()
        self._clause_cut = CLAUSE_CUT if first_clause_chars is None else first_clause_chars
        self._chunk = ""
        self._weight = 0
        self._lead = ""
        self._space = self._gap = False
        self._open: list[tuple[str, int]] = []
        """Open brackets and quotes, each with the chunk's weight where it opened."""
        self._next_item: Phrases | None = None
        self._quotes = False
        self._tag: Tag | None = None
        self._next_tag: Tag | None = None

    def turn(self, tag: Tag) -> list[str | Chunk]:
        """Ends the chunk here, but for its closing marks, and gives `tag` to the next."""
        events = self.feed("", final=True)
        if self.before or tag.intensity is not None:
            self._next_tag = tag if tag.emotion or not self._next_tag else self._next_tag
        return events

    def close(self) -> list[str | Chunk]:
        events = self.feed("", final=True)
        self._cut()
        return events

    def step(self) -> None:
        character = self.text[self.at]
        if character == "\n" and self._is_wrapped():
            self.at += 1
            self._space = True
        elif character == "\n":
            self.at += 1
            self._cut()
            self._open, self._next_item = [], None
        elif not self._chunk:
            self._begin()
        elif character in (" ", GAP):
            self.at += 1
            self._space |= character == " "
            self._gap |= character == GAP
        elif (
            (self._next_tag and not self._closes(character))
            or self._is_too_long()
            or ((self._space or self._gap) and self._cuts_at_blank())
        ):
            self._cut()
        elif character in _ENDERS or (character == ";" and _GREEK.match(self._chunk[-1])):
            self._ender(character)
        elif character in _CLAUSE_MARKS:
            self._clause_mark(character)
        elif plain := _PLAIN.match(self.text, self.at, self.at + self._room()):
            self._accept(plain.end())
        elif character == "]" and not self._open:
            # What is left of a tag that closed late, as in "[EMOTION: sad I miss him]".
            self.at += 1
        else:
            if character == ")" and not self._open:
                self._note_item(")")
            self._nest(character)
            self._accept(self.at + 1)

    def _closes(self, character: str) -> bool:
        quote = character == '"' and not self._space and bool(self._open)
        return quote or character in _ENDERS + _CLAUSE_MARKS + _CLOSERS

    def _is_wrapped(self) -> bool:
        """Whether a line break stands within a phrase."""
        last = self._chunk.rpartition(" ")[2]
        return (last in lexicon.LEAD_TO_MORE or last[-1:] == ",") and self.peek(
            self.at + 1
        ).islower()

    def _room(self) -> int:
        """How many characters can be taken at once without passing a place to cut."""
        return max((CONJUNCTION_CUT - self._weight) // 3, 1)

    def _is_too_long(self) -> bool:
        if self._weight < CONJUNCTION_CUT:
            return False
        character = self.text[self.at]
        if not character.isalnum():
            # A mark stays with the words before it, unless there is nothing but marks.
            return self._weight >= HARD_CUT + _LEAD_CHARS
        if not (self._space or is_unspaced(character)):
            return self._weight >= HARD_CUT
        return self._weight >= SPACE_CUT or self._ahead(self.at).begins_with_conjunction()

    def _begin(self) -> None:
        """Marks wait for a word, since a chunk of marks alone cannot be spoken."""
        if silent := _SILENT.match(self.text, self.at):
            self._lead = (self._lead + silent[0].replace(GAP, " "))[-_LEAD_CHARS:]
            self.at = silent.end()
            return
        lead = match[0] if (match := _LEAD.search(self._lead)) else ""
        first = self.text[self.at]
        if lead.endswith(".") and not first.isdigit():
            lead = ""
        for mark in lead:
            self._nest(mark, opening=True)
        if not self.before and lead[:1] in ('"', "“", "「"):
            # A reply that is quoted as a whole is still cut into sentences.
            self._open[0] = lead[0], -SHORT_QUOTE
        last = self.before.rstrip("”’」』\"'")[-1:]
        apart = last and not is_unspaced(last) and last not in "。！？，；：…）"
        self._chunk, self._lead = lead + first, ""
        self._tag, self._next_tag = self._next_tag, None
        self._weight = weight(self._chunk)
        self.replace(self.at + 1, " " + self._chunk if apart else self._chunk)

    def _accept(self, end: int) -> None:
        text = self.text[self.at : end]
        if self._space or self._gap:
            text = self._blank(text[0]) + text
            self._space = self._gap = False
        self._chunk += text
        self._weight += weight(text)
        self.replace(end, text)

    def _blank(self, following: str) -> str:
        """What stands for the spaces and gaps before `following`."""
        if not self._gap:
            return " "
        if following in _ENDERS + _CLAUSE_MARKS + _CLOSERS + "、" or self._chunk[-1] in _OPENERS:
            return ""
        return " " if self._space or (is_spaced(following) and self._chunk[-1].isascii()) else ""

    def _cut(self) -> None:
        if self._chunk:
            self.emit(Chunk(self._chunk, self._tag))
            self._clause_cut = CLAUSE_CUT
        self._open = [(mark, -SHORT_QUOTE) for mark, _ in self._open[-1:]]
        self._chunk, self._weight, self._lead = "", 0, ""
        self._space = self._gap = False

    def _nest(self, mark: str, *, opening: bool = False) -> None:
        if mark == '"':
            self._quotes = True
            quoted = bool(self._open) and self._open[-1][0] == '"'
            if quoted and not opening and not self._space:
                self._open.pop()
            elif opening or self._space or not is_spaced(self._chunk[-1]):
                self._open.append((mark, self._weight))
        elif mark == "“" and self._in_low_quote():
            self._open.pop()
        elif mark in _OPENERS:
            self._open.append((mark, self._weight))
        elif mark in _CLOSERS and self._open:
            self._open.pop()

    def _in_low_quote(self) -> bool:
        """In „this“, the mark that opens an English quotation closes one."""
        return bool(self._open) and self._open[-1][0] == "„"

    def _enclosed(self, end: int, closing: int = 0) -> bool:
        """Whether `end`, after `closing` closing marks, lies in a short quotation or bracket."""
        if len(self._open) <= closing:
            return False
        room = SHORT_QUOTE - (self._weight - self._open[-1 - closing][1])
        if is_unspaced(self._chunk[-1]):
            room //= 3
        if room <= 0:
            return False
        rest = self.run(_TO_LOW_CLOSER if self._in_low_quote() else _TO_CLOSER, end, room)
        return len(rest) < room and self.peek(end + len(rest)) not in "\n"

    def _ahead(self, end: int) -> ClauseLookahead:
        return ClauseLookahead(cast(Scanner[object], self), self._chunk, end)

    def _cuts_at_blank(self) -> bool:
        character = self.text[self.at]
        if not (self._gap or self._next_item) or self._enclosed(self.at):
            return False
        if self._chunk.rpartition(" ")[2].lower() in lexicon.LEAD_TO_MORE:
            return False
        if self._next_item and self.phrase(self._next_item, self.at):
            return True
        # An emoji or a stage direction often stands in for a full stop.
        if not self._gap or not self._chunk[-1].isalnum():
            return False
        if is_unspaced(character):
            begins = character in lexicon.CHINESE_CLAUSE_STARTERS and self._weight >= 12
            return begins or self._chunk[-1] in lexicon.CHINESE_PARTICLES
        return character.isalpha() and self._ahead(self.at).starts_sentence()

    def _note_item(self, marks: str) -> bool:
        """If the chunk so far is a list's number, watches for the next number on the line."""
        if not (number := list_number(self._chunk)):
            return False
        following = str(int(number) + 1) if number.isdigit() else chr(ord(number) + 1)
        bullets = ("", "• ", "•", "⁃ ", "⁃")
        self._next_item = Phrases(f"{bullet}{following}{marks} " for bullet in bullets)
        return True

    def _ender(self, character: str) -> None:
        end = self._end_of_marks(character)
        marks = self.text[self.at : end]
        closers = ""
        if self._open or character not in "。！？":
            # After Chinese, a straight quote that closes nothing opens the next sentence.
            quoted = character.isascii() or any(mark == '"' for mark, _ in self._open)
            closers = self.run(_CLOSER_RUN if quoted else _CHINESE_CLOSER_RUN, end, 4)
            closers = "“" if self._in_low_quote() and self.peek(end) == "“" else closers
        # A mark that nothing opened is left from a wrapping that began before the tag.
        stray = (closers == '"' and not self._quotes) or (closers == "]" and not self._open)
        end += len(closers)
        closing = sum(mark not in "'’" for mark in closers)
        numbered = marks == "." and not self._space and list_number(self._chunk) != ""
        cut = False
        if not (numbered or self._enclosed(end, closing) or self._chunk[-1] in "(["):
            ahead = self._ahead(end)
            trails_off = marks[-1] == "…" or marks.endswith("..")
            cut = ahead.ends_sentence(marks, closers) or (
                trails_off and self._may_cut_clause(end) and ahead.ends_clause(marks)
            )
        if numbered:
            self._note_item(marks + closers)
        del self._open[max(len(self._open) - closing, 0) :]
        # After "Go here:" and an address that is gone, the colon is mark enough.
        if not (self._gap and marks + closers == "." and self._chunk[-1] in ":,"):
            self._accept(end - stray)
        self.at = end
        if cut:
            self._cut()

    def _end_of_marks(self, character: str) -> int:
        if character in "。;":
            return self.at + 1
        if character == "." and (self._open or (self._space and not self._gap)):
            dots = self.run(_SPACED_DOTS, self.at, 10).rstrip()
            if " " in dots:
                return self.at + len(dots)
        return self.at + len(self.run(_ENDER_RUN, self.at, 12))

    def _may_cut_clause(self, end: int) -> bool:
        return self._weight + end - self.at >= self._clause_cut and not self._enclosed(end)

    def _clause_mark(self, mark: str) -> None:
        mark = self.run(_DASHES, self.at, 2) if mark == "—" else mark
        end = self.at + len(mark)
        if self._gap and self._chunk[-1] in _CLAUSE_MARKS:
            # What stood between two marks is gone, and one of them is enough.
            self.at = end
            return
        cut = self._may_cut_clause(end) and (
            (mark in ",，" and not self._open and is_whole_clause(self._chunk))
            or self._ahead(end).ends_clause(mark)
        )
        if not cut and self._weight >= (CLAUSE_CUT + SPACE_CUT) // 2:
            cut = self.peek(end) == " " or is_unspaced(self.peek(end))
        self._accept(end)
        if cut:
            self._cut()
