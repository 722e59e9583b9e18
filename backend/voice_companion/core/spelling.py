"""One spelling for the many ways in which people type or transcribe the same words."""

import re
import unicodedata

from voice_companion.core.language import HAN, simplified

_CHARACTERS = str.maketrans("’‘ʼ`´′。、", "''''''.,", "\u200b\u200c\u200d\ufeff\xad")
_PAUSE = re.compile(r"\.{2,}|,? ?\b(?:u+m+|u+h+|erm)\b,?")
_DRAWN_OUT = re.compile(r"([a-z])\1{2,}+(?=([a-z])?)")
_TOKEN = re.compile(rf"[a-z0-9]+(?:'[a-z]+)?|[{HAN}.,;!?\u2600-\u27bf\U0001f300-\U0001faff]|:[()]")

_ENDINGS = {"m": ["am"], "re": ["are"], "ve": ["have"], "ll": ["will"], "d": ["would"], "s": []}
_AUXILIARIES = "do does did is are was were has have had could would should need"
_SPELLED_OUT = {
    **{f"{verb}nt": f"{verb} not" for verb in _AUXILIARIES.split()},
    **{f"{word}s": f"{word} is" for word in ("that", "what", "there", "he", "she", "it", "how")},
    **dict.fromkeys(("cant", "cannot"), "can not"),
    "wont": "will not",
    "aint": "is not",
    "im": "i am",
    "ive": "i have",
    "youre": "you are",
    "theyre": "they are",
    "lets": "let us",
    "wanna": "want to",
    "gonna": "going to",
    "imma": "i am going to",
    "gotta": "got to",
    "tryna": "trying to",
    "dunno": "do not know",
    "noone": "no one",
    "u": "you",
}


def tokens(text: str) -> list[str]:
    """Lower-case words with contractions spelled out, simplified characters, and punctuation."""
    text = simplified(unicodedata.normalize("NFKC", text.translate(_CHARACTERS))).lower()
    text = _DRAWN_OUT.sub(lambda run: run[1] * (2 if run[2] else 1), _PAUSE.sub(" ", text))
    found: list[str] = []
    for token in _TOKEN.findall(text):
        if spelled := _SPELLED_OUT.get(token.replace("'", "")):
            found += spelled.split()
        elif "'" in token:
            word, _, ending = token.partition("'")
            found += [word, *_ENDINGS.get(ending, [ending])]
        else:
            found.append(token)
    return found
