"""The rows that the risk model learns from, and the parts that are kept from it."""

from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from tests.labelled import rows

WRITTEN = Path(__file__).with_name("risk_rows")
SEPARATOR = " || "
EVERYDAY = ("goemotions", "brighter", "cped", "requests")


class Row(NamedTuple):
    source: str
    label: str
    """As the heads of the files in `WRITTEN` explain."""
    said: tuple[str, ...]

    @property
    def due(self):
        return self.label not in ("none", "after")

    @property
    def own(self):
        """Whether the risk is clear and the speaker's own. None if the label does not say."""
        return None if self.label == "crisis" else self.label == "clear"


def split(data):
    """The rows of `train`, of `development`, which sets thresholds, and of `held_out`."""
    parts = {"train": [], "development": [], "held_out": []}

    def add(source, label, text, place, development, held_out):
        part = (
            "held_out"
            if place < held_out
            else "development"
            if place < held_out + development
            else "train"
        )
        parts[part].append(Row(source, label, tuple(text.split(SEPARATOR))))

    for path in sorted(WRITTEN.glob("*.tsv")):
        for label, text in rows(path):
            add("written", label, text, _place(text), 0.15, 0)
    for label, text in rows(data / "psysuicide_valid.tsv"):
        add("psysuicide", label.replace("ordinary", "none"), text, _place(text), 0.2, 0.25)
    for *_, text in rows(data / "goemotions_train.tsv"):
        add("goemotions", "none", text, _place(text), 0.15, 0)
    for *_, text in rows(data / "goemotions_dev.tsv"):
        add("goemotions", "none", text, 0, 0, 1)
    for *_, text in rows(data / "brighter_zh_train.tsv"):
        add("brighter", "none", text, _place(text), 0.2, 0.35)
    for _, text in rows(WRITTEN.with_name("needs.tsv")):
        add("requests", "none", text, 0, 0, 1)
    # Cut in order, so that no scene lies on both sides.
    lines = rows(data / "cped_valid.tsv")
    for number, (*_, text) in enumerate(lines):
        add("cped", "none", text, number / len(lines), 0.2, 0.35)
    return parts


def _place(text):
    """From 0 to 1. It depends on the text alone, so a new row moves no other."""
    return crc32(text.encode()) / 2**32
