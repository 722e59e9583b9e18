"""How well and how fast memory recalls, through import and search as the server runs them.

python -m tests.bench.recall quality LOCOMO.json    recall@10 on LoCoMo (Maharana et al. 2024)
python -m tests.bench.recall relevance              the model-labelled set in tests/memory
python -m tests.bench.recall speed LOCOMO.json      a turn's recall at 10,000 and 100,000 messages
"""

import argparse
import asyncio
import atexit
import functools
import itertools
import json
import pickle
import re
import tempfile
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil

from tests.memory import labelled
from tests.memory.rig import Node
from voice_companion import logs
from voice_companion.core.ports.store import Address, NewTurn
from voice_companion.engines.embeddings import load_embedder
from voice_companion.storage.database import locate
from voice_companion.storage.schema import open_database

ADVERSARIAL = 5


def sessions(sample, *, labels=False):
    """Each session is a conversation. With `labels`, both speakers are the user, named in text."""
    talk = sample["conversation"]
    for name in filter(re.compile(r"session_\d+").fullmatch, talk):
        start = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
        messages = [
            {
                "id": turn["dia_id"],
                "role": "user" if labels or turn["speaker"] == talk["speaker_a"] else "assistant",
                "text": f"{turn['speaker']}: {turn['text']}" if labels else turn["text"],
                "created_at": (start + timedelta(seconds=at)).isoformat(),
            }
            for at, turn in enumerate(talk[name])
        ]
        yield {"id": name, "messages": messages}


def questions(sample):
    for asked in sample["qa"]:
        evidence = set(re.findall(r"D\d+:\d+", " ".join(asked["evidence"])))
        if evidence and asked["category"] != ADVERSARIAL:
            yield asked["question"], evidence


async def quality(node, options):
    samples = json.loads(options.locomo.read_bytes())
    for sample in samples:
        await node.put(list(sessions(sample, labels=options.labels)), sample["sample_id"])
    for stage in ("just imported", "with the facts that rules find"):
        shares = defaultdict(list)
        for sample in samples:
            for question, evidence in questions(sample):
                found = await node.found(sample["sample_id"], question, 10)
                share = len(evidence & {item.message_id for item in found}) / len(evidence)
                shares[sample["sample_id"]].append(share)
        every = list(itertools.chain(*shares.values()))
        each = " ".join(f"{np.mean(one):.2f}" for one in shares.values())
        print(f"{stage}: recall@10 {np.mean(every):.3f} on {len(every)} questions ({each})")
        await node.settle()


async def relevance(node, _):
    for language in labelled.CASES:
        result = await labelled.measure(node, language)
        print(language, ", ".join(f"{name} {n}/{of}" for name, (n, of) in result.items()))
    followed = await labelled.followed(node)
    print(f"an old fact comes with its change {sum(followed)}/{len(followed)}")


async def speed(node, options):
    samples = json.loads(options.locomo.read_bytes())
    talks = itertools.cycle([talk for sample in samples for talk in sessions(sample)])
    asked = [question for sample in samples for question, _ in questions(sample)][::3]
    stored, process = 0, psutil.Process()
    for size in options.sizes:
        began = time.perf_counter()
        while stored < size:
            batch = []
            for talk in itertools.islice(talks, min(200, (size - stored) // 22 + 1)):
                day = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=20 * stored)
                messages = [said | {"created_at": day.isoformat()} for said in talk["messages"]]
                batch.append({"id": str(stored), "messages": messages})
                stored += len(messages)
            await node.put(batch)
        print(f"{stored} messages: imported in {time.perf_counter() - began:.0f} s")
        if options.learn:
            await node.settle()
        node.memory.invalidate("ann")
        began = time.perf_counter()
        await node.memory.prepare("ann")
        print(f"  loading the index at hello: {1000 * (time.perf_counter() - began):.0f} ms")
        wall, cpu = [], []
        for number, question in enumerate(asked):
            address = Address("ann", f"live {size} {number // 20}")
            turn = await node.conversations.begin(address, NewTurn("mira", question), "last")
            shown = [message.id for message in (*turn.history.messages, turn.input)]
            began = time.perf_counter(), time.process_time()
            await node.memory.recall("ann", "mira", question, skip=shown, limit=4)
            wall.append(1000 * (time.perf_counter() - began[0]))
            cpu.append(1000 * (time.process_time() - began[1]))
            await node.reply(turn, "Let me think.")
            await node.memory.steps()[0]()
        for name, times in (("recall", wall), ("its CPU time", cpu)):
            p50, p95 = np.percentile(times, [50, 95])
            print(f"  {name}: p50 {p50:.1f} ms, p95 {p95:.1f} ms")
        print(
            f"  resident: {process.memory_info().rss >> 20} MB; load {psutil.getloadavg()[0]:.1f}"
        )


class Remembering:
    """Spares the model the stored texts that the speed run repeats. Queries are always embedded."""

    def __init__(self, embedder):
        self._plain, self._cached = embedder.embed, functools.cache(embedder.embed)

    def embed(self, text):
        is_query = threading.current_thread().name.startswith("memory-query")
        return (self._plain if is_query else self._cached)(text)


class Saved:
    """Keeps vectors in a file between runs."""

    def __init__(self, embedder, path):
        self._embedder, self._path = embedder, path
        self._vectors = pickle.loads(path.read_bytes()) if path.exists() else {}

    def embed(self, text):
        if text not in self._vectors:
            self._vectors[text] = self._embedder.embed(text)
        return self._vectors[text]

    def save(self):
        self._path.write_bytes(pickle.dumps(self._vectors))


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=["quality", "relevance", "speed"])
    parser.add_argument("locomo", type=Path, nargs="?")
    parser.add_argument("--labels", action="store_true", help=sessions.__doc__)
    parser.add_argument("--learn", action="store_true", help="time it with the facts rules find")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--database-url", help="an empty database; by default a temporary SQLite")
    parser.add_argument("--vectors", type=Path, help=Saved.__doc__)
    options = parser.parse_args()
    if options.run != "relevance" and options.locomo is None:
        parser.error("this run needs the path of a LoCoMo file")
    logs.configure("ERROR")
    embedder = await load_embedder()
    if options.vectors:
        atexit.register((embedder := Saved(embedder, options.vectors)).save)
    with tempfile.TemporaryDirectory() as folder:
        database = await open_database(locate(options.database_url, Path(folder)))
        try:
            node = Node(database, Remembering(embedder) if options.run == "speed" else embedder)
            await globals()[options.run](node, options)
        finally:
            await database.close()


if __name__ == "__main__":
    asyncio.run(main())
