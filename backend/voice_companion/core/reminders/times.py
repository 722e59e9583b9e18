"""Reads when a reminder is due.

A small model is poor at sums and dates, so beside ISO 8601 it may pass on the user's own words.
Words that are left over are an error: a reminder at a wrong time is worse than a question.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, tzinfo
from typing import Any, NamedTuple

from voice_companion.core.language import simplified_prose
from voice_companion.core.memory import dates
from voice_companion.core.tools import ToolError

MAX_CHARS = 100
MAX_MESSAGE_CHARS, MOST_PIECES = 200, 12

_UNREADABLE = (
    "Not set: the time is not clear. Give `at` as one local time, such as 2031-05-20T08:00, "
    "'tomorrow 8:00 am' or 'in 10 minutes'. A reminder cannot repeat."
)
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[t ]\d\d(?:[\d:.,]*)(?:z|[-+][\d:]+)?")
_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_VALUES = {word: n for n, word in enumerate(_SMALL)} | {
    word: 20 + 10 * n for n, word in enumerate(_TENS)
}
_ENGLISH_NUMBER = re.compile(
    rf"\b(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL)})\b"
)
_CHINESE_NUMBER = re.compile(
    r"[一二两三四五六七八九]?十[一二三四五六七八九]?|[零一二两三四五六七八九]"
)
_ENGLISH_HUNDREDS = re.compile(r"\b(?:a|(\d)) hundred(?: (?:and )?(\d\d?))?\b")
_CHINESE_HUNDREDS = re.compile(r"(\d)百(\d{0,2})")
_NUMERALS = "一二两三四五六七八九十百"
_BETWEEN_NUMERALS = re.compile(f"(?<=[{_NUMERALS}])(?=[{_NUMERALS}])")
_CHINESE_DIGITS = {one: n for n, one in enumerate("零一二三四五六七八九")} | {"两": 2}
_SPELLINGS = {
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)t?": lambda date: "{}-{:0>2}-{:0>2} ".format(*date.groups()),
    r"([今明])日": r"\1天",
    r"([今明])([早晚])": r"\1天\2",
    r"(?<=\d) ?([ap])\b(?! (?:day|week))(?:\.? ?m\b)?|\b([ap]) m\b": r"\1\2m",
    r"\b(\d\d?)(\d\d)(?= ?[ap]m\b)": r"\1:\2",
    r"\b(past|to) noon": r"\1 12 noon",
    r"\ba couple(?: of)?": "2",
    r"(?<=\d)ish\b|\b(?:more|right|early|approximately)\b": " ",
}
_FRACTIONS = {
    r"(\d+) and a half|(\d+)个半": r"\1\2.5",
    r"\ban? (hour|minute) and a half": r"1.5 \1",
    r"(\d+) (hour|minute)s? and a half": r"\1.5 \2",
    r"\bhalf an? |\b(?:a )?half (?=hour)|半(?=个?小时|个?钟头|分钟)": "0.5 ",
    r"\b(?:a )?quarter (?:of an )?hour|1刻钟": "15 min",
    r"\b3[- ]quarters of an hour|3刻钟": "45 min",
    r"(\d)点(\d)(?=个?小时)": r"\1.\2",
    r"\ban?(?= (?:sec|min|hour|day|week))": "1",
}
_CLOCK_SPELLINGS = {
    r"(?<=\d)[- ]oh?[- ](\d)\b": r" 0\1",
    r"差1刻": "差15分",
    r"差(\d\d?)分钟?(\d\d?)点": r"\1 to \2",
    r"(\d\d?)点差(\d\d?)分": r"\2 to \1",
}
_UNITS = {
    "s(?:ec(?:ond)?s?)?|秒钟?": 1,
    "m(?:in(?:ute)?s?)?|分钟?": 60,
    "h(?:(?:ou)?rs?)?|小时|钟头": 3600,
    "d(?:ays?)?|天": 86400,
    "w(?:eeks?)?|周|星期|礼拜": 7 * 86400,
}
_SPAN = re.compile(rf"(\d+(?:\.\d+)?) ?个? ?(?:({')|('.join(_UNITS)}))(?![a-z])")
_SPAN_FILLER = re.compile(r"\b(?:in|after|and|from|now|later|about)\b|[之以]?后|再?过|[\s,.。+]")
# Each part of the day: the hours that it can mean, and the one that it means alone.
_PARTS = {
    r"(?<![a-z])a\.?m\b|凌晨": (range(12), None),
    r"(?<![a-z])p\.?m\b": (range(12, 24), None),
    r"\bmidnight\b|午夜|半夜": (range(21, 29), 24),
    r"\bmorning\b|早[上晨]?|上午|清晨": (range(1, 13), 9),
    r"\bafternoon\b|下午": (range(12, 24), 15),
    r"\b(?:noon|midday)\b|中午": (range(10, 16), 12),
    r"\bevening\b|傍晚": (range(16, 25), 19),
    r"\b(?:to)?night\b|晚上?|夜里": (range(17, 29), 20),
}
_CLOCK = re.compile(
    r"(?:(?:a )?(?P<offset>half|quarter|\d\d?)(?: minutes)? (?P<side>past|after|to) )?"
    r"(?P<hour>\d\d?)(?:[:. ](?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r"|[点时](?:(?P<half>半)|(?P<quarters>[13])刻|(?P<fen>\d\d|\d(?=分))分?)?)?"
)
_CLOCK_FILLER = re.compile(
    r"\b(?:at|on|in|the|for|of|this|about|around|sharp|o['’]?clock)\b|[钟整的在@\s,.。]|左右"
)
_PIECE = re.compile(r"[a-z]+|\d+(?:[:.]\d\d)?|\w")
_BARE_WEEKDAY = re.compile(r"[a-z]+day|(?:周|星期|礼拜).")
_VAGUE_DAY = re.compile(r"(?:周|星期|礼拜|月)[末份]?$|(?:this|next|the) (?:week|month)")


class _Details(NamedTuple):
    numbers: list[str]
    """The clock's."""
    has_day: bool
    part: str
    """The word for a part of the day."""


