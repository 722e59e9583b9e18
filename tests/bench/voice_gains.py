"""What each of the speaker's ways of sounding sooner gains by itself.

python -m tests.bench.voice_gains [piper] [silence] [words] [clause]
"""

import argparse
import asyncio
import re
import time
from difflib import SequenceMatcher
from statistics import mean, median

import numpy as np
import onnxruntime
import psutil
import soxr
from piper import PiperVoice

from tests.engines.tts.speaking import ANYONE, remote, say, speaker_of, speaking
from tests.session.listening.hearing import open_transcriber
from tests.standins.edge import EdgeStandIn
from tests.standins.speech import SpeechStandIn
from voice_companion.core.emotion import Emotion
from voice_companion.core.ports.hearing import RATE, Clip
from voice_companion.core.reply import Chunk, ReplyParser
from voice_companion.core.speech import BYTES_PER_MS, SAMPLE_RATE
from voice_companion.core.voice.framing import AUDIBLE
from voice_companion.core.voice.openings import opening_of
from voice_companion.core.voice.pace import SHORTEST_CLAUSE
from voice_companion.engines import hub
from voice_companion.engines.tts import open_voices
from voice_companion.engines.tts.piper import USUAL_VOICE
from voice_companion.engines.tts.piper_files import REPO, REVISION
from voice_companion.engines.tts.workers import THREADS_EACH
from voice_companion.settings import Settings

CHUNKS = [
    "Oh, that is wonderful news about your sister.",
    "Well, that depends on the weather.",
    "Oh no, I hope nobody was hurt.",
    "Yes, I think you should call her.",
    "Don't worry, we can work it out together.",
    "Congratulations, you worked hard for this.",
    "I'm sorry, that must have been a long week.",
    "Sure, tell me where it all began.",
]
REPLIES = [
    "Go on then, I would love to hear how the whole thing went, from start to finish.",
    "Honestly, you handled that better than most people would, and it shows.",
    "I hear you, it has been a long week, and you deserve a quiet evening at home.",
    "That is true, but you could still ask her tomorrow, when she has had some rest.",
]
MODEL_CHARS_PER_S = 200
ANSWER_S = 0.1
SERVER_S_PER_CHAR = 0.02


def stock_piper():
    model = f"en/en_US/ljspeech/medium/{USUAL_VOICE}.onnx"
    path, config = (hub.download(REPO, name, REVISION) for name in (model, f"{model}.json"))
    voice, options = PiperVoice.load(path, config), onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS_EACH
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    voice.session = onnxruntime.InferenceSession(path, options)
    return voice


async def arrivals(speaker, text, first=True):
    """When each frame came, and how many seconds it plays."""
    return [
        (time.monotonic(), len(item) / BYTES_PER_MS / 1000)
        async for item in speaker.speak(text, Emotion.NEUTRAL, ANYONE, "en", first=first)
        if isinstance(item, bytes)
    ]


def heard(frames, start):
    """Milliseconds to the first audio, and that a real-time player runs dry after it."""
    dry_at, gap = frames[0][0], 0.0
    for at, seconds in frames:
        gap += max(0.0, at - dry_at)
        dry_at = max(at, dry_at) + seconds
    return 1000 * (frames[0][0] - start), 1000 * gap


async def timed(speaker, text):
    start = time.monotonic()
    return heard(await arrivals(speaker, text), start)


def report(name, rows):
    waits, gaps = zip(*rows, strict=True)
    print(f"{name:44} first audio p50 {median(waits):6.1f} ms, gaps {mean(gaps):4.0f} ms")


async def piper():
    before = psutil.Process().memory_info().rss
    [voice] = await open_voices(Settings())
    plain, cached = speaker_of([voice]), speaker_of([voice])
    for text in CHUNKS:
        await say(cached, opening_of(text))
    await say(plain, " ".join(CHUNKS[:4]), first=False)
    print(f"One Piper voice in use: {(psutil.Process().memory_info().rss - before) >> 20} MB")
    stock = stock_piper()
    rows = {"Stock Piper, whole chunk": [], "Streamed": [], "Streamed, opening cached": []}
    whole, streamed, spliced = rows.values()
    for text in CHUNKS * 3:
        start = time.monotonic()
        list(stock.synthesize(text))
        whole.append((1000 * (time.monotonic() - start), 0))
        streamed.append(await timed(plain, text))
        spliced.append(await timed(cached, text))
    for name, each in rows.items():
        report(name, each)
    await voice.aclose()


