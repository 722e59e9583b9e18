"""How chat, speech and transcription reach an OpenAI-compatible server, and name its faults.

No client retries or follows a redirect, and callers set their own deadlines.
"""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import aiohttp
import httpx2
from openai import APIConnectionError, APIStatusError, AsyncOpenAI, DefaultAioHttpClient, Omit
from pydantic import SecretStr
from pydantic_core import from_json

from voice_companion.core.errors import Code, Fault
from voice_companion.proxy import proxy_for

CONNECT_S = 5
KEEP_S = 50
RETRY_S = 0.5
"""For a server that is briefly down, and does not say for how long."""

_BRIEFLY_DOWN = (502, 503, 504, 529)
_UNREACHABLE = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_HINTS = {
    401: "check its API key",
    402: "the account has no credit",
    403: "its API key may not do this",
    404: "check its base URL and model name",
    429: "it is limiting requests",
}


class _Client(AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | Omit]:
        # The library's own would add what OPENAI_* variables hold, whichever server this is.
        return {**_headers(self.api_key)}


def connect(base_url: str, api_key: SecretStr | None) -> AsyncOpenAI:
    return _Client(
        base_url=base_url,
        api_key=_key(api_key),
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=CONNECT_S, pool=CONNECT_S),
        http_client=DefaultAioHttpClient(
            follow_redirects=False,
            # 0 is aiohttp's "no limit": admission already bounds the turns.
            limits=httpx2.Limits(max_connections=0, keepalive_expiry=KEEP_S),
            trust_env=False,
            proxy=proxy_for(base_url),
            verify=httpx2.create_ssl_context(),
        ),
    )


class BareClient:
    """For speech, whose request for each chunk makes the openai client a sixth of a turn's CPU."""

    def __init__(self, base_url: str, api_key: SecretStr | None) -> None:
        self._base = urlsplit(base_url)
        self._headers = _headers(_key(api_key)) | {"Accept": "application/octet-stream"}
        self._proxy = proxy_for(base_url)
        self._tls = httpx2.create_ssl_context()
        self._session: aiohttp.ClientSession | None = None

    async def request(
        self, method: str, path: str, body: Mapping[str, object] | None = None
    ) -> aiohttp.ClientResponse:
        """Use the response with `async with`: leaving it early hangs up."""
        # An engine may be built in a thread, but a session needs the event loop.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_S, ssl=self._tls),
            headers=self._headers,
            proxy=self._proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_S),
        )
        url = self._base._replace(path=self._base.path.rstrip("/") + path).geturl()
        return await self._session.request(method, url, json=body, allow_redirects=False)

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


def was_dropped(error: Exception) -> bool:
    """The server hung up without an answer, as when it closes an idle connection that is reused."""
    is_early = isinstance(error, APIConnectionError | aiohttp.ClientConnectionError)
    return is_early and not isinstance(_cause(error), _UNREACHABLE)


def fault_of(error: Exception, code: Code, server: str) -> Fault:
    """What went wrong with `server` ("The chat server"), in words that are safe to pass on."""
    match cause := _cause(error):
        case Fault():
            return cause
        case APIStatusError(response=response):
            return refusal(response.status_code, response.headers, response.content, code, server)
        case _ if isinstance(cause, _UNREACHABLE):
            return Fault(code, f"{server} could not be reached.")
        case TimeoutError():
            return Fault(code, f"{server} did not answer in time.")
        case json.JSONDecodeError() | UnicodeError():
            return Fault(code, f"{server} sent something that could not be read.")
    name = type(cause).__name__
    return Fault(code, f"The connection to {server[0].lower()}{server[1:]} failed ({name}).")


def refusal(status: int, headers: Mapping[str, str], body: bytes, code: Code, server: str) -> Fault:
    """The server's own message is left out, because it may quote the key or the conversation."""
    named = ""
    with suppress(ValueError, AttributeError):
        answer = from_json(body)
        if re.fullmatch(r"[a-z_]{3,40}", name := str(answer.get("error", answer).get("code"))):
            named = f" ({name})"
    hint = f": {_HINTS[status]}" if status in _HINTS else ""
    message = f"{server} answered {status}{named}{hint}."
    if (wait_s := _retry_after(headers)) is None and status in _BRIEFLY_DOWN:
        wait_s = RETRY_S
    return Fault(code, message, retry_after_s=wait_s)


def _cause(error: BaseException) -> BaseException:
    """The openai client wraps aiohttp's errors twice, and calls a dropped connection a timeout."""
    while isinstance(error, APIConnectionError | httpx2.TransportError) and error.__cause__:
        error = error.__cause__
    return error


def _key(api_key: SecretStr | None) -> str:
    # Without a key of ours, the openai client would send OPENAI_API_KEY.
    return api_key.get_secret_value() if api_key else "none"


def _headers(key: str) -> dict[str, str]:
    return {
        "Accept": "application/json",
        # Streams are read raw, and a compressor would hold their pieces back.
        "Accept-Encoding": "identity",
        "Content-Type": "application/json",
        "User-Agent": "voice-companion",
        "Authorization": f"Bearer {key}",
    }


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
