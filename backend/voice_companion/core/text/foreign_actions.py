"""Tells a stage direction in a language whose verbs are not listed, by its marks and its place."""

import re

from voice_companion.core.text.characters import GAP
from voice_companion.core.text.scanner import words
from voice_companion.core.text.span import Span
from voice_companion.core.voice.spoken_language import is_english

_ROUND_WORDS = 6
_KANA = re.compile("[\u3040-\u30ff]")
_JAPANESE_DEED = re.compile("(?:[うくぐすつぬぶむるたてでらりっとッ]|笑[いみ顔]?|息)$")
_JAPANESE_PARTICLES = "はがをにのもでだっ"
_NOT_DEEDS = words(
    "opcional optional optionnel facultatif facoltativo opzionale необязательно gracias merci "
    "danke 정말 진짜 너무 절대 꼭 아주 とても ずっと きっと もっと 決して すごく "
    "बहुत सच جدا حقا أبدا מאוד באמת"
)
# Within a sentence its place does not tell a direction from emphasis, so only these count there.
_GESTURE = re.compile(
    r"(?:\w{2,4} )?(?:sonr[íi]e|ríe\b|s[ou]spira|abraza|abraça|abbraccia|guiña|asiente"
    r"|sorri(?:de)?\b|sourit|soupire|rit\b|lächelt|lacht|seufzt|nickt|zwinkert|umarmt|kichert"
    r"|grinst|улыбается|вздыхает|сме[её]тся|обнимает|кивает|подмигивает)"
)


def is_japanese(text: str) -> bool:
    return _KANA.search(text) is not None


def is_foreign_direction(span: Span) -> bool:
    text, after = span.text.strip(f" .。…{GAP}"), span.clause or span.after
    italic = span.mark == "italic"
    if not text[:1].isalpha() or re.search(r"[\d?!:=？！：¿¡]", text) or text.lower() in _NOT_DEEDS:
        return False
    if _GESTURE.match(text.lower()):
        return span.mark != "bold" or span.starts
    if italic and text[0].islower() and " " in text and after.lstrip()[:1] in ("¿", "¡"):
        return True
    if (
        span.mark == "bold"
        or not span.starts
        or is_english(f"{text} {after.strip() or span.before}")
    ):
        return False
    apart = after[:1] in f" \n{GAP}"
    if is_japanese(text):
        joined = after[:1] in _JAPANESE_PARTICLES or not _JAPANESE_DEED.search(text)
        return apart or not (joined and italic)
    if not italic and (text[0].isupper() or len(text.split()) > _ROUND_WORDS):
        return False
    if text[0].isupper():
        # Alone, it may be a title.
        return span.ends and (bool(after.strip()) or text.split()[-1].islower())
    return span.ends if text[0].islower() else apart
