"""Who is on a connection or behind a request."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

MAX_USER_CHARS = 128
MAX_CONTEXT_CHARS = 2000
OWN_LIMITS = ("turns_per_minute", "connections", "requests_per_minute", "storage_mb")


@dataclass(frozen=True, slots=True)
class Identity:
    user: str
    context: str = ""
    """What the app vouches for. It goes into the system message."""
    expires_at: float | None = None
    """In seconds since the epoch."""
    operator: bool = False
    turns_per_minute: int | None = None
    """In place of the server's limit; so are those below."""
    connections: int | None = None
    requests_per_minute: int | None = None
    storage_mb: int | None = None


Authenticate = Callable[[str | None], Awaitable[Identity | None] | Identity | None]
"""An app's own sign-in: from a token, if one was sent, to an identity. None refuses."""


def flaw(identity: Identity) -> tuple[str, str] | None:
    """The first field that breaks its rule, and the rule. A token or an app can give anything."""
    user, context, expires_at = identity.user, identity.context, identity.expires_at
    if not (isinstance(user, str) and 0 < len(user) <= MAX_USER_CHARS and user.isprintable()):
        return "user", f"must be 1 to {MAX_USER_CHARS} printable characters"
    if not (isinstance(context, str) and len(context) <= MAX_CONTEXT_CHARS and _is_text(context)):
        return "context", f"must be text of at most {MAX_CONTEXT_CHARS} characters"
    if not (expires_at is None or (isinstance(expires_at, int | float) and expires_at < math.inf)):
        return "expires_at", "must be a number of seconds since the epoch"
    if not isinstance(identity.operator, bool):
        return "operator", "must be true or false"
    for name in OWN_LIMITS:
        limit = getattr(identity, name)
        if not (limit is None or (type(limit) is int and 0 < limit < 2**31)):
            return name, "must be a whole number above 0"
    return None


def _is_text(text: str) -> bool:
    """JSON can spell a NUL or half of a surrogate pair, which no engine takes."""
    return not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text)
