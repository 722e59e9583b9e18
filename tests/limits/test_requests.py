"""Rate and work at once."""

import asyncio
import re
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import pytest
from fastapi import FastAPI
from starlette.routing import Mount, Route

from tests import daemons
from tests.http.test_access import SECRET
from tests.limits.rig import connection, file_of, head, rest_of
from tests.pictures.rig import plain
from tests.server import running, until
from voice_companion.core.allowances import Rate
from voice_companion.engines.cluster.redis import RedisCluster
from voice_companion.http import site
from voice_companion.node import limits, requests


async def status_of(server, token, path="/v1/reminders", method="GET", **options):
    return (await server.http(method, path, token, **options))[0]


@asynccontextmanager
async def upload_under_way(server, token):
    async with connection(server.url) as (reader, writer):
        writer.write(head("/v1/images", token, "POST", Content_Length=9, Expect="100-continue"))
        assert b"100 Continue" in await reader.readline()
        yield


@pytest.mark.filterwarnings("ignore:Duplicate Operation ID")
async def test_no_route_escapes_the_rate_limit(monkeypatch):
    apps = []
    monkeypatch.setattr(site, "FastAPI", lambda **how: apps.append(FastAPI(**how)) or apps[0])
    async with running(auth_secret=SECRET, requests_per_minute=1) as server:
        [app], token = apps, server.token("ann")

        @app.get("/v2/added-later")
        async def forgets_to_sign_in():
            return {}

        # The gate is FastAPI's, which these kinds of route would pass by.
        assert [r.path for r in app.routes if type(r) in (Mount, Route)] == ["/web"]
        assert await status_of(server, token) == 200
        answers = {}
        for path, methods in app.openapi()["paths"].items():
            for method in methods:
                url = server.url + re.sub(r"\{.*?\}", "x", path)
                headers = {"Authorization": f"Bearer {token}"}
                async with aiohttp.request(method, url, headers=headers) as answer:
                    answers[method, path] = answer.status
                    if answer.status == 429:
                        assert 0 < int(answer.headers["Retry-After"]) <= 60
                        error = (await answer.json())["error"]
                        assert error["code"] == "rate_limited" and "a minute" in error["message"]
        assert {path for (_, path), status in answers.items() if status != 429} == {"/", "/healthz"}
        assert {("get", "/v2/added-later"), ("get", "/v1/export")} <= answers.keys()

        wire = await server.socket()
        await wire.send("hello", token=token)
        error = await wire.next()
        assert (error["code"], error["fatal"]) == ("rate_limited", True) and error["retry_after_ms"]
        assert await status_of(server, server.token("bob")) == 200
        assert await status_of(server, server.token("cat", requests_per_minute=2)) == 200
        assert await status_of(server, server.token("cat", requests_per_minute=2)) == 200


