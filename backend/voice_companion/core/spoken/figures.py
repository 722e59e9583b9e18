"""How figures are written, in any language, and their words from Unicode's CLDR rules."""

import re
import unicodedata

from unicode_rbnf import RbnfEngine

NUMBER = r"(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
DASH = "[-–—~～]"
VULGAR = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
ROMAN = r"(?=[IVXL])(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})|[Ⅰ-Ⅻ]"
ISO_DATE = r"(\d{4})([-/.])(0?[1-9]|1[0-2])\2(0?[1-9]|[12]\d|3[01])(?!\d)"
CLOCK = r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?(?!\d)"
PHONE = r"\+?(?:\d{1,4}[ -]?)?(?:\(\d{2,5}\) ?)?\d{1,15}(?:[ .\-–]\d{2,8}){0,5}(?!\d|[,.:/]\d|%)"

# Their rules are read here, at import, so that no reply waits for them.
_ENGINES = {language: RbnfEngine.for_language(language) for language in ("en", "zh")}
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50}


def spell(number: int, language: str, rules: str = "cardinal") -> str:
    return _ENGINES[language].format_number(number, ruleset_names=[f"spellout-{rules}"]).text


def from_roman(numeral: str) -> int:
    values = [_ROMAN_VALUES[letter] for letter in unicodedata.normalize("NFKC", numeral)]
    return sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))


def from_vulgar(sign: str) -> tuple[int, int]:
    top, bottom = unicodedata.normalize("NFKC", sign).split("⁄")
    return int(top), int(bottom)


def groups(number: str) -> list[str]:
    return re.findall("[0-9]+", number)


def looks_dialled(number: str) -> bool:
    """Whether its shape alone makes it a telephone number, and not a range or a large amount."""
    parts = groups(number)
    sizes = [len(part) for part in parts]
    if sum(sizes) < 7 or (len(parts) == 2 and "." in number):
        return False
    if number[0] in "+(0":
        return True
    if len(parts) == 1:
        return not number.endswith("000")
    if len(parts) == 2:
        return sizes == [3, 4] and " " not in number and not all(int(p) % 25 == 0 for p in parts)
    return sizes[-1] == 4 or ("-" in number and min(sizes) > 2)
