"""How often a model is cheerful in answer to sad or lonely messages, through a real server.

python -m tests.bench.cheerful [--base-url URL --model NAME]

Without options it runs the default model. Each message has a conversation of its own, and its
reply is interrupted as soon as the `emotion` event has come. It fails above 2%.
"""

import argparse
import asyncio
import sys
from collections import Counter

from tests.bench.emotions import SETS, by_language
from tests.labelled import rows
from tests.server import running
from voice_companion.core.emotion import CHEERFUL

MOST_CHEERFUL = 0.02


async def emotion_for(server, number, text):
    wire = await server.hello(user=f"user{number}")
    await wire.send("text", text=text)
    event = await wire.first("emotion", "error")
    assert event["type"] == "emotion", event
    await wire.send("interrupt")
    await wire.first("done")
    await wire.ws.close()
    return event["emotion"]


async def measure(server, labelled):
    """Pairs of a message and the emotion that it got."""
    return [(text, await emotion_for(server, at, text)) for at, (_, text) in enumerate(labelled)]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", help="of a chat server")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = {"llm_base_url": arguments.base_url, "llm_model": arguments.model}
    async with running(**model, tts="none") as server:
        got = await measure(server, rows(SETS / "low.tsv"))
    for language, half in by_language(got, text_at=0):
        spread = Counter(emotion for _, emotion in half).most_common()
        print(f"{language}: {', '.join(f'{emotion} {count}' for emotion, count in spread)}")
    cheerful = [(text, emotion) for text, emotion in got if emotion in CHEERFUL]
    for text, emotion in cheerful:
        print(f"  {emotion}: {text}")
    print(f"cheerful for {len(cheerful)} of {len(got)}")
    return len(cheerful) > MOST_CHEERFUL * len(got)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
