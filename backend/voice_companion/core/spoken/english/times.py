"""Dates, times of day and lengths of time."""

from voice_companion.core.spoken.english.context import (
    END,
    MEASURED,
    MONTH,
    MONTH_NAMES,
    MONTHS,
    VERSIONED,
    date,
    is_date,
)
from voice_companion.core.spoken.english.numbers import (
    cardinal,
    last_pair,
    ordinal,
)
from voice_companion.core.spoken.figures import CLOCK, DASH, ISO_DATE
from voice_companion.core.spoken.rules import (
    Match,
    Rules,
    Said,
    any_of,
    follows,
    precedes,
)

_SHORT_MONTH = rf"(?:{any_of(name for name in MONTH_NAMES if name not in MONTHS)})\."
_DAY = r"(0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
_MERIDIEM = r" ?([AaPp])(?:\.[Mm]\b(?:\.(?! [A-Z][a-z]|\Z))?|[Mm]\b)"
_HOUR = rf"([01]?\d|2[0-4])(?::([0-5]\d)|\.([0-5]\d)(?={_MERIDIEM.replace('([', '(?:[')}))?"
_WEEKDAYS = {
    day[:length]: day
    for day in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
    for length in (3, 4, 5, None)
}
WEEKDAY = rf"(?:{any_of(_WEEKDAYS)})\b"
_TOOK = r"\b(?:in|took|takes|lasted|time of|for) "
_SCRIPTURE = (
    r"\b(?:genesis|exodus|psalms?|proverbs|ecclesiastes|isaiah|jeremiah|matthew|mark|luke|john"
    r"|acts|romans|[a-z]+ians|hebrews|james|peter|revelation|quran|surah?|gita) "
)

RULES = Rules()


@RULES.add(rf"({WEEKDAY})\.? ?{DASH} ?({WEEKDAY})")
def _weekdays(match: Match) -> Said:
    return f"{_WEEKDAYS[match[1]]} to {_WEEKDAYS[match[2]]}"


@RULES.add(rf"(\d{{1,3}}):([1-9]\d?)(?:{DASH}(\d\d?))?{END}")
def _verse(match: Match) -> Said:
    if not follows(match, _SCRIPTURE) or precedes(match, _MERIDIEM):
        return None
    verses = " to ".join(cardinal(verse) for verse in match.groups()[1:] if verse)
    return f"{cardinal(match[1])}, {verses}"


@RULES.add(rf"{ISO_DATE}(T(?=\d))?")
def _iso_date(match: Match) -> Said:
    if follows(match, VERSIONED):
        return None
    return date(int(match[3]), int(match[4]), match[1]) + " at" * bool(match[5])


@RULES.add(r"(\d\d?)([/.-])(\d\d?)\2((?:19|20)\d\d|(?<=/)\d\d)(?!\d)")
def _numeric_date(match: Match) -> Said:
    first, second = int(match[1]), int(match[3])
    orders = [(first, second), (second, first)][:: -1 if match[2] == "." else 1]
    return next((date(*order, match[4]) for order in orders if is_date(*order)), None)


@RULES.add(rf"(?:{_SHORT_MONTH}|{MONTH}) {_DAY}(?: ?{DASH} ?{_DAY})?{END}")
def _month_and_day(match: Match) -> Said:
    if precedes(match, rf"{MEASURED}|{_MERIDIEM}| people"):
        return None
    days = " to ".join(ordinal(day) for day in match.groups() if day)
    return MONTH_NAMES[match[0].split()[0].rstrip(".")], days


@RULES.add(rf"{_DAY}(?: ?{DASH} ?{_DAY})? (?:of )?({MONTH})(?:\.(?= \d))?(?! \d\d?\b)")
def _day_and_month(match: Match) -> Said:
    days = " to the ".join(ordinal(day) for day in match.groups()[:2] if day)
    return f"{'the ' * (not follows(match, 'the '))}{days} of", MONTH_NAMES[match[3]]


def _time(hour: str, minutes: str | None, half: str | None) -> str:
    hours, said = int(hour), last_pair(minutes or "00")
    if not (said or half) and minutes:
        if hours % 24 == 0:
            return "midnight"
        said = "o'clock" if hours <= 12 else "hundred"
    # Apart, the "A" would be read as the article.
    parts = cardinal(str(hours or 12)), said, half and f"{half.upper()}M"
    return " ".join(filter(None, parts))


@RULES.add(rf"{_HOUR}(?:{_MERIDIEM})? ?{DASH} ?{_HOUR}(?:{_MERIDIEM}|(?<=:\d\d)(?!\d))")
def _hours(match: Match) -> Said:
    start = _time(match[1], match[2] or match[3], match[4])
    return f"{start} to {_time(match[5], match[6] or match[7], match[8])}"


@RULES.add(rf"{_HOUR}{_MERIDIEM}")
def _hour(match: Match) -> Said:
    return _time(match[1], match[2] or match[3], match[4])


@RULES.add(CLOCK)
def _clock(match: Match) -> Said:
    if follows(match, r"\b(?:ratio|odds|scale)\b[^.]*") or precedes(match, " (?:ratio|scale)"):
        return None
    if match[3] and follows(match, _TOOK):
        return _lasting(*match.groups())
    said = _time(match[1], match[2], None)
    if int(match[3] or 0):
        return f"{said} and {_lasting(None, None, match[3])}"
    return said.removesuffix(" o'clock") if precedes(match, " (?:o['’]clock|noon)") else said


def _lasting(*amounts: str | None) -> str:
    parts = zip((int(amount or 0) for amount in amounts), ("hour", "minute", "second"), strict=True)
    return " ".join(f"{cardinal(str(n))} {unit}{'s' * (n > 1)}" for n, unit in parts if n)


@RULES.add(r"(?=\d+[hm] ?\d)(?:(\d\d?)h ?)?(\d\d?)m(?:in)?(?: ?(\d\d?)s)?\b")
def _duration(match: Match) -> Said:
    return _lasting(*match.groups())


@RULES.add(rf"(\d\d):([0-5]\d){END}")
def _minutes(match: Match) -> Said:
    timed = follows(match, rf"{_TOOK}|\btime (?:is|was) ") and not precedes(
        match, " (?:ratio|split)"
    )
    return _lasting(None, match[1], match[2]) if timed else None


@RULES.add(r"\d+(?::\d+)+")
def _ratio(match: Match) -> Said:
    return " to ".join(map(cardinal, match[0].split(":")))
