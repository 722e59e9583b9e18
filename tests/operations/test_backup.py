import asyncio
import sqlite3
import stat
import subprocess
import sys
from argparse import Namespace
from contextlib import closing

import aiohttp
import pytest

from tests.conftest import new_postgres
from tests.operations.postgres import program
from tests.operations.test_health import no_file_larger_than, overwrite
from tests.server import environment, running
from voice_companion.__main__ import parser
from voice_companion.cli import admin, talk
from voice_companion.core.errors import StartupError
from voice_companion.settings import Settings
from voice_companion.storage.backup import back_up
from voice_companion.storage.database import locate
from voice_companion.storage.schema import open_database


async def command(*arguments, cwd, **settings):
    run = [sys.executable, "-m", "voice_companion", *arguments]
    options = {"env": environment(settings), "cwd": cwd, "capture_output": True, "text": True}
    ended = await asyncio.to_thread(subprocess.run, run, umask=0, **options)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


async def test_backup_made_while_serving_restores_everything(tmp_path, pytestconfig):
    live, copy = tmp_path / "live", tmp_path / "kept?#" / "today"
    (live / "personas").mkdir(parents=True)
    (live / "personas/zed.toml").write_text('name = "Zed"\ncharacter = "A zebra."\n')
    picture = (pytestconfig.rootpath / "tests/pictures/cat.jpg").read_bytes()
    async with running(data_dir=live, memory=True, tts="none") as server:
        await (await server.hello(conversation_id="c", persona="zed")).turn("My cat is Miso.")
        await server.http("POST", "/v1/personas", json={"name": "Own", "character": "Mine."})
        _, image = await server.http("POST", "/v1/images", data=picture)
        before = await server.history("c"), await server.http("GET", "/v1/personas")
        backing_up = asyncio.ensure_future(command("backup", copy, cwd=tmp_path, data_dir=live))
        wire = await server.hello(conversation_id="busy", user="bob")
        while not backing_up.done():
            assert (await wire.turn("More"))[-1]["status"] == "completed"
            await asyncio.wait([backing_up], timeout=0.6)
        assert "1 persona files" in await backing_up
        busy = await server.history("busy", "bob")

    modes = {str(p.relative_to(copy)): stat.S_IMODE(p.stat().st_mode) for p in copy.rglob("*")}
    assert modes == {"companion.db": 0o600, "personas": 0o700, "personas/zed.toml": 0o600}
    assert stat.S_IMODE(copy.stat().st_mode) == 0o700
    async with running(data_dir=copy, memory=True, tts="none") as server:
        assert (await server.history("c"), await server.http("GET", "/v1/personas")) == before
        assert (kept := await server.history("busy", "bob")) and kept == busy[: len(kept)]
        async with aiohttp.request("GET", f"{server.url}/v1/images/{image['id']}") as shown:
            assert (await shown.read()).startswith(b"\xff\xd8")
        assert (await (await server.hello(conversation_id="c")).turn("More"))[-1]["turn"] == 2
        await (await server.hello(persona="zed")).turn("What is my cat called?")
        assert "Miso" in str(server.chat.prompt)


async def test_say_works_beside_a_running_server(server):
    arguments = parser().parse_args(["say", "Hello", "--conversation", "c"])
    assert await talk.say(server.settings, arguments) == 0
    assert len(await server.history("c")) == 2


@pytest.fixture
async def store(tmp_path):
    await (await open_database(locate(None, tmp_path))).close()
    return tmp_path / "companion.db"


def test_backup_overwrites_nothing(store, tmp_path):
    before = store.read_bytes()
    for target in (tmp_path, store):
        with pytest.raises(StartupError, match="already there"):
            back_up(store, [], target)
    assert store.read_bytes() == before


def test_backup_that_fails_leaves_nothing_to_rely_on(store, tmp_path):
    target = tmp_path / "copy"
    with pytest.raises(StartupError, match="no such store"):
        back_up(tmp_path / "other.db", [], target)
    with no_file_larger_than(store.stat().st_size // 2), pytest.raises(StartupError, match="disk"):
        back_up(store, [], target)
    assert not target.exists()
    with closing(sqlite3.connect(store)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'messages'")
    overwrite(store, (page - 1) * 4096, b"\xa5" * 4096)
    with pytest.raises(StartupError, match="malformed"):
        back_up(store, [], target)
    assert not target.exists()


async def test_postgres_is_referred_to_pg_dump_whose_file_restores(postgres_url, tmp_path):
    with pytest.raises(StartupError, match="pg_dump --format custom --file"):
        admin.backup(Settings(database_url=postgres_url), Namespace(folder=tmp_path / "copy"))
    assert not (tmp_path / "copy").exists()
    with new_postgres() as empty:
        async with running(database_url=postgres_url) as server:
            await (await server.hello(conversation_id="c")).turn("Hello")
            source, target = (url.replace("+psycopg", "") for url in (postgres_url, empty))
            dump = [program("pg_dump"), "--format", "custom", "--file", tmp_path / "dump", source]
            subprocess.run(dump, check=True)
        subprocess.run([program("pg_restore"), "--dbname", target, tmp_path / "dump"], check=True)
        async with running(database_url=empty) as server:
            assert (await (await server.hello(conversation_id="c")).turn("More"))[-1]["turn"] == 2
            assert len(await server.history("c")) == 4
