"""The default local models through a real server. Run it on a quiet machine.

python -m tests.bench.local_default emotions        24 varied messages, each in a new conversation
python -m tests.bench.local_default talk [CHECKOUT] 60 typed turns, 8 spoken, a restart, `starts`
python -m tests.bench.local_default starts [CHECKOUT]  the time to start with the models on disk

With a checkout of release 0.1.0, each runs that too, on the same GGUF and turn by turn.
"""

import asyncio
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from statistics import median

import psutil

from tests.server import only, process
from tests.session.listening import sounds
from tests.session.listening.live import microphone
from voice_companion.engines.llm.model_file import DEFAULT_MODEL, find

STARTS = 3
THINK_S = 1
"""Between the end of playback and the next message."""
BAD_NEWS = [
    "My cat was hit by a car this morning.",
    "They let me go at work today.",
    "The biopsy came back, and it's not good.",
    "My girlfriend moved out last night.",
    "I didn't get into any of the schools.",
    "Our basement flooded and everything is ruined.",
    "My dad is back in the hospital.",
    "Nobody came to my birthday party.",
]
OTHER_NEWS = [
    "I got the job!",
    "We're getting married in June!",
    "I ran my first ten kilometres today.",
    "What should I cook tonight?",
    "Why is the sky blue?",
    "I think there's a raccoon in my attic.",
    "My neighbour keeps parking in my spot and I'm furious.",
    "I have a big presentation in an hour.",
    "Is it wrong to keep a secret from a friend?",
    "You forgot what I told you.",
    "Purple seven the window.",
    "Guess what, I won the lottery!",
    "I'm just having some tea.",
    "Thanks for listening to me.",
    "I want to learn the violin, but I'm forty.",
    "Good night.",
]
TALK = [
    "My sister is called Hana.",
    "I work nights at a bakery.",
    "I keep bees on the roof.",
    *OTHER_NEWS[2:9],
    "The train was late again.",
    "Do you like rainy days?",
    "I started a book about sailing.",
    "It's slower than I hoped.",
    "What would you read next?",
    "Maybe I'll go for a walk first.",
    "The park was full of dogs.",
    "One of them stole a sandwich.",
    "What is my sister's name?",
    "I should call her this weekend.",
    *BAD_NEWS[4:6],
    "I'll manage somehow.",
    "Tell me something nice.",
    "That does help a little.",
    "How do I get better at chess?",
    "I always lose my queen early.",
    "My friend beats me every time.",
    "What do I keep on the roof?",
    "They were busy this summer.",
    "I'm thinking of painting the hall.",
    "Green or yellow?",
    "I'll buy a small tin and try it.",
    "The shop closes at six.",
    "Have you ever seen the sea?",
    "I grew up next to it.",
    "I miss the sound of it at night.",
    "Should I take a holiday?",
    "Spring would be cheaper.",
    "I need a new suitcase, though.",
    "Where do I work?",
    "The ovens keep the place warm.",
    "We tried a new rye loaf.",
    "It sold out by nine.",
    "My feet hurt after a shift.",
    "What's a good stretch?",
    "I'll try that tomorrow.",
    "There's a concert on Saturday.",
    "It's mostly jazz.",
    "I don't know much about jazz.",
    "Who should I listen to first?",
    "The kettle just broke.",
    "I'll boil water in a pan.",
    "It's snowing outside now.",
    "The street looks so quiet.",
    "I might build a snowman.",
    "Am I too old for that?",
    *OTHER_NEWS[12:14],
    "Good night.",
]


SPOKEN = [
    "I finally got the job today!",
    "What should I cook for dinner tonight?",
    "My cat has been sick all week.",
    "Can you tell me something about the moon?",
    "I am a little nervous about my exam tomorrow.",
    "We went for a long walk by the river.",
    "Do you think I should call my sister?",
    "I did not sleep very well last night.",
]


