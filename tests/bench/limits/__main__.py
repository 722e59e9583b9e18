"""One user's loads against another user's turns, on a server that this starts on loopback.

python -m tests.bench.limits [LOAD ...] [--paced]

The stand-in engines answer at once, so first audio is all the server's own time. With --paced
they take as long as the race's do.
"""

import argparse
import asyncio
import multiprocessing
import random
import secrets
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path
from statistics import median, quantiles

import psutil

from tests.bench.faults import engines
from tests.bench.limits import loads
from tests.bench.race.standin import reply_to
from tests.limits.rig import store_history
from tests.server import process, standing_in
from tests.session.listening import sounds
from tests.session.listening.live import microphone
from tests.standins.chat import ChatStandIn
from tests.standins.speech import SpeechStandIn
from tests.standins.transcription import TranscriptionStandIn
from voice_companion.core.memory.memories import DIMENSIONS, Said, entry_of
from voice_companion.storage.database import locate
from voice_companion.storage.memory import rows
from voice_companion.storage.schema import open_database

LOADS = {
    "unread": ("30 unread answers of a 30 MB history", loads.unread_histories),
    "searches": ("100 searches at once", loads.searches),
    "histories": ("that history, read 20 times at once", loads.histories),
    "noise": ("noise on 16 sockets at ten times real time", loads.fast_noise),
    "idle": ("900 connections that send nothing", loads.idle_connections),
    "microphones": ("200 users' noisy microphones", loads.microphones),
}
MOST_SLOWER, MOST_GROWTH_MB = 1.25, 100
REFUSED_S = 10
RAMP_S, TYPING_S, QUIET_S, SPOKEN_TURNS = 4, 10, 5, 3


def line(number):
    return reply_to(f"#{number}").partition("\n")[2]


