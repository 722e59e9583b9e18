"""The labels that a model puts before its reply, as if it wrote a script."""

from functools import lru_cache

from voice_companion.core.text.scanner import Phrases, words

USERS = words(
    "user human 用户 用戶 ユーザー 사용자 usuario usuário utilisateur benutzer utente пользователь"
)
_ROLES = "Assistant", "AI", "Response", "Reply", "助手", "回复"
_WITH_COLON = "{}:", "{} :", "[{}]:", "[{}:]", "【{}】:", "({}):", "<{}>:", "{} says:", "{}说:"
_WITHOUT_COLON = "[{}]", "【{}】", "<{}>"


@lru_cache(maxsize=256)
def labels(speaker: str) -> Phrases:
    """Every way to write "Mira:". The plain name is no label: "Mira is my name" is speech."""
    found = {"assistant\n"}
    for name in _spellings(*_ROLES, speaker.strip(), *speaker.split()[:1]):
        plain = [form.format(name) for form in _WITH_COLON]
        for mark in "*", "**", "_", "__":
            plain += [f"{mark}{name}:{mark}", f"{mark}{name}{mark}:"]
        found.update(plain, (label.replace(":", "：") for label in plain))
        found.update(form.format(name) for form in _WITHOUT_COLON)
    return Phrases(found)


@lru_cache(maxsize=256)
def with_bracket(speaker: str) -> Phrases:
    """The start of a label such as "Mira (smiling):"."""
    names = _spellings("Assistant", speaker.strip())
    return Phrases(name + bracket for name in names for bracket in (" (", "(", "（", " [", "["))


def _spellings(*names: str) -> set[str]:
    return {form for name in names if name for form in (name, name.lower(), name.upper())}


@lru_cache(maxsize=256)
def names(speaker: str) -> frozenset[str]:
    """What a label may call the speaker, in lower case."""
    return frozenset(map(str.lower, _spellings(*_ROLES, speaker.strip(), *speaker.split()[:1])))


LISTENERS = USERS | words("you friend 你 朋友")
"""Unlike `USERS`, these also label the lines of an example."""
LISTENER_LABELS = Phrases(
    name + colon for name in _spellings(*map(str.title, LISTENERS)) for colon in ":："
)
