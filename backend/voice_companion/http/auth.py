"""JSON Web Tokens: our own, signed with the secret, and a sign-in service's."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import jwt
from pydantic import SecretStr

from voice_companion.core.errors import Fault
from voice_companion.core.identity import OWN_LIMITS, Identity, flaw
from voice_companion.settings import Settings

if TYPE_CHECKING:
    from voice_companion.http.key_set import KeySet

SKEW_S = 60
"""How far a token maker's clock may be from ours."""
OWN_ALGORITHM = "HS256"
SERVICE_ALGORITHMS = ("RS256", "ES256")

_REASONS: dict[type[Exception], str] = {
    jwt.ImmatureSignatureError: "The token is not yet valid. Check its maker's clock.",
    jwt.InvalidAudienceError: "The token's audience (aud) is not this server's.",
    jwt.InvalidIssuerError: "The token's issuer (iss) is not the one that this server trusts.",
    jwt.InvalidSignatureError: "The token's signature does not match.",
    jwt.InvalidAlgorithmError: "The token's algorithm is not that of its key.",
    jwt.InvalidKeyError: "The token's key is too weak, or does not fit its algorithm.",
    jwt.exceptions.InvalidSubjectError: "The token's sub must be a string.",
}


def issue(secret: SecretStr, user: str, lasts_s: float, **claims: object) -> str:
    named(user)
    claims |= {"sub": user, "exp": int(time.time() + lasts_s)}
    return jwt.encode(claims, secret.get_secret_value(), OWN_ALGORITHM)


def own_claims(settings: Settings) -> dict[str, str]:
    """What the secret's tokens must carry. With a JWKS URL, the two settings are the service's."""
    claims = {"aud": settings.auth_audience, "iss": settings.auth_issuer}
    return {} if settings.auth_jwks_url else {k: v for k, v in claims.items() if v}


def named(user: str) -> Identity:
    """A caller on this machine, who is taken at their word."""
    if found := flaw(identity := Identity(user, operator=True)):
        raise Fault("bad_message", f"user: {found[1]}.")
    return identity


def expired() -> Fault:
    return Fault("token_expired", "The token has expired.")


class TokenReader:
    def __init__(self, settings: Settings, keys: "KeySet | None") -> None:
        self._settings, self._keys = settings, keys

    async def read(self, token: str | None) -> Identity:
        """The algorithm picks the secret or the service's keys, so neither passes for the other."""
        if not token:
            raise Fault("unauthorized", "This server needs a token.")
        with _explained():
            header = jwt.get_unverified_header(token)
        secret, algorithm = self._settings.auth_secret, header.get("alg")
        if secret and algorithm == OWN_ALGORITHM:
            return self._own(token, secret)
        if self._keys and algorithm in SERVICE_ALGORITHMS:
            return self._services(token, await self._keys.find(header.get("kid")))
        taken = [*([OWN_ALGORITHM] if secret else ()), *(SERVICE_ALGORITHMS if self._keys else ())]
        raise Fault("unauthorized", f"The token's algorithm must be {' or '.join(taken)}.")

    def _own(self, token: str, secret: SecretStr) -> Identity:
        expected = own_claims(self._settings)
        with _explained():
            claims = jwt.decode(
                token,
                secret.get_secret_value(),
                [OWN_ALGORITHM],
                # A maker whose clock runs far ahead must not lock its users out.
                options={"require": ["exp", "sub"], "verify_iat": False},
                audience=expected.get("aud"),
                issuer=expected.get("iss"),
                leeway=SKEW_S,
            )
            # It may be meant to last only seconds, so its end gets no allowance.
            return _identity(claims, 0, operator=claims.get("operator") is True)

    def _services(self, token: str, key: jwt.PyJWK) -> Identity:
        with _explained():
            claims = jwt.decode(
                token,
                key,
                [key.algorithm_name],
                options={"require": ["exp", "sub"], "enforce_minimum_key_length": True},
                audience=self._settings.auth_audience,
                issuer=self._settings.auth_issuer,
                leeway=SKEW_S,
            )
            # A service's tokens serve other apps too, where `operator` may mean something else.
            return _identity(claims, SKEW_S, operator=False)


def _identity(claims: dict[str, Any], grace_s: float, *, operator: bool) -> Identity:
    identity = Identity(
        user=claims["sub"],
        context="" if claims.get("context") is None else claims["context"],
        expires_at=float(claims["exp"]) + grace_s,
        operator=operator,
        **{name: claims.get(name) for name in OWN_LIMITS},
    )
    if found := flaw(identity):
        claim = {"user": "sub", "expires_at": "exp"}.get(found[0], found[0])
        raise Fault("unauthorized", f"The token's {claim} {found[1]}.")
    return identity


@contextmanager
def _explained() -> Iterator[None]:
    """The library's own messages can quote the token."""
    try:
        yield
    except jwt.ExpiredSignatureError:
        raise expired() from None
    except jwt.MissingRequiredClaimError as error:
        name = {"aud": "audience (aud)", "iss": "issuer (iss)"}.get(error.claim, error.claim)
        raise Fault("unauthorized", f"The token has no {name} claim.") from None
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
        reason = _REASONS.get(type(error), "The token is not a well-formed JWT.")
        raise Fault("unauthorized", reason) from None
