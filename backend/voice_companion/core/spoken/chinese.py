"""Chinese: what a figure is, by its shape and the words around it. Earlier rules go first."""

import re
from decimal import Decimal

from voice_companion.core.spoken import figures
from voice_companion.core.spoken.figures import CLOCK, DASH, ISO_DATE, NUMBER, PHONE, ROMAN, VULGAR
from voice_companion.core.spoken.rules import Match, Rules, Said, any_of, follows, precedes
from voice_companion.core.spoken.units import CURRENCIES, UNITS
from voice_companion.core.text.scanner import words

_LONGEST = 12
_DIGITS = str.maketrans("0123456789", "零一二三四五六七八九")
_UNIT = rf"(?:{any_of(UNITS)})(?![A-Za-z\d])"
_PER = r"(?:/(?P<per>[A-Za-z]+\b|小时|分钟|公斤|[天日周月年人次斤晚个份秒]))?"
_CURRENCY = any_of(CURRENCIES)
_SCALES = {"k": 1000, "w": 10_000, "m": 1_000_000}
_MEASURE = (
    " ?(?:[个個位只隻条條张張本件次遍趟天周週岁歲块塊元角毛杯碗瓶盒包片粒"
    "颗顆份种種名人口家间間辆輛台部双雙对對套"
    "句首篇页頁步圈组組场場节節倍斤克吨米升秒点點分度"
    "把支根朵棵道顿頓晚勺滴项項门門样樣千万萬亿億百多余]"
    "|年(?![级級])|小[时時]|公[里斤]|[厘毫][米升克]|星期|[美欧日港][元金]|英[镑里尺寸]|平方|大?卡)"
)
_DIALS = (
    "(?:[拨撥]打?|(?<!毒)打|致[电電]|呼叫|[电電][话話](?![费費])|[热熱专專][线線]|手[机機]号?|号码|號碼|联系|聯繫|报警|報警|急救|火警|叫(?=$))"
    r"(?:[^。！？\d]{0,6}|.*\d ?[或和、/，]者?是? ?)"
)
_KNOWN_NUMBERS = words("12356 12355 12345 12306 12315 12320 12338 12348 10086")
_CODES = (
    "(?:[码碼]|[邮郵][编編]|[单單编編尾账帳卡学學工证證][号號]|房[间間]号?|航班号?|车次|分机|ID|PIN|QQ号?)"
    "[是为為：: ]{0,2}|[A-Z]-?"
)
_WEEKDAY = "(?:[周週]|星期|[礼禮]拜)[一二三四五六日天]"
_SIGNS = {
    "+": "加",
    "-": "减",
    "−": "减",
    "×": "乘",
    "*": "乘",
    "x": "乘",
    "÷": "除以",
    "/": "除以",
    "=": "等于",
    "<": "小于",
    ">": "大于",
    "≤": "小于等于",
    "≥": "大于等于",
    "≈": "约等于",
}

RULES = Rules()
TRIGGERS = re.compile(
    rf"[\d{VULGAR}Ⅰ-Ⅻ$€£¥￥₹₩₽²~～–—{re.escape(''.join(_SIGNS))}]|[(.](?=\d)"
    rf"|\b(?:[IVX]+\b|(?:{_CURRENCY}) ?\d|[vV]\d)",
    re.ASCII,
)


def _digits(number: str) -> str:
    return number.translate(_DIGITS)


def _dialled(number: str) -> str:
    """On the telephone 1 is 幺, which cannot be taken for 七."""
    said = "，".join(map(_digits, figures.groups(number))).replace("一", "幺")
    return "加" * number.startswith("+") + said


def _cardinal(number: str, *, counts: bool = False) -> str:
    """With `counts` a measure word follows, before which 2 is 两."""
    whole, _, part = number.replace(",", "").partition(".")
    if len(whole) > _LONGEST or whole.startswith("0") or not whole:
        said = _digits(whole or "0")
    else:
        rules = "cardinal-alternate2" if (counts and not part) or len(whole) > 2 else "cardinal"
        said = figures.spell(int(whole), "zh", rules)
    return f"{said}点{_digits(part)}" if part else said


def _plain(number: str | int) -> str:
    return figures.spell(int(number), "zh")


def _counts(match: Match) -> bool:
    return precedes(match, f"{_MEASURE}| ?{_UNIT}") and not follows(match, "第 ?")


