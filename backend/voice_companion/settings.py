"""Settings, read from the environment and `.env`."""

import base64
import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_core import from_json
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from voice_companion.core.errors import StartupError
from voice_companion.core.language import LanguageTag

PREFIX = "COMPANION_"
MIN_SECRET_CHARS = 32
EMBEDDED_HISTORY_TOKENS = 640
REMOTE_HISTORY_TOKENS = 3000
HOOK_TIMEOUT_S = 5
_VOICE = re.compile(rf"{PREFIX}TTS_(FALLBACK_)?VOICE_([A-Z]{{2,3}})")


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _http_url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL that starts with http:// or https://")
    return parts.geturl()


def _origin(value: str) -> str:
    parts = urlsplit(value.strip().lower())
    if value != "*" and not (parts.scheme and parts.netloc):
        raise ValueError("must list origins such as https://app.example.com")
    return value if value == "*" else f"{parts.scheme}://{parts.netloc}"


def _key(value: SecretStr) -> SecretStr:
    key = value.get_secret_value().strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError("must hold only printable ASCII characters")
    return SecretStr(key)


def _long(value: SecretStr) -> SecretStr:
    if len(value.get_secret_value()) < MIN_SECRET_CHARS:
        raise ValueError(f"must have at least {MIN_SECRET_CHARS} characters")
    return value


def signing_key(secret: SecretStr) -> bytes:
    """Standard Webhooks writes a key as `whsec_` and its base64. Any other secret is the key."""
    prefix, _, encoded = secret.get_secret_value().partition("_")
    if prefix != "whsec":
        return secret.get_secret_value().encode()
    try:
        bare = encoded.strip().rstrip("=")
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        raise ValueError("must be base64 after whsec_") from None


def _signs(value: SecretStr) -> SecretStr:
    signing_key(value)
    return value


def _json(value: Any) -> Any:
    try:
        return from_json(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"is not valid JSON ({error})") from None


def _list(value: Any) -> Any:
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return value.replace(",", " ").split()
    return _json(value)


AnyCase = BeforeValidator(_lower)
Url = Annotated[str, AfterValidator(_http_url)]
Key = Annotated[SecretStr, AfterValidator(_key)]
Secret = Annotated[SecretStr, AfterValidator(_long)]
JsonObject = Annotated[dict[str, Any], NoDecode, BeforeValidator(_json)]
Origins = Annotated[list[Annotated[str, AfterValidator(_origin)]], NoDecode, BeforeValidator(_list)]
Folder = Annotated[Path, AfterValidator(Path.expanduser)]
Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Grammar = Annotated[Literal["auto", "gbnf", "regex", "off"], AnyCase]
LengthField = Annotated[Literal["auto", "max_tokens", "max_completion_tokens"], AnyCase]
VoiceChoice = Annotated[Literal["piper", "kokoro", "edge", "openai", "none"], AnyCase]


