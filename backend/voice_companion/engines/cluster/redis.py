"""A cluster joined by Redis or Valkey. It holds no text and no ids, and may lose all it has."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from hashlib import blake2b
from typing import Self

from loguru import logger
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from voice_companion import telemetry
from voice_companion.core.allowances import Rate
from voice_companion.core.errors import Fault, StartupError, too_many_connections
from voice_companion.core.ports.cluster import SITTING_GAP_S, WINDOW_S, Seat, Signal, TurnCount
from voice_companion.core.ports.store import Address

DEADLINE_S = 3
BEAT_S = 2
SILENT_S = 10
SEATS_KEPT_S = 7 * 86400
RETRY_S = 0.5
PLACE_KEPT_S = 300
"""So long can a place that could not be given back stay taken."""

# A killed process loses its subscription at once; a lost machine, its heartbeat soon after.
_ALIVE = """
local function alive(node)
  local name = 'companion:node:' .. node
  return redis.call('EXISTS', name) == 1 and redis.call('PUBSUB', 'NUMSUB', name)[2] > 0
end
"""
_IS_ALIVE = _ALIVE + "return alive(ARGV[1]) and 1 or 0"
_CLAIM = f"""{_ALIVE}
local held, count, before = redis.call('HGETALL', KEYS[1]), 0, ''
for i = 1, #held, 2 do
  if not alive(string.match(held[i + 1], '%w+')) then redis.call('HDEL', KEYS[1], held[i])
  elseif held[i] == ARGV[1] then before = held[i + 1]
  else count = count + 1 end
end
if before == '' and ARGV[3] ~= '' and count >= tonumber(ARGV[3]) then return false end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('EXPIRE', KEYS[1], {SEATS_KEPT_S})
return before
"""
_RECLAIM = f"""
redis.call('HSETNX', KEYS[1], ARGV[1], ARGV[2])
redis.call('EXPIRE', KEYS[1], {SEATS_KEPT_S})
return redis.call('HGET', KEYS[1], ARGV[1])
"""
_RELEASE = """
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end
"""
_COUNT_TURN = f"""
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local kept = redis.call('HMGET', KEYS[1], 'began', 'last', 'window', 'turns')
local began, last, window, turns = kept[1] or now, kept[2] or now, kept[3] or now, kept[4] or 0
if now - window >= {WINDOW_S * 1000} then window, turns = now, 0 end
redis.call('HSET', KEYS[1], 'began', began, 'last', now, 'window', window, 'turns', turns + 1)
redis.call('EXPIRE', KEYS[1], {SITTING_GAP_S})
return {{turns + 1, window + {WINDOW_S * 1000} - now, last - began, now - began}}
"""
_COUNT_GUESS = f"""
local guesses = redis.call('INCR', KEYS[2])
if guesses == 1 then redis.call('EXPIRE', KEYS[2], {WINDOW_S}) end
local kept = redis.call('HMGET', KEYS[1], 'window', 'turns')
local is_open = kept[1] and redis.call('TIME')[1] * 1000 - kept[1] < {WINDOW_S * 1000}
return guesses + (is_open and kept[2] or 0)
"""
_NOW = """
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
"""
_TAKE = f"""{_NOW}
local whole_at = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + ARGV[1]
local wait = whole_at - now - ARGV[2]
if wait > 0.001 then return math.ceil(wait * 1000) end
redis.call('SET', KEYS[1], string.format('%.6f', whole_at), 'EX', math.ceil(whole_at - now) + 1)
return 0
"""
_TAKE_PLACE = f"""{_ALIVE}{_NOW}
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - {PLACE_KEPT_S})
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then
  for _, place in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
    if not alive(string.match(place, '%w+')) then redis.call('ZREM', KEYS[1], place) end
  end
  if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
