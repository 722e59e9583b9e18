"""The settings of one speech engine, be it the first or the second."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import SecretStr

from voice_companion.core.errors import StartupError
from voice_companion.core.language import name_of
from voice_companion.settings import Settings, variable

EVERY_LANGUAGE = "*"


@dataclass(frozen=True, slots=True)
class Choice:
    prefix: str
    voice: str | None
    voices: Mapping[str, str]
    base_url: str | None
    model: str | None
    api_key: SecretStr | None
    voices_dir: Path | None

    @classmethod
    def of(cls, settings: Settings, prefix: str) -> Self:
        voice, voices, base_url, model, api_key = (
            getattr(settings, f"{prefix}_{name}")
            for name in ("voice", "voices", "base_url", "model", "api_key")
        )
        voices = {code.lower(): str(name).strip() for code, name in voices.items()}
        voice = voice and voice.strip()
        return cls(prefix, voice, voices, base_url, model, api_key, settings.tts_voices_dir)

    def setting(self, name: str) -> str:
        return variable(f"{self.prefix}_{name}")

    def by_language(self, language_of: Callable[[str], str]) -> dict[str, str]:
        """The voices that are set, the main one first. `language_of` raises for a bad name."""
        found: dict[str, str] = {}
        for code, name in [("", self.voice), *self.voices.items()]:
            if not name:
                continue
            try:
                spoken = language_of(name)
                if code and spoken not in (code, EVERY_LANGUAGE):
                    raise StartupError(f"{name} speaks {name_of(spoken)}, not {name_of(code)}")
            except StartupError as error:
                setting = self.setting(f"voice_{code}" if code else "voice")
                raise StartupError(f"{setting}: {error}") from error
            found[code or spoken] = name
        return found
