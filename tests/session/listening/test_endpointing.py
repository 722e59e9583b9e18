"""Whatever is heard and whenever its words arrive, the events keep their promised order."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voice_companion.core.errors import Fault
from voice_companion.core.listening.endpointing import Endpointer, Frame
from voice_companion.core.listening.events import Paused
from voice_companion.core.listening.overlap import Backdrop
from voice_companion.core.ports.hearing import FRAME, FRAME_MS, Recognition

LOUD = np.sin(np.arange(FRAME, dtype=np.float32))
SOFT, HUSH = LOUD / 4, LOUD / 100
REPLIES = [None, Backdrop("Tea or coffee?", True, 5000), Backdrop("Tea or coffee?", False, 0)]
TEXTS = ["", "Yeah.", "Stop.", "I went and", "Why?", "Tea or coffee?", None]
STRETCHES = st.tuples(
    st.sampled_from(["speech", "speech", "quiet", "soft", "echo", "end"]),
    st.integers(1, 70),
    st.sampled_from(REPLIES),
    st.sampled_from(TEXTS),
    st.booleans(),
)
ORDER = re.compile(
    r"(?:(?:Hold )?Started (?:Paused Continued )*"
    r"(?:(?:Paused )?Finished |(?:Paused )?(?:Failed )?Abandoned )"
    r"|Hold (?:Failed )?Release |Failed |Abandoned )*"
)


@settings(max_examples=300)
@given(st.lists(STRETCHES, max_size=14), st.booleans())
def test_every_hold_and_every_start_is_settled_once(stretches, push):
    endpointer, told, answered = Endpointer(push=push, language="auto"), [], None
    for kind, frames, reply, text, prompt in [*stretches, ("end", 1, None, "Stop.", True)]:
        for _ in range(1 if kind == "end" else frames):
            audio = {"quiet": HUSH, "soft": SOFT}.get(kind, LOUD)
            frame = Frame(audio, float(audio is LOUD), kind == "echo", reply, 0)
            told += endpointer.end(None) if kind == "end" else endpointer.feed(frame)
            waiting = endpointer.clip not in (None, answered)
            if endpointer.blocked or (prompt and waiting and text is not None):
                answered = endpointer.clip
                fault = Fault("stt_failed", "It failed.")
                told += (
                    endpointer.fail(fault) if text is None else endpointer.heard(Recognition(text))
                )
    assert ORDER.fullmatch("".join(f"{type(event).__name__} " for event in told))
    assert endpointer.idle


def feed(endpointer, audio):
    return endpointer.feed(Frame(audio, float(audio is LOUD), False, None, 0))


def in_speech():
    endpointer = Endpointer(push=False, language="auto")
    for _ in range(20):
        feed(endpointer, LOUD)
    return endpointer


@pytest.mark.parametrize(
    ("tail", "asked_at_ms"),
    [
        ([HUSH] * 8, [64]),
        ([SOFT] * 8, [192]),
        ([SOFT, SOFT, *[HUSH] * 6], [128]),
        ([HUSH, HUSH, SOFT, *[HUSH] * 5], [64, 160]),
        ([HUSH, HUSH, *[SOFT] * 6], [64, 192]),
        ([HUSH, LOUD] * 4, []),
    ],
)
def test_the_recogniser_is_asked_once_the_sound_has_died_away(tail, asked_at_ms):
    endpointer, asked = in_speech(), {}
    for count, audio in enumerate(tail, 1):
        feed(endpointer, audio)
        assert not endpointer.blocked
        if endpointer.clip:
            asked.setdefault(endpointer.clip, count * FRAME_MS)
    assert list(asked.values()) == asked_at_ms


def test_a_hush_that_the_detector_still_takes_for_speech_counts():
    endpointer = in_speech()
    endpointer.feed(Frame(HUSH, 1, False, None, 0))
    assert endpointer.clip is None
    feed(endpointer, HUSH)
    assert endpointer.clip is not None


def test_early_words_start_no_reply_before_the_pause():
    endpointer = in_speech()
    told = feed(endpointer, HUSH) + feed(endpointer, HUSH) + endpointer.heard(Recognition("Hi."))
    for _ in range(3):
        told += feed(endpointer, HUSH)
    assert told == []
    assert feed(endpointer, HUSH) == [Paused("Hi.")]