async def silence():
    choices = [{"tts_voice": USUAL_VOICE}, {"tts_voice": "en_US-john-medium"}, {"tts": "edge"}]
    for settings in choices:
        async with EdgeStandIn(), speaking(settings) as speaker:
            for trim in (False, True):
                clips = [(await say(speaker, text, first=trim)).samples for text in CHUNKS * 2]
                onset = median(np.argmax(np.abs(clip) > AUDIBLE) for clip in clips)
                name = f"{next(iter(settings.values()))}, {'trimmed' if trim else 'untrimmed'}"
                print(f"{name:44} leading silence p50 {1000 * onset / SAMPLE_RATE:.0f} ms")


async def words():
    """Whether speed and emotion cost anything in clarity."""
    ears, stock = await open_transcriber(), stock_piper()
    [voice] = await open_voices(Settings())
    plain, cached = speaker_of([voice]), speaker_of([voice])
    counts = {"stock Piper": [], "with emotion": [], "with emotion, opening cached": []}
    for number, emotion in enumerate([*Emotion] * 4):
        text = CHUNKS[number % len(CHUNKS)]
        [chunk] = stock.synthesize(text)
        await say(cached, opening_of(text), emotion)
        clips = [soxr.resample(chunk.audio_float_array, chunk.sample_rate, RATE)]
        for speaker in (plain, cached):
            samples = (await say(speaker, text, emotion)).samples
            clips.append(soxr.resample(samples / 32768, SAMPLE_RATE, RATE))
        for audio, found in zip(clips, counts.values(), strict=True):
            transcript = (await ears.transcribe(Clip(audio, "en"))).text
            said, got = (re.findall(r"[a-z']+", each.lower()) for each in (text, transcript))
            edits = SequenceMatcher(None, said, got).get_opcodes()
            wrong = sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal")
            found.append((wrong, len(said)))
    for name, found in counts.items():
        wrong, total = map(sum, zip(*found, strict=True))
        print(f"Whisper's word error, {name}: {wrong / total:.1%} of {total} words")
    await voice.aclose()
    await ears.aclose()


async def reply(speaker, text, clause_chars):
    start, parser, jobs = time.monotonic(), ReplyParser(first_clause_chars=clause_chars), []

    def take(events):
        for chunk in (event for event in events if isinstance(event, Chunk)):
            jobs.append(asyncio.create_task(arrivals(speaker, chunk.text, first=not jobs)))

    parser.feed("[EMOTION:neutral]\n")
    for at in range(0, len(text), 4):
        await asyncio.sleep(start + at / MODEL_CHARS_PER_S - time.monotonic())
        take(parser.feed(text[at : at + 4]))
    take(parser.close())
    return heard([frame for frames in await asyncio.gather(*jobs) for frame in frames], start)


async def clause():
    async def quick(body, _):
        await asyncio.sleep(ANSWER_S)

    async def slow(body, _):
        await asyncio.sleep(SERVER_S_PER_CHAR * len(body["input"]))

    for behave in (quick, slow):
        async with SpeechStandIn(60, behave) as server, speaking(remote(server)) as speaker:
            sizes = {
                "whole sentence": lambda: None,
                "earliest clause": lambda: SHORTEST_CLAUSE,
                "measured clause": speaker.first_clause_chars,
            }
            for name, size in sizes.items():
                rows = [await reply(speaker, text, size()) for text in REPLIES * 2]
                report(f"{behave.__name__} speech server, {name}", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (piper, silence, words, clause)}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parts", nargs="*", default=list(parts))
    for name in arguments.parse_args().parts:
        asyncio.run(parts[name]())