async def test_a_sign_in_brings_the_limits_with_it(monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_PER_MINUTE", 1)
    async with running(auth_secret=SECRET) as online, running() as local:
        assert [await status_of(online, online.token("ann")) for _ in range(2)] == [200, 429]
        assert [await status_of(local, None) for _ in range(2)] == [200, 200]


async def test_a_page_full_of_pictures_is_not_refused():
    async with running(auth_secret=SECRET) as server:
        token = server.token("ann")
        _, picture = await server.http("POST", "/v1/images", token, data=plain())
        url, headers = f"/v1/images/{picture['id']}", {"Authorization": f"Bearer {token}"}
        async with aiohttp.ClientSession(server.url, headers=headers) as page:
            answers = await asyncio.gather(*(page.get(url) for _ in range(60)))
        assert {answer.status for answer in answers} == {200}


@pytest.mark.parametrize("nodes", [1, 2])
async def test_work_at_once_and_rate_count_across_nodes(nodes, monkeypatch):
    monkeypatch.setattr(requests, "WAIT_S", 0.2)
    async with AsyncExitStack() as stack:
        settings = {"auth_secret": SECRET, "requests_at_once": 2}
        if nodes > 1:
            settings["redis_url"] = (await stack.enter_async_context(daemons.redis())).url
        servers = [await stack.enter_async_context(running(**settings)) for _ in range(nodes)]
        one, two = servers[0], servers[-1]
        token = one.token("ann")
        async with upload_under_way(one, token), upload_under_way(one, token):
            status, body = await two.http("GET", "/v1/reminders", token)
            assert status == 429 and "at once" in body["error"]["message"]
            assert await status_of(two, one.token("bob")) == 200

        async def has_room():
            return await status_of(two, token) == 200

        await until(has_room)
        token = one.token("cat", requests_per_minute=2)
        assert [await status_of(node, token) for node in (one, two, two)] == [200, 200, 429]


async def test_places_of_a_dead_node_are_free_and_data_is_served_without_redis():
    async with (
        daemons.redis() as redis,
        running(auth_secret=SECRET, redis_url=redis.url, requests_at_once=1) as server,
    ):
        dead = await RedisCluster.open(redis.url, "dead")
        assert await dead.take_place("ann", 1) is not None
        await dead.aclose()
        assert await status_of(server, server.token("ann")) == 200
        await redis.stop()
        assert await status_of(server, server.token("ann"), "/v1/export") == 200


async def test_erasing_and_importing_have_rates_of_their_own(monkeypatch):
    monkeypatch.setattr(requests, "ERASURES", Rate(1, 3600))
    monkeypatch.setattr(requests, "IMPORTED_BYTES", Rate(1500, 86_400))
    async with running(auth_secret=SECRET) as server:
        token, file = server.token("ann"), file_of("c", ["x" * 1000])
        for expected in ((200, 204), (429, 429)):
            imported = await status_of(server, token, "/v1/import", "POST", data=file)
            assert (imported, await status_of(server, token, "/v1/me", "DELETE")) == expected


async def test_corrections_which_pass_the_quota_have_a_rate_of_their_own(monkeypatch):
    monkeypatch.setattr(requests, "CORRECTIONS", Rate(1, 86_400))
    async with running(auth_secret=SECRET) as server:
        asked = (server.token("ann"), "/v1/memories/x", "PATCH")
        first, second = [await status_of(server, *asked, json={"text": "Tea"}) for _ in range(2)]
        assert first != 429 and second == 429


async def test_a_page_on_another_site_may_read_how_long_to_wait():
    page = "http://localhost:9"
    async with running(auth_secret=SECRET, allowed_origins=page, requests_per_minute=1) as server:
        headers = {"Authorization": f"Bearer {server.token('ann')}", "Origin": page}
        await server.http("GET", "/v1/me", headers=headers)
        async with aiohttp.request("GET", server.url + "/v1/me", headers=headers) as answer:
            assert answer.status == 429
            assert answer.headers["Access-Control-Expose-Headers"] == "Retry-After"


async def test_a_body_that_is_announced_as_too_large_is_refused_with_a_code(server):
    async with connection(server.url) as (reader, writer):
        size = site.MAX_BODY_BYTES + 1
        writer.write(head("/v1/import", None, "POST", Content_Length=size, Connection="close"))
        answer = await rest_of(reader)
    assert answer.startswith(b"HTTP/1.1 413") and b'"code":"too_large"' in answer


async def test_a_client_that_hangs_up_in_a_body_is_no_error_of_the_server(monkeypatch):
    ends, usual = [], site.bounded

    def watched(app):
        async def wrapped(*call):
            ends.extend(await asyncio.gather(usual(app)(*call), return_exceptions=True))

        return wrapped

    monkeypatch.setattr(site, "bounded", watched)
    routes = ["PUT /v1/me/preferences", "PATCH /v1/memories/x", "POST /v1/import"]
    routes += ["POST /v1/images", "POST /v1/personas", "POST /v1/realtime/client_secrets"]
    async with running() as server:
        for method, path in map(str.split, routes):
            async with connection(server.url) as (reader, writer):
                writer.write(head(path, None, method, Content_Length=9, Expect="100-continue"))
                assert b"100 Continue" in await reader.readline()
        await until(lambda: len(ends) == len(routes))
    assert not any(ends)
