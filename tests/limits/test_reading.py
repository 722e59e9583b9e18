"""Heavy reads: whole, in little memory, and behind live turns."""

import asyncio
import json
import threading
import tracemalloc
from contextlib import AsyncExitStack
from types import SimpleNamespace

import aiohttp
import pytest

from tests.http.test_access import SECRET
from tests.http.test_conversations import Writer
from tests.limits.rig import file_of, rest_of, store_history, unread
from tests.memory.conftest import embedder, lone, node, sqlite  # noqa: F401
from tests.memory.rig import upload
from tests.server import running, until
from voice_companion import priority
from voice_companion.core.errors import Fault
from voice_companion.http import deadlines
from voice_companion.node import requests
from voice_companion.storage import paging
from voice_companion.storage.database import Database, locate
from voice_companion.storage.schema import open_database

HISTORY = "/v1/conversations/long/messages"


@pytest.fixture
async def long(tmp_path):
    """A server on which Ann has 12 MB of history."""
    database = await open_database(locate(None, tmp_path))
    await store_history(database, "ann", "long", ["x" * 60_000] * 200)
    await database.close()
    async with running(auth_secret=SECRET, data_dir=tmp_path, requests_at_once=4) as server:
        server.ann = server.token("ann")
        yield server


async def test_answers_are_the_same_however_they_are_paged(database, database_url, monkeypatch):
    write = Writer(database)
    for number in range(5):
        await write.notice("c", f"Before {number}")
        await write.turn("c", "é" * 10 * number + "?", f"Reply {number}")
        await write.notice("c", f"After {number}")
        await write.turn(f"other{number}", "Hi", "Hello")
    async with running(database_url=database_url) as server:
        path = "/v1/conversations/c/messages"
        paths = ("/v1/conversations", "/v1/export", path, f"{path}?limit=7")
        whole = [await server.http("GET", path) for path in paths]
        assert (len(whole[2][1]["messages"]), len(whole[2][1]["notices"])) == (10, 10)
        monkeypatch.setattr(paging, "PAGE_ROWS", 2)
        monkeypatch.setattr(paging, "PAGE_BYTES", 250)
        monkeypatch.setattr("voice_companion.storage.transcripts.PAGE_ROWS", 2)
        monkeypatch.setattr("voice_companion.http.streaming.BLOCK_BYTES", 100)
        assert [await server.http("GET", path) for path in paths] == whole


async def test_readers_that_read_nothing_hold_little_and_a_small_import_reads_little(long):
    tracemalloc.start()
    try:
        async with AsyncExitStack() as stack:
            for path in (HISTORY, HISTORY, "/v1/export"):
                reader = await stack.enter_async_context(unread(long.url, path, long.ann))
                assert reader.status == 200
            small = file_of("new", ["Hi"])
            assert (await long.http("POST", "/v1/import", long.ann, data=small))[0] == 200
            await long.hello(token=long.ann, conversation_id="long")
            # Emptying the log after a deletion waits for every open read.
            assert (await long.http("DELETE", "/v1/conversations/new", long.ann))[0] == 204
            assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    assert len(await long.history("long", token=long.ann)) == 200


async def test_a_reader_that_reads_nothing_is_dropped_and_its_place_is_free(long, monkeypatch):
    monkeypatch.setattr(deadlines, "STALL_S", 0.3)
    monkeypatch.setattr(requests, "WAIT_S", 60)
    async with AsyncExitStack() as stack:
        readers = [
            await stack.enter_async_context(unread(long.url, HISTORY, long.ann)) for _ in range(5)
        ]
        assert {reader.status for reader in readers} == {200}
        assert len(await rest_of(readers[0])) < 6 << 20


async def test_an_answer_that_the_store_cannot_finish_is_not_taken_for_whole(long, monkeypatch):
    async def fails(*_):
        raise Fault("unavailable", "The database is not available.")

    headers = {"Authorization": f"Bearer {long.ann}"}
    async with aiohttp.request("GET", f"{long.url}/v1/export", headers=headers) as answer:
        monkeypatch.setattr(Database, "read", fails)
        with pytest.raises(aiohttp.ClientPayloadError):
            await answer.read()


