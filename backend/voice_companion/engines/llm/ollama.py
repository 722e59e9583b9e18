"""Has Ollama load its model. It gives a load up when the request that began it hangs up."""

import asyncio
from contextlib import suppress

import httpx2
from loguru import logger
from openai import APIStatusError, AsyncOpenAI

from voice_companion.engines.openai_client import fault_of

ASK_S, LOAD_S = 2, 600


class OllamaLoader:
    """For any other server it does nothing."""

    def __init__(self, client: AsyncOpenAI, model: str) -> None:
        self._client, self._model = client, model
        self._api = str(client.base_url).rstrip("/").removesuffix("/v1") + "/api"
        self._is_ollama: bool | None = None
        self._loading: asyncio.Task[None] | None = None

    async def begin(self) -> None:
        """A model that is loaded already answers at once."""
        if self._is_ollama is None:
            self._is_ollama = await self._recognise()
            if self._is_ollama:
                logger.info("Ollama is loading {}", self._model)
        if self._is_ollama and (self._loading is None or self._loading.done()):
            self._loading = asyncio.create_task(self._load())

    async def wait(self) -> None:
        """The load goes on when the caller gives up."""
        if self._loading and not self._loading.done():
            await asyncio.wait([self._loading])

    async def aclose(self) -> None:
        if self._loading:
            self._loading.cancel()
        await self.wait()

    async def _recognise(self) -> bool | None:
        """None while the server cannot be reached."""
        with suppress(Exception):
            try:
                async with asyncio.timeout(ASK_S):
                    answer = await self._client.get(f"{self._api}/ps", cast_to=httpx2.Response)
                return "models" in answer.json()
            except APIStatusError as error:
                return None if error.response.is_server_error else False
            except (ValueError, TypeError):
                return False
        return None

    async def _load(self) -> None:
        try:
            async with asyncio.timeout(LOAD_S):
                body = {"model": self._model, "stream": False}
                await self._client.post(f"{self._api}/generate", cast_to=httpx2.Response, body=body)
        except Exception as error:
            cause = fault_of(error, "llm_failed", "Ollama").message
            logger.warning("{} was not loaded. {}", self._model, cause)
