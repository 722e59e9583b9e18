"""Rewriting by rules, which keeps the place in the text that each rewrite stands for."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

CONTEXT_CHARS = 48
"""How far to each side a rule may look."""

Match = re.Match[str]
Said = str | tuple[str, ...] | None
"""The words for a match, or those for each of its written words, or None to pass it on."""
Rule = Callable[[Match], Said]

_WRITTEN_WORD = re.compile(r"\S+")


@dataclass(frozen=True, slots=True)
class Rewrite:
    start: int
    end: int
    words: str


class Rules:
    """Of those that match at a place, the first that has words for it applies."""

    def __init__(self, *groups: "Rules") -> None:
        self._rules: list[tuple[re.Pattern[str], Rule]] = [r for g in groups for r in g._rules]

    def add(self, pattern: str) -> Callable[[Rule], Rule]:
        def added(rule: Rule) -> Rule:
            self._rules.append((re.compile(pattern, re.ASCII), rule))
            return rule

        return added

    def rewrites(self, text: str, triggers: re.Pattern[str]) -> Iterator[Rewrite]:
        """The rules are tried only where `triggers` match, so plain words cost one search."""
        at = 0
        while trigger := triggers.search(text, at):
            at = trigger.start() + 1
            for pattern, rule in self._rules:
                if (match := pattern.match(text, trigger.start())) and (said := rule(match)):
                    yield from _placed(match, said)
                    at = match.end()
                    break


def _placed(match: Match, said: str | tuple[str, ...]) -> Iterator[Rewrite]:
    parts = [said] if isinstance(said, str) else list(filter(None, said))
    written = list(_WRITTEN_WORD.finditer(match.string, *match.span()))
    if len(parts) > 1 and len(parts) == len(written):
        yield from (Rewrite(*word.span(), part) for word, part in zip(written, parts, strict=True))
    else:
        yield Rewrite(*match.span(), " ".join(parts))


def before(match: Match) -> str:
    return match.string[max(match.start() - CONTEXT_CHARS, 0) : match.start()]


def after(match: Match) -> str:
    return match.string[match.end() : match.end() + CONTEXT_CHARS]


def follows(match: Match, pattern: str) -> bool:
    """Whether `pattern`, in any case, ends right before the match."""
    return re.search(rf"(?:{pattern})\Z", before(match), re.IGNORECASE) is not None


def precedes(match: Match, pattern: str) -> bool:
    return re.match(pattern, after(match)) is not None


def any_of(names: Iterable[str]) -> str:
    """A pattern for the longest of these names."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