async def answered(wire, text, since):
    """Seconds to first audio. It returns once the user would speak again."""
    emotion, emotion_s = await wire.first("emotion", "error"), time.monotonic() - since
    assert emotion["type"] == "emotion", emotion
    events = await wire.through("audio", "done")
    first_s = time.monotonic() - since
    assert events[-1]["type"] == "audio", events
    events += await wire.through("done")
    played_s = sum(len(frame["pcm"]) for frame in only(events, "audio")) / 48_000
    await asyncio.sleep(max(0, since + first_s + played_s - time.monotonic()) + THINK_S)
    said = " | ".join(event["text"] for event in only(events, "sentence"))
    print(f"{emotion_s:5.2f} {first_s:5.2f} s  {text}  ->  {said}", file=sys.stderr, flush=True)
    return first_s


async def typed(wire, text):
    began = time.monotonic()
    await wire.send("text", text=text)
    return await answered(wire, text, began)


async def emotions():
    async with process(memory=False, stt="none", tts="none") as server:
        found = {}
        for text in BAD_NEWS + OTHER_NEWS:
            events = await (await server.hello(timezone="Europe/London")).turn(text)
            [found[text]] = only(events, "emotion")
            print(f"{found[text]['emotion']:11} {text}  ->  {events[-1]['text']}")
    print("tagged:", sum(event["source"] == "tag" for event in found.values()), "of", len(found))
    print("spread:", dict(Counter(event["emotion"] for event in found.values())))
    print("bad news:", dict(Counter(found[text]["emotion"] for text in BAD_NEWS)))


def family(server):
    root = psutil.Process(server.process.pid)
    return [root, *root.children()]


@asynccontextmanager
async def alone(cores, server):
    """A shared machine's speed drifts, so two servers take turns. The one that waits is frozen."""
    async with cores:
        for each in family(server):
            each.resume()
        yield
        for each in family(server):
            each.suspend()


async def greeted(server):
    wire = await server.socket(ping_interval=None)
    await wire.send("hello", conversation_id="c", timezone="Europe/London")
    await wire.first("notice")
    return wire


async def measure(cores, clips, **options):
    times, spoken, sizes = [], [], []
    async with AsyncExitStack() as stack:
        options["data_dir"] = stack.enter_context(tempfile.TemporaryDirectory())
        async with cores:
            # To a frozen server, it would seem that its user had fallen quiet.
            server = await stack.enter_async_context(process(**options, learn_after_s=3600))
            wire = await greeted(server)
            await asyncio.sleep(5)
        for text in TALK:
            async with alone(cores, server):
                times.append(await typed(wire, text))
                sizes.append(sum(each.memory_info().rss for each in family(server)))
        for text, clip in clips.items():
            async with alone(cores, server), microphone(wire) as live:
                spoken.append(await answered(wire, text, live.play(clip)[1]))
                sizes.append(sum(each.memory_info().rss for each in family(server)))
        async with cores:
            for each in family(server):
                each.resume()
            server.process.terminate()
            await server.process.wait()
            async with process(**options) as server:
                restarted_s = await typed(await greeted(server), "I'm back.")
    return {
        "first audio from text, median (s)": median(times),
        "the slowest of those turns (s)": max(times),
        "from the end of speech, median (s)": median(spoken),
        "the first turn after a restart (s)": restarted_s,
        "the same, as a multiple of the median": restarted_s / median(times),
        "memory (GB)": max(sizes) / 1e9,
    }


def releases(checkout):
    old = {"command": ("backend", "serve"), "cwd": checkout, "llm_model": find(DEFAULT_MODEL)}
    return [{}, old] if checkout else [{}]


def show(now, old=None):
    for name, figure in now.items():
        against = f" {old[name]:.2f} | {figure / old[name]:.2f} |" if old else ""
        print(f"| {name} | {figure:.2f} |{against}")


async def starts(checkout=None):
    """The first round is left out, as whoever begins it reads the files for both."""

    async def start_s(options):
        began = time.monotonic()
        async with process(**options):
            return time.monotonic() - began

    _, *rounds = [[await start_s(one) for one in releases(checkout)] for _ in range(1 + STARTS)]
    show(*({"start-up, median (s)": median(times)} for times in zip(*rounds, strict=True)))


async def talk(checkout=None):
    cores, clips = asyncio.Lock(), {text: sounds.say(text) for text in SPOKEN}
    show(*await asyncio.gather(*(measure(cores, clips, **one) for one in releases(checkout))))
    await starts(checkout)


if __name__ == "__main__":
    asyncio.run({"emotions": emotions, "talk": talk, "starts": starts}[sys.argv[1]](*sys.argv[2:]))
