"""The ways in which English says a number."""

from voice_companion.core.spoken.figures import groups, spell

_DIGITS = [spell(digit, "en") for digit in range(10)]
_LONGEST = 15
_PARTS = {2: "half", 4: "quarter"}


def digits(number: str) -> str:
    return " ".join(_DIGITS[int(digit)] for digit in number)


def cardinal(number: str) -> str:
    whole, _, part = number.replace(",", "").partition(".")
    spelt = len(whole) > _LONGEST or whole.startswith("0") or not whole
    words = digits(whole) if spelt else spell(int(whole), "en")
    return f"{words} point {digits(part)}".lstrip() if part else words


def ordinal(number: str | int) -> str:
    return spell(int(number), "en", "ordinal")


def in_pairs(number: str) -> str:
    """As a year, a room or a flight is said: 1905 is "nineteen oh five"."""
    if len(number) not in (3, 4) or number[0] == "0" or number[1:3] == "00":
        return cardinal(number)
    return f"{cardinal(number[:-2])} {last_pair(number[-2:]) or 'hundred'}"


def last_pair(pair: str) -> str:
    return "" if pair == "00" else f"oh {digits(pair[1])}" if pair[0] == "0" else cardinal(pair)


def dialled(number: str) -> tuple[str, ...]:
    """Digit by digit, with a pause between the groups, for each written word."""
    words = [", ".join(map(digits, groups(word))) for word in number.split()]
    words[0] = "plus " * number.startswith("+") + words[0]
    return (*(f"{word}," for word in words[:-1]), words[-1])


def fraction(top: int, bottom: int) -> str:
    name = _PARTS.get(bottom) or ordinal(bottom).removeprefix("one ")
    return f"{cardinal(str(top))} {name if top == 1 else plural(name)}"


def plural(words: str) -> str:
    return words[:-1] + "ies" if words[-1] == "y" else words.replace("half", "halve") + "s"