class Settings(BaseSettings):
    """`docs/settings.md` describes each one."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, extra="ignore", hide_input_in_errors=True
    )

    llm_base_url: Url | None = None
    llm_model: str | None = None
    llm_api_key: Key | None = None
    llm_extra_body: JsonObject = {}
    llm_grammar: Grammar = "auto"
    llm_length_field: LengthField = "auto"
    llm_sees: bool = True
    llm_timeout_s: Annotated[Seconds, Field(le=30)] = 28
    llm_threads: Count | None = None
    llm_gpu_layers: Annotated[int, Field(ge=0)] | None = None
    llm_fallback_base_url: Url | None = None
    llm_fallback_model: str | None = None
    llm_fallback_api_key: Key | None = None
    llm_fallback_extra_body: JsonObject = {}
    llm_fallback_sees: bool = True

    tts: VoiceChoice = "piper"
    tts_voice: str | None = None
    tts_voices: JsonObject = {}
    tts_voices_dir: Folder | None = None
    tts_base_url: Url | None = None
    tts_model: str | None = None
    tts_api_key: Key | None = None
    tts_timeout_s: Seconds = 10
    tts_fallback: VoiceChoice = "none"
    tts_fallback_voice: str | None = None
    tts_fallback_voices: JsonObject = {}
    tts_fallback_base_url: Url | None = None
    tts_fallback_model: str | None = None
    tts_fallback_api_key: Key | None = None
    failover_after_s: Seconds = 3
    failover_cooldown_s: Seconds = 30

    stt: Annotated[Literal["whisper", "openai", "none"], AnyCase] = "whisper"
    stt_base_url: Url | None = None
    stt_model: str | None = None
    stt_api_key: Key | None = None
    speculate: bool = True

    language: LanguageTag = "auto"
    persona: Annotated[str, AnyCase] = "mira"
    personas_dir: Folder | None = None
    personas_per_user: Annotated[int, Field(ge=0)] = 20
    history_tokens: Annotated[int, Field(ge=256)] | None = None
    history_strategy: Annotated[Literal["last", "first"], AnyCase] = "last"
    reply_tokens: Annotated[int, Field(ge=16)] | None = None

    memory: bool = True
    memory_scope: Annotated[Literal["persona", "user"], AnyCase] = "persona"
    learn_after_s: Seconds = 20
    webhook_url: Url | None = None
    webhook_secret: Annotated[Secret, AfterValidator(_signs)] | None = None

    region: str | None = None
    helplines: JsonObject = {}
    disclosure_every_s: Seconds = 3600
    break_after_s: Seconds = 7200

    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path("voice-companion"))
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None

    auth_secret: Secret | None = None
    auth_jwks_url: Url | None = None
    auth_audience: str | None = None
    auth_issuer: str | None = None
    allowed_origins: Origins = []
    turns_per_minute: Count = 120
    connections_per_user: Count | None = None
    requests_per_minute: Count | None = None
    requests_at_once: Count | None = None
    storage_mb: Count | None = None
    max_sessions: Count = 2000
    max_turns: Count | None = None
    pictures_mb: Count = 16
    resume_s: Seconds = 30
    hook_timeout_s: Annotated[Seconds, Field(le=30)] = HOOK_TIMEOUT_S

    mcp_config: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    tool_timeout_s: Annotated[Seconds, Field(le=120)] = 15
    tool_steps: Annotated[Count, Field(le=10)] = 4

    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    log_json: bool = False
    log_content: bool = False

    @property
    def embedded(self) -> bool:
        return self.llm_base_url is None

    @property
    def personas_folder(self) -> Path:
        return self.personas_dir or self.data_dir / "personas"

    @property
    def prompt_budget(self) -> int:
        usual = EMBEDDED_HISTORY_TOKENS if self.embedded else REMOTE_HISTORY_TOKENS
        return self.history_tokens or usual

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needs = {
            "llm_base_url": (self.llm_base_url, ["llm_model"]),
            "llm_api_key": (self.llm_api_key, ["llm_base_url"]),
            "llm_fallback_base_url": (self.llm_fallback_base_url, ["llm_fallback_model"]),
            "llm_fallback_model": (self.llm_fallback_model, ["llm_fallback_base_url"]),
            "tts": (self.tts == "openai", ["tts_base_url", "tts_model"]),
            "tts_fallback": (
                self.tts_fallback == "openai",
                ["tts_fallback_base_url", "tts_fallback_model"],
            ),
            "stt": (self.stt == "openai", ["stt_base_url", "stt_model"]),
            "auth_jwks_url": (self.auth_jwks_url, ["auth_audience", "auth_issuer"]),
            "auth_audience": (self.auth_audience and not self.auth_secret, ["auth_jwks_url"]),
            "auth_issuer": (self.auth_issuer and not self.auth_secret, ["auth_jwks_url"]),
            "webhook_url": (self.webhook_url, ["webhook_secret"]),
        }
        for cause, (applies, names) in needs.items():
            for name in names:
                if applies and getattr(self, name) is None:
                    raise ValueError(f"{variable(name)}: must be set, given {variable(cause)}")
        return self


def variable(field: str) -> str:
    return PREFIX + field.upper()


def load_settings(env_file: Path = Path(".env")) -> tuple[Settings, list[str]]:
    """The settings, and a warning for each variable that looks like a misspelt one."""
    try:
        pairs = [*dotenv_values(env_file).items(), *os.environ.items()]
    except UnicodeDecodeError:
        raise StartupError(f"{env_file} is not UTF-8 text; save it as UTF-8") from None
    given = {name.upper(): value for name, value in pairs if value}
    # OpenTelemetry reads only the environment.
    os.environ.update({name: value for name, value in given.items() if name.startswith("OTEL_")})
    try:
        settings = Settings(_env_file=env_file, **_voices(given))
    except ValidationError as error:
        first = error.errors()[0]
        name = f"{variable(str(first['loc'][0]))}: " if first["loc"] else ""
        raise StartupError(name + first["msg"].removeprefix("Value error, ")) from None
    return settings, _misspelt(given)


def _voices(given: Mapping[str, str]) -> dict[str, Any]:
    voices: dict[str, dict[str, str]] = {}
    for name, value in given.items():
        if match := _VOICE.fullmatch(name):
            field = "tts_fallback_voices" if match[1] else "tts_voices"
            voices.setdefault(field, {})[match[2].lower()] = value
    return voices


def _misspelt(given: Mapping[str, str]) -> list[str]:
    known = [variable(field) for field in Settings.model_fields]
    warnings = []
    for name in given:
        if name.startswith(PREFIX) and name not in known and not _VOICE.fullmatch(name):
            [closest] = difflib.get_close_matches(name, known, 1, 0)
            warnings.append(f"{name} is not a setting; the closest is {closest}")
    return warnings
