"""What tests and benchmarks measure in speech."""

import re

import numpy as np
import soxr

from voice_companion.core.language import HAN, simplified
from voice_companion.core.ports.hearing import RATE, Clip
from voice_companion.core.speech import SAMPLE_RATE


def words(text):
    """Each Chinese character counts as one."""
    return re.findall(f"[a-z0-9]+|[{HAN}]", simplified(text).lower())


async def transcript(ears, samples, language="en"):
    audio = soxr.resample(samples / 32768, SAMPLE_RATE, RATE)
    return (await ears.transcribe(Clip(audio, language))).text


def edits(said, heard):
    """The Levenshtein distance."""
    row = list(range(len(heard) + 1))
    for word in said:
        above, row = row, [row[0] + 1]
        for at, other in enumerate(heard):
            row.append(min(row[at] + 1, above[at + 1] + 1, above[at] + (word != other)))
    return row[-1]


def pitch_hz(samples):
    windows = samples[: len(samples) // 960 * 960].reshape(-1, 960)
    loud = windows[windows.std(axis=1) > samples.std()]
    echoes = np.fft.irfft(np.abs(np.fft.rfft(loud, 2048)) ** 2)
    periods = 60 + echoes[:, 60:200].argmax(axis=1)
    # A voice dwells on a high note and a low one, and a median jumps between them.
    return SAMPLE_RATE / np.percentile(periods, [25, 75]).mean()
