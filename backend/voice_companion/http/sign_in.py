"""Who a caller is. The socket and the routes both ask here."""

import asyncio
import inspect
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial

from loguru import logger
from starlette.datastructures import Headers

from voice_companion.core.errors import Fault
from voice_companion.core.identity import Authenticate, Identity, flaw
from voice_companion.http import auth
from voice_companion.logs import describe
from voice_companion.settings import Settings
from voice_companion.transports.native.client_messages import LOCAL_USER

AUTHENTICATE_S = 5
AUTHENTICATE_THREADS = 16
CLIENT_SECRET = re.compile("ek_[0-9a-f]{48}")


def bearer_of(headers: Headers) -> str | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


class SignIn:
    def __init__(self, source: Callable[[str | None], Awaitable[Identity]] | None) -> None:
        self._source = source

    @property
    def required(self) -> bool:
        return self._source is not None

    async def identify(self, token: str | None, named_user: str | None) -> Identity:
        """Raises `Fault`. `named_user` counts only where no sign-in is required."""
        if token and CLIENT_SECRET.fullmatch(token):
            raise Fault("unauthorized", "A client secret only opens a socket at /v1/realtime.")
        if self._source is None:
            return auth.named(named_user or LOCAL_USER)
        identity = await self._source(token or None)
        if identity.expires_at is not None and identity.expires_at <= time.time():
            raise auth.expired()
        return identity


@asynccontextmanager
async def open_sign_in(
    settings: Settings, authenticate: Authenticate | None
) -> AsyncIterator[SignIn]:
    if authenticate:
        # A token that got in without being shown to the app would bypass its bans.
        if settings.auth_secret or settings.auth_jwks_url:
            logger.warning("The app's authenticate decides alone; COMPANION_AUTH_… is not used")
        # Its own, so that a slow sign-in takes no thread from the engines.
        threads = ThreadPoolExecutor(AUTHENTICATE_THREADS, "authenticate")
        try:
            yield SignIn(partial(_ask_app, authenticate, threads))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    elif settings.auth_jwks_url:
        from voice_companion.http.key_set import KeySet

        keys = KeySet(settings.auth_jwks_url)
        refreshing = asyncio.create_task(keys.run())
        try:
            yield SignIn(auth.TokenReader(settings, keys).read)
        finally:
            refreshing.cancel()
            await asyncio.wait([refreshing])
    else:
        yield SignIn(auth.TokenReader(settings, None).read if settings.auth_secret else None)


async def _ask_app(authenticate: Authenticate, threads: Executor, token: str | None) -> Identity:
    deadline = asyncio.timeout(AUTHENTICATE_S)
    try:
        async with deadline:
            answer = await _call(authenticate, threads, token)
    except Fault:
        raise
    except Exception as error:
        late = f"took more than {AUTHENTICATE_S} s"
        raise _failed(late if deadline.expired() else f"raised {describe(error)}") from None
    if answer is None:
        reason = "The app refused the token." if token else "This server needs a token."
        raise Fault("unauthorized", reason)
    if not isinstance(answer, Identity):
        raise _failed(f"returned {type(answer).__name__}, not an Identity or None")
    if found := flaw(answer):
        raise _failed(f"returned an Identity whose {' '.join(found)}")
    return answer


async def _call(authenticate: Authenticate, threads: Executor, token: str | None) -> object:
    if inspect.iscoroutinefunction(authenticate):
        return await authenticate(token)
    # The sign-in services' own libraries block.
    answer = await asyncio.get_running_loop().run_in_executor(threads, authenticate, token)
    return await answer if inspect.isawaitable(answer) else answer


def _failed(cause: str) -> Fault:
    logger.error("The app's authenticate {}", cause)
    message = "The app's sign-in failed; the server's log says why."
    return Fault("hook_failed", message, retry_after_s=2)
