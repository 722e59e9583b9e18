"""Owns the process that runs llama.cpp, which would hold Python's lock for as long as it loads."""

import json
import os
import secrets
import sys
import threading
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import NamedTuple

from loguru import logger

from voice_companion.core.errors import StartupError

LOAD_S = 900
STOP_S = 2
_ENVIRONMENT = {
    # With the usual spin, a thread that loses its core to the voice stalls all the others.
    "GOMP_SPINCOUNT": "2000",
    # In huge pages the weights load and run faster.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


class Place(NamedTuple):
    url: str
    scratch: Path
    """The only folder in which it saves and restores a slot."""


class LlamaProcess:
    def __init__(self, model: Path, **options: int) -> None:
        self.model, self.key = model, secrets.token_urlsafe(24)
        self._options = {"model": str(model), "key": self.key, **options}
        self._child: Popen[bytes] | None = None
        self._place: Place | None = None
        self._starting = threading.Lock()

    @property
    def place(self) -> Place | None:
        """None unless it is serving."""
        child = self._child
        return self._place if child and child.poll() is None else None

    def run(self) -> Place:
        """Starts it, unless it is serving. Blocks, and raises `StartupError`."""
        with self._starting:
            if place := self.place:
                return place
            if self._child:
                logger.error("llama.cpp ended with status {}", self._child.returncode)
                self.stop()
            self._place = self._load()
            return self._place

    def stop(self) -> None:
        """Also ends a `run` that is under way. Blocks."""
        child, self._child = self._child, None
        place, self._place = self._place, None
        if child is None:
            return
        assert child.stdin and child.stdout
        with suppress(OSError, TimeoutExpired):
            child.stdin.close()
            child.wait(STOP_S if place else 0)
        child.kill()
        child.wait()
        child.stdout.close()

    def _load(self) -> Place:
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
        child = self._child = Popen(command, stdin=PIPE, stdout=PIPE, env=_ENVIRONMENT | os.environ)
        assert child.stdin and child.stdout
        (deadline := threading.Timer(LOAD_S, child.kill)).start()
        try:
            child.stdin.write(f"{json.dumps(self._options)}\n".encode())
            child.stdin.flush()
            url, scratch = json.loads(child.stdout.readline())
        except (OSError, ValueError):
            self.stop()
            message = f"COMPANION_LLM_MODEL: llama.cpp could not load {self.model}"
            raise StartupError(message) from None
        finally:
            deadline.cancel()
        return Place(url, Path(scratch))
