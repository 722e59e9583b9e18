"""A sign-in service's public keys, fetched from its JWKS URL."""

import asyncio
import time
from contextlib import suppress

import aiohttp
import jwt
from loguru import logger
from pydantic_core import from_json

from voice_companion.core.errors import Fault
from voice_companion.http.auth import SERVICE_ALGORITHMS
from voice_companion.proxy import proxy_for

DEADLINE_S = 5
MAX_BYTES = 256 * 1024
REFRESH_S = 600
"""So long can a key that the service has withdrawn still be trusted."""
PAUSE_S = 5
"""Between fetches that callers cause: anyone can send a token that names an unknown key."""


class KeySet:
    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: list[jwt.PyJWK] = []
        self._reachable = False
        self._fetching = asyncio.Lock()
        self._fetches = 0
        self._paused_until = 0.0

    async def run(self) -> None:
        """Keeps the keys fresh until cancelled, so that a known key never waits for a fetch."""
        while True:
            async with self._fetching:
                await self._fetch()
            await asyncio.sleep(REFRESH_S if self._reachable else REFRESH_S / 10)

    async def find(self, key_id: str | None) -> jwt.PyJWK:
        if self._known(key_id) is None and time.monotonic() >= self._paused_until:
            before = self._fetches
            async with self._fetching:
                if self._fetches == before:
                    await self._fetch()
                    self._paused_until = time.monotonic() + PAUSE_S
        if key := self._known(key_id):
            return key
        if self._reachable:
            raise Fault("unauthorized", "The token names an unknown key (kid).")
        message = "The sign-in service's keys cannot be fetched now."
        raise Fault("unavailable", message, retry_after_s=PAUSE_S)

    def _known(self, key_id: str | None) -> jwt.PyJWK | None:
        if key_id is None and len(self._keys) == 1:
            return self._keys[0]
        return next((key for key in self._keys if key.key_id == key_id), None)

    async def _fetch(self) -> None:
        """The old keys outlast a failure, so that the service's outage signs nobody out."""
        try:
            async with asyncio.timeout(DEADLINE_S):
                self._keys, self._reachable = _signing_keys(await self._download()), True
            if not self._keys:
                logger.warning("COMPANION_AUTH_JWKS_URL: it lists no RS256 or ES256 signing key")
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            self._reachable = False
            # The client's own messages can quote the URL, and so a key in its query.
            cause = error if type(error) is ValueError else type(error).__name__
            logger.warning("COMPANION_AUTH_JWKS_URL: the keys cannot be fetched: {}", cause)
        self._fetches += 1

    async def _download(self) -> bytes:
        # A redirect could lead from HTTPS to a server that the operator never named.
        asking = aiohttp.request(
            "GET", self._url, allow_redirects=False, proxy=proxy_for(self._url)
        )
        async with asking as response:
            if response.status != 200:
                raise ValueError(f"the service answered {response.status}")
            body = b""
            async for block in response.content.iter_any():
                if len(body := body + block) > MAX_BYTES:
                    raise ValueError(f"the answer has more than {MAX_BYTES} bytes")
            return body


def _signing_keys(body: bytes) -> list[jwt.PyJWK]:
    found = from_json(body)
    if not isinstance(found, dict) or not isinstance(found.get("keys"), list):
        raise ValueError("the answer is not a JSON Web Key Set")
    keys = []
    for entry in found["keys"]:
        # With `d` it is a private key, which anyone could now sign with.
        if isinstance(entry, dict) and entry.get("use", "sig") == "sig" and "d" not in entry:
            with suppress(jwt.PyJWTError, ValueError, TypeError, KeyError, NotImplementedError):
                keys.append(jwt.PyJWK(entry))
    return [key for key in keys if key.algorithm_name in SERVICE_ALGORITHMS]