@pytest.mark.parametrize("pause_at", ["Leeds", "Rex", '"facts"'])
async def test_an_export_imports_whatever_happens_while_it_is_read(lone, monkeypatch, pause_at):  # noqa: F811
    for name, text in (
        ("a", "I live in Leeds."),
        ("b", "My dog is called Rex."),
        ("c", "I love tea."),
    ):
        await lone.talk(text, conversation=name)
    await lone.settle()
    notes = await lone.notes()
    monkeypatch.setattr(paging, "PAGE_ROWS", 1)
    parts, file = lone.archive.export("ann"), b""
    while pause_at.encode() not in file:
        file += await anext(parts)
    await lone.archive.delete_conversation("ann", "c")
    await lone.memory.correct("ann", notes["I live in Leeds."].id, "I live in York.")
    await lone.talk("My cat is called Tom.", conversation="a")
    await lone.settle()
    file += b"".join([part async for part in parts])
    await upload(lone.archive, "bob", file)
    assert len(json.loads(file)["facts"]) == 2
    assert "My dog is called Rex." in await lone.notes("bob")


async def test_a_long_search_and_the_list_of_memories_come_whole(node):  # noqa: F811
    await node.put(json.loads(file_of("c", [f"Note {n}." for n in range(30)]))["conversations"])
    pages = [page async for page in node.memory.search("ann", "note", 25)]
    assert len({item.id for page in pages for item in page}) == 25 and max(map(len, pages)) < 10
    facts = [{"id": f"f{n:032}", "text": str(n), "created_at": f"202{n}-01-01"} for n in (1, 3, 5)]
    plans = [{"id": f"f{n:032}", "text": str(n), "due_at": f"202{n}-01-01"} for n in (2, 4)]
    file = {"conversations": [], "facts": facts, "follow_ups": plans}
    await upload(node.archive, "bob", json.dumps(file).encode())
    assert [note.text for note in await node.memory.notes("bob", 3, 1)] == ["4", "3", "2"]


async def test_many_searches_and_sockets_read_a_users_index_once(lone, monkeypatch):  # noqa: F811
    await lone.put(json.loads(file_of("c", ["One.", "Two."]))["conversations"])
    lone.memory.invalidate("ann")
    loaded, changes = [], lone.store.entries.changes

    async def counted(*asked):
        loaded.extend((found := await changes(*asked)).entries)
        return found

    monkeypatch.setattr(lone.store.entries, "changes", counted)
    hellos = [lone.memory.prepare("ann") for _ in range(4)]
    await asyncio.gather(*hellos, *(lone.search("one") for _ in range(4)))
    assert len(loaded) == 2


async def test_requests_leave_the_databases_threads_to_turns_and_other_users(long, monkeypatch):
    held, free, read = [], threading.Event(), paging.Reader.keys

    def slowly(reader, query):
        held.append(query)
        free.wait(60)
        return read(reader, query)

    monkeypatch.setattr(paging.Reader, "keys", slowly)
    tokens = [long.ann] * 4
    heavy = asyncio.gather(*(long.http("GET", "/v1/conversations", token) for token in tokens))
    try:
        await until(lambda: held)
        wire = await long.hello(token=long.token("bob"))
        assert (await wire.turn("Hi"))[-1]["status"] == "completed"
        assert (await long.http("GET", "/v1/reminders", long.token("bob")))[0] == 200
        assert len(held) == 1
    finally:
        free.set()
    assert {status for status, _ in await heavy} == {200}


async def test_the_slow_lane_rests_only_while_people_talk(monkeypatch):
    clock, talking = SimpleNamespace(now=1.0), []
    monkeypatch.setattr(priority, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(priority, "LONGEST_REST_S", 600)
    lane, steps = priority.SlowLane(lambda: bool(talking)), []

    async def work(user, count):
        with lane.working_for(user):
            for _ in range(count):
                async with priority.step():
                    steps.append(user)
                    clock.now += 100

    await work("ann", 3)
    talking.append(True)
    resting = asyncio.create_task(work("ann", 3))
    await asyncio.sleep(0.01)
    await work("bob", 1)
    async with priority.step():
        steps.append("a turn")
    assert steps == [*["ann"] * 4, "bob", "a turn"]
    resting.cancel()