end
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('EXPIRE', KEYS[1], {PLACE_KEPT_S})
return 1
"""


class RedisCluster:
    def __init__(self, redis: Redis, node: str) -> None:
        self.node = node
        self._redis = redis
        self._claim = redis.register_script(_CLAIM)
        self._reclaim = redis.register_script(_RECLAIM)
        self._release = redis.register_script(_RELEASE)
        self._is_alive = redis.register_script(_IS_ALIVE)
        self._count_turn = redis.register_script(_COUNT_TURN)
        self._count_guess = redis.register_script(_COUNT_GUESS)
        self._take = redis.register_script(_TAKE)
        self._take_place = redis.register_script(_TAKE_PLACE)
        self._places = itertools.count()
        self._held: dict[Seat, Address] = {}
        self._unreleased: dict[Seat, Address] = {}

    @classmethod
    async def open(cls, url: str, node: str) -> Self:
        try:
            # The one retry replaces a pooled connection that a restart of the server closed.
            pool = BlockingConnectionPool.from_url(
                url, decode_responses=True, max_connections=16, retry=Retry(NoBackoff(), 1)
            )
        except ValueError:
            raise StartupError(
                "COMPANION_REDIS_URL: must be a URL that starts with redis://, rediss:// or unix://"
            ) from None
        cluster = cls(Redis.from_pool(pool), node)
        try:
            async with asyncio.timeout(DEADLINE_S):
                await cluster._beat()
        except (RedisError, OSError) as error:
            await cluster.aclose()
            cause = type(error).__name__
            raise StartupError(f"COMPANION_REDIS_URL: could not use the server ({cause})") from None
        return cluster

    async def claim(self, address: Address, seat: Seat, limit: int | None) -> Seat | None:
        self._held[seat] = address
        async with _call():
            before = await self._claim(
                [_seats(address.user)], [*_entry(address, seat), limit or ""]
            )
        if before is None:
            raise too_many_connections(limit or 0)
        return _seat(before) if before and _seat(before) != seat else None

    async def release(self, address: Address, seat: Seat) -> None:
        self._held.pop(seat, None)
        try:
            async with _call():
                await self._release([_seats(address.user)], _entry(address, seat))
        except Fault:
            self._unreleased[seat] = address

    async def seats(self, user: str) -> list[Seat]:
        async with _call():
            seats = [_seat(str(seat)) for seat in await self._redis.hvals(_seats(user))]
        return [seat for seat in seats if await self.alive(seat.node)]

    async def signal(self, seat: Seat, signal: Signal) -> None:
        async with _call():
            await self._redis.publish(_node(seat.node), f"{seat.number} {signal}")

    async def alive(self, node: str) -> bool:
        async with _call():
            return bool(await self._is_alive([], [node]))

    async def count_turn(self, user: str) -> TurnCount:
        async with _call():
            turns, *times_ms = await self._count_turn([_turns(user)])
        return TurnCount(turns, *(ms / 1000 for ms in times_ms))

    async def count_guess(self, user: str) -> int:
        async with _call():
            return int(
                await self._count_guess([_turns(user), f"companion:guesses:{_digest(user)}"])
            )

    async def take(self, user: str, kind: str, amount: int, rate: Rate) -> float:
        costs_s = amount / rate.burst * rate.refill_s
        async with _call():
            key = f"companion:{kind}:{_digest(user)}"
            return int(await self._take([key], [costs_s, rate.refill_s])) / 1000

    async def take_place(self, user: str, limit: int) -> int | None:
        place = next(self._places)
        async with _call():
            is_free = await self._take_place([_places(user)], [f"{self.node}:{place}", limit])
        return place if is_free else None

    async def leave_place(self, user: str, place: int) -> None:
        with suppress(Fault):
            async with _call():
                await self._redis.zrem(_places(user), f"{self.node}:{place}")

    async def run(self, deliver: Callable[[Seat, Signal], None]) -> None:
        while True:
            with suppress(Fault):
                await self._listen(deliver)
            await asyncio.sleep(RETRY_S)

    async def aclose(self) -> None:
        await self._redis.aclose()

    async def _listen(self, deliver: Callable[[Seat, Signal], None]) -> None:
        clock, beat_at = asyncio.get_running_loop().time, 0.0
        async with self._redis.pubsub() as channel:
            async with _call():
                await channel.subscribe(_node(self.node))
            while True:
                async with _call(BEAT_S + DEADLINE_S):
                    message = await channel.get_message(timeout=BEAT_S)
                kind = message["type"] if message else None
                if message and kind == "message":
                    number, signal = message["data"].split()
                    deliver(Seat(self.node, int(number)), signal)
                if kind == "subscribe" or clock() >= beat_at:
                    beat_at = clock() + BEAT_S
                    async with _call():
                        remembered = await self._beat()
                    await self._mend(deliver, forgotten=kind == "subscribe" or not remembered)

    async def _beat(self) -> bool:
        return await self._redis.set(_node(self.node), 1, ex=SILENT_S, get=True) is not None

    async def _mend(self, deliver: Callable[[Seat, Signal], None], *, forgotten: bool) -> None:
        """After an outage, the server may lack this node's seats, or hold ones that are gone."""
        for seat in list(self._unreleased):
            await self.release(self._unreleased.pop(seat), seat)
        for seat in list(self._held) if forgotten else ():
            if address := self._held.get(seat):
                async with _call():
                    owner = await self._reclaim([_seats(address.user)], _entry(address, seat))
                if _seat(owner) != seat:
                    deliver(seat, "taken_over")


@asynccontextmanager
async def _call(deadline_s: float = DEADLINE_S) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(deadline_s):
            yield
    except (RedisError, OSError) as error:
        telemetry.engine_failed("redis", "unavailable")
        logger.error("Redis failed: {}", type(error).__name__)
        raise Fault("unavailable", "Redis is not available.", retry_after_s=1) from None


def _node(node: str) -> str:
    return f"companion:node:{node}"


def _digest(name: str) -> str:
    """So that an erased user's id is not left here, while erasing resets none of their limits."""
    return blake2b(name.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def _seats(user: str) -> str:
    return f"companion:seats:{_digest(user)}"


def _turns(user: str) -> str:
    return f"companion:turns:{_digest(user)}"


def _places(user: str) -> str:
    return f"companion:places:{_digest(user)}"


def _entry(address: Address, seat: Seat) -> list[str]:
    return [_digest(address.conversation), f"{seat.node}:{seat.number}"]


def _seat(text: str) -> Seat:
    node, _, number = text.partition(":")
    return Seat(node, int(number))
