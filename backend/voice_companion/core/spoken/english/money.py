"""Amounts of money."""

from voice_companion.core.spoken.english.context import (
    PER,
    is_attribute,
    per_unit,
    scaled,
)
from voice_companion.core.spoken.english.numbers import (
    cardinal,
)
from voice_companion.core.spoken.figures import DASH, NUMBER
from voice_companion.core.spoken.rules import (
    Match,
    Rules,
    Said,
    any_of,
    precedes,
)
from voice_companion.core.spoken.units import CURRENCIES

CURRENCY = any_of(CURRENCIES)
_SCALE = r"(?:[kKmMbBT]|bn| (?:thousand|million|billion|trillion))\b"
_AMOUNTS = (
    rf"(?P<low>{NUMBER})(?P<scale>{_SCALE})?"
    rf"(?:(?: ?{DASH} ?| to (?=[$€£]))[$€£¥]?(?P<high>{NUMBER})(?P<high_scale>{_SCALE})?)?"
)

RULES = Rules()


def _money(match: Match) -> Said:
    name = CURRENCIES[match["sign"]]
    amounts = [(match["low"], match["scale"]), (match["high"], match["high_scale"])]
    said = " to ".join(scaled(amount, scale) for amount, scale in amounts if amount)
    unit = name.one if said == "one" or is_attribute(match) else name.many
    whole, _, part = match["low"].partition(".")
    has_cents = name.one.endswith(("dollar", "euro", "pound"))
    if has_cents and len(part) == 2 and not (match["scale"] or match["high"]):
        small = ("penny", "pence") if name.one == "pound" else ("cent", "cents")
        parts = [f"{cardinal(whole)} {name.one if whole == '1' else unit}"] * bool(whole.strip("0"))
        parts += [f"{cardinal(str(int(part)))} {small[part != '01']}"] * (part != "00")
        return (" and ".join(parts) or f"zero {unit}") + per_unit(match)
    # "$5 dollars" has its word already.
    said += "" if precedes(match, rf" {name.one}s?\b") else f" {unit}"
    return said + per_unit(match)


RULES.add(rf"(?P<sign>{CURRENCY}) ?{_AMOUNTS}(?: (?:USD|EUR|GBP)\b)?{PER}")(_money)
RULES.add(rf"{_AMOUNTS} ?(?P<sign>{CURRENCY})(?![A-Za-z\d]){PER}")(_money)