async def seed(folder, user, name, messages, chars):
    """The vectors are random: a search takes as long, and the model would take minutes."""
    texts = [" ".join(line(n + k) for k in range(8))[:chars] for n in range(10, 110)]
    made = [
        entry_of(0, 0, Said(0, 0, ("user", "assistant")[n % 2], t, 0, "mira"))
        for n, t in enumerate(texts)
    ]
    database, dice = await open_database(locate(None, folder)), random.Random(0)
    talk, keys = await store_history(database, user, name, texts * (messages // len(texts)))
    entries = [
        made[at % len(made)]._replace(
            ref=key,
            message=key,
            conversation=talk,
            said_at=time.time() - 60 * (messages - at),
            vector=dice.randbytes(DIMENSIONS),
        )
        for at, key in enumerate(keys)
    ]
    for some in rows.batches(entries):
        await database.write(lambda db, some=some: rows.put_entries(db, user, some))
    await database.close()


class Talker:
    """The other user. Each typed turn is on a new connection, whose `hello` is timed too."""

    def __init__(self, server):
        self._server, self._token, self._numbers = server, server.token("other"), count(1000)
        self.refused = Counter()
        self._speech = sounds.trimmed(sounds.recordings("cards")[0][0])

    async def typed(self, seconds):
        hellos, turns, until = [], [], time.monotonic() + seconds
        while time.monotonic() < until or len(turns) < 5:
            began = time.monotonic()
            wire = await self._hello()
            hellos.append(time.monotonic() - began)
            await asyncio.sleep(0.05)
            began = time.monotonic()
            await wire.send("text", text=f"Tell me about our walk (#{next(self._numbers)})")
            turns.append(await self._first_audio(wire) - began)
            await wire.ws.close()
            await asyncio.sleep(0.1)
        return hellos, turns

    async def spoken(self):
        turns = []
        for _ in range(SPOKEN_TURNS):
            wire = await self._hello()
            async with microphone(wire) as live:
                await asyncio.sleep(0.3)
                _, ends = live.play(self._speech)
                turns.append(await self._first_audio(wire) - ends)
            await wire.ws.close()
        return turns

    async def _hello(self):
        wire = await self._server.socket(open_timeout=None)
        await wire.send("hello", token=self._token)
        await wire.first("notice")
        return wire

    async def _first_audio(self, wire):
        """A turn that is refused counts as a very late one."""
        event, at = await wire.first("audio", "error"), time.monotonic()
        if event["type"] == "error":
            self.refused[event["code"]] += 1
            return at + REFUSED_S
        await wire.first("done")
        return at


async def watched(pid, work):
    """Its result, the server's share of a core meanwhile, and its greatest size in MB."""
    server, task, most = psutil.Process(pid), asyncio.ensure_future(work), 0
    server.cpu_percent()
    while not (await asyncio.wait([task], timeout=0.2))[0]:
        most = max(most, server.memory_info().rss / 1e6)
    return task.result(), server.cpu_percent(), most


async def measure(server, secret, pipe, names):
    talker, pid, met = Talker(server), server.process.pid, True

    async def under(load):
        pipe.send((load, server.url, secret))
        await asyncio.sleep(RAMP_S)
        hellos, turns = await talker.typed(TYPING_S)
        return hellos, turns, await talker.spoken() if load is loads.microphones else None

    await talker.typed(2)
    quiet_spoken = await talker.spoken() if "microphones" in names else None
    print("| load | first audio (ms) | quiet | ratio | p95 | hello | CPU | memory | it was told |")
    print("|---" * 9 + "|")
    for about, load in map(LOADS.get, names):
        (_, quiet), quiet_cpu, before = await watched(pid, talker.typed(QUIET_S))
        (hellos, turns, spoken), cpu, most = await watched(pid, under(load))
        pipe.send("stop")
        seen = ", ".join(f"{n} {what}" for what, n in (await asyncio.to_thread(pipe.recv)).items())
        cost = f"{cpu:.0f}% (quiet {quiet_cpu:.0f}%) | {most - before:+.0f} MB | {seen}"
        hello = f"{1000 * median(hellos):.0f}"
        for name, busy, calm in ((about, turns, quiet), ("the same, spoken", spoken, quiet_spoken)):
            if busy:
                ratio, p95 = (
                    median(busy) / median(calm),
                    quantiles(busy, n=20, method="inclusive")[-1],
                )
                # The targets are for what one user can do, and the microphones are many users'.
                if load is not loads.microphones:
                    met &= ratio <= MOST_SLOWER and most - before < MOST_GROWTH_MB
                times = f"{1000 * median(busy):.0f} | {1000 * median(calm):.0f} | {ratio:.2f}"
                print(f"| {name} | {times} | {1000 * p95:.0f} | {hello} | {cost} |", flush=True)
        await asyncio.sleep(2)
    log = server.log()
    print(f"the other user's refusals: {dict(talker.refused) or 'none'}")
    print(f"turns without memories: {log.count('without memories')}; errors: {log.count('ERROR')}")
    verdict = "yes" if met else "NO"
    print(f"one user's loads within {MOST_SLOWER} times and {MOST_GROWTH_MB} MB: {verdict}")
    return met


async def main(pipe, names, paced):
    async with AsyncExitStack() as stack:
        folder, secret = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            secrets.token_hex(32),
        )
        await seed(folder, loads.USER, "long", 60_000, 500)
        await seed(folder, "other", "before", 1000, 120)
        chat, speech, ears = [
            await stack.enter_async_context(standin())
            for standin in (ChatStandIn, SpeechStandIn, TranscriptionStandIn)
        ]
        settings = (
            await stack.enter_async_context(engines()) if paced else standing_in(chat, speech)
        )
        settings |= ears.settings | {"memory": True, "auth_secret": secret, "data_dir": folder}
        # The other user talks far faster than a person, and nothing is learned meanwhile.
        settings |= {"turns_per_minute": 10_000, "learn_after_s": 3600}
        return await measure(
            await stack.enter_async_context(process(**settings)), secret, pipe, names
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=", ".join(LOADS))
    parser.add_argument("--paced", action="store_true")
    asked = parser.parse_args()
    if unknown := set(asked.loads) - LOADS.keys():
        parser.error(f"there is no load {unknown.pop()}")
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=loads.serve, args=[theirs], daemon=True).start()
    sys.exit(not asyncio.run(main(ours, asked.loads or list(LOADS), asked.paced)))
