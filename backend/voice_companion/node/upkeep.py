"""A node's housekeeping, which doubles as its health check."""

import asyncio
from typing import Protocol

from loguru import logger

from voice_companion import telemetry
from voice_companion.core import prompt
from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.core.tokens import MESSAGE_TOKENS
from voice_companion.node.supervisor import Supervisor
from voice_companion.session.services import Services

EVERY_S = 1
LEAST_ROOM_TOKENS = 24


class StoreCheck(Protocol):
    @property
    def trouble(self) -> str | None: ...

    async def check(self, *, is_idle: bool) -> None: ...


class Upkeep:
    def __init__(self, services: Services, store: StoreCheck, jobs: Supervisor) -> None:
        self._services, self._store, self._jobs = services, store, jobs
        self._failed: str | None = None
        self._logged: str | None = None

    @property
    def healthy(self) -> bool:
        """Anyone may ask, so it only reads what the checks have found."""
        trouble = self._store.trouble or self._jobs.trouble or self._failed
        if trouble != self._logged:
            self._logged = trouble
            if trouble:
                logger.error("Unhealthy: {}", trouble)
            else:
                logger.info("Healthy again")
        return trouble is None

    async def warm(self) -> None:
        """Have the model read the usual system message. Raises `StartupError`."""
        settings, model = self._services.settings, self._services.llm.model
        persona = self._services.personas[settings.persona]
        language = settings.language if persona.language == "auto" else persona.language
        system = prompt.system(persona, language, self._services.llm.budget)
        try:
            needed = await model.count(system) + 2 * MESSAGE_TOKENS + LEAST_ROOM_TOKENS
            await model.warm(ChatRequest(prompt.messages(system, [("user", "")])))
        except Fault as fault:
            raise StartupError(f"COMPANION_LLM_MODEL: {fault.message}") from None
        if needed > self._services.llm.budget:
            raise StartupError(f"COMPANION_HISTORY_TOKENS: this persona needs at least {needed}")

    async def run(self) -> None:
        while True:
            await asyncio.sleep(EVERY_S)
            telemetry.tasks_counted(len(asyncio.all_tasks()))
            self._failed = await self._check()
            telemetry.health_checked(self.healthy)

    async def _check(self) -> str | None:
        services = self._services
        try:
            await self._store.check(is_idle=services.admission.is_idle)
            await services.store.settle_due()
            is_known = await services.cluster.alive(services.cluster.node)
        except Fault as fault:
            return fault.message
        return None if is_known else "Redis does not know this node"
