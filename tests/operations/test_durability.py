"""A power cut keeps what was synced, and nothing else."""

import asyncio
import errno
import os
import resource
import shutil
import sqlite3
import threading
from contextlib import closing
from functools import partial

import pytest

from tests.server import only, running, until
from tests.standins.chat import waits
from voice_companion.core.errors import Fault
from voice_companion.storage import database as database_module
from voice_companion.storage import syncing
from voice_companion.storage.database import locate
from voice_companion.storage.health import StoreHealth, probe
from voice_companion.storage.schema import open_database


class Disk:
    """Holds the store's files as they stood when the last finished sync began."""

    def __init__(self, folder, monkeypatch):
        self.live, self._folder = folder / "live", folder
        self.begun, self.error, self.kept = 0, None, None
        self.is_ready = threading.Event()
        self.is_ready.set()
        monkeypatch.setattr(syncing, "sync", partial(self._sync, syncing.sync))

    def _sync(self, really, descriptor):
        assert os.path.samestat(os.fstat(descriptor), (self.live / "companion.db-wal").stat())
        left_out = shutil.ignore_patterns("*-shm", "*.lock")
        copy = shutil.copytree(self.live, self._folder / str(self.begun), ignore=left_out)
        self.begun += 1
        self.is_ready.wait(60)
        if error := self.error:
            self.error = None
            raise error
        really(descriptor)
        self.kept = copy

    def after_a_power_cut(self, query="SELECT text FROM messages ORDER BY key"):
        with closing(sqlite3.connect(self.kept / "companion.db")) as db:
            return [value for (value,) in db.execute(query)]


@pytest.fixture
def disk(tmp_path, monkeypatch, unchecked):
    yield (made := Disk(tmp_path, monkeypatch))
    made.is_ready.set()


async def pending(work):
    """A task that had its chance to finish, and did not."""
    task = asyncio.ensure_future(work)
    assert not (await asyncio.wait([task], timeout=0.2))[0]
    return task


async def test_all_audio_comes_without_a_sync_and_done_only_after_one(disk):
    async with running(data_dir=disk.live, memory=True) as server:
        wires = [await server.hello(user=f"u{n}", resumable=True) for n in range(6)]
        disk.is_ready.clear()
        for wire in wires:
            await wire.send("text", text="Hello")
            await wire.first("timing", index=1)
        ending = await pending(wires[0].first("done"))
        disk.is_ready.set()
        dones = [await ending] + [await wire.first("done") for wire in wires[1:]]
        kept = disk.after_a_power_cut()
    assert all(only(wire.seen, "audio") for wire in wires)
    assert sorted(kept) == ["Hello"] * 6 + [done["text"] for done in dones]


async def test_interrupted_turn_is_on_disk_before_its_done(disk):
    async with running(data_dir=disk.live) as server:
        server.chat.then(waits(asyncio.Event(), "[EMOTION:happy] One. ", ""))
        wire = await server.hello()
        await wire.send("text", text="Count")
        await wire.first("emotion")
        await wire.send("interrupt")
        assert (await wire.first("done"))["status"] == "interrupted"
        assert disk.after_a_power_cut()[0] == "Count"


async def test_what_a_route_has_answered_is_on_disk(disk):
    async with running(data_dir=disk.live) as server:
        disk.is_ready.clear()
        character = {"name": "Zed", "character": "A zebra."}
        making = await pending(server.http("POST", "/v1/personas", json=character))
        disk.is_ready.set()
        assert (await making)[0] < 300
        assert disk.after_a_power_cut("SELECT name FROM personas") == ["Zed"]
        await (await server.hello()).turn("My secret is marmalade")
        assert (await server.http("DELETE", "/v1/me"))[0] < 300
        assert not any(b"marmalade" in path.read_bytes() for path in disk.kept.iterdir())


@pytest.fixture
async def store(disk):
    yield (opened := await open_database(locate(None, disk.live)))
    disk.is_ready.set()
    await opened.close()


async def test_writes_that_wait_together_share_one_sync(disk, store):
    disk.is_ready.clear()
    first = asyncio.ensure_future(store.write(probe))
    await until(lambda: disk.begun)
    others = asyncio.gather(*(store.write(probe) for _ in range(50)))
    await asyncio.sleep(0)
    await store.write(probe, synced=False)
    first.cancel()
    disk.is_ready.set()
    await others
    assert disk.begun == 2


async def test_log_is_not_trusted_after_a_failed_sync(disk, store):
    disk.error = OSError(errno.EIO, "Input/output error")
    with pytest.raises(Fault):
        await store.write(probe)
    assert "Input/output error" in StoreHealth(store).trouble
    await store.write(probe)
    assert (disk.kept / "companion.db-wal").stat().st_size == 0


async def test_sync_needs_no_free_descriptor_and_notices_a_deleted_store(tmp_path):
    store = await open_database(locate(None, tmp_path / "live"))
    await store.write(probe)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        await store.write(probe)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    shutil.rmtree(tmp_path / "live")
    for _ in range(2):
        with pytest.raises(Fault):
            await store.write(probe)
    await store.close()


async def test_checkpoint_waits_for_an_idle_moment(disk, store, monkeypatch):
    monkeypatch.setattr(database_module, "CHECKPOINT_WRITES", 1)
    size, checks = lambda: (disk.live / "companion.db").stat().st_size, StoreHealth(store)
    before = size()
    await store.write(partial(probe, size=5 << 20), synced=False)
    await checks.check(is_idle=False)
    assert size() == before
    await checks.check(is_idle=True)
    assert size() > before


async def test_deletion_that_waits_for_a_backup_holds_up_no_turn(store, disk):
    with closing(sqlite3.connect(disk.live / "companion.db")) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM messages").fetchall()
        scrubbing = await pending(store.scrub())
        await store.write(probe, 2, synced=False)
    await scrubbing


async def test_crash_of_postgres_keeps_a_turn_and_an_erasure(postgres, unchecked):
    async with running(database_url=postgres.url) as server:
        postgres.stall_log()
        done = (await (await server.hello(conversation_id="c")).turn("Hello"))[-1]
        await postgres.crash()
        assert await server.history("c") == [("user", "Hello"), ("assistant", done["text"])]
        postgres.stall_log()
        assert (await server.http("DELETE", "/v1/me"))[0] < 300
        await postgres.crash()
        assert postgres.sql("SELECT count(*) FROM messages WHERE user_id = 'local'") == 0


@pytest.mark.parametrize("earlier_turns", [0, 1])
async def test_audio_waits_for_no_sync_of_postgres_and_a_turn_that_it_lost_fails(
    postgres, unchecked, earlier_turns
):
    async with running(database_url=postgres.url) as server:
        wire = await server.hello(conversation_id="c", user=(user := f"u{earlier_turns}"))
        for _ in range(earlier_turns):
            await wire.turn("Hello")
        server.chat.then(waits(gate := asyncio.Event(), "[EMOTION:happy] One is here. Two", "."))
        postgres.stall_log()
        await wire.send("text", text="Count")
        await wire.first("audio")
        await postgres.crash()
        gate.set()
        *_, error, done = await wire.through("done")
        assert "Not stored" in error["message"] and done["status"] == "failed"
        assert len(await server.history("c", user)) == 2 * earlier_turns
        assert (await wire.turn("Count"))[-1]["status"] == "completed"
