"""English interjections and drawn-out words, which eSpeak would spell out or misread."""

import re

_SOUNDS = {
    "a+w+h*": "ˈɔː",
    "a+h+|a{3,}": "ˈɑː",
    "oh+": "ˈoʊ",
    "o{2,}h+|o{3,}": "ˈuː",
    "o+w+": "ˈaʊ",
    "o{2,}f+": "ˈuːf",
    "o{2,}p+s+": "ˈuːps",
    "u+h+": "ˈʌ",
    "u+h*m+": "ˈʌm",
    "e+w+": "ˈiːjuː",
    "ya+y+": "jˈeɪj",
    "ye+s{2,}|ye{2,}s+": "jˈɛs",
    "wo+w+": "wˈaʊ",
    "h+m+": "hˈʌm",
    "m{2,}": "ˈʌmm",
    "m+-?h+m+": "əmhˈʌm",
    "h+m+p+[hf]+": "hˈʌmf",
    "p?s+h{2,}|psh": "ʃˈʊʃ",
    "p+f{2,}t*|pft": "pfˈʌt",
    "br{2,}": "bˈɜːɹ",
    "gr{2,}": "ɡˈɜːɹ",
    "z{3,}": "zˈiːz",
    "mwa+h+": "mwˈɑː",
    "a?(?:ha){2}h?": "hˈɑːhˈɑː",
    "a?(?:ha){3,}h?": "hˈɑːhˈɑːhˈɑː",
}
_INTERJECTION = re.compile("|".join(f"({spelling})" for spelling in _SOUNDS), re.IGNORECASE)
_AMERICAN = list(_SOUNDS.values())
# To a voice that reads with British phonemes, the vowel of "aww" would be "or".
_BRITISH = [s.replace("ɔː", "ɒ").replace("oʊ", "əʊ").replace("ːɹ", "ː") for s in _AMERICAN]
_WORD = re.compile(
    r"""(?<![\w/@])(?<!\w['’.])
    ([Mm]+-[Hh]m+|[A-Za-z]{2,40})(?![\w@]|[./'’]\w)
    (?:["'”’)]*\s*([,.!?;:—])[,.!?;:—"'”’)]*)?""",
    re.VERBOSE,
)
_AFTER_NUMBER = re.compile(r"\d ?$")
_RUN = re.compile(r"([a-z])\1{2,}")
_SHOUTED = re.compile(r"OOO|([A-Z])\1{3}")
_DOUBLED = re.compile(
    r"""(?<=[aeiou])[flsz]$           # well, off, miss
    | (?<=^[tbwz])o$                # too, boo
    | o(?=[dfklmn]s?$)               # good, cool, soon
    | e(?=[^aeiouy]+$)               # sweet, sleep
    """,
    re.VERBOSE,
)


def respelt(text: str, *, british: bool) -> str:
    """With each interjection as `[[phonemes]]`, and `sooo` or `pleeease` as the plain word."""

    def respell(match: re.Match[str]) -> str:
        word, rest = match[1], match[0][len(match[1]) :]
        # "5 mm" is a length, and "HM" and "UM" are initials.
        is_other = word.isupper() and len(word) < 3 and word not in ("OH", "AH", "AW")
        if is_other or (word == "mm" and _AFTER_NUMBER.search(text, 0, match.start())):
            return match[0]
        if (known := _INTERJECTION.fullmatch(word)) and known.lastindex:
            # Left outside, the mark would start a text of its own, and be read by its name.
            mark = (match[2] or "").replace("—", ",")
            sounds = (_BRITISH if british else _AMERICAN)[known.lastindex - 1]
            return f"[[{sounds}{mark}]]" + " " * bool(mark)
        # "VIII", "IEEE" and "www" are not drawn out.
        if (word.isupper() and not _SHOUTED.search(word)) or len(set(word.lower())) == 1:
            return match[0]
        return _RUN.sub(_shortened, word.lower()) + rest if _RUN.search(word.lower()) else match[0]

    return _WORD.sub(respell, text)


def _shortened(run: re.Match[str]) -> str:
    """One letter, or two where English usually has two."""
    letter, before = run[1], run.string[: run.start()]
    word = before + letter + run.string[run.end() :]
    is_only_vowel = letter == "e" and word.endswith("e") and not re.search("[aeiouy]", word[:-1])
    return letter * (2 if is_only_vowel or _DOUBLED.match(word, len(before)) else 1)
