"""Finds emotion tags in every form that models write them, and takes them out of the text."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

from voice_companion.core.emotion import Emotion
from voice_companion.core.language import HAN
from voice_companion.core.text import speakers, synonyms
from voice_companion.core.text.characters import GAP, is_unspaced
from voice_companion.core.text.intensity import LABELS, split_intensity
from voice_companion.core.text.scanner import Phrases, Scanner, among

NAME_CHARS = 40
_VALUE_CHARS = 80

_OPENERS = "[【［〔〖⟦〘〚﹝(（﹙<＜〈⟨⟪‹{｛﹛《「『«｢"
_CLOSERS = "]】］〕〗⟧〙〛﹞)）﹚>＞〉⟩⟫›}｝﹜》」』»｣"
_SQUARE, _ROUND, _TITLE = _OPENERS[:9], "(（﹙", "《「『«｢"
_DECORATION = "*_`\"'“”‘’"
_BRACKETS = re.escape(_OPENERS + _CLOSERS)
_FOLD = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}

_KEYS = "emotion", "情绪", "情緒", "情感", "表情"
_OTHER_KEYS = "mood", "feeling", "tone", "expression", "sentiment", "心情", "语气", "感情"
_KEY = re.compile(
    rf"(?P<sure>emotion(?={'|'.join(Emotion)})|[eé]mo[a-z]{{0,5}}(?![a-z])|{'|'.join(_KEYS)})(?:标签)?"
    rf"|(?:{'|'.join(_OTHER_KEYS)})(?![a-z])"
)
_WIDE_KEY = "ＥＭＯＴＩＯＮ"
_BARE_KEYS = Phrases(
    form(key)
    for key in (*_KEYS, _WIDE_KEY, "mood", "心情")
    for form in (str.lower, str.title, str.upper)
)
_FIRST_WORDS = Phrases(
    [
        shape.format(form(name))
        for name in Emotion
        for form in (str.lower, str.upper)
        for shape in ("{}]", "{}\n", "{}:", "*{}*", "**{}**")
    ]
    + [f"{name.title()}{end}" for name in Emotion if name != Emotion.SORRY for end in "]\n:"]
)
_EXACT = frozenset(Emotion)

_TRIGGER = re.compile(
    rf"[{re.escape(_OPENERS)}情表心]|(?<![A-Za-z])[EeMmＥｅ](?=[MmOoＭｍ]|\Z)", re.ASCII
)
_OPENING = re.compile(rf"[{re.escape(_OPENERS + _DECORATION)} /|#]*")
_LETTERS = re.compile(r"[^\W\d_]*")
_SEPARATOR = re.compile(rf"[{_DECORATION} :：=＝|—–-]*")
_LEAD_IN = re.compile(rf"[{re.escape(_OPENERS + _DECORATION)} \n:：=]*")
_VALUE = re.compile(rf"[^{_BRACKETS}\n!?。！？]*")
_STOPS = re.compile(r"[!?。！？]*")
_TRAILING = re.compile(f"[{_DECORATION}]*")
_BETWEEN = re.compile(r"[ ,，、/|+&]*")
_LABEL = re.compile(r"[\w ]*")
_ASIDE = re.compile(r"[^)）\]\n]*")
_SPACES = re.compile(" *")
_ONE_WORD = re.compile(f"[A-Z]?[a-z]+|[A-ZＡ-Ｚａ-ｚ]+|[{HAN}]+")
_SWALLOWED_SPEECH = re.compile(
    rf"\W*\w+[ ,.]+(?:[A-Z]\S* [a-z]|.*[:;]-?$)|(?=.*[我你您]).*[{HAN}]{{4}}"
)
_JSON = re.compile(r'([\w ]+"(?:, ?"intensity": ?"?[\w.]+"?)?), ?"\w+": ?"')
_AMOUNT = re.compile(r"[ :：,|(（\d.%/]*")
_WHOLE_AMOUNT = re.compile(r"[ :：,|(（]+(?:(?P<sure>[01]?\.\d+)|\d+(?:%|/\d+)?)")
_SENTENCE_EDGE = re.compile(rf"(?:^|[\n{GAP}.!?…。！？~～*)）\]])[ {_DECORATION}#>-]*\Z")


@dataclass(frozen=True, slots=True)
class Tag:
    """An emotion tag. `emotion` is None where the name is unknown."""

    emotion: Emotion | None
    source: Literal["tag", "alias"]
    name: str
    intensity: float | None = None
    """From 0 to 1, where the tag gives one."""


def _fold(text: str) -> str:
    return (text if text.isascii() else text.translate(_FOLD)).lower()


def _tag(value: str) -> Tag:
    value, intensity = split_intensity(value)
    name = synonyms.first_name(_fold(value))
    emotion = synonyms.NAMES[name] if name else None
    written = value.replace(GAP, "").strip(f" /|{_DECORATION}")[:NAME_CHARS]
    exact = emotion is None or name == emotion
    return Tag(emotion, "tag" if exact else "alias", written, intensity)


def _only_names(value: str) -> bool:
    return synonyms.only_names(_fold(split_intensity(value)[0]))


def _has_speech(value: str) -> bool:
    """Whether the bracket closed only after the reply had begun."""
    if _only_names(value):
        return False
    first = value.strip().partition(" ")[0]
    named = not first.istitle() or first.lower().strip(",.") in synonyms.NAMES
    return named and _SWALLOWED_SPEECH.match(value) is not None


class TagFinder(Scanner[Tag]):
    """Gives out every tag, wherever it stands, between the pieces of text around it."""

    def __init__(self, speaker: str = "") -> None:
        super().__init__()
        self._labels = speakers.labels(speaker)
        self._bracketed_labels = speakers.with_bracket(speaker)
        self._opening = True
        """No word of the reply has been passed on."""
        self._last: Tag | None = None

    def awaited(self) -> re.Pattern[str] | None:
        return None if self._opening else _TRIGGER

    def step(self) -> None:
        if self._opening:
            if not (self._first_word() or (_TRIGGER.match(self.text, self.at) and self._tag())):
                self._opening = not self.text[self.at].isalnum()
                self.copy(self.at + 1)
        elif not (self.copy_until(_TRIGGER) or self._tag()):
            self.copy(self.at + 1)

    def _tag(self) -> bool:
        return self._bracketed() if self.text[self.at] in _OPENERS else self._bare()

    def _take(self, end: int, value: str = "") -> bool:
        if value.strip():
            self._last = _tag(value)
            self.emit(self._last)
        self.replace(end, GAP)
        return True

    def _at_edge(self) -> bool:
        return _SENTENCE_EDGE.search(self.before) is not None

    def _first_word(self) -> bool:
        """A name alone on the first line, or a speaker's label."""
        if label := self.phrase(self._labels, self.at):
            return self._take(self.at + len(label))
        if label := self.phrase(self._bracketed_labels, self.at):
            bracket = self.at + len(label) - 1
            end = bracket + len(self.run(_ASIDE, bracket, NAME_CHARS))
            return (
                among(self.peek(end), ")）]")
                and among(self.peek(end + 1), ":：")
                and self._take(bracket)
            )
        if not (word := self.phrase(_FIRST_WORDS, self.at)):
            return False
        end = self.at + len(word)
        if word[-1] in "*:" and not self._stands_apart(end):
            return False
        return self._take(end, word.strip("*]:\n"))

    def _stands_apart(self, end: int) -> bool:
        """Whether no sentence runs on after `end`."""
        following = self.peek(end + len(self.run(_SPACES, end, 3)))
        return following in "\n" or following.isupper() or is_unspaced(following)

    def _bracketed(self) -> bool:
        opening = self.run(_OPENING, self.at, 8)
        start = self.at + len(opening)
        head = _fold(self.run(_LETTERS, start, 16))
        if not head:
            return False
        if head in LABELS and self._intensity(opening, start):
            return True
        key = _KEY.match(head)
        if key and self._keyed(opening, start, start + key.end(), sure=bool(key["sure"])):
            return True
        after = self.peek(start + len(head))
        if not after and len(head) > (opening[0] not in _SQUARE):
            names = (*_KEYS, *Emotion) if opening[0] not in _ROUND else _KEYS
            if any(name.startswith(head) for name in names):
                return self._take(start + len(head))
        named = not key and (head in synonyms.DEGREES or synonyms.first_name(head))
        return bool(named and self._named(opening, start)) or self._oddly_keyed(opening, start)

    def _intensity(self, opening: str, start: int) -> bool:
        """An intensity in a bracket of its own gives the tag before it again."""
        value, end = self._enclosed(opening, start)
        rest, intensity = split_intensity(value)
        if rest or not (end and self._last and self.before.rstrip(" \n").endswith(GAP)):
            return False
        self.emit(replace(self._last, intensity=intensity))
        return self._take(end)

    def _named(self, opening: str, start: int) -> bool:
        """A name in brackets, with no key."""
        value, end = self._enclosed(opening, start)
        if not (end and _only_names(value)):
            word = self._word(start)
            unclosed = self._opening and opening[0] in _SQUARE and word in _EXACT
            end = start + len(word)
            end += unclosed and among(self.peek(end), ":：")
            return unclosed and self._stands_apart(end) and self._take(end, word)
        if "/" in opening:
            return self._take(end)
        if opening[0] in _TITLE:
            return value in _EXACT and self._at_edge() and self._take(end, value)
        if not self._at_edge():
            # Within a sentence, "(happy)" explains a word and "[Support]" names a button.
            exact = value.lower().strip() in _EXACT
            if opening[0] in _ROUND:
                return exact and self._stands_apart(end) and self._take(end, value)
            if not (exact or self._stands_apart(end)):
                return False
        if not self._opening:
            return not self._links(end) and self._take(end, value)
        # The first tag does not wait to learn whether these words are a link's label as well.
        self.emit(_tag(value))
        return not self._links(end) and self._take(end)

    def _links(self, end: int) -> bool:
        return self.peek(end) == "(" and among(self.peek(end + 1 + len(self._word(end + 1))), ":./")

    def _oddly_keyed(self, opening: str, start: int) -> bool:
        """A known name after a key such as "Current emotion" or "EMTION"."""
        label = self.run(_LABEL, start, 24)
        if not among(self.peek(start + len(label)), ":：="):
            return False
        value, end = self._enclosed(opening, start + len(label) + 1)
        if not (end and _only_names(value)):
            return False
        key = _fold(label).replace(" ", "")
        related = any(known in key for known in (*_KEYS, *_OTHER_KEYS))
        exact = opening[0] in _SQUARE and value.lower().strip() in _EXACT
        return bool(related or exact or get_close_matches(key, _KEYS)) and self._take(end, value)

    def _keyed(self, opening: str, key_start: int, key_end: int, *, sure: bool) -> bool:
        separator = self.run(_SEPARATOR, key_end, 8)
        start = key_end + len(separator)
        key = self.text[key_start:key_end]
        assigned = any(mark in separator for mark in ":：=＝")
        shouted = sure and key.isupper()
        prose = opening[0] in _ROUND + _TITLE and not shouted
        value, end = self._enclosed(opening, start)
        if opening[0] == "{" and (field := _JSON.match(self.text, start, start + len(value))):
            return self._take(field.end(), field[1])
        if end and not value.strip():
            if "/" in opening:
                return self._take(end)
            if prose or not (sure and (key.isascii() or self._at_edge())):
                return False
            # In "I feel [emotion] when you shout", the word is a blank to fill in.
            return self._loose(end, sure=False) or (
                (shouted or self._at_edge()) and self._take(end)
            )
        if attribute := re.fullmatch(r"[a-z]+ ?=(.*)", value):
            value, assigned = attribute[1], True
        known = _only_names(value)
        if end and not (shouted or known or self._at_edge()) and self._links(end):
            return False
        if end and not _has_speech(value):
            terse = len(value.split()) <= 3 and sure
            if known or shouted or (assigned and (terse or not prose)):
                return self._take(end, value)
            return False
        if sure and (assigned or shouted) and (not prose or synonyms.first_name(_fold(value))):
            return self._loose(start, sure=True) or self._take(start)
        return sure and not prose and not self.peek(start) and self._take(start)

    def _enclosed(self, opening: str, start: int) -> tuple[str, int]:
        """The text up to the closing bracket, and the position after that, or 0 if unclosed."""
        end = start + len(self.run(_VALUE, start, _VALUE_CHARS))
        if among(self.peek(end), _OPENERS):
            inner = end + 1 + len(self.run(_VALUE, end + 1, NAME_CHARS))
            if among(self.peek(inner), _CLOSERS):
                end = inner + 1 + len(self.run(_VALUE, inner + 1, NAME_CHARS))
        value = self.text[start:end]
        end += len(self.run(_STOPS, end, 3))
        if not among(self.peek(end), _CLOSERS):
            return value, 0
        end += 1
        for _ in range(sum(mark in _OPENERS for mark in opening) - 1):
            end += among(self.peek(end), _CLOSERS)
        return value, end

    def _bare(self) -> bool:
        """A tag with no bracket. In "one emotion: joy" the same words are part of a sentence."""
        if not (key := self.phrase(_BARE_KEYS, self.at)):
            return False
        shouted = key in ("EMOTION", _WIDE_KEY)
        end = self.at + len(key)
        if not (shouted or self._at_edge()):
            marked = key.lower() == "emotion" and self.peek(end) == ":"
            if not (marked and (key.istitle() or self.peek(end + 1).isalpha())):
                return False
        separator = self.run(_SEPARATOR, end, 8)
        end += len(separator)
        if any(mark in separator for mark in ":：=＝"):
            return self._loose(end, sure=shouted) or (shouted and self._take(end))
        if not (shouted and self._at_edge()):
            return False
        return self._loose(end, sure=False) if self.peek(end) else self._take(end)

    def _loose(self, start: int, *, sure: bool) -> bool:
        """A value that nothing closes: a name or several, then the reply itself."""
        lead_in = self.run(_LEAD_IN, start, 8)
        start += len(lead_in)
        end = start + len(word := self._word(start))
        degree = word in synonyms.DEGREES or (word.endswith("ly") and word not in synonyms.NAMES)
        first = start
        if degree and self.peek(end) == " " and (name := self._word(end + 1)) in synonyms.NAMES:
            start, end = end + 1, end + 1 + len(name)
        value = self.text[start:end]
        if not value or _KEY.fullmatch(_fold(value)):
            return False
        if not synonyms.only_names(_fold(value)):
            alone = "\n" not in lead_in and len(value) <= (20 if value.isascii() else 4)
            # A reply begins with a capital, so a lower-case word is the tag's.
            if not (alone and (self._ends_value(end) or (sure and word.islower()))):
                return False
            end = end if self._ends_value(end) else start + len(word)
        elif not sure and value not in _EXACT and self._runs_on(end):
            return False
        else:
            end = self._amount(self._further_names(end))
        value = self.text[first if word in synonyms.DEGREES else start : end]
        end += len(self.run(_TRAILING, end, 3)) if lead_in or self.peek(end) != "*" else 0
        return self._take(end + among(self.peek(end), _CLOSERS), value)

    def _amount(self, end: int) -> int:
        """Past an intensity after the name. In "sad 3 days on", the number is speech."""
        if not (match := _WHOLE_AMOUNT.match(self.run(_AMOUNT, end, 10))):
            return end
        after = end + match.end()
        return after if match["sure"] or self._ends_value(after) else end

    def _word(self, start: int) -> str:
        letters = self.run(_LETTERS, start, 20)
        match = _ONE_WORD.match(letters)
        return synonyms.chinese_name_at_start(letters) or (match[0] if match else "")

    def _ends_value(self, end: int) -> bool:
        end += len(self.run(_TRAILING, end, 3))
        return self.peek(end + len(self.run(_SPACES, end, 3))) in f"\n<[{_CLOSERS}"

    def _runs_on(self, end: int) -> bool:
        """Whether the word is the start of a sentence, as in "[EMOTION] Happy birthday"."""
        return self.peek(end) == " " and self.peek(end + 1).islower()

    def _further_names(self, end: int) -> int:
        """In "happy, sad to see you go", the second name is speech: a list must end as one."""
        position = end
        for _ in range(4):
            if not (between := self.run(_BETWEEN, position, 3)):
                break
            word = self._word(position + len(between))
            position += len(between) + len(word)
            if word == "and":
                continue
            if word not in synonyms.NAMES:
                break
            if self._ends_value(position) or (word.isascii() and not self._runs_on(position)):
                end = position
        return end
