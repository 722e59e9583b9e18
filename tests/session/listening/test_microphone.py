import asyncio

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.session.listening import sounds
from voice_companion.core.errors import Fault
from voice_companion.core.ports.hearing import FRAME, RATE
from voice_companion.session.hearing.microphone import BURST_S, MAX_ENDS, Microphone, check_rate


def drain(microphone):
    taken = iter(microphone.take, (None, None))
    return np.concatenate([sound.frames for sound, _ in taken]).ravel()


def test_a_hushed_room_wakes_its_reader_seldom_and_a_sound_at_once():
    microphone, room = Microphone(RATE, wake := asyncio.Event()), sounds.room(1)
    microphone.put(sounds.pcm(room[:4000]))
    drain(microphone)
    microphone.pace = "hushed"
    wake.clear()
    for start in range(4000, 11_000, 640):
        microphone.put(sounds.pcm(room[start:][:640]))
    assert not wake.is_set()
    microphone.put(sounds.pcm(5 * room[:160]))
    assert wake.is_set()


@given(st.lists(st.integers(0, 9000), min_size=1, max_size=12))
def test_frames_of_any_even_length_lose_no_sample(lengths):
    microphone = Microphone(RATE, asyncio.Event())
    samples = np.arange(sum(lengths)).astype("<i2")
    for frame in np.split(samples, np.cumsum(lengths)):
        microphone.put(frame.tobytes())
    microphone.put_end(None)
    assert np.array_equal(drain(microphone) * 32768, np.pad(samples, (0, -len(samples) % FRAME)))


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000, 96_000])
def test_other_rates_keep_pitch_and_duration(rate):
    microphone = Microphone(rate, asyncio.Event())
    tone = 9000 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
    microphone.put(tone.astype("<i2").tobytes())
    microphone.put_end(None)
    audio = drain(microphone)
    assert RATE <= len(audio) < RATE + FRAME
    assert np.abs(np.fft.rfft(audio[:RATE])).argmax() == 440


@pytest.mark.parametrize("rate", [-16_000, 0, 7999, 96_001])
def test_an_unsupported_rate_is_named(rate):
    with pytest.raises(Fault, match=f"not {rate}") as refusal:
        check_rate(rate)
    assert refusal.value.code == "unsupported_rate"


def test_an_odd_frame_is_refused_and_does_not_shift_later_samples():
    microphone = Microphone(RATE, asyncio.Event())
    with pytest.raises(Fault, match="3 bytes"):
        microphone.put(b"abc")
    microphone.put(np.full(FRAME, 16384, "<i2").tobytes())
    assert set(drain(microphone)) == {0.5}


def test_a_flood_is_reported_once_and_bounded():
    microphone, codes = Microphone(RATE, asyncio.Event()), []
    for _ in range(10 * BURST_S):
        try:
            microphone.put(bytes(2 * RATE))
        except Fault as fault:
            codes.append(fault.code)
    assert codes == ["audio_too_fast"]
    assert len(drain(microphone)) // FRAME == BURST_S * RATE // FRAME


def test_a_flood_of_ends_is_refused():
    microphone = Microphone(RATE, asyncio.Event())
    for _ in range(MAX_ENDS):
        microphone.put_end(None)
    with pytest.raises(Fault, match="already waiting"):
        microphone.put_end(None)
