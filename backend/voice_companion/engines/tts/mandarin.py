"""Chinese characters in the phonemes that Kokoro was trained on."""

import rjieba
from pypinyin import Style, lazy_pinyin
from pypinyin.contrib.tone_convert import to_finals, to_initials

from voice_companion.core.language import simplified_prose


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in pairs.split())


_INITIALS = _table(
    "b=p p=pʰ d=t t=tʰ g=k k=kʰ h=x j=ʨ q=ʨʰ x=ɕ zh=ꭧ ch=ꭧʰ sh=ʂ r=ɻ z=ʦ c=ʦʰ",
)
# The tone stands after the vowel, in place of the dot.
_FINALS = _table(
    """a=a. ai=ai. an=a.n ang=a.ŋ ao=au. e=ɤ. ei=ei. en=ə.n eng=ə.ŋ er=ɚ. o=wo. ong=ʊ.ŋ ou=ou.
    i=i. ia=ja. ian=jɛ.n iang=ja.ŋ iao=jau. ie=je. in=i.n ing=i.ŋ iong=jʊ.ŋ iou=jou.
    u=u. ua=wa. uai=wai. uan=wa.n uang=wa.ŋ uei=wei. uen=wə.n ueng=wə.ŋ uo=wo.
    v=y. van=ɥɛ.n ve=ɥe. vn=y.n"""
)
_WHOLE = _table("o=ɔ. yo=jɔ. ê=ɛ. n=ə.n ng=ə.ŋ m=m. hm=xm. hng=xŋ.")
_BUZZING = ("zh", "ch", "sh", "r", "z", "c", "s")
_TONES = {"1": "→", "2": "↗", "3": "↓", "4": "↘"}
_BEFORE_MUST = tuple("我你您他她它们咱就还也都总可先必")


def phonemes_of(characters: str) -> str:
    """With a space between words. A character with no known reading is left out."""
    words: list[str] = []
    for word in rjieba.cut(simplified_prose(characters)):
        # The guess at words that its dictionary lacks joins a particle to what follows.
        words += rjieba.cut(word, False) if word[0] in "得地" else [word]
    readings = map(_pinyin, words, ["", *words])
    return " ".join("".join(map(_syllable, reading)) for reading in readings)


def _pinyin(word: str, before: str) -> list[str]:
    # Between words these are particles or "must", though a dictionary has other readings first.
    if word == "得" and (not before or before.endswith(_BEFORE_MUST)):
        return ["dei3"]
    if word in ("得", "地") and before:
        return ["de"]
    reading = lazy_pinyin(word, Style.TONE3, errors="ignore")
    if len(reading) == 3 and word[1] == "得" and word[0] != "不":
        reading[1] = "de"
    return reading


def _syllable(pinyin: str) -> str:
    plain = pinyin.rstrip("12345")
    initial, final = to_initials(plain), to_finals(plain)
    ending = "ɨ." if final == "i" and initial in _BUZZING else _FINALS.get(final, "")
    sounds = _WHOLE.get(plain) or _INITIALS.get(initial, initial) + ending
    return sounds.replace(".", _TONES.get(pinyin[-1], ""))
