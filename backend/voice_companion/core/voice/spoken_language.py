"""Which language a chunk is in, so that it gets a voice that can say it."""

import re
import unicodedata
from collections import defaultdict
from functools import lru_cache
from itertools import groupby

from voice_companion.core.language import has_chinese

_LATIN, _CJK, _KANA = "LATIN", "CJK", "KANA"
_LANGUAGES = {
    script: codes.split()
    for script, codes in {
        _CJK: "zh yue ja",
        "HANGUL": "ko",
        "CYRILLIC": "ru uk bg sr mk kk be mn",
        "GREEK": "el",
        "ARABIC": "ar fa ur ps",
        "HEBREW": "he",
        "DEVANAGARI": "hi mr ne",
        "BENGALI": "bn",
        "TAMIL": "ta",
        "TELUGU": "te",
        "MALAYALAM": "ml",
        "THAI": "th",
        "GEORGIAN": "ka",
        "ARMENIAN": "hy",
    }.items()
}
_NOT_LATIN = {"auto"}.union(*_LANGUAGES.values())
_COMMON = {
    code: frozenset(words.split())
    for code, words in {
        "en": """the and you your is are was were that this it to of in for with have has what how
            i my we not be so can do does did will would about at means say said or called""",
        "de": """ich du ist das und nicht ein eine der die dir dich mir mich wie es sehr geht
            mit für auf bist sind habe hast heute schön danke sie wir zu""",
        "es": """el los las es que qué y una por para muy cómo estás está estoy hola gracias tu
            te lo la de con mucho hoy siento pero eso""",
        "fr": """je tu vous est le les et une pas que très suis pour avec ça c j la de des du
            bonjour merci aujourd hui ce ton va comment""",
        "it": """il che è di sono non una per molto ciao grazie stai sei ti mi la oggi questo
            gli della cosa""",
        "pt": """você não é que uma muito com para estou está olá obrigado obrigada isso hoje
            os de tudo bem seu sua""",
    }.items()
}
_LOANS = frozenset(("ok", "okay", "wow", "yay", "yeah", "hi", "haha", "bingo", "bye"))
_READ_CHARS = 400
_KANJI_ALONE = 6
_CHINESE_GRAMMAR = re.compile("我(?!慢)|是(?!非)|很|(?<![完終])了(?![解承])|好的|太好")
_WORD = re.compile(r"[^\W\d_]+")
_FULL_WIDTH = re.compile("[，。！？；：、]")
_CLOSING = re.compile(r"[^\w\s]*")


def language_of(text: str, conversation: str, usual: str = "en") -> str:
    """The chunk's script decides; within a script its words, then the two hints in turn."""
    hints = (conversation, usual)
    if not _WORD.search(text):
        if conversation == "auto":
            return _within(_CJK, text, hints) if _FULL_WIDTH.search(text) else usual
        return conversation
    if text.isascii():
        borrowed = conversation != "auto" and conversation in _NOT_LATIN and _is_borrowed(text)
        return conversation if borrowed else _within(_LATIN, text, hints)
    weights: defaultdict[str, float] = defaultdict(float)
    for script, start, end in _runs(text):
        if script == _CJK:
            weights[script] += 0.6 * (end - start)
        elif script == _LATIN:
            # Names of people and products keep their Latin letters in any language.
            word = text[start:end]
            weights[script] += 1.5 if word.lower() in _COMMON["en"] else 0.5 + 0.5 * word.islower()
        else:
            weights[script] += 1
    if _FULL_WIDTH.search(text) and (_CJK in weights or conversation in _LANGUAGES[_CJK]):
        weights[_CJK] += 2
    return _within(max(weights, key=weights.__getitem__, default=_LATIN), text, hints)


def languages_of(text: str, conversation: str, usual: str, heard: str) -> list[str]:
    """Where the chunk leaves it open, the language `heard` last comes first.

    A second one follows where its voice would do as well, should the first have none.
    """
    plain = language_of(text, conversation, usual)
    if heard in ("auto", "und", plain):
        return [plain]
    if language_of(text, heard if conversation == "auto" else conversation, heard) != heard:
        return [plain]
    if not "".join(words := _WORD.findall(text.lower())).isascii():
        return [heard]
    says_otherwise = not _COMMON.get(plain, frozenset()).isdisjoint(words) and is_english(text)
    return [plain] if says_otherwise else [heard, plain]


