"""Short-lived keys that open a Realtime socket as the user who asked for them, and nothing else."""

import time
from dataclasses import replace
from hashlib import sha256
from secrets import token_hex
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from voice_companion.core.errors import Fault
from voice_companion.core.identity import Identity
from voice_companion.core.ports.client_secrets import ClientSecretStore
from voice_companion.http import auth
from voice_companion.transports.realtime.config import SessionConfig

MAX_PER_USER = 100


class Lifetime(BaseModel):
    anchor: Literal["created_at"] = "created_at"
    seconds: Annotated[int, Field(ge=10, le=7200)] = 600


class SecretRequest(BaseModel):
    expires_after: Lifetime = Lifetime()
    session: dict[str, Any] = {}


class Grant(BaseModel):
    identity: Identity
    config: SessionConfig


async def mint(store: ClientSecretStore, grant: Grant, lasts_s: int) -> tuple[str, int]:
    """The secret, and when it expires: never after the token that asked for it."""
    identity, expires_at = grant.identity, time.time() + lasts_s
    expires_at = int(min(expires_at, identity.expires_at or expires_at))
    kept = Grant(identity=replace(identity, operator=False), config=grant.config).model_dump_json()
    secret = f"ek_{token_hex(24)}"
    if not await store.put(_digest(secret), identity.user, kept, expires_at, MAX_PER_USER):
        message = f"A user may have {MAX_PER_USER} client secrets that have not expired."
        raise Fault("rate_limited", message, retry_after_s=10)
    return secret, expires_at


async def redeem(store: ClientSecretStore, secret: str) -> Grant:
    if (found := await store.get(_digest(secret))) is None:
        raise Fault("unauthorized", "The client secret is unknown, or has expired.")
    grant, expires_at = found
    if expires_at <= time.time():
        raise auth.expired()
    return Grant.model_validate_json(grant)


def _digest(secret: str) -> str:
    """A copy of the store opens no socket."""
    return sha256(secret.encode()).hexdigest()