def due_at(given: str, now: float, zone: tzinfo | None, instead_of: float | None = None) -> float:
    """The moment that `given` names, which may be past. Raises `ToolError`.

    A new time for a reminder keeps the day and the half of the day, unless it names them.
    """
    text = _folded(given[: MAX_CHARS + 1])
    try:
        if len(given) > MAX_CHARS:
            raise ValueError
        if _ISO.fullmatch(text):
            exact = datetime.fromisoformat(text.upper())
            return exact.timestamp() if exact.tzinfo else _first([exact], now, _known(zone))
        text = _respelled(simplified_prose(text), _SPELLINGS)
        if (span_s := _span(text)) is not None:
            return now + span_s
        today = datetime.fromtimestamp(now, _known(zone))
        readings = list(_readings(text, today))
        if instead_of:
            readings = _near(datetime.fromtimestamp(instead_of, zone), text, today) or readings
        return _first(readings, now, _known(zone))
    except (ValueError, OverflowError):
        raise ToolError(_UNREADABLE) from None


def mentions(message: str, now: datetime) -> list[str]:
    """The longest runs of a message's words that can be read as a time."""
    pieces = list(_PIECE.finditer(text := _folded(message[:MAX_MESSAGE_CHARS])))
    found, reached = [], 0
    in_a_number = {joint.start() for joint in _BETWEEN_NUMERALS.finditer(text)}
    for at, first in enumerate(pieces):
        for last in reversed(pieces[at : at + MOST_PIECES]):
            if first.start() in in_a_number or last.end() in in_a_number:
                continue
            if last.end() > reached and _details(words := text[first.start() : last.end()], now):
                found.append(words)
                reached = last.end()
    return found


def completed(copied: str, message: str, now: datetime) -> str:
    """The user's whole words for a time, if a model's copy of them lost the day or its part."""
    if kept := _details(_folded(copied), now):
        for words in mentions(message, now):
            said = _details(words, now)
            if said and said.numbers == kept.numbers and said.has_day >= kept.has_day:
                is_fuller = said.has_day > kept.has_day or (said.part and not kept.part)
                copied = f"{words} {'' if said.part else kept.part}" if is_fuller else copied
    return copied.strip()


def _details(text: str, now: datetime) -> _Details | None:
    """None if it is no time."""
    text = _respelled(simplified_prose(text), _SPELLINGS)
    if _span(text) is not None:
        return _Details([], has_day=False, part="")
    try:
        next(_readings(text, now))
    except (ValueError, OverflowError, StopIteration, ToolError):
        return None
    days, rest = _days(text, now)
    part = next((found[0] for one in _PARTS if (found := re.search(one, text))), "")
    return _Details(re.findall(r"\d+", _in_digits(rest)), bool(days), part)


def _near(old: datetime, text: str, now: datetime) -> list[datetime]:
    """The one reading that changes least, if any is still to come."""
    ahead = [one for one in _readings(text, now, old.date()) if one > now.replace(tzinfo=None)]
    ahead.sort(key=lambda one: abs(one - datetime.combine(one.date(), old.time())))
    return ahead[:1]


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def _known(zone: tzinfo | None) -> tzinfo:
    if zone is None:
        raise ToolError(
            "Not set: the user's time zone is unknown. Ask how long from now, and give in_seconds."
        )
    return zone


