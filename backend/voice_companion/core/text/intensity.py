"""Reads how strong a tag says its emotion is, from a number or a word of degree."""

import re

_DEGREES = {
    0.3: "a little bit|a little|a bit|slightly|mildly|faintly|somewhat|kind of|kinda"
    "|有一点|有点儿|有点|有點|有些|稍微|略微",
    0.5: "moderately|fairly|rather|比较",
    0.7: "quite|pretty|很|挺",
    0.8: "very|really|so|deeply|highly|strongly|非常|十分|特别|特別",
    1.0: "extremely|super|incredibly|utterly|intensely|极其|极度|超级",
}
# These follow the name. Standing first, "low" and "high" may be the name itself.
_LEVELS = {
    0.3: "very low|low|mild|slight|weak|轻微|低|弱",
    0.5: "medium|moderate|mid|中等|中",
    0.8: "high|strong|强烈|高|强",
    1.0: "very high|intense|extreme|maximum|max",
}
_VALUES = {
    word: value
    for table in (_DEGREES, _LEVELS)
    for value, listed in table.items()
    for word in listed.split("|")
}
LABELS = "intensity", "strength", "level", "强度", "程度"
_LABEL = rf"(?:(?:{'|'.join(LABELS)})[\"']?\s*[:：=]?\s*[\"']?)"
_NUMBER = (
    r"(?<![a-z\d])(?P<number>0,\d+|\d*\.\d+|\d+)"
    r"(?: ?(?P<percent>[%％])| ?(?:/|out of) ?(?P<scale>[1-9]\d*))?"
)
_INTENSITY = re.compile(
    rf"{_LABEL}?(?:{_NUMBER}"
    rf"|(?<=[ :：=,，|(（\"'])(?P<level>{'|'.join(_LEVELS.values())})(?: intensity)?(?![\w-])"
    rf"|(?<![a-z])(?<!not )(?<!不是)(?P<degree>{'|'.join(_DEGREES.values())})(?![a-z-]))",
    re.IGNORECASE | re.ASCII,
)
_UNLESS_A_WORD = re.compile(r"[^\W\d]")


def split_intensity(value: str) -> tuple[str, float | None]:
    """A tag's value without its intensity, and that from 0 to 1. A number outranks a word."""
    found = [match for match in _INTENSITY.finditer(value) if not _begins_a_word(match)]
    if not found:
        return value, None
    for match in reversed(found):
        value = value[: match.start()] + value[match.end() :]
    first = next((match for match in found if match["number"]), found[0])
    return value.strip(" :：=,，;|@_/()（）\"'-"), _strength(first)


def _begins_a_word(match: re.Match[str]) -> bool:
    """As 高 does in 高兴."""
    return bool(match["level"] and _UNLESS_A_WORD.match(match.string, match.end()))


def _strength(match: re.Match[str]) -> float:
    if not match["number"]:
        return _VALUES[(match["level"] or match["degree"]).lower()]
    number = float(match["number"].replace(",", "."))
    unstated = 1 if number < 2 else 10 if number <= 10 else 100
    return min(number / (100 if match["percent"] else int(match["scale"] or unstated)), 1.0)
