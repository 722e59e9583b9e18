"""Log set-up, and the one gate through which conversation text may reach a log."""

import json
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from loguru import logger

if TYPE_CHECKING:
    from loguru import Message

CONTENT_CHARS = 500

_show_content = False
_wishes: list[bool] = []


def shows_content() -> bool:
    return _show_content


def content(text: str) -> str:
    """Conversation text as a log may hold it: its length, or with LOG_CONTENT its start."""
    return repr(text[:CONTENT_CHARS]) if _show_content else f"<{len(text)} characters>"


def describe(error: BaseException) -> str:
    """An unexpected error's type and place. Its message may quote a user, so it is content."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    place = " < ".join(f"{frame.name}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(error).__name__} at {place}: {content(str(error))}"


@contextmanager
def showing_content(wanted: bool) -> Iterator[None]:
    """A process has one log, so it shows content only while all of its companions want that."""
    global _show_content
    _wishes.append(wanted)
    _show_content = all(_wishes)
    try:
        yield
    finally:
        _wishes.remove(wanted)
        _show_content = bool(_wishes) and all(_wishes)


def configure(level: str = "INFO", *, as_json: bool = False, show_content: bool = False) -> None:
    """For the command. An app that mounts the companion keeps its own sinks."""
    global _show_content
    _show_content = show_content
    logger.remove()
    logger.add(_write_json if as_json else _write_text, level=level, format="", diagnose=False)
    # Below WARNING, libraries log request bodies, spoken text and query strings.
    logging.basicConfig(handlers=[_Forward()], level=logging.WARNING, force=True)


def _write_text(message: "Message") -> None:
    record = message.record
    request = record["extra"].get("request_id")
    label = "" if request is None else f"[{repr(request)[1:-1]}] "
    time = record["time"].isoformat(" ", "milliseconds")[:23]
    sys.stderr.write(f"{time} {record['level'].name:7} {label}{record['message']}\n")


def _write_json(message: "Message") -> None:
    record = message.record
    line = {
        "time": record["time"].isoformat(),
        "level": record["level"].name,
        "message": record["message"],
        **record["extra"],
    }
    sys.stderr.write(json.dumps(line) + "\n")


class _Forward(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        cause = f" {describe(error)}" if error else ""
        level = "ERROR" if record.levelno >= logging.ERROR else "WARNING"
        logger.log(level, "{}: {}{}", record.name, record.getMessage().strip(), cause)