def _first(readings: list[datetime], now: float, zone: tzinfo) -> float:
    """The first that is still to come. A time that the clocks skip moves on by as much."""
    moments = []
    for local in readings:
        earlier, later = (local.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        moments += [earlier, max(earlier, later)]
    return min((moment for moment in moments if moment > now), default=max(moments))


def _span(text: str) -> float | None:
    text = _respelled(_in_digits(text), _FRACTIONS)
    spans = list(_SPAN.finditer(text))
    if not spans or _SPAN_FILLER.sub("", _SPAN.sub("", text)):
        return None
    sizes = list(_UNITS.values())
    return sum(float(span[1]) * sizes[(span.lastindex or 0) - 2] for span in spans)


def _readings(text: str, now: datetime, old_day: date | None = None) -> Iterator[datetime]:
    """Each local time that the words can mean."""
    days, rest = _days(text, now)
    hours, usual = None, None
    for pattern, (its_hours, its_usual) in _PARTS.items():
        if re.search(pattern, text):
            rest = re.sub(pattern, " ", rest)
            hours, usual = hours or its_hours, usual or its_usual
    clock = _CLOCK.search(rest := _respelled(_in_digits(rest), _CLOCK_SPELLINGS))
    if _CLOCK_FILLER.sub("", _CLOCK.sub("", rest, count=1)):
        raise ValueError
    is_ahead = bool(days) and days[-1] > now.date() and not old_day
    days = days or ([old_day] if old_day else [])
    if clock:
        minutes = list(_minutes(clock, hours, is_ahead=is_ahead))
    elif usual:
        minutes = [usual * 60]
    else:
        raise ToolError("Not set: it needs a time of day. Ask the user.")
    for one in days or [now.date() + step * dates.DAY for step in (-1, 0, 1)]:
        yield from (datetime.combine(one, time()) + m * dates.DAY / 1440 for m in minutes)


def _days(text: str, now: datetime) -> tuple[list[date], str]:
    """The days that can be meant, and the other words."""
    if (found := dates.upcoming(text, now)) is None:
        return [], text
    words, ends_at = found
    names_weekday = re.search(r"[a-z]{3}day", words[0])
    if (_VAGUE_DAY.search(words[0]) and not names_weekday) or re.search("hour|小时", words[0]):
        raise ValueError
    if "month" in words.re.groupindex and not words.groupdict().get("day"):
        raise ValueError
    day = datetime.fromtimestamp(ends_at - 1, now.tzinfo).date()
    days = [day]
    if day == now.date():
        # The small hours of "tonight" belong to the day before.
        days.insert(0, day - dates.DAY)
    elif day.weekday() == now.weekday() and _BARE_WEEKDAY.fullmatch(words[0]):
        days.insert(0, now.date())
    rest = f"{text[: words.start()]} {text[words.end() :]}"
    # A weekday beside a date may go only if the two agree.
    return days, re.sub(rf"\b(?:{day:%a|%A})\b", " ", rest, flags=re.IGNORECASE)


def _minutes(clock: re.Match[str], hours: range | None, *, is_ahead: bool) -> Iterator[float]:
    """Since the day began."""
    hour, minute = int(clock["hour"]), int(clock["minute"] or clock["fen"] or 0)
    if hour > 24 or minute > 59:
        raise ValueError
    minute += 30 * bool(clock["half"]) + 15 * int(clock["quarters"] or 0)
    if offset := clock["offset"]:
        size = {"half": 30, "quarter": 15}.get(offset) or int(offset)
        if clock["side"] == "to" and size % 5:
            # "3 to 4" is a stretch of time.
            raise ValueError
        minute += -size if clock["side"] == "to" else size
    is_24_hour = not 1 <= hour <= 12 or (len(clock["hour"]) == 2 and ":" in clock[0])
    if hours is None and is_24_hour:
        hours = range(hour, hour + 1)
    elif hours is None:
        # "Tomorrow at 3" is in the daytime, and "at 3" the next time that the clock shows it.
        hours = range(7, 19) if is_ahead else range(24)
    for one in hours:
        if one == hour or (hour <= 12 and one % 12 == hour % 12):
            yield one * 60 + minute + int(clock["second"] or 0) / 60


def _respelled(text: str, spellings: Mapping[str, Any]) -> str:
    for pattern, plain in spellings.items():
        text = re.sub(pattern, plain, text)
    return " ".join(text.split())


def _in_digits(text: str) -> str:
    def english(number: re.Match[str]) -> str:
        return str(sum(_VALUES[word] for word in re.split("[- ]", number[0])))

    def chinese(number: re.Match[str]) -> str:
        tens, ten, ones = number[0].rpartition("十")
        value = (10 * _CHINESE_DIGITS.get(tens, 1) if ten else 0) + _CHINESE_DIGITS.get(ones, 0)
        # 两三 is "two or three". Only a clock's minutes are said digit by digit.
        is_minutes = number[0] == "零" or number.string.endswith("点", 0, number.start())
        is_range = not is_minutes and _CHINESE_NUMBER.match(number.string, number.end())
        return f"{value}-" if is_range else str(value)

    text = _CHINESE_NUMBER.sub(chinese, _ENGLISH_NUMBER.sub(english, text))
    text = _ENGLISH_HUNDREDS.sub(lambda number: f"{number[1] or 1}{number[2] or '':0>2}", text)
    # 一百二 is 120.
    return _CHINESE_HUNDREDS.sub(lambda number: f"{number[1]}{number[2]:0<2}", text)
