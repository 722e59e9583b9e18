"""Keeps conversation text out of the spans that libraries give to an app's provider."""

import sys
from typing import Any

from opentelemetry.trace import NoOpTracer, Tracer

from voice_companion import logs
from voice_companion.tracing.traces import current

_SILENT = NoOpTracer()


class _SilentInTurns:
    """Outside a turn, such as in the app's own use of the library, it changes nothing."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def __getattr__(self, name: str) -> Any:
        is_withheld = current.get() is not None and not logs.shows_content()
        return getattr(_SILENT if is_withheld else self._tracer, name)


def withhold_mcp_spans() -> None:
    """They hold a server's error messages, which quote arguments, and the library has no switch."""
    module: Any = sys.modules.get("mcp.shared._otel")
    if isinstance(tracer := getattr(module, "_tracer", None), Tracer):
        module._tracer = _SilentInTurns(tracer)
