"""The values that a client may give on any transport, and their limits."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue

from voice_companion.core import tools
from voice_companion.core.history import MAX_ID_CHARS

MAX_TEXT_CHARS = 4000
MAX_CONTEXT_CHARS = 2000
MAX_TOOLS = 32
MAX_TOOLS_CHARS = 16_000

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_VISIBLE = re.compile(r"[^\s\u200b-\u200f\u2060\ufeff]")


def cleaned(text: str) -> str:
    return _CONTROL.sub("", text).strip()


def is_visible(text: str) -> bool:
    return bool(_VISIBLE.search(text))


def _printable(value: str) -> str:
    if not value.isprintable():
        raise ValueError("must hold no control characters")
    return value


def given(value: object) -> object:
    """Forms and typed languages send an empty string for a field that was left out."""
    return None if value == "" else value


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARS), AfterValidator(_printable)]
OptionalId = Annotated[Id | None, BeforeValidator(given)]
Milliseconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ClientTool(BaseModel):
    """A tool that the client runs. `parameters` is the JSON Schema of an object."""

    model_config = ConfigDict(frozen=True, strict=True)

    name: Annotated[str, Field(pattern=f"^{tools.NAME.pattern}$")]
    description: str | None = None
    parameters: dict[str, JsonValue] | None = None

    def spec(self) -> tools.ToolSpec:
        parameters = {"type": "object", "properties": {}} | (self.parameters or {})
        return tools.ToolSpec(self.name, self.description or self.name, parameters)


def _fit(listed: list[ClientTool]) -> list[ClientTool]:
    if len({tool.name for tool in listed}) < len(listed):
        raise ValueError("two have the same name")
    if any((tool.parameters or {}).get("type", "object") != "object" for tool in listed):
        raise ValueError("parameters must be the schema of an object")
    if sum(len(tool.model_dump_json()) for tool in listed) > MAX_TOOLS_CHARS:
        raise ValueError(f"together they may have {MAX_TOOLS_CHARS} characters")
    return listed


ToolList = Annotated[list[ClientTool], Field(max_length=MAX_TOOLS), AfterValidator(_fit)]