class LanguageTrail:
    """Follows the language through one conversation's messages and spoken chunks."""

    def __init__(self) -> None:
        self._heard = "auto"

    def follow(self, text: str) -> str:
        """Takes in the next text, and gives the language that was heard before it."""
        before = self._heard
        if _WORD.search(text := text[-_READ_CHARS:]):
            self._heard = languages_of(text, "auto", "en", before)[0]
        return before


def is_english(text: str) -> bool:
    """Whether a few words may well be English: no letter or common word says otherwise."""
    words = _WORD.findall(text.lower())
    if hits := sum(word in _COMMON["en"] for word in words):
        return all(hits >= sum(word in common for word in words) for common in _COMMON.values())
    marked = not "".join(words).isascii() or "¡" in text or "¿" in text
    return not marked and all(common.isdisjoint(words) for common in _COMMON.values())


def passages(text: str, language: str) -> list[tuple[str, str]]:
    """The text in pieces, each with its language: words in a foreign script stand apart.

    Latin letters are never foreign, since every voice can read them.
    """
    if text.isascii():
        return [(text, language)]
    foreign: list[tuple[str, int, int]] = []
    for script, start, end in _runs(text):
        is_symbol = script == "GREEK" and end - start == 1
        if script == _LATIN or is_symbol or language in _LANGUAGES.get(script, [language]):
            continue
        if foreign and not any(map(str.isalnum, text[foreign[-1][2] : start])):
            script, start, _ = foreign.pop()
        closing = _CLOSING.match(text, end)
        foreign.append((script, start, closing.end() if closing else end))
    pieces: list[tuple[str, str]] = []
    at = 0
    for script, start, end in foreign:
        pieces += [(text[at:start], language), (text[start:end], _within(script, text, ()))]
        at = end
    return [piece for piece in (*pieces, (text[at:], language)) if piece[0]]


def _is_borrowed(text: str) -> bool:
    """Whether it is an "OK" or a "PDF", which is said in any language."""
    words = _WORD.findall(text)
    return len(words) == 1 and (words[0].lower() in _LOANS or not words[0][1:].islower())


def _is_only_chinese(text: str) -> bool:
    """Japanese goes without kana for a word or two at most, and has no 你 or 说."""
    han = "".join(filter(has_chinese, text))
    lacking = any(not character.encode("shift_jis", "ignore") for character in han)
    return lacking or len(han) > _KANJI_ALONE or _CHINESE_GRAMMAR.search(text) is not None


def _within(script: str, text: str, hints: tuple[str, ...]) -> str:
    if script == _CJK and any(_script(character) == _KANA for character in text):
        return "ja"
    if script != _LATIN:
        # An unlisted script is the conversation's own, unless that is known to use another.
        unlisted = [hint for hint in hints[:1] if hint not in _NOT_LATIN and hint not in _COMMON]
        codes = _LANGUAGES.get(script) or unlisted or ["und"]
        code = next((hint for hint in hints if hint in codes), codes[0])
        return "zh" if code == "ja" and _is_only_chinese(text) else code
    expected = next((hint for hint in hints if hint not in _NOT_LATIN), "en")
    if expected not in _COMMON:
        return expected
    words = set(_WORD.findall(text.lower()))
    hits = {code: len(words & common) for code, common in _COMMON.items()}
    best = max(hits, key=hits.__getitem__)
    if hits[best] >= max(2 * hits[expected] + 2, len(words) / 3):
        return best
    if expected == "en" and not hits["en"]:
        # English has "café" and "José", but no sentence that is full of such words.
        marked = {word for word in _WORD.findall(text) if word.islower() and not word.isascii()}
        if len(marked) >= max(2, len(words) / 3):
            return best if hits[best] else "und"
    return expected


def _runs(text: str) -> list[tuple[str, int, int]]:
    runs: list[tuple[str, int, int]] = []
    at = 0
    for script, group in groupby(_CJK if s == _KANA else s for s in map(_script, text)):
        start, at = at, at + len(list(group))
        if script:
            runs.append((script, start, at))
    return runs


@lru_cache(4096)
def _script(character: str) -> str:
    if not (character.isalpha() or unicodedata.category(character).startswith("M")):
        return ""
    name = re.split("[ -]", unicodedata.name(unicodedata.normalize("NFKC", character)[0], ""))[0]
    if name in ("COMBINING", "MODIFIER", "VARIATION"):
        return ""
    return {"HIRAGANA": _KANA, "KATAKANA": _KANA, "IDEOGRAPHIC": _CJK}.get(name, name)
