"""Where spans go: to the app's tracer provider, or else to the endpoint in the environment."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import TYPE_CHECKING

from loguru import logger
from opentelemetry import trace

from voice_companion.core.errors import StartupError

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

NAME = "voice-companion"
FLUSH_S = 5

_own: list[trace.TracerProvider] = []
"""Never the global one: that is the app's to set, and would switch on libraries' spans too."""


def tracer() -> trace.Tracer | None:
    """Looked up for each turn, since an app may set its provider after start-up."""
    provider = _of_the_app() or (_own[0] if _own else None)
    return provider.get_tracer("voice_companion") if provider else None


@asynccontextmanager
async def exporting() -> AsyncIterator[None]:
    """On exit, it sends the spans that are left. Raises `StartupError`."""
    if _of_the_app() or not _is_asked_for():
        yield
        return
    _own.append(provider := await asyncio.to_thread(_otlp_provider))
    try:
        yield
    finally:
        _own.remove(provider)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.to_thread(provider.shutdown), FLUSH_S)


def _of_the_app() -> trace.TracerProvider | None:
    provider = trace.get_tracer_provider()
    is_unset = isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider)
    return None if is_unset else provider


def _is_asked_for() -> bool:
    def given(name: str, usual: str = "") -> str:
        return os.environ.get(f"OTEL_{name}", "").strip().lower() or usual

    def otlp(name: str, usual: str = "") -> str:
        return given(f"EXPORTER_OTLP_TRACES_{name}", given(f"EXPORTER_OTLP_{name}", usual))

    is_off = given("SDK_DISABLED") == "true" or "otlp" not in given("TRACES_EXPORTER", "otlp")
    if is_off or not otlp("ENDPOINT"):
        return False
    # A platform may set these for all of its programs, so they stop no start.
    if otlp("PROTOCOL", "http/protobuf") != "http/protobuf":
        logger.warning("OTEL_EXPORTER_OTLP_PROTOCOL: must be http/protobuf; no traces are sent")
    elif not otlp("ENDPOINT").startswith(("http://", "https://")):
        logger.warning("OTEL_EXPORTER_OTLP_ENDPOINT: must be an http(s) URL; no traces are sent")
    else:
        return True
    return False


def _otlp_provider() -> "TracerProvider":
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    try:
        usual = Resource.create({"service.name": NAME, "service.version": version(NAME)})
        resource = usual.merge(OTELResourceDetector().detect())
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    except ValueError as error:
        raise StartupError(f"An OTEL_ variable cannot be read: {error}") from None
    return provider
