import asyncio
import base64
import hmac
import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web

from voice_companion.core.memory.memories import Viewpoint
from voice_companion.core.ports.memory import Outcome
from voice_companion.engines.webhook import Webhook
from voice_companion.memory.outreach import RETRY_S, Outreach

SECRET = "s" * 32
NOON = datetime.now(UTC).replace(hour=12, minute=0).timestamp()
HOUR = 3600


async def told(node, *texts, days_ago=10, user="ann"):
    at = (datetime.now(UTC) - timedelta(days_ago)).isoformat()
    said = [{"role": "user", "text": text, "created_at": at} for text in texts]
    await node.put([{"id": texts[0], "messages": said}], user)
    await node.settle()


async def test_an_event_is_asked_about_once(node):
    await told(node, "My interview is on Friday.")
    claims = await asyncio.gather(*(node.memory.due_follow_up("ann", "mira") for _ in range(4)))
    [due] = filter(None, claims)
    assert due.text == "interview"
    assert await node.memory.due_follow_up("bob", "mira") is None
    await node.memory.settle_follow_up("ann", due.id, Outcome(asked=False))
    assert await node.memory.due_follow_up("ann", "mira") == due
    await node.memory.settle_follow_up("ann", due.id, Outcome(asked=True))
    assert (
        await node.store.follow_ups.claim("ann", Viewpoint(), time.time() + HOUR, unasked=False)
        is None
    )


@pytest.mark.parametrize("days_ago", [0, 90])
async def test_an_event_still_to_come_or_long_past_is_not_asked_about(lone, days_ago):
    await told(lone, "My interview is on Friday.", days_ago=days_ago)
    assert list(await lone.notes()) == ["interview"]
    assert await lone.memory.due_follow_up("ann", "mira") is None


@pytest.mark.parametrize(
    ("later", "days_ago"), [("The interview got cancelled.", 10), ("My interview went well!", 0)]
)
async def test_an_event_that_was_called_off_or_told_about_is_dropped(lone, later, days_ago):
    await told(lone, "My interview is on Friday.")
    await told(lone, later, days_ago=days_ago)
    assert await lone.memory.due_follow_up("ann", "mira") is None


async def test_friday_ends_in_the_users_own_time_zone(lone):
    await lone.memory.remember_timezone("ann", "Asia/Tokyo")
    await lone.memory.remember_timezone("ann", "Nowhere/Land")
    said = {"role": "user", "text": "我周五有个面试。", "created_at": "2026-03-03T03:00:00Z"}
    await lone.put([{"id": "one", "messages": [said]}])
    await lone.settle()
    [follow_up] = (await lone.export())["follow_ups"]
    assert (follow_up["text"], follow_up["due_at"]) == ("面试", "2026-03-06T15:00:00Z")


class Socket:
    def __init__(self, *, is_open=True):
        self.is_open, self.greeted = is_open, []


async def reach_out(node, socket, at, webhook=None):
    async def speak(user):
        """As a session does that is free to ask."""
        due = node.store.follow_ups
        if socket.is_open and (one := await due.claim(user, Viewpoint(), at, unasked=True)):
            socket.greeted.append(user)
            await due.settle(user, one.id, at, Outcome(asked=False, spoke_first=True))
        return socket.is_open

    await Outreach(node.store, speak, webhook, lambda: at).step()


async def test_only_users_who_opted_in_are_spoken_to_and_only_by_one_node(node):
    for user in ("ann", "bob"):
        await told(node, "My exam is tomorrow.", user=user)
    await node.store.follow_ups.prefer("ann", {"proactive": True, "daily_cap": 5})
    socket = Socket()
    await asyncio.gather(*(reach_out(node, socket, NOON) for _ in range(3)))
    assert socket.greeted == ["ann"]
    assert (await node.memory.due_follow_up("ann", "mira")).text == "exam"


async def test_quiet_hours_and_the_daily_cap_hold(node):
    await told(node, "My exam is tomorrow.", "I have a concert on Sunday.")
    await node.store.follow_ups.prefer("ann", {"proactive": True, "timezone": "Asia/Shanghai"})
    socket, counts = Socket(), []
    # Noon in UTC is 20:00 in Shanghai.
    for hours in (3, 11, 13, 14, 38):
        await reach_out(node, socket, NOON + hours * HOUR)
        counts.append(len(socket.greeted))
    assert counts == [0, 0, 1, 1, 2]


@pytest.fixture
async def operator():
    async def receive(request):
        received.append((request.path, request.headers, await request.read()))
        return web.Response(status=statuses.pop(0) if statuses else 204, headers={"Location": "/b"})

    received, statuses = [], []
    runner = web.ServerRunner(web.Server(receive))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    webhook = Webhook(f"http://127.0.0.1:{runner.addresses[0][1]}/a", SECRET.encode())
    yield webhook, received, statuses
    await webhook.aclose()
    await runner.cleanup()


@pytest.mark.parametrize("refusal", [500, 307])
async def test_without_a_socket_a_signed_event_is_sent_until_it_is_taken(lone, operator, refusal):
    webhook, received, statuses = operator
    statuses.append(refusal)
    await told(lone, "My exam is tomorrow.")
    await lone.store.follow_ups.prefer("ann", {"proactive": True})
    for wait in (0, 1, RETRY_S, 3 * RETRY_S):
        await reach_out(lone, Socket(is_open=False), NOON + wait, webhook)
    (_, refused, _), (path, headers, body) = received
    assert (path, refused["webhook-id"]) == ("/a", headers["webhook-id"])
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = base64.b64encode(hmac.digest(SECRET.encode(), signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{digest}"
    assert json.loads(body).items() >= {"type": "follow_up", "user": "ann", "text": "exam"}.items()