def _per(match: Match) -> str:
    per = match["per"]
    return f"每{UNITS[per].chinese if per in UNITS else per}" if per else ""


def _scaled(number: str, scale: str | None) -> str:
    if scale and scale.lower() in _SCALES:
        amount = Decimal(number.replace(",", "")) * _SCALES[scale.lower()]
        number, scale = f"{amount.normalize():f}", ""
    return _cardinal(re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", number), counts=True) + (scale or "")


@RULES.add(ISO_DATE)
def _date(match: Match) -> Said:
    return f"{_digits(match[1])}年{_plain(match[3])}月{_plain(match[4])}日"


def _time(hour: str, minutes: str, seconds: str | None) -> str:
    said = f"{_cardinal(str(int(hour)), counts=True)}点"
    for amount, unit in (minutes, "分"), (seconds or "00", "秒"):
        said += f"{_cardinal(amount)}{unit}" if int(amount) else ""
    return said


@RULES.add(rf"{CLOCK}(?: ?{DASH} ?{CLOCK})?(?: ?([AaPp])[Mm]\b|[点分](?![钟开]))?")
def _clock(match: Match) -> Said:
    if follows(match, "比[分例][是为： ]*") or precedes(match, " ?的?比[分例]"):
        return None
    times = [_time(*match.group(at, at + 1, at + 2)) for at in (1, 4) if match[at]]
    return {"a": "上午", "p": "下午", "": ""}[(match[7] or "").lower()] + "到".join(times)


@RULES.add(r"\d+(?::\d+)+")
def _ratio(match: Match) -> Said:
    return "比".join(map(_cardinal, match[0].split(":")))


@RULES.add(rf"(\d{{4}})(?: ?{DASH} ?(\d{{4}}))?(?= ?(?:[学财]?年|[届级]|[到至]\d{{4}}年))")
def _year(match: Match) -> Said:
    lasts = precedes(match, " ?年(?:[前多]|的?[历歷]史)") and match[1].endswith("00")
    if lasts or not 1000 <= int(match[1]) < 2200:
        return None
    return "到".join(_digits(year) for year in match.groups() if year)


@RULES.add(r"\d[05](?=[后後])|[5-9]\d(?=年(?:出生|生[的人]|\d\d?月|的(?:[，。！？,.!?吗呀啊]|\Z)))")
def _short_year(match: Match) -> Said:
    return _digits(match[0])


@RULES.add(r"0\d(?= ?[月日号號点點])")
def _padded(match: Match) -> Said:
    return _cardinal(match[0][1], counts=_counts(match))


def _money(match: Match) -> Said:
    amounts = (match["low"], match["scale"]), (match["high"], match["high_scale"])
    said = "到".join(_scaled(amount, scale) for amount, scale in amounts if amount)
    named = precedes(match, "[美欧日港]?[元块]|英镑")
    return said + ("" if named else CURRENCIES[match["sign"]].chinese) + _per(match)


_SCALE = r"[kKwWM]\b|[千百]?[万萬亿億]"
_AMOUNTS = (
    rf"(?P<low>{NUMBER})(?P<scale>{_SCALE})?"
    rf"(?: ?{DASH} ?[$€£¥￥]?(?P<high>{NUMBER})(?P<high_scale>{_SCALE})?)?"
)
RULES.add(rf"(?P<sign>{_CURRENCY}) ?{_AMOUNTS}{_PER}")(_money)
RULES.add(rf"{_AMOUNTS} ?(?P<sign>{_CURRENCY})(?![A-Za-z\d]){_PER}")(_money)


@RULES.add(r"([vV]?)\d+(?:\.\d+)+")
def _version(match: Match) -> Said:
    parts = figures.groups(match[0])
    if not (match[1] or len(parts) > 2 or follows(match, "版本[号是：]? ?|python ?|ios ?")):
        return None
    return match[1].upper() + "点".join(map(_digits if len(parts) == 4 else _cardinal, parts))


@RULES.add(PHONE)
def _phone(match: Match) -> Said:
    number, plain = match[0], "".join(figures.groups(match[0]))
    if len(plain) < 3 or re.fullmatch(r"\d+\.\d+|\d\d?[-–]\d\d?", number):
        return None
    if number.endswith("00") and len(plain) == 3:
        return None
    if precedes(match, " ?(?:号?房|室|次列车)") or (follows(match, _CODES) and not _counts(match)):
        return "，".join(map(_digits, figures.groups(number)))
    if _counts(match) or precedes(match, "[A-Za-z]"):
        return None
    rings = follows(match, _DIALS) or precedes(match, " ?(?:[热熱][线線]|[电電][话話]|急救|报警)")
    known = plain in _KNOWN_NUMBERS or figures.looks_dialled(number)
    return _dialled(number) if rings or known else None


@RULES.add(r"(?<=[12]米)[1-9][1-9](?!\d)")
def _height(match: Match) -> Said:
    return _digits(match[0])


@RULES.add(r"(?:996|985|211|520|911|988)(?!\d)")
def _byword(match: Match) -> Said:
    return None if _counts(match) or follows(match, "[=是于] ?") else _dialled(match[0])


@RULES.add(rf"([{VULGAR}])|(\d{{1,3}})/(\d{{1,3}})(?![\d/])(?: ?(mmHg))?")
def _fraction(match: Match) -> Said:
    top, bottom = figures.from_vulgar(match[1]) if match[1] else (int(match[2]), int(match[3]))
    if top > bottom:
        return f"{_plain(top)}，{_plain(bottom)}" + UNITS["mmHg"].chinese * bool(match[4])
    if top <= 12 and bottom <= 31 and precedes(match, "[日号號]|[那当]天|到期|截止"):
        return f"{_plain(top)}月{_plain(bottom)}" + "日" * (not precedes(match, "[日号號]"))
    return "又" * follows(match, r"\d") + f"{_plain(bottom)}分之{_plain(top)}"


@RULES.add(
    rf"(?P<minus>(?<![\w)%])[-−])?(?P<low>{NUMBER})(?P<scale>[kw]\b)?"
    rf"(?:(?P<first>{_UNIT})? ?{DASH} ?(?P<below>-)?(?P<high>{NUMBER})(?P<high_scale>[kw]\b)?)?"
    rf"(?: ?(?P<unit>{_UNIT}){_PER})?"
)
def _quantity(match: Match) -> Said:
    unit = UNITS[match["unit"]].chinese if match["unit"] else ""
    share = unit.endswith("分之")
    cold = unit.endswith("度") or precedes(match, "度")
    counts = not share and not cold and (bool(unit) or _counts(match))

    def say(minus: str | None, number: str, scale: str | None) -> str:
        said = _scaled(number, scale) if scale else _cardinal(number, counts=counts)
        return ("零下" if cold else "负") * bool(minus) + unit * share + said

    said = say(*match.group("minus", "low", "scale"))
    if match["high"]:
        scores = follows(match, "比分[是为： ]*") or precedes(match, " ?[赢输获战击领]")
        between = "减" if precedes(match, " ?(?:=|等于)") else "比" if scores else "到"
        if match["first"] and match["first"] != match["unit"] and not share:
            said += UNITS[match["first"]].chinese
        said += between + say(*match.group("below", "high", "high_scale"))
    return said + unit * (not share) + _per(match)


@RULES.add(rf"(?:{ROMAN})(?!\w)")
def _roman(match: Match) -> Said:
    numbered = follows(match, "第") or precedes(match, "[型期级类章世]")
    if not match[0] or not (numbered or not match[0].isascii() or len(match[0]) > 1):
        return None
    ruler = follows(match, "亨利|路易|查理|乔治|爱德华|伊丽莎白|威廉") and not numbered
    return _plain(figures.from_roman(match[0])) + "世" * ruler


@RULES.add(f"{any_of(_SIGNS)}|²|{DASH}")
def _sign(match: Match) -> Said:
    sign, right = match[0], precedes(match, r" ?-?\d")
    if sign == "²":
        return "的平方"
    if (
        re.match(DASH, sign)
        and follows(match, f"{_WEEKDAY} ?")
        and precedes(match, f" ?{_WEEKDAY}")
    ):
        return "到"
    if sign == "+" and follows(match, r"\d[千万萬亿億]") and not right:
        return "多"
    if sign in "~～–—":
        return "到" if right and follows(match, r"\d\D{1,2}") else None
    if sign == "-" and right and follows(match, r"\d[^\d\s,，]{1,2}"):
        return "到"
    if (
        sign == "/"
        and follows(match, r"\d ?[^\d\s]{1,2}")
        and precedes(match, "[天日周月年人次斤晚小分]")
    ):
        return "每"
    left = follows(match, r"[\d)%] ?")
    return (
        _SIGNS[sign] if (right and (left or sign in "=<>≤≥≈")) or (left and sign == "+") else None
    )
