"""Signed events to the operator's server, with the headers of Standard Webhooks."""

import base64
import hmac
import json
import time
from collections.abc import Mapping
from typing import Any

import aiohttp
from loguru import logger

from voice_companion import telemetry
from voice_companion.proxy import proxy_for

DEADLINE_S = 10


class Webhook:
    def __init__(self, url: str, key: bytes) -> None:
        self._url, self._key, self._proxy = url, key, proxy_for(url)
        self._session: aiohttp.ClientSession | None = None

    async def send(self, event_id: str, event: Mapping[str, Any]) -> bool:
        body, now = json.dumps(event).encode(), str(int(time.time()))
        digest = hmac.digest(self._key, f"{event_id}.{now}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }
        if self._session is None:
            self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(DEADLINE_S))
        try:
            # A redirect would take the user's words to a server that the operator never named.
            posting = self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False, proxy=self._proxy
            )
            async with posting as response:
                if 200 <= response.status < 300:
                    return True
                cause = f"HTTP {response.status}"
        except (aiohttp.ClientError, TimeoutError) as error:
            # Its message can quote the URL, which may hold a secret.
            cause = type(error).__name__
        telemetry.engine_failed("webhook", "unavailable")
        logger.warning("The webhook did not take an event: {}", cause)
        return False

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()
