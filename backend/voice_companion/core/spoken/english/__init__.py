"""English: what a figure is, by its shape and the words around it."""

import re

from voice_companion.core.spoken.english import amounts, codes, money, signs, times
from voice_companion.core.spoken.english.context import MONTH
from voice_companion.core.spoken.english.money import CURRENCY
from voice_companion.core.spoken.english.signs import SHORT, SIGNS
from voice_companion.core.spoken.english.times import WEEKDAY
from voice_companion.core.spoken.figures import VULGAR
from voice_companion.core.spoken.rules import Rules, any_of

RULES = Rules(money.RULES, times.RULES, codes.RULES, amounts.RULES, signs.RULES)
TRIGGERS = re.compile(
    rf"[\d{VULGAR}Ⅰ-Ⅻ$€£¥￥₹₩₽{re.escape(''.join(SIGNS))}]|[(.'’–](?=\d)"
    rf"|(?<=[{VULGAR}])[a-z]|(?:(?<=[{VULGAR}] )|(?<=/\d ))[a-z]|(?<=\d)x|(?<=\d )in\b|(?<=\d)in\b"
    rf"|\b(?:[IVXL]+\b|WWI|{MONTH}|{WEEKDAY}|(?:{CURRENCY}) ?\d"
    rf"|[vx] ?\d|No\. \d|{any_of(SHORT)})",
    re.ASCII,
)
