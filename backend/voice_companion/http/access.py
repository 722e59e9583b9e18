"""Signs in each request and holds it to its user's limits, whichever route it is for."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from voice_companion.core.identity import Identity
from voice_companion.http.sign_in import SignIn, bearer_of
from voice_companion.session.services import Services

PUBLIC = frozenset({"/", "/healthz"})
"""These have no user. They and the page's files read nothing from the store."""


def gate(services: Services, sign_in: SignIn) -> Callable[[HTTPConnection], AsyncIterator[None]]:
    """A dependency of the whole app. It lasts until the answer has been sent."""
    limits = services.limits.requests

    async def admitted(request: HTTPConnection) -> AsyncIterator[None]:
        # A socket's token comes later, and its session counts it.
        scope = request.scope
        if (
            scope["type"] == "websocket"
            or scope["path"].removeprefix(scope.get("root_path", "")) in PUBLIC
        ):
            yield
            return
        caller = request.scope["companion.caller"] = await sign_in.identify(
            bearer_of(request.headers), request.query_params.get("user")
        )
        await limits.count(caller)
        async with limits.under_way(caller.user):
            with services.admission.slow_lane.working_for(caller.user):
                yield

    return admitted


async def _caller(request: HTTPConnection) -> Identity:
    caller: Identity = request.scope["companion.caller"]
    return caller


async def _user(request: HTTPConnection) -> str:
    return (await _caller(request)).user


Caller = Annotated[Identity, Depends(_caller)]
User = Annotated[str, Depends(_user)]
