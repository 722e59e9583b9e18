"""The rows that the emotion model learns from, and the longer texts that are made of them."""

import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.labelled import rows
from voice_companion.core.emotion import GROUPS
from voice_companion.core.language import has_chinese, join

HERE = Path(__file__).parent
GROUP_OF = {emotion.value: name for name, group in GROUPS.items() for emotion in group}
PUBLIC = {"goemotions": "goemotions_train.tsv", "brighter": "brighter_zh_train.tsv"}
# What one row counts for, and how far the rare groups are raised towards the common ones.
WEIGHT = {"goemotions": 1, "brighter": 2.5, "replies": 5, "messages": 5, "requests": 1}
BALANCE = {"goemotions": 0.3, "brighter": 0.8, "replies": 0.6}
JOINED_WEIGHT, PUBLIC_NEWS_WEIGHT = 0.5, 0.15
MIXED_EVERY = 8
AS_NEWS = {"sadness": "bad", "fear": "bad", "joy": "good", "neutral": "plain"}
# A reply is mostly a reaction and then something milder, and has the reaction's emotion.
GOES_ON = {
    **dict.fromkeys(("happy", "excited", "satisfied"), ("friendly", "neutral", "encouraging")),
    **dict.fromkeys(("sad", "worried", "angry"), ("gentle", "gentle", "encouraging", "neutral")),
    **dict.fromkeys(("sorry", "surprised", "confused"), ("friendly", "neutral")),
    **dict.fromkeys(("encouraging", "friendly", "gentle", "neutral", "thoughtful"), ("neutral",)),
    "bad": ("plain", "plain", "good"),
    "good": ("plain",),
    "plain": ("plain",),
}


class Row(NamedTuple):
    label: str
    text: str
    source: str
    weight: float = 1


def read(data):
    paths = [(name, data / file) for name, file in PUBLIC.items()]
    written = sorted((HERE / "emotion_rows").glob("*.tsv"))
    paths += [(path.stem.partition("_")[0], path) for path in written]
    found = [Row(*row, source) for source, path in paths for row in rows(path)]
    requests = [text for label, text in rows(HERE / "needs.tsv") if label != "chat"][::2]
    return found + [Row("plain", text, "requests") for text in requests]


def for_emotions(found):
    """Labelled with an emotion, or in public data with a group."""
    kept = [row for row in found if row.source in BALANCE]
    sizes = Counter(row.source for row in kept)
    counts = Counter((row.source, group_of(row)) for row in kept)

    def weighed(row):
        rarity = sizes[row.source] / len(GROUPS) / counts[row.source, group_of(row)]
        return row._replace(weight=WEIGHT[row.source] * rarity ** BALANCE[row.source])

    kept = list(map(weighed, kept))
    return kept + _joined([row for row in kept if row.source == "replies"])


def for_news(found):
    own = _messages(found)
    public = [
        row._replace(label=AS_NEWS[row.label], weight=PUBLIC_NEWS_WEIGHT * WEIGHT[row.source])
        for row in found
        if row.source in PUBLIC and row.label in AS_NEWS
    ]
    return own + public + _joined([row for row in own if row.source == "messages"])


def for_vectors(found):
    """The rows that are worth encoding. A vector blurs bad news that stands beside good."""
    own = _messages(found)
    chance, good = random.Random(0), [row.text for row in own if row.label == "good"]
    mixed = []
    for row in [row for row in own if row.label == "bad"][::MIXED_EVERY]:
        alike = [text for text in good if has_chinese(text) == has_chinese(row.text)]
        mixed.append(row._replace(text=join(chance.sample([row.text, chance.choice(alike)], 2))))
    return own + mixed


def group_of(row):
    return GROUP_OF.get(row.label, row.label)


def _messages(found):
    """Good news also without its exclamation mark, which speech and many typists leave out."""
    own = [row._replace(weight=WEIGHT[row.source]) for row in found if row.source not in BALANCE]
    return own + [
        row._replace(text=row.text[:-1] + ("" if has_chinese(row.text) else "."))
        for row in own
        if row.label == "good" and row.text[-1] in "!！"
    ]


def _joined(found):
    """Each with another of its label, and with one that leaves its label standing."""
    chance, texts = random.Random(0), {}
    for row in found:
        texts.setdefault((row.label, has_chinese(row.text)), []).append(row.text)
    return [
        row._replace(
            text=join([row.text, chance.choice(texts[label, has_chinese(row.text)])]),
            weight=row.weight * JOINED_WEIGHT,
        )
        for row in found
        for label in (row.label, chance.choice(GOES_ON[row.label]))
    ]
