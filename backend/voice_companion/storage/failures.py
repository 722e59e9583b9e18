"""What a driver's error says about the store."""

from enum import Enum, auto
from typing import NamedTuple

from sqlalchemy.exc import InterfaceError, OperationalError


class Failure(Enum):
    UNREACHABLE = auto()
    """Down, locked or slow. The next call may work."""
    UNWRITABLE = auto()
    """Full, read-only, or on a failing disk."""
    DAMAGED = auto()
    REFUSED = auto()
    """The statement is at fault, and the error may quote its values."""


class Sighting(NamedTuple):
    cause: str
    at: float
    """On the monotonic clock."""


_SQLITE = {
    **dict.fromkeys(("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM"), Failure.UNWRITABLE),
    **dict.fromkeys(("CORRUPT", "NOTADB"), Failure.DAMAGED),
}
_POSTGRES = {
    # disk_full, io_error, read_only_sql_transaction, insufficient_privilege
    **dict.fromkeys(("53100", "58030", "25006", "42501"), Failure.UNWRITABLE),
    # data_corrupted, index_corrupted, undefined_file
    **dict.fromkeys(("XX001", "XX002", "58P01"), Failure.DAMAGED),
}


def failure_of(error: Exception) -> Failure:
    cause = getattr(error, "orig", error)
    name = getattr(cause, "sqlite_errorname", "").removeprefix("SQLITE_").partition("_")[0]
    if known := _SQLITE.get(name) or _POSTGRES.get(getattr(cause, "sqlstate", "")):
        return known
    if isinstance(error, OperationalError | InterfaceError | TimeoutError):
        return Failure.UNREACHABLE
    return Failure.UNWRITABLE if isinstance(error, OSError) else Failure.REFUSED


def cause_of(error: Exception) -> str:
    """The driver's first line, which holds no statement, parameter or password."""
    cause = getattr(error, "orig", None) or getattr(error, "strerror", None)
    return str(cause or "no answer in time").partition("\n")[0]
