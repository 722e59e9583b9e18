"""Each local voice's first audio, CPU and clarity, and its pace over all emotions.

python -m tests.bench.voices clarity ENGINE en|zh SENTENCES.tsv [--count N] [--whisper SIZE]
python -m tests.bench.voices pace ENGINE en|zh SENTENCES.tsv [--count N]
python -m tests.bench.voices interjections ENGINE en

A line of the file has a label, a tab and a text, as GoEmotions and CPED have. Kokoro's voices come
from COMPANION_TTS_VOICES_DIR if that is set, and COMPANION_TTS_VOICE picks another voice.
"""

import argparse
import asyncio
import importlib
import random
import re
import time
from contextlib import aclosing
from pathlib import Path
from statistics import median

from tests.engines.tts.measures import edits, transcript, words
from tests.engines.tts.speaking import ANYONE, Said, say, speaking
from tests.session.listening.hearing import open_transcriber
from voice_companion.core.emotion import Emotion
from voice_companion.core.language import HAN
from voice_companion.core.speech import Timeline
from voice_companion.engines import switch_off_telemetry

PLAIN = {"en": r"[A-Z][a-z']*(?:,? (?:I|[a-z']+)){5,13}[.!?]", "zh": rf"[{HAN} ]{{10,20}}"}
INTERJECTIONS = {
    "Yay! You did it.": "yay+",
    "Yaaay, we won the game!": "yay+",
    "Oh, I did not know that.": "oh?",
    "Ohhh, that explains it.": "oh*",
    "Aww, that is so sweet.": "aw+e?|ah+",
    "Awww, you poor thing.": "aw+e?|ah+",
    "Hmm, let me think.": "h+u?m+",
    "Ooh, tell me more.": "oo+h?",
    "Wooow, look at that.": "wow",
    "Nooo, not again.": "no",
    "Yay!": "yay+",
    "Oh.": "oh?",
    "Aww.": "aw+e?|ah+",
}
"""With the ways in which Whisper may spell the first word."""


def sentences(path, language, count):
    """A seeded sample of the plain sentences, so that a transcript can equal its text."""
    texts = [line.partition("\t")[2] for line in path.read_text("utf-8-sig").splitlines()]
    chosen = random.Random(0).sample([t for t in texts if re.fullmatch(PLAIN[language], t)], count)
    return chosen if language == "en" else ["，".join(text.split()) + "。" for text in chosen]


async def clarity(speaker, given):
    firsts, clips, cpu_s = [], [], 0.0
    texts = sentences(given.sentences, given.language, given.count)
    for text in texts:
        said, first, began = Said(), None, (time.monotonic(), time.process_time())
        async for item in speaker.speak(text, Emotion.NEUTRAL, ANYONE, given.language):
            said.items.append(item)
            if isinstance(item, bytes) and not first:
                first = (time.monotonic() - began[0], time.process_time() - began[1])
        cpu_s += time.process_time() - began[1]
        firsts.append(first)
        clips.append(said)
    wall, cpu = (1000 * median(column) for column in zip(*firsts, strict=True))
    print(f"first audio: median {wall:.0f} ms, after {cpu:.0f} ms of CPU")
    print(f"CPU: {1000 * cpu_s / sum(clip.ms for clip in clips):.2f} s for a second of audio")
    ears, wrong = await open_transcriber(stt_model=given.whisper), 0
    for text, clip in zip(texts, clips, strict=True):
        heard = await transcript(ears, clip.samples, given.language)
        if errors := edits(words(text), words(heard)):
            print(f"  {text} -> {heard}")
        wrong += errors
    await ears.aclose()
    total = sum(len(words(text)) for text in texts)
    print(f"Whisper {given.whisper}: {wrong / total:.1%} wrong, of {total} words or characters")


async def pace(speaker, given):
    texts = sentences(given.sentences, given.language, given.count)

    async def minutes(text, emotion, intensity):
        """The timeline comes first and has the length, so the audio need not be made."""
        items = speaker.speak(text, emotion, ANYONE, given.language, intensity=intensity)
        async with aclosing(items):
            return (
                await anext(i async for i in items if isinstance(i, Timeline))
            ).duration_ms / 6e4

    counts = [len(text.split() if given.language == "en" else words(text)) for text in texts]
    for emotion in given.emotions:
        for intensity in given.intensities:
            each = [await minutes(text, emotion, intensity) for text in texts]
            rates = [count / length for count, length in zip(counts, each, strict=True)]
            print(
                f"{emotion:12} at {intensity}: {sum(counts) / sum(each):.0f} a minute;"
                f" single sentences {min(rates):.0f} to {max(rates):.0f}"
            )


async def interjections(speaker, given):
    ears, right = await open_transcriber(stt_model=given.whisper), 0
    for text, spellings in INTERJECTIONS.items():
        heard = await transcript(ears, (await say(speaker, text, Emotion.FRIENDLY)).samples)
        right += bool(re.fullmatch(spellings, "".join(words(heard)[:1])))
        print(f"  {text} -> {heard}")
    await ears.aclose()
    print(f"Whisper {given.whisper} wrote {right} of {len(INTERJECTIONS)} interjections as meant")


async def main():
    parts = {part.__name__: part for part in (clarity, pace, interjections)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("engine", choices=["piper", "kokoro"])
    parser.add_argument("language", choices=PLAIN)
    parser.add_argument("sentences", type=Path, nargs="?")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--whisper", default="small")
    parser.add_argument("--emotions", type=Emotion, nargs="+", default=list(Emotion))
    parser.add_argument("--intensities", type=float, nargs="+", default=[0.3, 0.7, 1.0])
    given = parser.parse_args()
    async with speaking({"tts": given.engine}, timeout_s=300) as speaker:
        await say(speaker, "Ready now." if given.language == "en" else "准备好了。")
        await parts[given.part](speaker, given)


if __name__ == "__main__":
    switch_off_telemetry()
    # On a busy machine, Whisper small misses the deadline that a conversation would set.
    importlib.import_module("voice_companion.engines.stt.whisper").DEADLINE_S = 300
    asyncio.run(main())
