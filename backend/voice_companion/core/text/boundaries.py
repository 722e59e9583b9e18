"""Decides whether a mark ends a sentence, looking ahead as little as it can."""

import re

from voice_companion.core.text import lexicon
from voice_companion.core.text.characters import GAP, OTHER_STOPS, is_unspaced
from voice_companion.core.text.scanner import Phrases, Scanner, among

_OPENING = re.compile(f"[ {GAP}\"'“‘(\\[]*")
_LETTERS = re.compile("[A-Za-z]*")
_LAST_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ0-9.°'’]*\Z")
_ANY_LETTERS = re.compile(r"[^\W\d_]*")
_NUMERAL = re.compile(r"(?:\d{1,2}\.)?\d{1,4}|[IVX]{2,5}")
_OTHER_INITIAL = re.compile(r"(?<!\w)[À-ÞΑ-ΩА-ЮЄІЇ]\Z")
_GERMAN_MONTHS = Phrases(map(str.title, lexicon.GERMAN_MONTHS))
_NAME = re.compile("[A-Z][a-z]")
_DOTTED = re.compile(r"(?:[a-z]{1,2}\.)+[a-z]")
_LIST_NUMBER = re.compile(r"(?:^|[:：] ?(?=[1a]\Z))(?:[•⁃] ?)?([0-9]{1,2}|[a-z])\Z")
_AFTER_CHINESE_QUOTE = Phrases(
    [*"的，、,之。", "这句", "这个", "这样", "这种", "と言", "と聞", "って"]
    + [person + verb for person in "他她我" for verb in ("说。", "问。", "问道", "说道", "笑着说")]
)


def list_number(chunk: str) -> str:
    """The number or letter of a list item, if `chunk` ends where one would stand."""
    match = _LIST_NUMBER.search(chunk, max(len(chunk) - 6, 0))
    return match[1] if match else ""


def _is_me(word: str, previous: str) -> bool:
    return word == "I" and previous.islower() and previous.isalpha()


class Lookahead:
    """The questions that the splitter asks of the text after a mark, which ends at `end`."""

    def __init__(self, scanner: Scanner[object], chunk: str, end: int) -> None:
        self.scanner = scanner
        self.chunk = chunk
        self.end = end

    def _next_start(self) -> int:
        return self.end + len(self.scanner.run(_OPENING, self.end, 8))

    def _next_character(self) -> str:
        return self.scanner.peek(self._next_start())

    def next_word(self) -> str:
        return self.scanner.run(_LETTERS, self._next_start(), 16)

    def starts_sentence(self) -> bool:
        """Whether the next word is capitalised, and not merely because it is a name."""
        if not self._next_character().isupper():
            return False
        word = self.next_word()
        initial = len(word) == 1 and self.scanner.peek(self._next_start() + 1) == "."
        return word.lower() in lexicon.SENTENCE_STARTERS and not initial

    def ends_sentence(self, marks: str, closers: str) -> bool:
        if any(mark in "。！？｡" for mark in marks):
            return not closers or not self.scanner.phrase(_AFTER_CHINESE_QUOTE, self.end)
        if marks[-1] in OTHER_STOPS:
            return True
        following = self.scanner.peek(self.end)
        if marks == "．":
            return not (following.isdigit() and self.chunk[-1].isdigit())
        ellipsis = marks.count(".") > 1 or "…" in marks
        if is_unspaced(following) or is_unspaced(self.chunk[-1]):
            if ellipsis or among(following, ",，、"):
                return False
            if marks != "." or (is_unspaced(self.chunk[-1]) and not following.isalnum()):
                return True
            return is_unspaced(following) and self._period()
        if following not in f" \n{GAP}":
            return following.isupper() and not ellipsis and self._lacks_a_space(marks)
        if ellipsis and marks[-1] not in "!?":
            # "I" is capitalised anyway, so it does not show that a sentence begins.
            begins = self._next_character().isupper() and self.next_word() != "I"
            return begins or (marks.count(".") == 4 and self._next_character().isupper())
        if closers or self._last_word() in lexicon.NAMES_WITH_A_BANG:
            following = self._next_character()
            return not (following.islower() or among(following, ",;—–"))
        return marks != "." or self._period()

    def _lacks_a_space(self, marks: str) -> bool:
        """As in "Hello.How are you?", but not in "Node.JS" or "Jane.Doe@example.com"."""
        if marks != ".":
            return True
        word = self._last_word()
        plain = len(word) > 3 and word.isalpha() and word.lower() not in lexicon.TITLES
        after = self.end + len(self.next_word())
        return plain and self.starts_sentence() and among(self.scanner.peek(after), " '’,")

    def _last_word(self) -> str:
        match = _LAST_WORD.search(self.chunk[-24:])
        return match[0].lstrip("'’") if match else ""

    def _is_ordinal(self, number: str, previous: str) -> bool:
        """Much of Europe writes "9th" as "9.". English does not, so it need not wait to see."""
        if not _NUMERAL.fullmatch(number):
            return False
        found = _ANY_LETTERS.findall(self.chunk.lower())
        if not any(found) or not lexicon.ENGLISH.isdisjoint(found):
            return False
        first = self._next_character()
        if first.islower() or first.isdigit():
            return True
        if number.isdigit() and len(number) == 4:
            return False
        if previous not in lexicon.BEFORE_ORDINALS:
            return bool(self.scanner.phrase(_GERMAN_MONTHS, self._next_start()))
        word = self.scanner.run(_ANY_LETTERS, self._next_start(), 16).lower()
        return word != "" and word not in lexicon.GERMAN_STARTERS

    def _period(self) -> bool:
        written = self._last_word()
        word = written.lower()
        previous = self.chunk[-48:].removesuffix(written).rstrip().rpartition(" ")[2]
        if _OTHER_INITIAL.search(self.chunk[-2:]) or self._is_ordinal(written, previous.lower()):
            return False
        if word in lexicon.NEVER_LAST or (word in lexicon.TITLES and written.istitle()):
            street = written == "Dr" and previous.istitle() and self.chunk.count(" ") > 1
            return street and self.starts_sentence()
        if word in lexicon.UNITS and previous[-1:].isdigit():
            return self._next_character().isupper()
        if word in lexicon.BEFORE_NUMBERS:
            return not self._next_character().isdigit()
        if word.lstrip("0123456789") in lexicon.OFTEN_LAST:
            opening = self.chunk.lower().split()
            if len(opening) <= 3 and opening[0] in lexicon.TIME_PREPOSITIONS:
                return False
            if not self._next_character().isupper():
                return False
            following = self.next_word()
            zone = len(following) > 1 and following.isupper()
            return not (zone or following.lower() in lexicon.AFTER_TIMES)
        initial = len(word) == 1 and word.isascii() and word.isalpha()
        if initial and (previous.lower() in lexicon.BEFORE_LETTERS or _is_me(written, previous)):
            return self.starts_sentence() or _NAME.match(self.next_word()) is not None
        if initial or word in lexicon.ABBREVIATIONS or _DOTTED.fullmatch(word):
            return self.starts_sentence()
        return True
