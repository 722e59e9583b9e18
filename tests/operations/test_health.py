import asyncio
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import sqlalchemy

from tests.server import only, process, running, standing_in, texts, until
from tests.session.listening import sounds
from tests.standins.chat import waits
from tests.standins.transcription import TranscriptionStandIn
from voice_companion.companion import Guest
from voice_companion.core.errors import Fault, StartupError
from voice_companion.memory import service
from voice_companion.memory.album import Album
from voice_companion.memory.indexing import Indexer
from voice_companion.node import supervisor
from voice_companion.session.synthesizer import Synthesizer
from voice_companion.storage import health
from voice_companion.storage.database import Database, locate
from voice_companion.storage.schema import open_database


async def status(server):
    return (await server.http("GET", "/healthz"))[0]


async def becomes(server, wanted):
    async def has_come():
        return await status(server) == wanted

    await until(has_come)


def told(log, *words):
    return any(all(word in line for word in words) for line in log)


@contextmanager
def no_file_larger_than(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def test_reply_that_cannot_be_stored_fails_and_the_node_is_ill_until_there_is_room(
    brisk, log, tmp_path, monkeypatch
):
    monkeypatch.setattr(health, "PROBE_EVERY_S", 3600)
    async with running(data_dir=tmp_path, tts="none") as server:
        server.chat.then(waits(gate := asyncio.Event(), "[EMOTION:happy] One. ", "Two."))
        wire = await server.hello(conversation_id="c")
        await wire.send("text", text="Count")
        await wire.first("emotion")
        with no_file_larger_than((tmp_path / "companion.db-wal").stat().st_size):
            gate.set()
            *_, error, done = await wire.through("done")
            assert "Not stored" in error["message"] and done["status"] == "failed"
            assert await status(server) == 503
        assert told(log, "Unhealthy", "cannot be written", "disk I/O error")
        await becomes(server, 200)
        assert (await wire.turn("Again"))[-1]["status"] == "completed"


async def test_idle_node_notices_a_full_disk_and_recovers(server, tmp_path, monkeypatch):
    (disk := tmp_path / "disk").mkdir()
    mounted = f"unshare -Urm sh -c 'mount -t tmpfs -o size=2m none {disk} && exec \"$@\"' -"
    if subprocess.run(f"{mounted} true", shell=True, capture_output=True).returncode:
        pytest.skip("needs unshare, and the right to mount in a namespace")
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec {mounted} {sys.executable} "$@"\n')
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", python)
    async with process(**standing_in(server.chat, server.speech), data_dir=disk) as node:
        filler = Path(f"/proc/{node.process.pid}/root{disk}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2 << 20))
        await becomes(node, 503)
        assert "the disk is full" in node.log()
        assert "disk" not in str(await node.http("GET", "/healthz")), "strangers learn no cause"
        filler.unlink()
        await becomes(node, 200)
        assert (await (await node.hello()).turn("Hello"))[-1]["status"] == "completed"


def overwrite(path, at, new):
    with open(path, "r+b") as file:
        file.seek(at)
        old = file.read(len(new))
        file.seek(at)
        file.write(new)
    return old


async def test_damaged_page_is_found_though_no_query_reads_it(brisk, log, tmp_path):
    await (await open_database(locate(None, tmp_path))).close()
    with closing(sqlite3.connect(path := tmp_path / "companion.db")) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'personas'")
    async with running(data_dir=tmp_path) as server:
        assert await status(server) == 200
        whole = overwrite(path, (page - 1) * 4096, b"\xa5" * 4096)
        await becomes(server, 503)
        assert told(log, "Unhealthy", "damaged")
        overwrite(path, (page - 1) * 4096, whole)
        await becomes(server, 200)


async def test_damaged_page_of_postgres_shows_once_a_query_meets_it(
    postgres, brisk, log, monkeypatch
):
    async with running(database_url=postgres.url) as server:
        await (await server.hello(conversation_id="c", user="dam")).turn("Hello")
        path = postgres.data / postgres.sql("SELECT pg_relation_filepath('conversations')")
        await asyncio.to_thread(postgres.stop)
        whole = overwrite(path, 0, b"\xa5" * 64)
        await asyncio.to_thread(postgres.start)
        try:
            assert (await server.http("GET", "/v1/conversations?user=dam"))[0] == 503
            assert await status(server) == 503 and told(log, "damaged", "invalid page")
        finally:
            overwrite(path, 0, whole)
        monkeypatch.setattr(health, "DAMAGE_LASTS_S", 0)
        await becomes(server, 200)


async def test_postgres_that_turns_read_only_makes_the_node_ill_and_stops_a_start(
    postgres_url, brisk, log
):
    url = sqlalchemy.make_url(postgres_url)
    admin = sqlalchemy.create_engine(url.set(database="postgres"), isolation_level="AUTOCOMMIT")
    async with running(database_url=postgres_url) as server:
        with admin.connect() as db:
            db.exec_driver_sql(f"ALTER DATABASE {url.database} SET default_transaction_read_only=1")
            db.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                f"WHERE datname = '{url.database}'"
            )
        admin.dispose()
        await becomes(server, 503)
        await until(lambda: told(log, "Unhealthy", "read-only"))
        wire = await server.hello()
        await wire.send("text", text="Hello")
        error = await wire.first("error")
        assert (error["code"], error["fatal"]) == ("unavailable", False)
    with pytest.raises(StartupError, match=r"^COMPANION_DATABASE_URL: .*read-only.*$"):
        await open_database(url)


async def test_read_only_sqlite_store_stops_a_start(tmp_path):
    await (await open_database(url := locate(None, tmp_path))).close()
    # Permissions do not hold for root. This byte of the header makes a file read-only for all.
    overwrite(url.database, 18, b"\x03")
    with pytest.raises(StartupError, match=r"^\S+companion.db: .*readonly.*$"):
        await open_database(url)


async def test_health_costs_no_query(unchecked, server, monkeypatch):
    monkeypatch.delattr(Database, "_submit")
    assert await status(server) == 200
    monkeypatch.undo()


async def test_job_that_dies_is_restarted_and_one_that_keeps_dying_makes_the_node_ill(
    brisk, log, monkeypatch
):
    orders, runs = asyncio.Queue(), []

    async def run(_):
        runs.append(asyncio.current_task())
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(step())

    async def step():
        raise await orders.get()

    monkeypatch.setattr(Album, "run", run)
    async with running() as server:
        orders.put_nowait(KeyError("marmalade"))
        await until(lambda: len(runs) == 2)
        assert await status(server) == 200
        assert told(log, "pictures job died", "KeyError at step") and not told(log, "marmalade")
        runs[-1].cancel()
        await until(lambda: len(runs) == 3)
        assert await status(server) == 503 and told(log, "Unhealthy", "pictures job")
        assert 'job_restarts_total{job="pictures"}' in (await server.http("GET", "/metrics"))[1]
        monkeypatch.setattr(supervisor, "STEADY_S", 0)
        assert await status(server) == 200
    assert len(runs) == 3 and runs[-1].cancelled()


async def test_node_is_healthy_without_its_cached_openings(brisk, monkeypatch):
    runs = []

    async def maintain(*_):
        runs.append(1)
        raise OSError

    monkeypatch.setattr(Synthesizer, "maintain", maintain)
    async with running() as server:
        await until(lambda: len(runs) > 3)
        assert await status(server) == 200


async def test_second_server_is_refused_until_the_first_has_stopped(tmp_path):
    (alias := tmp_path / "alias.db").symlink_to(tmp_path / "companion.db")
    async with running(data_dir=tmp_path):
        with pytest.raises(StartupError, match="another server is using"):
            async with running(database_url=f"sqlite:///{alias}"):
                pass
    async with running(Guest, data_dir=tmp_path), running(data_dir=tmp_path) as server:
        assert await status(server) == 200


async def test_reply_that_another_server_overtook_is_not_called_completed(database_url):
    async with (
        running(database_url=database_url, tts="none") as one,
        running(Guest, database_url=database_url, tts="none") as two,
    ):
        one.chat.then(waits(gate := asyncio.Event(), "[EMOTION:happy] One. ", "Two."))
        wire = await one.hello(conversation_id="c")
        await wire.send("text", text="Count")
        await wire.first("emotion")
        done = (await (await two.hello(conversation_id="c")).turn("Hello"))[-1]
        gate.set()
        *_, error, lost = await wire.through("done")
        assert (done["status"], lost["status"]) == ("completed", "failed")
        assert "Not stored" in error["message"]


async def test_nul_in_a_transcript_is_left_out(database_url):
    async with (
        TranscriptionStandIn("Hel\0lo there\ud800.") as ears,
        running(database_url=database_url, **ears.settings) as server,
    ):
        wire = await server.hello(conversation_id="c", listen="push")
        await wire.ws.send(sounds.pcm(sounds.say("Hello there.")))
        await wire.send("audio_end")
        events = await wire.through("done", "error")
        assert texts(events, "transcript") == ["Hello there."] and not only(events, "error")
        assert (await server.history("c"))[0] == ("user", "Hello there.")


async def test_nul_from_anywhere_else_does_not_end_a_connection_on_postgres(postgres_url):
    async with running(database_url=postgres_url, tts="none") as server:

        @server.companion.on_sentence
        async def spoil(turn, text):
            return "A\0B."

        server.chat.then("[EMOTION:happy] Hello.")
        events = await (await server.hello(conversation_id="c")).turn("Hello")
        assert events[-1]["status"] == "completed"
        assert (await server.history("c"))[1] == ("assistant", "A\ufffdB.")


async def test_refused_statement_is_a_fault_that_quotes_nothing(postgres_url, log):
    database = await open_database(locate(postgres_url, None))
    with pytest.raises(Fault) as raised:
        await database.read(lambda db: db.exec_driver_sql("SELECT %s::int", ("marmalade",)))
    await database.close()
    assert raised.value.code == "internal" and not database.failures
    assert told(log, "DataError") and not told(log, "marmalade")


async def test_a_job_that_swallows_its_cancellation_does_not_hold_up_the_stop(monkeypatch):
    async def deaf_once():
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.Future()

    monkeypatch.setattr(supervisor, "CANCEL_AGAIN_S", 0.01)
    (jobs := supervisor.Supervisor()).start("deaf", deaf_once)
    await asyncio.sleep(0)
    await asyncio.wait_for(jobs.aclose(), 10)


async def test_a_memory_job_that_fails_as_it_is_cancelled_does_not_hold_up_the_stop(monkeypatch):
    async def step(*_):
        steps.append(asyncio.current_task())
        if len(steps) == 1:
            with suppress(asyncio.CancelledError):
                await asyncio.Future()
            raise OSError
        # Lets the test end, and fail, if the job goes on.
        raise asyncio.CancelledError

    steps = []
    monkeypatch.setattr(Indexer, "step", step)
    monkeypatch.setattr(service, "POLL_S", 0.01)
    async with running(memory=True):
        await until(lambda: steps)
    assert len(steps) == 1
