"""Has each picture described once, whoever waits for it and however often they are interrupted."""

import asyncio
from contextlib import suppress

from voice_companion.core import pixels
from voice_companion.core.errors import Fault
from voice_companion.core.pictures import PER_MESSAGE, Picture
from voice_companion.core.ports.pictures import Describer, PictureStore

JOBS, JOBS_PER_USER = 32, 2 * PER_MESSAGE
NOTHING = "Nothing can be made out."


class Descriptions:
    def __init__(self, store: PictureStore, describer: Describer) -> None:
        self._store, self._describer = store, describer
        self._jobs: dict[tuple[str, str], asyncio.Task[str | Fault]] = {}

    def check(self) -> None:
        self._describer.check()

    def begin(self, user: str, picture: Picture) -> None:
        """While the user is still typing, if nobody else is waiting."""
        if not self._jobs:
            self._job(user, picture)

    async def of(self, user: str, picture: Picture) -> str:
        """Raises `Fault`."""
        if picture.description:
            return picture.description
        made = await asyncio.shield(self._job(user, picture))
        if isinstance(made, Fault):
            raise made
        return made

    async def aclose(self) -> None:
        for job in self._jobs.values():
            job.cancel()
        await asyncio.gather(*self._jobs.values(), return_exceptions=True)
        await self._describer.aclose()

    def _job(self, user: str, picture: Picture) -> asyncio.Task[str | Fault]:
        if (key := (user, picture.id)) not in self._jobs:
            if len(self._jobs) >= JOBS or [u for u, _ in self._jobs].count(user) >= JOBS_PER_USER:
                message = "Too many pictures are waiting to be described."
                raise Fault("no_sight", message, retry_after_s=10)
            self._jobs[key] = asyncio.create_task(self._make(user, picture.id))
            self._jobs[key].add_done_callback(lambda _: self._jobs.pop(key))
        return self._jobs[key]

    async def _make(self, user: str, picture_id: str) -> str | Fault:
        try:
            # An earlier job may have ended since the caller read the picture.
            picture = (await self._store.get(user, [picture_id])).get(picture_id)
            if picture is None or picture.description:
                return picture.description if picture else NOTHING
            jpeg = await asyncio.to_thread(pixels.small, picture.jpeg)
            text = await self._describer.describe(jpeg) or NOTHING
        except Fault as fault:
            return fault
        with suppress(Fault):
            await self._store.describe(user, picture_id, text)
        return text
