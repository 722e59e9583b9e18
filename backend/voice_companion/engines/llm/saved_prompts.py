"""Keeps on disk what the model has read, so that a restart need not read it again."""

import hashlib
from collections.abc import Hashable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from voice_companion.engines import hub

KEPT = 8


class Primers:
    """Prompts that are the same at every start. Its methods block."""

    def __init__(self, model: Path) -> None:
        self._folder = hub.cache() / "prompts"
        self._folder.mkdir(exist_ok=True)
        about = model.stat()
        self.reader = f"{model} {about.st_size} {about.st_mtime_ns} {version('xllamacpp')}"

    def file(self, prompt: str) -> Path:
        return self._folder / _digest(f"{self.reader}\n{prompt}")

    def used(self, file: Path) -> bool:
        """Whether it is there. Those that were unused for longest are deleted."""
        # Another server may be deleting too.
        with suppress(OSError):
            file.stat()
            file.touch()
            for old in sorted(self._folder.iterdir(), key=lambda f: -f.stat().st_mtime)[KEPT:]:
                old.unlink()
            return True
        return False


class Bookmarks:
    """Conversations, from a stop to the next start. Its methods block.

    The store removes the folder when anything is deleted. It is made only at start-up, so what the
    model read before a deletion has nowhere to go.
    """

    def __init__(self, folder: Path, reader: str) -> None:
        self._folder, self._suffix = folder, f".{_digest(reader)}"

    def file(self, holder: str) -> Path:
        return self._folder / f"{holder}{self._suffix}"

    def label(self, holder: str, system: str) -> None:
        self.file(holder).with_suffix(".system").write_bytes(system.encode())

    def system(self, holder: str) -> str:
        return self.file(holder).with_suffix(".system").read_bytes().decode()

    def holders(self) -> list[str]:
        """Of the files that this model wrote."""
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
        return [file.stem for file in self._folder.glob(f"*{self._suffix}")]

    def clear(self) -> None:
        for file in self._folder.glob("*"):
            file.unlink(missing_ok=True)


def holder_of(thread: Hashable) -> str:
    """A conversation's name in a slot and in a file, which does not show whose it is."""
    return _digest(repr(thread))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
