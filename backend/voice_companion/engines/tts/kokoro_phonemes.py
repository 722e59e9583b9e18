"""Text in the symbols that Kokoro reads, and those symbols as plain IPA."""

import re
import unicodedata
from functools import cache

from piper import PhonemeType, PiperConfig

from voice_companion.core.language import HAN
from voice_companion.engines.tts.reader import Reader

_JOINED = {"eɪ": "A", "aɪ": "I", "oʊ": "O", "əʊ": "Q", "aʊ": "W", "ɔɪ": "Y", "dʒ": "ʤ", "tʃ": "ʧ"}
_ENGLISH = _JOINED | {"ʔn̩": "tᵊn", "n̩": "ᵊn", "ɚ": "əɹ", "r": "ɹ", "x": "k", "ɬ": "l", "ʲ": ""}
_AMERICAN = _ENGLISH | {"ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ː": "", "ɾ": "T", "ʔ": "t", "o": "ɔ", "ɐ": "ə"}
_CHANGES = {"en-us": _AMERICAN, "en": _ENGLISH | {"eə": "ɛː", "iə": "ɪə", "oʊ": "Q"}}
_OTHER = _JOINED | {"ts": "ʦ", "dz": "ʣ"}
IPA = {joined: plain for plain, joined in _JOINED.items()} | {"T": "t", "ᵊ": "ə"}

_PUNCTUATION = str.maketrans({"。": ".", "、": ",", "—": ",", "～": "!", "~": "!"})
_PIECE = re.compile(f"([{HAN}〇]+)|([^{HAN}〇]+)")
_MARK = re.compile(r"[,.!?;:…]")


def phonemes_of(text: str, espeak: str) -> str:
    """`espeak` names the eSpeak voice that reads whatever is not in Chinese characters."""
    said = ""
    for chinese, other in _PIECE.findall(text):
        if chinese:
            # Its dictionaries take 100 MB, which English alone should not pay for.
            from voice_companion.engines.tts import mandarin

            said += " " + mandarin.phonemes_of(chinese)
            continue
        other = unicodedata.normalize("NFKC", other.translate(_PUNCTUATION))
        # eSpeak would drop a mark that follows no word of its own, or say its name.
        start = next((at for at, each in enumerate(other) if each.isalnum()), len(other))
        if said and (mark := _MARK.search(other, 0, start)):
            said += mark[0]
        if words := other[start:]:
            said += " " + _from_espeak("".join(_reader(espeak).read(words)), espeak)
    return " ".join(said.split())


def _from_espeak(ipa: str, espeak: str) -> str:
    changes = _CHANGES.get(espeak, _OTHER)
    longest_first = "|".join(sorted(changes, key=len, reverse=True))
    return re.sub(longest_first, lambda match: changes[match[0]], ipa)


@cache
def _reader(espeak: str) -> Reader:
    return Reader(PiperConfig(0, 1, 0, espeak, {}, PhonemeType.ESPEAK))
