"""Roman numerals, abbreviations and signs."""

import re

from voice_companion.core.spoken import figures
from voice_companion.core.spoken.english.numbers import (
    cardinal,
    ordinal,
)
from voice_companion.core.spoken.figures import ROMAN, VULGAR
from voice_companion.core.spoken.rules import (
    Match,
    Rules,
    Said,
    any_of,
    before,
    follows,
    precedes,
)
from voice_companion.core.text.scanner import words

_NUMBERED = words(
    "war part chapter act scene book volume vol section article title phase stage type class level "
    "grade episode season series round bowl appendix schedule mark tier"
)
_RULERS = words(
    "henry edward george william richard charles james john elizabeth mary anne louis philip "
    "francis napoleon frederick wilhelm ferdinand leopold alexander nicholas peter ivan catherine "
    "isabella victoria paul pius leo benedict gregory clement innocent urban ramses ramesses "
    "thutmose cleopatra ptolemy darius constantine mehmed rama gustav olav harald alfonso carlos"
)
_NOT_NAMES = words("the an a your my his her their this that no size get use take")
SIGNS = {
    "+": "plus",
    "-": "minus",
    "−": "minus",
    "×": "times",
    "*": "times",
    "÷": "divided by",
    "/": "divided by",
    "=": "equals",
    "<": "less than",
    ">": "more than",
    "≤": "at most",
    "≥": "at least",
    "±": "plus or minus",
    "≈": "about",
    "~": "about",
    "#": "number",
    "&": "and",
    "^": "to the power of",
    "²": "squared",
    "³": "cubed",
}
SHORT = {"vs": "versus", "approx": "approximately", "e.g": "for example", "i.e": "that is"}

RULES = Rules()


@RULES.add(rf"(?:{ROMAN})(?![\w-]|['’](?!s\b))|WWII?\b")
def _roman(match: Match) -> Said:
    numeral = match[0]
    if numeral.startswith("WW"):
        return f"World War {cardinal(str(len(numeral) - 2))}"
    number = figures.from_roman(numeral) if numeral else 0
    if number and precedes(match, " [Cc]entury"):
        return ordinal(number)
    word = re.search(r"([^\W\d_]+)\.? \Z", before(match))
    name = word[1].lower() if word else ""
    if not (
        number and word and (word[1].istitle() or name in _NUMBERED) and name not in _NOT_NAMES
    ):
        return None if numeral.isascii() else cardinal(str(number))
    titled = follows(match, r"\b(?:king|queen|pope|emperor|empress|tsar|pharaoh|sultan) (?:\w+ )+")
    if numeral == "I":
        # Far more often it is the pronoun.
        named = word[1].istitle() and "." not in word[0]
        ends = precedes(match, r"[.,;:!?)'’]|\Z| (?:of|and|is|or|in)\b")
        sure = (
            titled or name == "war" or (name in _NUMBERED and precedes(match, " (?:was|[a-z]+s)"))
        )
        if not (
            named
            and (ends or sure or precedes(match, " (?:ruled|reigned|died|was (?:queen|king))"))
        ):
            return None
    if name in _NUMBERED:
        return cardinal(str(number)) if number < 40 or name == "bowl" else None
    if "." in word[0] or number >= 40:
        return None
    heir = number <= 3 and follows(match, r"(?-i:\b(?:Mr\.|[A-Z]\.) [A-Z][a-z]+ )")
    if titled or heir or name in _RULERS:
        return f"the {ordinal(number)}"
    return cardinal(str(number)) if len(numeral) > 1 else None


@RULES.add(rf"No\.(?= \d)|(?:{any_of(SHORT)})\b\.?|v(?=\d)")
def _abbreviation(match: Match) -> Said:
    return {"No": "number", "v": "version", **SHORT}[match[0].rstrip(".")]


@RULES.add(f"{any_of(SIGNS)}|–")
def _sign(match: Match) -> Said:
    sign = match[0].replace("–", "-")
    number = rf" ?[-−]?[$€£]?\.?[\d{VULGAR}]"
    left, right = follows(match, r"[\d)%²³] ?"), precedes(match, number)
    if sign in "-−":
        if follows(match, r"\d[a-z]{1,3}") and right:
            return "to"
        leads = follows(match, r"^|[\s(=:]") and precedes(match, r"[$€£]?\.?\d")
        return "minus" if leads or (left and right) else None
    if sign in "<>" and left and right:
        return f"is {SIGNS[sign]}"
    spaced = follows(match, " ") and precedes(match, " ")
    said = {
        "#": right,
        "&": spaced,
        "=": spaced or right,
        "+": left or right or spaced,
        "²": True,
        "³": True,
    }.get(sign, right if sign in "<>≤≥±≈~" else left and right)
    return SIGNS[sign] if said else None
