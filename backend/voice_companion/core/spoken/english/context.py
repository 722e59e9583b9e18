"""What the words around a figure say about it."""

import calendar

from voice_companion.core.spoken.english.numbers import (
    cardinal,
    in_pairs,
    last_pair,
    ordinal,
)
from voice_companion.core.spoken.rules import (
    Match,
    any_of,
    follows,
    precedes,
)
from voice_companion.core.spoken.units import CURRENCIES, UNITS

MONTHS = (
    *("", "January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
MONTH_NAMES = {name: month for month in MONTHS[1:] for name in (month, month[:3])}
MONTH_NAMES["Sept"] = "September"
MONTH = rf"(?:{any_of(MONTH_NAMES)})\b"
END = r"(?![\w%°]|[.,:/]\d)"
UNIT = rf"(?:{any_of(UNITS)}|sq\.? ?(?:ft|m)|fl\.? ?oz)(?![A-Za-z\d'’])"
PER = r"(?:/(?P<per>[A-Za-z]+)\b)?"
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion", "t": "trillion"}
MEASURES = "|".join({name.one for name in (*UNITS.values(), *CURRENCIES.values())})
MEASURED = rf"[ -]?(?:{UNIT}|(?:{MEASURES}|day|time|step|word|page|point|metre|litre)s?\b|feet\b)"
_NOT_PLURAL = "is|was|has|as|does|its|his|this|us|yes|always|sometimes|perhaps|works|helps|offers"
_COUNTED = (
    rf"{MEASURED}|\+? (?:(?:more|other|new|different|extra) )?"
    rf"(?:(?!(?:{_NOT_PLURAL}|connects|provides|answers|takes|gets|means|reaches)\b)"
    r"[a-z]+[^\Wsu]s|people|men|women|children|thousand|million|billion|of (?!course))\b"
)
VERSIONED = r"\b(?:version|release|update|python|ios|macos|android|ubuntu|node|java|linux) "


def counts(match: Match) -> bool:
    return precedes(match, _COUNTED)


def is_attribute(match: Match) -> bool:
    """As in "a $5 bill" and "a 10 km run", where the unit has no plural."""
    noun = r" (?!(?:a|an|and|or|per|for|to|in|of|at|on|each|is|was)\b)[a-z]"
    return follows(match, r"\ban? ") and precedes(match, noun)


def per_unit(match: Match) -> str:
    if not (per := match["per"]):
        return ""
    return f" per {UNITS[per].one if per in UNITS else per}"


def scaled(amount: str, scale: str | None) -> str:
    return (
        f"{cardinal(amount)} {_SCALES.get(scale.lower(), scale.strip())}"
        if scale
        else cardinal(amount)
    )


def date(month: int, day: int, year: str) -> str:
    said = f"{MONTHS[month]} {ordinal(day)}"
    return f"{said}, {in_pairs(year) if len(year) == 4 else last_pair(year)}" if year else said


def is_date(month: int, day: int) -> bool:
    return 1 <= month <= 12 and 1 <= day <= calendar.monthrange(2000, month)[1]
