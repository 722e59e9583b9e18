"""Memory at its limits: awkward text ten times the usual size, and the largest import.

python -m tests.bench.recall_limits text
python -m tests.bench.recall_limits file
python -m tests.bench.recall_limits often [DATABASE_URL]
"""

import asyncio
import contextlib
import json
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.memory import labelled
from tests.memory.rig import download, upload
from voice_companion.core.memory import model_json, topics
from voice_companion.core.memory.lessons import Lesson, Reading, Talk
from voice_companion.core.memory.memories import Said, entry_of
from voice_companion.core.ports.store import Address, NewTurn
from voice_companion.memory.album import Album
from voice_companion.memory.archive import Archive
from voice_companion.storage.conversations import SqlConversations
from voice_companion.storage.database import Database, locate
from voice_companion.storage.memory import SqlMemoryStore
from voice_companion.storage.pictures import SqlPictures
from voice_companion.storage.schema import open_database

JSON_UNITS = [
    "{",
    '{"',
    '{"a":',
    '{"a":1} ',
    "{a",
    "{ ",
    '"\\',
    "[",
    "`",
    "<think>",
    "Some prose. ",
]
TEXT_UNITS = [
    *("?", "? ", "吗 ", " ", ", ", "a", "my ", "I ", "please ", "我", "我在", "，", "1"),
    *("I live in Rome. ", "My exam is tomorrow. ", "my exam tomorrow ", "我明天考试，"),
]
FILE_BYTES = 32 << 20


def parse(text):
    with contextlib.suppress(ValueError):
        model_json.parse(text, Lesson)


def read(text):
    said = Said(1, 1, "user", text, time.time())
    entry_of(1, 1, said)
    Reading(Talk(1, [said], "", [], [], None), small=False).learned(None)
    topics.summary(topics.Trimmed(1, 1, 2, "", [said], []), None, small=False)


def cost(work, text):
    def once():
        began = time.process_time()
        work(text)
        return time.process_time() - began

    return min(once() for _ in range(3))


def text():
    for work, units, usual in ((parse, JSON_UNITS, 4000), (read, TEXT_UNITS, 800)):
        for unit in units:
            short, long = (cost(work, unit * (n // len(unit)) + "x") for n in (usual, 10 * usual))
            print(f"{work.__name__} {unit!r:26} {1000 * long:7.1f} ms, {long / short:4.0f} times")


async def timed(name, work):
    async def watch():
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.005)
            lags.append(time.perf_counter() - before)

    lags, began, watching = [0], time.perf_counter(), asyncio.create_task(watch())
    result = await work
    watching.cancel()
    took, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{name}: {took:.1f} s, longest pause {1000 * max(lags):.0f} ms, peak {peak >> 10} MB")
    return result


def largest_file():
    chance, texts = random.Random(1), [told for told, _ in labelled.CASES["en"]]
    parts, size = [], 0
    while size < FILE_BYTES - 100_000:
        said = [
            {"id": n, "role": "user", "text": " ".join(chance.sample(texts, 4)), "created_at": 1e9}
            for n in range(100)
        ]
        parts.append(json.dumps({"id": len(parts), "messages": said}))
        size += len(parts[-1]) + 1
    print(f"{100 * len(parts)} messages")
    return f'{{"conversations":[{",".join(parts)}]}}'.encode()


async def file():
    async def index():
        while await store.entries.index("ann"):
            pass

    with tempfile.TemporaryDirectory() as folder:
        database = await open_database(locate(None, Path(folder)))
        archive = Archive(store := SqlMemoryStore(database), None, Album(SqlPictures(database, 16)))
        await timed("import", upload(archive, "ann", largest_file()))
        await timed("index by words", index())
        print(len(await timed("export", download(archive, "ann"))) >> 20, "MiB")
        await timed("forget one", store.control.forget("ann", "m5000"))
        await timed("erase another user", archive.erase("bob"))
        await timed("erase", archive.erase("ann"))
        await database.close()


async def often(url=None):
    """Forgets one of many equal messages while another user writes."""

    async def other_user():
        while True:
            began = time.perf_counter()
            await talks.begin(Address("bob", "one"), NewTurn("mira", "Hi."), "first")
            waits.append(time.perf_counter() - began)
            await asyncio.sleep(0.05)

    def write(work):
        def clocked(db):
            began, result = time.thread_time(), work(db)
            writes.append(time.thread_time() - began)
            return result

        return Database.write(database, clocked)

    pair = [{"role": "user", "text": "Good morning!"}, {"role": "assistant", "text": "Hello!"}]
    body = json.dumps({"conversations": [{"id": "all", "messages": pair * 30_000}]}).encode()
    with tempfile.TemporaryDirectory() as folder:
        database = await open_database(locate(url, Path(folder)))
        store, talks, waits = SqlMemoryStore(database), SqlConversations(database, "node"), []
        await upload(Archive(store, None, Album(SqlPictures(database, 16))), "ann", body)
        while await store.entries.index("ann"):
            pass
        database.write, writes = write, []
        async with asyncio.TaskGroup() as group:
            writing, began = group.create_task(other_user()), time.process_time()
            assert await timed("forget", store.control.forget("ann", "m1"))
            writing.cancel()
        print(f"CPU time {time.process_time() - began:.1f} s")
        print(f"{len(writes)} writes, of at most {1000 * max(writes):.0f} ms of CPU time")
        print(f"the other user's {len(waits)} turns waited at most {1000 * max(waits):.0f} ms")
        await database.close()


if __name__ == "__main__":
    if sys.argv[1:] == ["text"]:
        text()
    elif sys.argv[1:] == ["file"]:
        asyncio.run(file())
    elif sys.argv[1:2] == ["often"]:
        asyncio.run(often(*sys.argv[2:]))
    else:
        sys.exit(__doc__)
