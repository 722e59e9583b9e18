"""Reads and writes persona files."""

import io
import re
import tomllib
from pathlib import Path
from typing import Any

from voice_companion.core.errors import StartupError
from voice_companion.core.macros import fill
from voice_companion.core.persona import Persona
from voice_companion.personas import cards, containers
from voice_companion.personas.writing import as_toml

SHIPPED = Path(__file__).parent
MAX_BYTES = {".toml": 2**20, ".json": 8 * 2**20, ".png": 32 * 2**20, ".charx": 32 * 2**20}
MAX_KEY_CHARS = 48


def load_personas(folder: Path | None) -> dict[str, Persona]:
    """By lower-case file stem. One in `folder` replaces a shipped one of the same key."""
    paths = _listing(SHIPPED) | (_listing(folder) if folder else {})
    return {key: read(path) for key, path in paths.items()}


def import_card(path: Path, folder: Path) -> tuple[Path, dict[str, str]]:
    """Writes the card into `folder` as TOML, under a key that no persona has yet.

    Also gives what was left out.
    """
    if path.suffix.lower() not in (".json", ".png", ".charx"):
        raise _bad(path, "a Character Card is a .json, .png or .charx file")
    imported = _read(path)
    persona, text = imported.persona, as_toml(imported.persona)
    if len(text.encode()) > MAX_BYTES[".toml"]:
        raise _bad(path, "would make a persona file larger than 1 MB")
    taken = _listing(SHIPPED) | _listing(folder)
    key = stem = "-".join(re.findall(r"\w+", persona.name.lower()))[:MAX_KEY_CHARS] or "character"
    copies = 1
    while key in taken:
        copies += 1
        key = f"{stem}-{copies}"
    target = folder / f"{key}.toml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise _bad(target, f"cannot be written ({error.strerror})") from None
    return target, imported.left_out


def persona_files(folder: Path) -> list[Path]:
    """Those that are loaded."""
    return list(_listing(folder).values())


def read(path: Path) -> Persona:
    """Raises a `StartupError` that names the file and the field."""
    return _read(path).persona


def _read(path: Path) -> cards.Imported:
    suffix = path.suffix.lower()
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES[suffix] + 1)
        if len(data) > MAX_BYTES[suffix]:
            raise ValueError(f"is larger than {MAX_BYTES[suffix] // 2**20} MB")
        if suffix == ".toml":
            return cards.Imported(_from_toml(data), {})
        fields, has_assets = containers.fields_of(data)
        return cards.from_fields(fields, has_assets=has_assets)
    except UnicodeDecodeError:
        raise _bad(path, "is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise _bad(path, f"is not valid TOML: {error}") from None
    except RecursionError:
        raise _bad(path, "is nested too deeply") from None
    except ValueError as error:
        raise _bad(path, cards.cause_of(error)) from None
    except OSError as error:
        raise _bad(path, f"cannot be read ({error.strerror})") from None


def _listing(folder: Path) -> dict[str, Path]:
    try:
        paths = sorted(folder.iterdir())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise _bad(folder, f"cannot be read as a folder of personas ({error.strerror})") from None
    found: dict[str, Path] = {}
    # TOML goes first and wins, since a card or a portrait often lies beside its edited copy.
    for suffix in MAX_BYTES:
        for path in paths:
            if path.suffix.lower() == suffix and not path.name.startswith(".") and path.is_file():
                first = found.setdefault(path.stem.lower(), path)
                if first != path and first.suffix.lower() == suffix:
                    raise _bad(path, f"differs from {first.name} only in letter case; rename one")
    return found


def _from_toml(data: bytes) -> Persona:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    persona = Persona.model_validate(_lower_keys(tomllib.loads(text)))
    filled = {
        "character": fill(persona.character, persona.name),
        "greeting": fill(persona.greeting, persona.name, spoken=True),
    }
    return Persona.model_validate(dict(persona) | filled)


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise ValueError(f"{key}: is given twice")
        lowered[key.lower()] = _lower_keys(value) if isinstance(value, dict) else value
    return lowered


def _bad(path: Path, cause: str) -> StartupError:
    return StartupError(" ".join(f"{path}: {cause}".splitlines()))
