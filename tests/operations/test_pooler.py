import asyncio

from tests.operations.postgres import pgbouncer
from tests.server import running, until

PICTURE = "tests/pictures/cat.jpg"


async def test_everything_works_behind_a_transaction_pooler(postgres_url, pytestconfig, log):
    async def talk(user):
        wire = await server.hello(user=user, conversation_id="c", resumable=True)
        return [(await wire.turn(f"My cat Miso is {n}."))[-1]["status"] for n in range(8)]

    async def recalls():
        await (await server.hello(user="ann")).turn("What is my cat called?")
        return "Miso" in str(server.chat.prompt)

    async with (
        pgbouncer(postgres_url) as url,
        running(database_url=url, memory=True, tts="none") as server,
    ):
        assert await asyncio.gather(talk("ann"), talk("bob")) == [["completed"] * 8] * 2
        await until(recalls)
        picture = (pytestconfig.rootpath / PICTURE).read_bytes()
        assert (await server.http("POST", "/v1/images?user=ann", data=picture))[0] < 300
        status, exported = await server.http("GET", "/v1/export?user=ann")
        assert status == 200
        assert (await server.http("POST", "/v1/import?user=cat", json=exported))[0] < 300
        assert (await server.http("DELETE", "/v1/me?user=ann"))[0] < 300
        assert [len(await server.history("c", user)) for user in ("ann", "cat")] == [0, 16]
        assert (await server.http("GET", "/healthz"))[0] == 200
    assert not [line for line in log if "database" in line.lower()]
