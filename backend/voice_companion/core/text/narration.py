"""Where a model writes the character as a novel would, leaves only what stands in quotation marks.

Such a reply opens with what the character does, or with a quotation and then who says it. A reply
that tells of someone else opens in the same ways, so unless the first words settle it, all that
stands outside the quotations must be about the one person.
"""

import re
from functools import lru_cache
from typing import Never

from voice_companion.core.text import actions
from voice_companion.core.text.characters import GAP, is_spaced, is_unspaced
from voice_companion.core.text.scanner import Phrases, Scanner, among

SENTENCE_CHARS = 300
REPLY_CHARS = 1500
"""A longer reply is a story, unless its first words show that it is not."""
_SENTENCES_BEFORE = 4

_QUOTES = {'"': '"”', "“": '”"', "„": '“”"', "«": "»", "「": "」", "『": "』"}
_OPENERS = "".join(_QUOTES)
_INSIDE = {mark: re.compile(f"[^{closers}\n]*") for mark, closers in _QUOTES.items()}
_QUOTATION = re.compile("|".join(f"{a}[^{b}\n]*[{b}]?" for a, b in _QUOTES.items()))
_CLAUSE = re.compile(f"[^.,!?:;…。，、！？：\n{_OPENERS}]*")
_SENTENCE = re.compile(f"[^.!?。！？\n{_OPENERS}]*")
_BETWEEN = re.compile(f"[ .,!?…。，！？—\n{GAP}]*")
_BLANK = re.compile(f"[ \n{GAP}]*")
_LETTERS = re.compile(r"[^\W\d_]*")
_ANYTHING = re.compile(".*", re.DOTALL)
_WORD = re.compile(r"[a-z]+")

_SHE = r"\b(?:she|her|ella|elle|она|её)\b|她|彼女|그녀"
_HE = r"\b(?:he|his|him|él|он|его)\b|他|彼(?!女)"
_ME = r"^(?:I|My)\b|^我"
_PERSONS = {
    **dict.fromkeys(("She ", "Her ", "she ", "她", "Ella ", "Elle ", "Она ", "彼女", "그녀"), _SHE),
    **dict.fromkeys(("He ", "His ", "he ", "他", "Él ", "Он ", "彼は"), _HE),
    **{f"我{start}": _ME for start in actions.CHINESE_ACTION_STARTS},
    "I ": _ME,
}
_LEAD_INS = Phrases(["With a", *(f"{verb.title()}" for verb in actions.GESTURING | actions.MOVING)])
_ARTICLE = Phrases(["A "])
_ADDRESSES = re.compile(r"[?!？！]|^(?:I|You|We|Let)\b|^[我你您]")
_CARRIES_ON = re.compile(r"\w+(?:ing|ly|ed)|her|his|my|then|eyes|a")


