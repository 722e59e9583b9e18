"""A reply's changes of emotion, as a JSON column holds them."""

from collections.abc import Sequence
from typing import Any

from voice_companion.core.emotion import Emotion, Feeling
from voice_companion.core.memory import archive
from voice_companion.core.shifts import Shift

Stored = list[list[Any]] | None


def written(shifts: Sequence[Shift]) -> Stored:
    return [[at, f.emotion.value, f.source, f.own, f.intensity] for at, f in shifts] or None


def read(stored: Stored) -> list[Shift]:
    return [
        Shift(start, Feeling(Emotion(emotion), source, own, intensity=intensity))
        for start, emotion, source, own, intensity in stored or ()
    ]


def of_reply(stored: Stored, text: str, emotion: str | None, own: str | None) -> Stored:
    """Those within the text, or none if the message's own columns say as much."""
    shifts = [shift for shift in read(stored) if shift.start < len(text)]
    plain = Feeling(Emotion(emotion or Emotion.NEUTRAL), "tag", own or "")
    return None if all(shift.feeling.shows_as(plain) for shift in shifts) else written(shifts)


def exported(stored: Stored) -> tuple[archive.EmotionShift, ...]:
    return tuple(
        archive.EmotionShift(
            start=start,
            emotion=feeling.emotion,
            own_emotion=feeling.own or None,
            intensity=feeling.intensity,
            source=feeling.source,
        )
        for start, feeling in read(stored)
    )


def imported(given: Sequence[archive.EmotionShift]) -> Stored:
    return written(
        [
            Shift(s.start, Feeling(s.emotion, s.source, s.own_emotion or "", intensity=s.intensity))
            for s in given
        ]
    )
