"""Copies a SQLite store as it stood at one moment, while a server goes on writing to it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from voice_companion.core.errors import StartupError
from voice_companion.storage.database import DEADLINE_S, FILE_NAME
from voice_companion.storage.syncing import sync_file, sync_folder


def back_up(store: Path, personas: Sequence[Path], target: Path) -> None:
    """Makes `target` a data folder that only its owner can read: whole, or not at all. Blocks."""
    try:
        if not store.is_file():
            raise StartupError(f"{store}: there is no such store")
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise StartupError(f"{target}: is already there; name a new or empty folder")
        is_new = not target.exists()
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            _fill(target, store, personas)
        except BaseException:
            if is_new:
                shutil.rmtree(target, ignore_errors=True)
            raise
    except OSError as error:
        place = error.filename or target
        raise StartupError(f"No backup was made: {place}: {error.strerror}") from None
    except sqlite3.Error as error:
        raise StartupError(f"No backup was made: copying {store}: {error}") from None


def _fill(target: Path, store: Path, personas: Sequence[Path]) -> None:
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=target) as name:
        draft = Path(name)
        (draft / "personas").mkdir(mode=0o700)
        for persona in personas:
            (copy := draft / "personas" / persona.name).touch(mode=0o600)
            sync_file(shutil.copyfile(persona, copy))
        sync_folder(draft / "personas")
        _copy_store(store, draft / FILE_NAME)
        # The store comes last, so a folder that has it has everything.
        for made in ("personas", FILE_NAME):
            (draft / made).rename(target / made)
    for folder in (target, target.resolve().parent):
        sync_folder(folder)


def _copy_store(store: Path, copy: Path) -> None:
    """Row by row, so that it fails on a damaged page, and takes along no deleted text."""
    copy.touch(mode=0o600)
    address = f"{store.absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, DEADLINE_S, uri=True)) as db:
        db.execute("VACUUM INTO ?", [str(copy.absolute())])
    with closing(sqlite3.connect(copy)) as db:
        if (finding := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(f"it is damaged ({finding.splitlines()[-1]})")
    sync_file(copy)