class Narration(Scanner[Never]):
    def __init__(self, speaker: str = "") -> None:
        super().__init__()
        self._name = "".join(speaker.split()[:1])
        self._subjects = _subjects(self._name)
        self._read = self._opening
        self._person = ""
        """A pattern for the one who is narrated, once the reply is known to be narration."""
        self._quote = ""
        self._shows_marks = False

    def feed(self, piece: str, *, final: bool = False) -> list[str]:
        if self._read == self._plain and self.at == len(self.text):
            return [piece]
        return super().feed(piece, final=final)

    def step(self) -> None:
        self._read()

    def _plain(self) -> None:
        self.copy(len(self.text))

    def _opening(self) -> None:
        first = self.text[self.at]
        if first in f" \n{GAP}":
            self.copy(self.at + 1)
        elif first in _QUOTES:
            self._shows_marks = True
            self._open_quote(self.at)
        elif quote := self._introduction():
            self._open_quote(quote)
        else:
            self._read = self._plain

    def _open_quote(self, at: int) -> None:
        self._quote, self._read = self.text[at], self._quoted
        self.replace(at + 1, self._quote * self._shows_marks)

    def _quoted(self) -> None:
        if (inside := _INSIDE[self._quote].match(self.text, self.at)) and inside[0]:
            self.copy(inside.end())
            return
        mark = self.text[self.at]
        self._read = self._outside if self._person else self._attribution
        shown = mark if self._shows_marks or mark == "\n" else ""
        self.replace(self.at + 1, shown + " " * bool(self._person))

    def _attribution(self) -> None:
        """After a quotation that opens the reply."""
        start = self.at + len(self.run(_BETWEEN, self.at, 4))
        if among(self.peek(start), _OPENERS):
            self.copy(start)
            self._open_quote(start)
            return
        person, sure = self._acting(start, attributes=True)
        if person and (sure or self._is_all_about(person, start)):
            self._person, self._read = person, self._outside
            self.replace(self.at, " ")
        else:
            self._read = self._plain

    def _outside(self) -> None:
        """Between the quotations of a narrated reply, only words to the listener are kept."""
        start = self.at + len(self.run(_BETWEEN, self.at, 8))
        if among(self.peek(start), _OPENERS):
            self._open_quote(start)
            return
        sentence = self.run(_SENTENCE, start, SENTENCE_CHARS)
        end = start + len(sentence)
        end += among(mark := self.peek(end), ".!?。！？")
        narrates = self.phrase(self._subjects, start) and (
            sentence[0] not in "I我" or self._acting(start, attributes=True)[0]
        )
        speaks = not narrates and _ADDRESSES.search(sentence + mark)
        self.replace(end, f"{self.text[start:end]} " if speaks else "")

    def _introduction(self) -> int:
        """Where the first quotation opens, if narration leads up to it, or 0."""
        start = self._past_lead_in(self.at)
        person, sure = self._acting(start, attributes=start > self.at)
        person = person or self._shows_feeling(start)
        if not (person and (sure or self._goes_on(start))):
            return 0
        for _ in range(_SENTENCES_BEFORE):
            sentence = self.run(_SENTENCE, start, SENTENCE_CHARS)
            start += len(sentence)
            mark = self.peek(start)
            if mark in "!?！？" or (mark in _QUOTES and sentence.rstrip()[-1:] not in ",:，："):
                return 0
            start += len(self.run(_BETWEEN, start, 8))
            if among(self.peek(start), _OPENERS):
                if self._is_utterance(start) and (sure or self._is_all_about(person, self.at)):
                    self._person = person
                    return start
                return 0
            if not (sure or self.phrase(self._subjects, start)):
                return 0
        return 0

    def _past_lead_in(self, start: int) -> int:
        """Past "Smiling softly," or "With a sigh,"."""
        if not self.phrase(_LEAD_INS, start):
            return start
        clause = self.run(_CLAUSE, start, 60)
        end = start + len(clause)
        found = _WORD.findall(clause.lower())
        shown = actions.rate(found) >= actions.Likeness.NOUN or not {"her", "his"}.isdisjoint(found)
        leads = shown and actions.VERBS_OF_BEING.isdisjoint(found) and self.peek(end) == ","
        return end + 2 if leads and self.peek(end + 1) == " " else start

    def _shows_feeling(self, start: int) -> str:
        """Whose face it is in "A smile crosses her face"."""
        if not self.phrase(_ARTICLE, start):
            return ""
        found = _WORD.findall(self.run(_CLAUSE, start + 2, 80))
        if not any(actions.rate([word]) == actions.Likeness.NOUN for word in found[:3]):
            return ""
        return _SHE if "her" in found else _HE if "his" in found else ""

    def _acting(self, start: int, *, attributes: bool) -> tuple[str, bool]:
        """Who does something in the clause at `start`, and whether it is surely narration."""
        if not (subject := self.phrase(self._subjects, start)):
            return "", False
        if subject == "I ":
            verb = self.run(_LETTERS, start + 2, 16)
            if not actions.is_bodily(verb) and not (attributes and actions.attributes(verb)):
                return "", False
        named = subject not in _PERSONS
        if named and is_spaced(subject[-1]) and is_spaced(self.peek(start + len(subject))):
            return "", False
        clause = self.run(_CLAUSE, start, 120)
        person = _PERSONS.get(subject) or f"{_SHE}|{_HE}|{re.escape(self._name)}"
        rest = clause[1 if subject[0] == "我" else len(subject) :]
        found = [word for word in _WORD.findall(rest) if not word.endswith("ly")]
        if subject[0] in "她他我" or (named and is_unspaced(rest[:1])):
            acts = actions.acts_in_chinese(rest, attributes=attributes or named)
            return person if acts else "", named and acts
        if subject in _PERSONS and subject.strip().lower() not in ("she", "he", "her", "his", "i"):
            ends = among(self.peek(start + len(clause)), ".。")
            return person if ends else "", False
        if not found:
            return "", False
        likeness = actions.rate_deed(found, first_person=subject == "I ")
        if (attributes or named) and (
            actions.attributes(found[0]) or found[0] in ("voice", "tone")
        ):
            likeness = max(likeness, actions.Likeness.MOVEMENT)
        present = found[0].endswith("s")
        sure = likeness >= actions.Likeness.MOVEMENT if named else False
        sure |= present and likeness == actions.Likeness.GESTURE and attributes
        return person if likeness or (named and not actions.states(found[0])) else "", sure

    def _goes_on(self, start: int) -> bool:
        """Whether narration goes on past its first comma. Speech must not be kept waiting."""
        end = start + len(self.run(_CLAUSE, start, 120))
        if self.peek(end) != ",":
            return True
        word = self.run(_LETTERS, end + len(self.run(_BLANK, end + 1, 2)) + 1, 16)
        return not word or _CARRIES_ON.fullmatch(word) is not None or actions.is_bodily(word)

    def _is_utterance(self, start: int) -> bool:
        """A quoted word or title has no closing mark of its own."""
        inside = self.run(_INSIDE[self.text[start]], start + 1, SENTENCE_CHARS).strip()
        return len(inside) >= SENTENCE_CHARS - 2 or among(inside[-1:], f".,!?…—。，！？{GAP}")

    def _is_all_about(self, person: str, start: int) -> bool:
        rest = self.run(_ANYTHING, start, REPLY_CHARS)
        around = _QUOTATION.sub("\n", rest)
        # The listener is "you", so a "she" with a "him" is a story.
        couple = all(re.search(one, around, re.IGNORECASE) for one in (_SHE, _HE))
        sentences = re.split(r"[.。\n]", around)
        return (
            len(rest) < REPLY_CHARS
            and not couple
            and all(
                re.search(person, sentence.strip(f" ,，{GAP}"), re.IGNORECASE)
                and not re.search("[?？]", sentence)
                for sentence in sentences
                if any(map(str.isalpha, sentence))
            )
        )


@lru_cache(maxsize=256)
def _subjects(name: str) -> Phrases:
    named = name, f"{name}'s ", f"{name}’s "
    return Phrases([*_PERSONS, *(named if name else ())])
