from io import BytesIO

from sqlalchemy import insert

from tests.http.test_access import SECRET
from tests.limits.rig import file_of, store_history
from tests.pictures.rig import plain
from tests.server import running
from voice_companion.storage.database import locate
from voice_companion.storage.memory.tables import facts
from voice_companion.storage.schema import open_database
from voice_companion.storage.tables import metadata, turns
from voice_companion.storage.usage import SqlUsage

LONG = "字" * 33_000
"""99 kB."""


async def code_of(server, token, path, method="POST", **options):
    status, body = await server.http(method, path, token, **options)
    return body["error"]["code"] if status >= 400 else status


async def test_at_the_quota_nothing_is_added_or_lost_and_deleting_makes_room(tmp_path):
    database = await open_database(locate(None, tmp_path))
    await store_history(database, "ann", "old", ["x" * 94_880] * 11)
    await database.close()
    async with running(auth_secret=SECRET, data_dir=tmp_path, storage_mb=1, tts="none") as server:
        token = server.token("ann")
        wire = await server.hello(token=token, conversation_id="c")
        answered = []
        for number in range(40):
            await wire.send("text", text=(text := f"Message {number}"), request_id=str(number))
            if (last := await wire.first("done", "error"))["type"] == "error":
                break
            answered.append(text)
        assert 2 < len(answered) < 10
        assert (last["code"], last["fatal"]) == ("quota_exceeded", False) and "1 MB" in last[
            "message"
        ]
        assert [
            text for role, text in await server.history("c", token=token) if role == "user"
        ] == answered

        await wire.send("text", text=answered[-1], request_id=str(len(answered) - 1))
        assert (await wire.first("error"))["code"] == "duplicate_request"
        _, before = await server.http("GET", "/v1/export", token)
        await wire.send("text", text="I am going to kill myself tonight.")
        assert (await wire.next())["kind"] == "crisis"
        assert (await wire.next())["code"] == "quota_exceeded"
        for path, body in (
            ("/v1/images", BytesIO(plain())),
            ("/v1/personas", '{"name": "Kit", "character": "A cat."}'),
            ("/v1/import", file_of("new", ["Hi"])),
        ):
            assert await code_of(server, token, path, data=body) == "quota_exceeded"
        assert (await server.http("GET", "/v1/export", token))[1] == before
        assert len(before["conversations"][0]["messages"]) == 11

        for other in (server.token("bob"), server.token("ann", storage_mb=2)):
            assert (await (await server.hello(token=other)).turn("Hi"))[-1]["status"] == "completed"
        assert await code_of(server, token, "/v1/conversations/old", "DELETE") == 204
        assert (await wire.turn("Hi"))[-1]["status"] == "completed"


async def test_an_import_that_does_not_fit_changes_nothing_and_one_sent_again_fits():
    async with running(auth_secret=SECRET, storage_mb=1) as server:
        token, first = server.token("ann"), file_of("one", [LONG] * 7)
        assert await code_of(server, token, "/v1/import", data=first) == 200
        assert await code_of(server, token, "/v1/import", data=first) == 200
        for texts in ([LONG] * 7, [""] * 4000):
            status, body = await server.http(
                "POST", "/v1/import", token, data=file_of("two", texts)
            )
            assert status == 409 and "room for 0.3 MB" in body["error"]["message"]
        _, listed = await server.http("GET", "/v1/conversations", token)
        assert [one["id"] for one in listed["conversations"]] == ["one"]


async def test_every_table_of_users_data_is_measured_in_bytes(database):
    owned = {t.name for t in metadata.sorted_tables if {"user_id", "conversation"} & {*t.c.keys()}}
    assert set(metadata.tables) == owned
    measure = SqlUsage(database).measure
    key, _ = await store_history(database, "ann", "c", [LONG])
    assert 99_000 < await measure("ann") < 100_000
    turn = {
        "conversation": key,
        "number": 1,
        "status": "parked",
        "node": "n",
        "chunks": ["x" * 5000],
    }
    fact = {"user_id": "ann", "id": "f", "text": "x" * 1000, "created_at": 0}
    await database.write(
        lambda db: [db.execute(insert(turns), turn), db.execute(insert(facts), fact)]
    )
    assert 105_000 < await measure("ann") < 106_000
    assert await measure("bob") == 0
