"""Who gets in, as whom, and with which persona."""

import json
import time

import openai
import pytest
from fastapi import FastAPI
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.http.hosting import companion_like, hosted
from tests.realtime.rig import SECRET, WEATHER, calling, check, client_of, said, serving
from voice_companion import Identity
from voice_companion.storage.client_secrets import SqlClientSecrets
from voice_companion.transports.realtime import client_secrets


async def minted(server, key="unused", **options):
    async with client_of(server, key) as client:
        return await client.realtime.client_secrets.create(**options)


async def refusal(server, key, **options):
    async with calling(server, key, **options) as caller:
        with pytest.raises(ConnectionClosed):
            await caller.next()
        return caller.opening["error"]["code"]


def socket_of(server, **options):
    return connect(f"{server.url.replace('http', 'ws')}/v1/realtime", proxy=None, **options)


async def test_the_model_names_a_persona_in_the_url_or_before_the_talk_begins(server):
    async with calling(server, model="Rowan") as caller:
        assert caller.opening["session"]["model"] == "rowan"
        assert (await caller.update(model="gpt-realtime"))["model"] == "rowan"

    async with calling(server, model="gpt-realtime") as caller:
        assert caller.opening["session"]["model"] == "mira"
        assert (await caller.update(model="rowan", instructions="Be brief."))["model"] == "rowan"
        assert "Rowan is an AI" in caller.seen[-1]["companion"]["text"]
        await caller.ask("Hello")
        system = server.chat.prompt[0]["content"]
        assert system.startswith("You are Rowan") and "Be brief." in system
        assert (await caller.update(model="mira"))["model"] == "rowan"


async def test_on_loopback_it_needs_no_key_and_takes_no_other_origin(server):
    async with socket_of(server) as socket:
        assert json.loads(await socket.recv())["type"] == "session.created"
    with pytest.raises(InvalidStatus, match="403"):
        await socket_of(server, origin="https://elsewhere.example")

    async with calling(server, (await minted(server, extra_query={"user": "ann"})).value) as caller:
        await caller.ask("Hello")
        assert await caller.history(user="ann") and not await caller.history()


async def test_a_conversation_goes_on_over_either_transport(server):
    wire = await server.hello(conversation_id="ours")
    await wire.turn("My cat is Miso.")
    async with calling(server, conversation_id="ours", timezone="Asia/Tokyo") as caller:
        assert (await wire.first("error"))["code"] == "taken_over"
        await caller.ask("What is she called?")
    assert "Miso" in (prompt := json.dumps(server.chat.prompt)) and "for the user" in prompt


async def test_the_sign_in_and_its_limits_are_those_of_the_other_socket():
    async with serving(auth_secret=SECRET, allowed_origins=["https://app.example"]) as server:
        token = server.token("ann", connections=1)
        assert await refusal(server, "sk-wrong") == "unauthorized"
        assert await refusal(server, server.token("ann", -5)) == "token_expired"
        with pytest.raises(InvalidStatus, match="403"):
            await socket_of(server, origin="https://elsewhere.example")

        offered = ["realtime", f"openai-insecure-api-key.{token}", "openai-agents-sdk.0.20.0"]
        async with socket_of(server, origin="https://app.example", subprotocols=offered) as socket:
            assert socket.subprotocol == "realtime"
            assert json.loads(await socket.recv())["type"] == "session.created"
            assert await refusal(server, token) == "too_many_connections"
            secret = await minted(server, token)
            assert await refusal(server, secret.value) == "too_many_connections"

        async with calling(server, server.token("bob", 2), user="ann") as caller:
            assert (await caller.first("error"))["error"]["code"] == "token_expired"


async def test_a_client_secret_opens_a_socket_on_another_node_and_nothing_else(postgres_url):
    def authenticate(token):
        """It would let any token in."""
        return Identity(token, context="Her name is Ann.", operator=True) if token else None

    shared = {"authenticate": authenticate, "database_url": postgres_url}
    async with serving(**shared) as one, serving(**shared) as other:
        session = {"type": "realtime", "model": "rowan", "instructions": "Be brief."}
        secret = await minted(one, "ann", session=session | {"tools": [WEATHER]})
        type(secret).model_validate(secret.to_dict())
        assert secret.value.startswith("ek_") and abs(secret.expires_at - time.time() - 600) < 60

        async with calling(other, secret.value, user="bob") as caller:
            assert caller.opening["session"]["tools"] == [WEATHER]
            await caller.ask("Hello")
            assert await caller.history(token="ann")
        system = other.chat.prompt[0]["content"]
        assert all(words in system for words in ("You are Rowan", "Be brief.", "name is Ann."))

        with pytest.raises(openai.AuthenticationError):
            await minted(other, secret.value)
        for path in ("/v1/conversations", "/v1/export", "/metrics"):
            assert (await other.http("GET", path, secret.value))[0] == 401
        wire = await other.socket()
        await wire.send("hello", token=secret.value)
        assert (await wire.next())["code"] == "unauthorized"


async def test_a_client_secret_is_short_lived_and_goes_with_its_user(monkeypatch):
    async with serving(auth_secret=SECRET) as server:
        token = server.token("ann", 300)
        assert (await server.http("POST", "/v1/realtime/client_secrets"))[0] == 401
        for seconds in (9, 7201):
            with pytest.raises(openai.BadRequestError, match=r"expires_after\.seconds"):
                await minted(server, token, expires_after={"seconds": seconds})
        secret = await minted(server, token, expires_after={"seconds": 7200})
        assert secret.expires_at <= time.time() + 300
        assert await refusal(server, f"ek_{'0' * 48}") == "unauthorized"

        brief = await minted(server, token, expires_after={"seconds": 10})
        async with calling(server, brief.value) as caller:
            with monkeypatch.context() as later:
                later.setattr(time, "time", lambda now=time.time: now() + 11)
                assert await refusal(server, brief.value) == "token_expired"
                assert said(await caller.ask("A socket that is open stays open."))

        assert (await server.http("DELETE", "/v1/me", token))[0] == 204
        assert await refusal(server, secret.value) == "unauthorized"

        monkeypatch.setattr(client_secrets, "MAX_PER_USER", 1)
        await minted(server, token)
        with pytest.raises(openai.RateLimitError):
            await minted(server, token)


async def test_the_store_drops_expired_secrets_and_counts_each_users_own(database):
    store, soon = SqlClientSecrets(database), time.time() + 60
    assert await store.put("old", "ann", "{}", time.time() - 1, 1)
    assert await store.put("new", "ann", "{}", soon, 1)
    assert not await store.put("more", "ann", "{}", soon, 1)
    assert await store.put("bobs", "bob", "{}", soon, 1)
    assert [await store.get(name) for name in ("old", "new", "more")] == [None, ("{}", soon), None]


async def test_it_works_under_a_prefix(server, tmp_path):
    companion = companion_like(server, tmp_path)
    app = FastAPI(lifespan=companion.lifespan)
    app.mount("/companion", companion.app)
    async with hosted(app) as at:
        mounted = at("/companion")
        async with calling(mounted, (await minted(mounted)).value) as caller:
            assert said(await caller.ask("Hello"))
    check(caller.seen)


async def test_a_draining_server_says_why_it_closes(server, caller):
    await server.companion.drain()
    assert (await caller.first("error"))["error"]["code"] == "shutting_down"
    with pytest.raises(ConnectionClosed, match="1012"):
        await caller.next()
