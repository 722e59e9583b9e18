"""The recorded utterances, each with its longest pause drawn out by a seeded rule."""

import gzip
import random
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import av
import numpy as np

SPHINX = Path("/usr/share/pocketsphinx/test/data")
PROMPTS = Path("/usr/share/asterisk/sounds/en_US_f_Allison")
SCRIPT = Path("/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz")
PACKAGES = "pocketsphinx-testdata asterisk-core-sounds-en asterisk-core-sounds-en-g722"
ONE_SENTENCE = re.compile(r"^([\w/-]+): ([A-Z][\w ,'-]{25,110}[.?])\s*$", re.MULTILINE)

RATE, STEP = 16_000, 160
SPEECH_DB, ROOM_DB, QUIET_BELOW_DB, QUIET_OVER_FLOOR_DB = -20, -60, 30, 10
PAUSE_S, SHORTEST_SOUND_S, DRAWN_OUT_S = 0.12, 0.05, (0.3, 1.2)
LEAD_S, TAIL_S = 0.5, 6


@dataclass(eq=False)
class Utterance:
    name: str
    audio: np.ndarray
    phrases: list[tuple[int, int]]
    """The samples at which speech starts and stops, between pauses."""

    @property
    def end_s(self):
        return self.phrases[-1][1] / RATE


def utterances(seed):
    """Every recording of pocketsphinx's, and those of Asterisk's sentences that have a pause."""
    if not (SPHINX.exists() and PROMPTS.exists() and SCRIPT.exists()):
        raise SystemExit(f"The recordings are missing: apt-get install {PACKAGES}")
    draw = random.Random(seed)
    paths = sorted([*SPHINX.glob("*/*.wav"), *SPHINX.glob("*.raw")])
    script = gzip.decompress(SCRIPT.read_bytes()).decode(errors="replace")
    prompts = {text: PROMPTS / f"{name}.g722" for name, text in ONE_SENTENCE.findall(script)}
    paths += [path for path in prompts.values() if path.exists() and _phrases(_read(path))[1:]]
    draw.shuffle(paths)
    return [_staged(path, draw) for path in paths]


def decoded(source, rate=RATE, **options):
    resampler = av.AudioResampler("flt", "mono", rate)
    with av.open(source, **options) as container:
        frames = [out for f in (*container.decode(audio=0), None) for out in resampler.resample(f)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def _read(path):
    if path.suffix == ".raw":
        return np.fromfile(path, "<i2").astype(np.float32) / 32768
    return decoded(str(path))


def _phrases(audio):
    """By loudness alone, so that no entrant's detector says where speech is."""
    steps = audio[: len(audio) // STEP * STEP].reshape(-1, STEP)
    levels = 10 * np.log10(steps.var(axis=1) + 1e-10)
    floor, loud = np.percentile(levels, [3, 95])
    sounding = np.flatnonzero(levels > max(loud - QUIET_BELOW_DB, floor + QUIET_OVER_FLOOR_DB))
    runs = np.split(sounding, np.flatnonzero(np.diff(sounding) * STEP > PAUSE_S * RATE) + 1)
    return [
        (int(run[0]) * STEP, int(run[-1] + 1) * STEP)
        for run in runs
        if len(run) * STEP > SHORTEST_SOUND_S * RATE
    ]


def _staged(path, draw):
    audio = _read(path)
    phrases = _phrases(audio)
    speech = np.concatenate([audio[start:stop] for start, stop in phrases])
    audio = (audio - audio.mean()) * 10 ** (SPEECH_DB / 20) / speech.std()
    if pauses := [(before[1], after[0]) for before, after in pairwise(phrases)]:
        start, stop = max(pauses, key=lambda pause: pause[1] - pause[0])
        added = max(0, round(RATE * np.exp(draw.uniform(*np.log(DRAWN_OUT_S)))) - (stop - start))
        middle = (start + stop) // 2
        hush = np.pad(audio[middle - 3 * STEP : middle], (0, added), "reflect")[3 * STEP :]
        audio = np.concatenate([audio[:middle], hush, audio[middle:]])
        phrases = [(a + added, b + added) if a > middle else (a, b) for a, b in phrases]
    lead = round(LEAD_S * RATE)
    audio = np.pad(audio, (lead, TAIL_S * RATE))
    audio += np.random.default_rng(draw.getrandbits(32)).normal(0, 10 ** (ROOM_DB / 20), len(audio))
    phrases = [(start + lead, stop + lead) for start, stop in phrases]
    return Utterance(path.stem, audio.clip(-1, 0.999).astype(np.float32), phrases)
