"""Figures that name and do not count: telephone numbers, codes, versions and years."""

import re

from voice_companion.core.spoken import figures
from voice_companion.core.spoken.english.context import (
    END,
    MEASURED,
    MONTH,
    VERSIONED,
    counts,
)
from voice_companion.core.spoken.english.numbers import (
    cardinal,
    dialled,
    digits,
    in_pairs,
    plural,
)
from voice_companion.core.spoken.figures import DASH, PHONE
from voice_companion.core.spoken.rules import (
    Match,
    Rules,
    Said,
    follows,
    precedes,
)
from voice_companion.core.text.scanner import words

_DIALS = (
    r"\b(?:(?:call|dial|text|ring|phone|telephone|tel|contact|reach|fax)(?:s|ing|ling|ed|led)?"
    r"|(?:hot|help|life|crisis |text )line|samaritans|nhs|emergency|ambulance|police|mobile"
    r"|(?:my|your|his|her|their|our) number)\b[^.!?]*"
)
_RIGHT_BEFORE = (
    r"(?:\b(?:call|dial|text|ring|phone|tel|contact|samaritans|number)(?:ing|ling|ed)?|line"
    r"| (?:at|on|to)|[:(]|\b(?:call|dial|text|ring|on|at) [\d -]+,? or"
    r"|(?:number|line)\b[^.,]* is)[.: ]*"
)
_HELPLINES = words("911 988 741741 116123 85258 12356 131114")
_EMERGENCY = words("999 112 111 110 119 120 211")
_CODES = (
    r"\b(?:code|pin|otp|passcode|password|zip|postcode|id|reference|ref|extension|ext|serial|cvv"
    r"|combination|ending(?: in)?|ends in|digits"
    r"|(?:order|account|tracking|confirmation|booking|ticket|card|case)(?: number| no\.| ?#))"
    r"(?: number)?(?: (?:is|was|are))?[.:]? ?#?"
)
_LABELS = r"\b(?:room|flight|gate|route|highway|bus|suite|apartment|apt\.?|error|boeing) #?"
_STREET = r" (?:[A-Z][a-z]+ ){1,2}(?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Boulevard|Blvd)\b"
_WHEN = r"\b(?:in|since|by|from|until|year|circa|born|before|after|AD|early|late|mid)[ -]"

RULES = Rules()


@RULES.add(r"[vV]?\d+(?:\.\d+)+")
def _version(match: Match) -> Said:
    parts = figures.groups(match[0])
    named = match[0][0] in "vV"
    if not (named or len(parts) > 2 or follows(match, VERSIONED)):
        return None
    if len(parts) == 4 and not named:
        return " dot ".join(map(digits, parts))
    if not named and figures.looks_dialled(match[0]):
        return None
    return "version " * (named and not follows(match, "version ")) + " point ".join(
        map(cardinal, parts)
    )


@RULES.add(r"(?:\d+-)+(?=[A-Z]{4})")
def _lettered_phone(match: Match) -> Said:
    return f"{dialled(match[0])[0]}," if len(match[0]) > 5 else None


@RULES.add(r"(?:24/7|9/11|20/20|80/20|50[/-]50)(?![\d/])|(?:720|1080|1440)(?=p\b)|401\(?[kK]\b\)?")
def _fixed_phrase(match: Match) -> Said:
    return " ".join(map(in_pairs, figures.groups(match[0]))) + " K" * match[0].startswith("4")


@RULES.add(r"\d(?:-\d){2,}(?!\d)|(?:911|988|999|112|111)(?:/\d{3})+")
def _spelt_phone(match: Match) -> Said:
    return " or ".join(digits(number.replace("-", "")) for number in match[0].split("/"))


@RULES.add(PHONE)
def _phone(match: Match) -> Said:
    number, plain = match[0], "".join(figures.groups(match[0]))
    if precedes(match, rf"{MEASURED}|[A-Za-z]") or re.fullmatch(r"\d+\.\d+", number):
        return None
    if follows(match, _CODES) and len(plain) > 2:
        return dialled(number)
    rings = follows(match, _DIALS) and follows(match, _RIGHT_BEFORE)
    if plain in _HELPLINES or (plain in _EMERGENCY and follows(match, _DIALS)):
        return None if precedes(match, " (?:people|more|other)") else dialled(number)
    if figures.looks_dialled(number):
        return dialled(number) if rings or not counts(match) else None
    if len(plain) < 3 or counts(match) or number[0] == "(" or follows(match, _LABELS):
        return None
    if precedes(match, r"(?i) (?:hot|help|life|crisis )line"):
        return dialled(number)
    is_time = re.fullmatch(r"\d\d?[-–]\d\d?|[012]\d[0-5]\d", number)
    return dialled(number) if rings and not (is_time or precedes(match, _STREET)) else None


@RULES.add(rf"\d{{3,}}{END}")
def _label(match: Match) -> Said:
    number = match[0]
    if follows(match, _LABELS) or precedes(match, _STREET):
        return in_pairs(number) if len(number) < 5 else digits(number)
    coded = follows(match, r"(?-i:[A-Za-z]|\b[A-Z]{2,}-|, [A-Z]{2} )|#")
    return digits(number) if coded and not number.endswith("00") else None


@RULES.add(r"['’]?((?:1\d|20)?\d0)['’]?s\b")
def _decade(match: Match) -> Said:
    lasts = follows(match, r"\b(?:for|every|wait|rest|takes?|hold|in|about|after) ")
    return None if lasts and len(match[1]) == 2 else plural(in_pairs(match[1]))


@RULES.add(rf"(1\d{{3}}|20\d\d)(?: ?(?:{DASH}|/) ?(1\d{{3}}|20\d\d|\d\d))?{END}")
def _year(match: Match) -> Said:
    dated = follows(match, rf"{MONTH}\.?(?: \w+,?)? ") or precedes(match, r" (?:BCE?|AD|CE)\b")
    timed = follows(match, _WHEN) and not precedes(match, MEASURED)
    recent = int(match[1]) >= 1400 and not match[1].endswith("00")
    sums = follows(match, r"(?:[-+×*=]|\b(?:is|equals|about|scored)) ") or precedes(
        match, " [+×*=]"
    )
    if not (dated or timed or (recent and not sums and not counts(match))):
        return None
    return " to ".join(in_pairs(year) for year in match.groups() if year)
