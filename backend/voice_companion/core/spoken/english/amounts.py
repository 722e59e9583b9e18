"""Figures that count or measure, with their ranges and units."""

import re

from voice_companion.core.spoken import figures
from voice_companion.core.spoken.english.context import (
    MEASURES,
    PER,
    UNIT,
    counts,
    date,
    is_attribute,
    is_date,
    per_unit,
    scaled,
)
from voice_companion.core.spoken.english.numbers import (
    cardinal,
    fraction,
    in_pairs,
    ordinal,
)
from voice_companion.core.spoken.figures import DASH, NUMBER, VULGAR
from voice_companion.core.spoken.rules import (
    Match,
    Rules,
    Said,
    after,
    follows,
    precedes,
)
from voice_companion.core.spoken.units import UNITS

RULES = Rules()


@RULES.add(
    rf"(?:(\d{{1,3}})[ -]?)?([{VULGAR}])|(?:(\d{{1,3}})[ -])?(\d{{1,3}})/(\d{{1,3}})(?![\d/])"
)
def _fraction(match: Match) -> Said:
    whole = match[1] or match[3]
    top, bottom = figures.from_vulgar(match[2]) if match[2] else (int(match[4]), int(match[5]))
    unit = re.match(rf" ?({UNIT})| (cup|{MEASURES}|inch|tablet)\b", after(match))
    if not (match[2] or unit):
        dated = follows(match, r"\b(?:on|by|due|until|till|day,?) ") and not precedes(match, " of")
        if dated and is_date(top, bottom):
            return date(top, bottom, "")
        rated = follows(match, r"\b(?:rat|scor|g[ai]ve|got|solid)[^.]*") or precedes(match, " star")
        if top <= bottom and (bottom in (10, 100) or rated) and not precedes(match, " of"):
            return None if whole else f"{cardinal(match[4])} out of {cardinal(match[5])}"
    if not 0 < top < bottom <= 16:
        between = "out of" if top < bottom and bottom != 2 * top else "over"
        return None if whole else f"{cardinal(match[4])} {between} {cardinal(match[5])}"
    said = fraction(top, bottom)
    if whole:
        return f"{cardinal(whole)} and", re.sub("^one", "an" if bottom == 8 else "a", said)
    if not unit or follows(match, r"\ban? "):
        return said.removeprefix("one ") if follows(match, r"\ban? ") else said
    name = UNITS[unit[1]].one if unit[1] in UNITS else unit[0].strip()
    article = "an" if name.startswith(("hour", "ounce", "inch")) else "a"
    return f"half {article}" if bottom == 2 else f"{said} of {article}"


@RULES.add(r"(\d{1,3}(?:,\d{3}){0,3}|\d{1,12})(?:st|nd|rd|th)\b")
def _ordinal(match: Match) -> Said:
    return ordinal(match[1].replace(",", ""))


@RULES.add(r"(\d)(?:['’′]| ?ft\.?) ?(\d|1[01])(?:[\"”″]|''| ?in\b|(?![\w.]\w|\w))")
def _height(match: Match) -> Said:
    return f"{cardinal(match[1])} foot {cardinal(match[2])}"


@RULES.add(
    rf"({NUMBER})([kKMB]|bn|m(?= (?:people|users|views|copies)))\b"
    rf"(?: ?{DASH} ?({NUMBER})([kKMB])\b)?"
)
def _thousands(match: Match) -> Said:
    race = follows(match, r"\b(?:a|first|the|your|my) ") and float(match[1].replace(",", "")) <= 10
    lettered = (match[2] == "K" and len(match[1]) < 2) or (match[2] == "B" and match[1].isdigit())
    if follows(match, r"\b(?:seat|room|gate|flat|apartment|apt\.?|row|unit|platform|class) ") or (
        not (match[3] or counts(match)) and (race or lettered)
    ):
        said = in_pairs(match[1]) if match[1].isdigit() else cardinal(match[1])
        return None if match[3] else f"{said} {match[2].upper()}"
    return " to ".join(scaled(*pair) for pair in (match.group(1, 2), match.group(3, 4)) if pair[0])


@RULES.add(
    rf"({NUMBER})(?:(?:[%°]|°[CF])?(?: ?{DASH} ?| to (?=-))(-?)({NUMBER}))?"
    rf"(?:([ -]?)({UNIT})(?:\.(?= [a-z]))?{PER})?"
)
def _quantity(match: Match) -> Said:
    low, minus, high, gap, sign = match.groups()[:5]
    said = cardinal(low)
    if high:
        subtracts = precedes(match, r" ?=| (?:is|equals) -?\d")
        said += f" {'minus' if subtracts else 'to'} {'minus ' * bool(minus)}{cardinal(high)}"
    if not sign:
        return said
    name = _unit(sign)
    one = said == "one" or gap == "-" or is_attribute(match)
    return said, name[0 if one else 1] + per_unit(match)


def _unit(sign: str) -> tuple[str, str]:
    if sign.startswith("fl"):
        return "fluid ounce", "fluid ounces"
    return UNITS[re.sub("[. ]", "", sign)][:2]


@RULES.add(UNIT)
def _unit_of_fraction(match: Match) -> Said:
    if not follows(match, rf"(?:[{VULGAR}]|/\d) ?"):
        return None
    return _unit(match[0])[follows(match, rf"\d(?: ?[{VULGAR}]|[ -]\d/\d) ?")]


@RULES.add(r"(?<=\d)in\b|in\.?(?= (?:tall|long|wide|deep|thick|of)\b)")
def _inches(match: Match) -> Said:
    return "inch" if follows(match, r"\b1 ?|\ban? [\d.]+ ?") else "inches"


@RULES.add(r"x(?![A-Za-z])")
def _times(match: Match) -> Said:
    if not follows(match, r"\d ?") or precedes(match, " ?[-+=]"):
        return None
    sums = precedes(match, r" ?[\d.]+ ?(?:=|is|equals|m?[gl]\b)")
    return "by" if precedes(match, r" ?\d") and not sums else "times"
