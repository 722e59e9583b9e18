"""What a node measures, and the one module that knows Prometheus. No label comes from a user."""

from contextlib import AbstractContextManager

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    GCCollector,
    Histogram,
    PlatformCollector,
    ProcessCollector,
    generate_latest,
)

from voice_companion.core.emotion import Feeling
from voice_companion.core.usage import Usage

CONTENT_TYPE = CONTENT_TYPE_LATEST

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2.5, 5, 10, 30)
# The library's default registry belongs to the app that mounts the companion.
_REGISTRY = CollectorRegistry()
for _collector in (GCCollector, PlatformCollector, ProcessCollector):
    _collector(registry=_REGISTRY)


def _counter(name: str, about: str, *labels: str) -> Counter:
    return Counter(f"companion_{name}", about, labels, registry=_REGISTRY)


def _seconds(
    name: str, about: str, *labels: str, buckets: tuple[float, ...] = _SECONDS
) -> Histogram:
    return Histogram(
        f"companion_{name}_seconds", about, labels, buckets=buckets, registry=_REGISTRY
    )


_TO_EMOTION = _seconds("time_to_emotion", "From the end of input to the emotion")
_TO_AUDIO = _seconds("time_to_first_audio", "From the end of input to audio")
_STAGES = _seconds("stage", "Time in each stage", "stage")
_LOOP_LAG = _seconds("event_loop_lag", "How late a timer fires", buckets=(0.001, *_SECONDS[:9]))
_EMOTIONS = _counter("emotions", "Emotions sent", "emotion", "source")
_TURNS = _counter("turns", "Turns ended", "status")
_ENGINE_ERRORS = _counter("engine_errors", "Failed calls to an engine", "engine", "code")
_TOKENS = _counter("tokens", "Tokens of the chat model", "direction", "purpose", "estimated")
_AUDIO = _counter("audio_seconds", "Audio spoken and transcribed", "direction")
_TOOL_CALLS = _counter("tool_calls", "Calls that models made to tools", "outcome")
_JOB_DEATHS = _counter("job_restarts", "Background jobs that died and were restarted", "job")
_SESSIONS = Gauge("companion_open_sessions", "Open sessions", registry=_REGISTRY)
_HEALTHY = Gauge("companion_healthy", "1 while the health checks pass", registry=_REGISTRY)
_TASKS = Gauge("companion_tasks", "Live asyncio tasks", registry=_REGISTRY)


def exposition() -> bytes:
    return generate_latest(_REGISTRY)


def stage(name: str) -> AbstractContextManager[object]:
    return _STAGES.labels(name).time()


def stage_took(name: str, seconds: float) -> None:
    _STAGES.labels(name).observe(seconds)


def engine_failed(engine: str, code: str) -> None:
    _ENGINE_ERRORS.labels(engine, code).inc()


def emotion_sent(feeling: Feeling, after_s: float) -> None:
    _TO_EMOTION.observe(after_s)
    _EMOTIONS.labels(feeling.emotion, feeling.source).inc()


def first_audio_sent(after_s: float) -> None:
    _TO_AUDIO.observe(after_s)


def turn_ended(status: str) -> None:
    _TURNS.labels(status).inc()


def tool_called(outcome: str) -> None:
    _TOOL_CALLS.labels(outcome).inc()


def job_died(job: str) -> None:
    _JOB_DEATHS.labels(job).inc()


def used(usage: Usage) -> None:
    kind = (usage.purpose, str(usage.estimated).lower())
    _TOKENS.labels("input", *kind).inc(usage.input_tokens)
    _TOKENS.labels("output", *kind).inc(usage.output_tokens)
    _AUDIO.labels("spoken").inc(usage.audio_ms / 1000)
    _AUDIO.labels("transcribed").inc(usage.transcribed_ms / 1000)


def session_open() -> AbstractContextManager[object]:
    return _SESSIONS.track_inprogress()


def health_checked(is_healthy: bool) -> None:
    _HEALTHY.set(is_healthy)


def tasks_counted(count: int) -> None:
    _TASKS.set(count)


def loop_lagged(seconds: float) -> None:
    _LOOP_LAG.observe(seconds)
