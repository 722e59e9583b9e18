"""Keeps on disk what the model has read of a prompt that is the same at every start."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from voice_companion.engines import hub

KEPT = 8


class Primers:
    """Its methods block."""

    def __init__(self, model: Path) -> None:
        self.folder = hub.cache() / "prompts"
        self.folder.mkdir(exist_ok=True)
        about = model.stat()
        self._reader = f"{model} {about.st_size} {about.st_mtime_ns} {version('xllamacpp')}"

    def name(self, prompt: str) -> str:
        return hashlib.sha256(f"{self._reader}\n{prompt}".encode()).hexdigest()[:32]

    def used(self, name: str) -> bool:
        """Whether it is there. Those that were unused for longest are deleted."""
        # Another server may be deleting too.
        with suppress(OSError):
            (self.folder / name).stat()
            (self.folder / name).touch()
            for old in sorted(self.folder.iterdir(), key=lambda f: -f.stat().st_mtime)[KEPT:]:
                old.unlink()
            return True
        return False
