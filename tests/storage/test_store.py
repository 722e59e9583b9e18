import asyncio
import sqlite3
import sys
from asyncio.subprocess import PIPE
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from tests.server import environment, running
from voice_companion.core.errors import StartupError
from voice_companion.storage.all_tables import metadata
from voice_companion.storage.database import locate
from voice_companion.storage.move import move_store
from voice_companion.storage.schema import open_database

MIGRATE = """
import sys
from voice_companion.storage import database, schema
schema.migrate(database.Database(database.locate(sys.argv[1], None)).engine)
"""


async def test_migrations_build_the_tables_that_the_code_uses(database):
    assert (
        await database.read(lambda db: compare_metadata(MigrationContext.configure(db), metadata))
        == []
    )


async def test_store_of_a_newer_release_is_refused(database, database_url):
    await database.write(
        lambda db: db.exec_driver_sql("UPDATE alembic_version SET version_num='9'")
    )
    with pytest.raises(StartupError, match="newer release"):
        await open_database(locate(database_url, None))


@pytest.mark.parametrize("kind", ["newer", "not a database"])
async def test_refused_file_is_left_untouched(tmp_path, kind):
    path = tmp_path / "companion.db"
    if kind == "newer":
        with closing(sqlite3.connect(path)) as db:
            db.executescript("CREATE TABLE alembic_version AS SELECT '9' AS version_num")
    else:
        path.write_text("My shopping list\n" * 100)
    before = path.read_bytes()
    with pytest.raises(StartupError, match=kind):
        await open_database(locate(None, tmp_path))
    assert path.read_bytes() == before


async def test_nodes_that_start_together_migrate_once(postgres_url):
    async def start():
        child = await asyncio.create_subprocess_exec(sys.executable, "-c", MIGRATE, postgres_url)
        return await child.wait()

    assert await asyncio.gather(start(), start()) == [0, 0]


async def test_moved_store_is_whole_and_goes_on_in_postgres(tmp_path, postgres_url):
    async with running(data_dir=tmp_path, memory=True) as server:
        wire = await server.hello(conversation_id="c")
        await wire.turn("My cat is called Miso. 我住在成都。", request_id="r")
        _, exported = await server.http("GET", "/v1/export")
    # A process of its own, which has imported only what the command does.
    command = (sys.executable, "-m", "voice_companion", "move", "--to", postgres_url)
    child = await asyncio.create_subprocess_exec(
        *command, env=environment({"data_dir": tmp_path}), cwd=tmp_path, stdout=PIPE
    )
    assert b"2 messages and 0 facts" in (await child.communicate())[0]
    move = (move_store, tmp_path / "companion.db", locate(postgres_url, None))
    with pytest.raises(StartupError, match="already holds data"):
        await asyncio.to_thread(*move)
    async with running(database_url=postgres_url, memory=True) as server:
        assert (await server.http("GET", "/v1/export"))[1]["conversations"] == exported[
            "conversations"
        ]
        assert (await (await server.hello(conversation_id="c")).turn("More"))[-1]["turn"] == 2
        await (await server.hello()).turn("What is my cat called?")
        assert "Miso" in str(server.chat.prompt)
