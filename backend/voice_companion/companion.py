"""What an app holds: something to mount, and the lifespan that makes it work.

Engines, storage and their libraries change loggers and registries when they are imported, so
nothing here imports them before start-up.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from loguru import logger
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from voice_companion import logs, tracing
from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.identity import Authenticate
from voice_companion.engines import switch_off_telemetry
from voice_companion.engines.tools.functions import FunctionTools
from voice_companion.hooks import BeforeTurn, Hooks, OnSentence, OnUsage, must_be_async
from voice_companion.http.refusals import refusal
from voice_companion.http.signals import draining_on_signals
from voice_companion.ports import ChatModel, OwnEngines, Recogniser, Voice
from voice_companion.settings import Settings, load_settings

if TYPE_CHECKING:
    from voice_companion.session.llm_service import LLMService
    from voice_companion.wiring.node import Node

Function = TypeVar("Function", bound=Callable[..., object])

DRAIN_S = 30
_NOT_RUNNING = "The companion is not running. Its app must run companion.lifespan."


@dataclass(slots=True)
class _Running:
    node: "Node"
    site: ASGIApp
    drain_by: float | None = None


class Companion:
    """Mount `app` under any prefix, and run `lifespan` for as long as it should serve."""

    _is_guest = False

    def __init__(
        self,
        settings: Settings | None = None,
        authenticate: Authenticate | None = None,
        *,
        llm: ChatModel | Sequence[ChatModel] = (),
        tts: Voice | Sequence[Voice] = (),
        stt: Recogniser | Sequence[Recogniser] = (),
    ) -> None:
        """An engine given here replaces those of the settings. Several fail over in order."""
        self._given = settings
        self._authenticate = authenticate
        self._own = OwnEngines.of(llm, tts, stt)
        self._hooks = Hooks()
        self._tools = FunctionTools()
        self._running: _Running | None = None
        self.app: ASGIApp = Router(default=self._serve, lifespan=self.lifespan)

    def before_turn(self, hook: BeforeTurn) -> BeforeTurn:
        """Text that the hook returns is trusted context for the turn. A `Fault` refuses it."""
        self._hooks.before_turn.append(must_be_async(hook))
        return hook

    def on_sentence(self, hook: OnSentence) -> OnSentence:
        """The hook returns what to say in place of the sentence; `None` drops it."""
        self._hooks.on_sentence.append(must_be_async(hook))
        return hook

    def on_usage(self, hook: OnUsage) -> OnUsage:
        """The hook hears what each turn, discarded guess and background call has used."""
        self._hooks.on_usage.append(must_be_async(hook))
        return hook

    def tool(self, function: Function) -> Function:
        """The model may call it, by its name, docstring and typed parameters."""
        self._tools.add(function)
        return function

    @cached_property
    def settings(self) -> Settings:
        """Those given, or else the environment's and `.env`'s. Raises `StartupError`."""
        return self._given or _from_environment()

    @property
    def signs_in(self) -> bool:
        """If not, it serves only its own machine."""
        return bool(self._authenticate or self.settings.auth_secret or self.settings.auth_jwks_url)

    @asynccontextmanager
    async def lifespan(self, _app: object = None, /) -> AsyncIterator[None]:
        """Loads the engines, and on exit drains and closes them. Raises `StartupError`."""
        settings = self.settings
        if self._running:
            raise StartupError("This Companion is already running; run its lifespan only once.")
        if settings.allowed_origins and not self.signs_in:
            raise StartupError(
                "COMPANION_ALLOWED_ORIGINS: needs a sign-in, such as COMPANION_AUTH_SECRET"
            )
        switch_off_telemetry()
        from voice_companion.http.sign_in import open_sign_in
        from voice_companion.http.site import site
        from voice_companion.wiring.node import open_node

        async with AsyncExitStack() as stack:
            stack.enter_context(logs.showing_content(settings.log_content))
            await stack.enter_async_context(tracing.exporting())
            hooks = replace(self._hooks, timeout_s=settings.hook_timeout_s)
            opening = open_node(
                settings,
                hooks,
                self._own,
                self._tools,
                signs_in=self.signs_in,
                is_guest=self._is_guest,
            )
            node = await stack.enter_async_context(opening)
            sign_in = await stack.enter_async_context(open_sign_in(settings, self._authenticate))
            stack.enter_context(draining_on_signals(self.drain))
            stack.callback(setattr, self, "_running", None)
            stack.push_async_callback(self.drain)
            self._running = _Running(
                node, site(node.services, node.archive, sign_in, self._healthy)
            )
            yield

    async def speak_first(
        self,
        user: str,
        context: str = "",
        *,
        text: str = "",
        persona: str | None = None,
        conversation_id: str | None = None,
    ) -> bool:
        """Have a character speak on one of the user's sockets, on any node, once all is quiet.

        The model writes from `context`, which is trusted; `text` is said as it is instead.
        False if the user has no such socket. Raises `Fault`.
        """
        if self._running is None:
            raise Fault("unavailable", _NOT_RUNNING)
        prompter = self._running.node.services.prompter
        return await prompter.speak_first(user, context, text, persona, conversation_id)

    async def drain(self) -> None:
        """Refuse new sessions, and close each open one once its turn has ended. At most 30 s."""
        if (running := self._running) is None:
            return
        running.drain_by = running.drain_by or asyncio.get_running_loop().time() + DRAIN_S
        with suppress(TimeoutError):
            async with asyncio.timeout_at(running.drain_by):
                await running.node.services.registry.drain()

    def _healthy(self) -> bool:
        running = self._running
        return running is not None and running.drain_by is None and running.node.upkeep.healthy

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._running.site if self._running else refusal(Fault("unavailable", _NOT_RUNNING))
        await app(scope, receive, send)


class Guest(Companion):
    """Serves one command, and so may share a SQLite store with a server."""

    _is_guest = True


@asynccontextmanager
async def open_llm_service(settings: Settings | None = None) -> AsyncIterator["LLMService"]:
    """The configured model alone: no socket, no store, no voice. Raises `StartupError`."""
    settings = settings or _from_environment()
    switch_off_telemetry()
    from voice_companion.wiring import engines

    async with engines.open_llm_service(settings) as service:
        yield service


def _from_environment() -> Settings:
    settings, warnings = load_settings()
    for warning in warnings:
        logger.warning("{}", warning)
    return settings
