"""The grammars that a reply of the embedded model is held to, after its tag and first words."""

from enum import Enum, auto

from voice_companion.core.helplines import Wording

_BANNED = r"\x00-\x1f\[\]()*<>{}#\u2190-\u2bff\U0001F000-\U0001FFFF"
_HAN = r"\u4e00-\u9fff"
_STOPS = ".,;!?。，；！？"
_ASKING = Wording(
    " What| How| Why| Are you| Did you| Have you| Were you",
    "你那边|你是|你有|你想|你在|你打算|你觉得",
)


class Sequel(Enum):
    """What may follow a reply's first words. Left free, the model takes back what they admit."""

    ANYTHING = auto()
    QUESTION = auto()
    END_OF_CLAUSE = auto()
    """And then perhaps a question."""


def whole(language: str | None) -> str:
    """`language` is None unless the model needs to be told it."""
    others = rf"[^ \x22{_HAN if language == 'en' else ''}{_BANNED}]"
    first = f"[{_HAN}]" if language == "zh" else others
    return f"root ::= {first} [^{_BANNED}]+"


def going_on(sequel: Sequel, language: str, *, latin: bool) -> str:
    """`language` is English or Chinese."""
    banned = _BANNED if latin else f"a-zA-Z{_BANNED}"
    if sequel is Sequel.ANYTHING:
        return f"root ::= [^{banned}]*"
    stop, mark = "。？" if language == "zh" else ".?"
    openers = " | ".join(f'"{words}"' for words in _ASKING.of(language).split("|"))
    words = f"[^{_STOPS}{banned}]+"
    # "How" must not become "However".
    openers = f"({openers})" + ("" if language == "zh" else " [ ']")
    clause = f'{words} "{stop}" ' if sequel is Sequel.END_OF_CLAUSE else ""
    return f'root ::= {clause}({openers} {words} "{mark}")?'
