"""Reads a JSON text frame, within the limits that hold on any transport."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from voice_companion.core.errors import Code, Fault
from voice_companion.core.history import MAX_ID_CHARS
from voice_companion.transports.fields import MAX_TEXT_CHARS

MAX_FRAME_BYTES = 4 * 1024 * 1024
"""Past this the connection is closed with code 1009."""
MAX_DEPTH = 32

Model = TypeVar("Model", bound=BaseModel)


class RefusedError(Fault):
    """A frame's fault, with its request id and the two ends of its text, if it has them."""

    def __init__(self, code: Code, message: str, fields: object = None) -> None:
        super().__init__(code, message)
        fields = fields if isinstance(fields, dict) else {}
        given, text, half = fields.get("request_id"), fields.get("text"), MAX_TEXT_CHARS // 2
        self.text = f"{text[:half]}{text[half:][-half:]}" if isinstance(text, str) else ""
        self.request_id = given if isinstance(given, str) and len(given) <= MAX_ID_CHARS else None


def json_object(text: str | bytes, what: str = "frame") -> dict[str, Any]:
    try:
        fields = from_json(text, allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise RefusedError("bad_message", f"The {what} is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise RefusedError("bad_message", f"The {what} must be a JSON object.")
    if _too_deep(fields):
        raise RefusedError("too_large", f"JSON may be nested {MAX_DEPTH} deep.", fields)
    return fields


def event_of(fields: dict[str, Any], models: Mapping[str, type[Model]]) -> Model:
    """`models` goes by the event's type."""
    if not isinstance(fields.get("type"), str):
        raise RefusedError("bad_message", "The frame must be a JSON object with a type.", fields)
    if (model := models.get(fields["type"])) is None:
        message = f"The type {fields['type'][:40]!r} is not one of {', '.join(models)}."
        raise RefusedError("unknown_event", message, fields)
    return validated(model, fields)


def validated(model: type[Model], fields: Mapping[str, Any]) -> Model:
    """A field that is null counts as left out."""
    try:
        return model.model_validate({k: value for k, value in fields.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        place = ".".join(map(str, first["loc"]))
        raise RefusedError("bad_message", f"{place}: {cause}.", fields) from None


def _too_deep(fields: dict[str, Any]) -> bool:
    level: list[Any] = [fields]
    for _ in range(MAX_DEPTH):
        inner = (value.values() if isinstance(value, dict) else value for value in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
        if not level:
            return False
    return True
