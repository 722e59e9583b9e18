"""The port of short-lived keys, which every node reads. Calls fail with a `Fault`."""

from typing import Protocol


class ClientSecretStore(Protocol):
    async def put(self, digest: str, user: str, grant: str, expires_at: float, most: int) -> bool:
        """False, storing nothing, if the user has `most` that have not expired."""

    async def get(self, digest: str) -> tuple[str, float] | None:
        """Its grant, and when it expires, which may be past."""
